// Who requests what, by the value of one label.

import { bars } from "console/charts";
import { call, embedded, isAllKnown, isFleet, oneAtATime, reached } from "console/data";
import { fill, h } from "console/dom";
import { chooser } from "console/filters";
import { amend, route } from "console/router";
import { button, countLink, countStat, empty, heading, loading, notice, toast } from "console/widgets";
import { bytes, cores, counted, messageOf, number, own, percent } from "console/words";

/** @import {Filter, Screen} from "console/shapes" */
/** @import {Amounts, Breakdown, Share} from "console/types" */

/** @typedef {{field: keyof Amounts, words: string, subject: string, spell: (amount: number) => string}} Measure */

/** @type {Measure[]} */
const MEASURES = [
  { field: "pods", words: "Pods", subject: "pod", spell: number },
  { field: "workloads", words: "Workloads", subject: "workload", spell: number },
  { field: "cpu", words: "CPU requests", subject: "pod", spell: cores },
  { field: "memory", words: "Memory requests", subject: "pod", spell: bytes },
];

const BY_NAMESPACE = "(namespace)";
const BY_CLUSTER = "(cluster)";
const MOST_BARS = 50;

/** Returns the labels that rules write, and then the other ways to group. */
function groupings() {
  const keys = reached().flatMap(({ report }) => report.keys.filter((key) => key.field === "labels"));
  const mostPodsFirst = keys.toSorted((one, other) => Number(other.pods.correct > 0) - Number(one.pods.correct > 0));
  const names = [
    ...mostPodsFirst.map((key) => key.name),
    BY_NAMESPACE,
    BY_CLUSTER,
    ...Object.keys(embedded?.breakdowns ?? {}),
  ];
  return [...new Set(names)].filter((name) => name !== BY_CLUSTER || isFleet());
}

function askedAllocation() {
  const { by, measure } = route().parameters;
  return { by: by || groupings()[0], measure: MEASURES.find(({ field }) => field === measure) ?? MEASURES[0] };
}

/** @param {string} by @param {boolean} hasCsv @returns {Promise<Breakdown>} */
async function breakdownBy(by, hasCsv) {
  if (!embedded) return call("allocation", { by, csv: String(hasCsv) });
  const found = own(embedded.breakdowns, by);
  if (!found) throw new Error(`this page has no sums by ${by}. kubectl propagate ui groups by any label`);
  return found;
}

/** @param {string} by @param {string | null} value @returns {Filter} */
function filterFor(by, value) {
  if (by === BY_NAMESPACE) return { namespace: value ?? "" };
  if (by === BY_CLUSTER) return { cluster: value ?? "" };
  return { selector: value === null ? `!${by}` : `${by}=${value}` };
}

/** CPU and memory link to the Pods that request them. @param {Amounts} amounts @param {Measure} measure */
const objectsIn = (amounts, { subject }) => (subject === "pod" ? amounts.pods : amounts.workloads);

/**
 * @param {string} by @param {string | null} value @param {Share} share @param {Measure} measure @param {number} whole
 * @returns {import("console/charts").Bar}
 */
function shareBar(by, value, share, measure, whole) {
  const { field, subject, spell } = measure;
  const filter = { ...filterFor(by, value), subject };
  const usual = value === null ? "unallocated" : "allocated";
  const unusual = Object.entries(share.states).filter(
    ([state, amounts]) => state !== usual && objectsIn(amounts, measure),
  );
  const notes = unusual.map(([billing, amounts]) => {
    const words = `${spell(amounts[field])} ${billing}`;
    return countLink(objectsIn(amounts, measure), { ...filter, key: by, billing }, words, `badge ${billing}`);
  });
  const size = share.total[field];
  return {
    label: value === null ? "None" : value || "(empty)",
    size,
    count: objectsIn(share.total, measure),
    figure: `${spell(size)} · ${percent(size, whole)}`,
    tone: value === null ? "unassigned" : "value",
    filter,
    notes,
  };
}

/** @param {string} by @param {Measure} measure @param {Breakdown} breakdown */
function breakdownView(by, measure, { total, none, shares, values }) {
  const { field, subject, spell, words } = measure;
  const whole = total[field];
  const isLabel = by !== BY_NAMESPACE && by !== BY_CLUSTER;
  const isComplete = isAllKnown() && (subject !== "pod" || reached().every(({ report }) => report.hasPods));

  const all = countStat(
    `${words}, in all`,
    objectsIn(total, measure),
    `${isComplete ? "" : "≥ "}${spell(whole)}`,
    "lead",
    { subject },
  );
  const noneShare = isComplete ? percent(none.total[field], whole) : "unknown";
  const noneFilter = { ...filterFor(by, null), subject };
  const without =
    isLabel && countStat(`unallocated: no ${by}`, objectsIn(none.total, measure), noneShare, "missing", noneFilter);

  const present = Object.entries(shares).filter(([, share]) => objectsIn(share.total, measure));
  const largest = present.sort((one, other) => other[1].total[field] - one[1].total[field]).slice(0, MOST_BARS);
  const rows = largest.map(([value, share]) => shareBar(by, value, share, measure, whole));
  if (isLabel) rows.unshift(shareBar(by, null, none, measure, whole));
  const isCut = values > Object.keys(shares).length || present.length > largest.length;
  return [
    !isComplete &&
      notice("warning", "These sums are incomplete: some objects were not read, or the policy is not called for Pods."),
    h("div", "stats", all, without),
    rows.length ? bars(rows) : empty("There is nothing to add up."),
    isCut && h("p", "faint", `These are the largest of ${counted(values, "value")}. The CSV has all.`),
  ];
}

async function downloadCsv() {
  const { by } = askedAllocation();
  try {
    const { csv } = await breakdownBy(by, true);
    const href = URL.createObjectURL(new Blob([csv ?? ""], { type: "text/csv" }));
    h("a", { href, download: `allocation-by-${by.replaceAll(/[()]/g, "").replaceAll("/", "-")}.csv` }).click();
  } catch (error) {
    toast(`The CSV cannot be made: ${messageOf(error)}`);
  }
}

/** @returns {Screen} */
export function allocationScreen() {
  const grouping = chooser("by", "Group by");
  const measuring = chooser("measure", "Measure");
  /** @type {HTMLInputElement} */
  const other = h("input", {
    name: "other",
    placeholder: "Or any other label",
    "aria-label": "Group by another label",
  });
  other.addEventListener("change", () => {
    amend({ by: other.value.trim() });
    other.value = "";
  });
  const body = h("div", { id: "allocation" }, loading("Adding up…"));

  const load = oneAtATime(async () => {
    const { by, measure } = askedAllocation();
    try {
      fill(body, breakdownView(by, measure, await breakdownBy(by, false)));
    } catch (error) {
      fill(body, notice("error", `The sums cannot be shown: ${messageOf(error)}`));
    }
  });
  function refresh() {
    const { by, measure } = askedAllocation();
    /** @type {(name: string) => [string, string]} */
    const groupingOption = (name) => [name, `By ${name.replaceAll(/[()]/g, "")}`];
    grouping.show([...new Set([...groupings(), by])].map(groupingOption), by);
    /** @type {[string, string][]} */
    const measures = MEASURES.map(({ field, words }) => [field, words]);
    measuring.show(measures, measure.field);
    return load();
  }
  const top = heading(
    "Allocation",
    "What Pods request now, by the labels that they really have.",
    button("Download CSV", downloadCsv),
  );
  const controls = h("div", "filters", measuring.node, grouping.node, !embedded && other);
  return { title: "Allocation", node: h("div", {}, top, h("section", "card", controls, body)), refresh };
}
