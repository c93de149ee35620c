// States, numbers and errors in words.

/** The worst stands first. @type {Record<string, string>} */
export const STATES = {
  failed: "failed",
  drifting: "drifting",
  invalid: "invalid",
  held: "held",
  pendingRollout: "pending rollout",
  unassigned: "no value",
  excepted: "excepted",
  upToDate: "up to date",
  unaffected: "left alone",
};

/** @type {("correct" | "missing" | "wrong" | "unassigned" | "invalid" | "excepted")[]} */
export const COVERAGE = ["correct", "missing", "wrong", "unassigned", "invalid", "excepted"];

/** Objects outside any namespace have this in its place. */
export const NO_NAMESPACE = "(none)";

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const nounFor = (count, noun) => (count === 1 ? noun : `${noun}s`);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${nounFor(count, noun)}`;

/** Where not all is known, a count is only a lower bound. @param {number} count @param {boolean} isComplete */
export function atLeast(count, isComplete) {
  if (isComplete) return number(count);
  return count ? `≥ ${number(count)}` : "unknown";
}

/** Only all is 100%, and only none is 0%. @param {number} part @param {number} whole */
export function percent(part, whole) {
  if (!whole) return "–";
  const rounded = Math.round((100 * part) / whole);
  return `${part === 0 || part === whole ? rounded : Math.min(99, Math.max(1, rounded))}%`;
}

/** The same with a decimal, as `report` has it. @param {number} part @param {number} whole */
export function share(part, whole) {
  if (!whole || part === 0 || part === whole) return percent(part, whole);
  return `${Math.min(99.9, Math.max(0.1, (100 * part) / whole)).toFixed(1)}%`;
}

/** @param {number} amount */
export const cores = (amount) => counted(amount, "core");

/** @param {number} amount */
export function bytes(amount) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = units.findLastIndex((_, index) => index === 0 || amount >= 1024 ** index);
  return `${(amount / 1024 ** power).toLocaleString("en", { maximumFractionDigits: 1 })} ${units[power]}`;
}

/** @param {string} time */
export const dateOf = (time) => new Date(time).toLocaleString();

/** @param {string} time */
export function ageOf(time) {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** Spells a part of the settings on one line, as YAML would. @param {unknown} value @returns {string} */
export function spelled(value) {
  if (Array.isArray(value)) return value.map(spelled).join(", ");
  if (typeof value !== "object" || value === null) return String(value);
  const fields = Object.entries(value).map(([key, inner]) => {
    return Array.isArray(inner) ? `${key}: [${spelled(inner)}]` : `${key}: ${spelled(inner)}`;
  });
  return `{${fields.join(", ")}}`;
}

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {string[]} texts */
export const sorted = (texts) => [...new Set(texts)].sort();

/**
 * A label or a rule may be called `constructor`, which every object inherits.
 * @template Value
 * @param {Record<string, Value> | undefined} record @param {string} name
 */
export const own = (record, name) => (record && Object.hasOwn(record, name) ? record[name] : undefined);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
