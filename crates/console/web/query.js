// Filters and sorts the static page's rows, as `src/filter.rs` does for the live console.

import { NO_NAMESPACE, own, STATES, sorted } from "console/words";

/** @import {Filter} from "console/shapes" */
/** @import {GroupView, Traits} from "console/types" */

/** @typedef {{key: string, values: string[] | null, isNegated: boolean}} Requirement */

const MOST_NAMES = 20;
const LABEL_NAME = "[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?";
const LABEL_KEY = new RegExp(`^(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?/)?${LABEL_NAME}$`);
const LABEL_VALUE = new RegExp(`^(?:${LABEL_NAME})?$`);

/** @param {string} condition @returns {Requirement} */
function splitCondition(condition) {
  const list = condition.match(/^(.*) (in|notin)\s*\((.*)\)$/);
  if (list) return { key: list[1], values: list[3].split(","), isNegated: list[2] === "notin" };
  const pair = condition.match(/^(.*?)(!=|==|=)(.*)$/);
  if (pair) return { key: pair[1], values: [pair[3]], isNegated: pair[2] === "!=" };
  return { key: condition.replace(/^!/, ""), values: null, isNegated: condition.startsWith("!") };
}

/** @param {string} selector @returns {Requirement[]} */
function parseSelector(selector) {
  if (!selector.trim()) return [];
  // A comma inside brackets parts values, not conditions.
  return selector.split(/,(?![^(]*\))/).map((condition) => {
    const parts = splitCondition(condition.trim());
    const key = parts.key.trim();
    const values = parts.values?.map((value) => value.trim()) ?? null;
    if (!LABEL_KEY.test(key) || values?.some((value) => !LABEL_VALUE.test(value))) {
      const forms = "key=value, key!=value, key in (a,b), key notin (a,b), key or !key";
      throw new Error(`"${condition.trim()}" is not part of a label selector. Write ${forms}`);
    }
    return { key, values, isNegated: parts.isNegated };
  });
}

/** @param {Requirement[]} requirements @param {(key: string) => string | null | undefined} labelOf */
function selects(requirements, labelOf) {
  return requirements.every(({ key, values, isNegated }) => {
    const value = labelOf(key);
    const fits = typeof value === "string" && (!values || values.includes(value));
    return fits !== isNegated;
  });
}

/** Under a key or a rule, an object has only the states that come from that. @param {Traits} traits @param {Filter} filter */
export function statesOf(traits, { key = "", rule = "" }) {
  return own(traits.keys, key)?.states ?? own(traits.rules, rule)?.states ?? traits.states;
}

/** @param {Traits} traits @param {Filter} filter */
function keepsKey(traits, { key, value, standing }) {
  if (!key) return true;
  const found = own(traits.keys, key);
  const actual = found?.value ?? null;
  if (!value && !found) return false;
  if (value && actual !== (value.startsWith("=") ? value.slice(1) : null)) return false;
  if (standing !== "covered") return !standing || standing === found?.standing;
  return !["excluded", "terminating"].includes(found?.standing ?? "excluded");
}

/** @param {GroupView} group @param {Filter} filter */
function keepsGroup({ cluster, namespace, kind, workload, traits }, filter) {
  /** @type {(wanted: string | undefined, actual: string | undefined) => boolean} */
  const allows = (wanted, actual) => !wanted || wanted === actual;
  const underRule = own(traits.rules, filter.rule ?? "");
  const states = statesOf(traits, filter);
  return (
    allows(filter.cluster, cluster) &&
    allows(filter.namespace, namespace || NO_NAMESPACE) &&
    allows(filter.workload, workload?.name) &&
    allows(filter.kind, kind) &&
    allows(filter.subject, traits.subject) &&
    allows(filter.worst, states[0]) &&
    (!filter.state || states.some((state) => state === filter.state)) &&
    (!filter.exception || traits.exceptions.includes(Number(filter.exception))) &&
    (!filter.rule || Boolean(underRule && (!filter.cause || own(underRule.causes, filter.cause)))) &&
    keepsKey(traits, filter)
  );
}

/** Returns the texts that all the objects of a row share. @param {GroupView} group */
function sharedTexts({ workload, namespace, errors, traits, findings }) {
  const values = Object.values(traits.keys).map((key) => key.value);
  return [workload?.name, namespace, ...errors, ...values, ...findings.flatMap(({ key, wanted }) => [key, wanted])];
}

/** A row has the last of its keys' states in this order. */
const BILLINGS = ["allocated", "excepted", "excluded", "unallocated", "wrong", "invalid", "waiting"];

/** @param {Traits} traits @param {Filter} filter @param {(key: string) => string | null | undefined} labelOf */
function isBilledAs(traits, { by, billing }, labelOf) {
  if (!billing) return true;
  /** @param {string} key */
  const ofPlainLabel = (key) =>
    traits.billing === "allocated" && typeof labelOf(key) !== "string" ? "unallocated" : traits.billing;
  const states = (by ? by.split(",") : []).map((key) => own(traits.keys, key)?.billing ?? ofPlainLabel(key));
  if (!states.length || traits.billing === "waiting") return billing === traits.billing;
  return billing === BILLINGS.findLast((state) => states.some((found) => found === state));
}

/**
 * Returns the row with only the objects that the selector, the search and the state in an allocation keep.
 * @param {GroupView} group @param {Filter} filter @param {Requirement[]} requirements @param {string[]} ruleKeys
 * @returns {GroupView}
 */
function narrowed(group, filter, requirements, ruleKeys) {
  const search = (filter.search ?? "").trim().toLowerCase();
  /** @param {string | null | undefined} text */
  const mentions = (text) => text?.toLowerCase().includes(search);
  /** @param {(key: string) => string | null | undefined} labelOf */
  const fits = (labelOf) => selects(requirements, labelOf) && isBilledAs(group.traits, filter, labelOf);
  const isMentioned = !search || sharedTexts(group).some(mentions);
  if (!group.members) {
    // A row without names knows only the labels that rules write.
    const isKnown = requirements.every(({ key }) => ruleKeys.includes(key));
    return isMentioned && isKnown && fits((key) => own(group.traits.keys, key)?.value) ? group : { ...group, count: 0 };
  }
  const members = group.members.filter(({ labels }) => fits((key) => own(labels, key)));
  const kept = members.flatMap(({ labels, names }) => {
    return isMentioned || Object.values(labels).some(mentions) ? names : names.filter(mentions);
  });
  const labels = search ? members.flatMap((alike) => Object.entries(alike.labels)) : [];
  const matches = sorted(labels.filter(([, value]) => mentions(value)).map((label) => label.join("=")));
  const names = filter.workload ? kept : kept.slice(0, MOST_NAMES);
  return { ...group, count: kept.length, names, matches: matches.slice(0, MOST_NAMES) };
}

/**
 * Throws if the selector cannot be read.
 * @param {GroupView[]} groups @param {Filter} filter @param {Map<string, string[]>} ruleKeys Each cluster's.
 */
export function findGroups(groups, filter, ruleKeys) {
  const requirements = parseSelector(filter.selector ?? "");
  const found = groups
    .filter((group) => keepsGroup(group, filter))
    .map((group) => narrowed(group, filter, requirements, ruleKeys.get(group.cluster) ?? []))
    .filter((group) => group.count > 0);

  const worstFirst = Object.keys(STATES);
  /** @param {GroupView} group */
  const rank = (group) => worstFirst.indexOf(statesOf(group.traits, filter)[0] ?? "unaffected");
  found.sort((one, other) => rank(one) - rank(other));
  return inOrder(found, filter.sort, {
    workload: (group) => group.workload?.name ?? "",
    namespace: (group) => group.namespace,
    count: (group) => group.count,
  });
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {string | undefined} sort A column, with `-` in front for the descending order.
 * @param {Record<string, (row: Row) => string | number>} columns
 */
export function inOrder(rows, sort, columns) {
  const cellOf = own(columns, sort?.replace("-", "") ?? "") ?? (() => 0);
  const ordered = rows.toSorted(
    (one, other) => Number(cellOf(one) > cellOf(other)) - Number(cellOf(one) < cellOf(other)),
  );
  return sort?.startsWith("-") ? ordered.reverse() : ordered;
}

const PAGE_SIZE = 25;

/**
 * Returns the page that was asked for, or the nearest that there is.
 * @template Row
 * @param {Row[]} all @param {string | undefined} asked
 */
export function pageOf(all, asked) {
  const pages = Math.max(1, Math.ceil(all.length / PAGE_SIZE));
  const page = Math.min(pages, Math.max(1, Math.floor(Number(asked)) || 1));
  return { rows: all.slice(PAGE_SIZE * (page - 1), PAGE_SIZE * page), page, pages };
}
