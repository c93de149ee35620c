// Who requests what: the rows of `report`.

import { call, embedded, isFleet, oneAtATime, reached } from "console/data";
import { fill, h } from "console/dom";
import { chooser } from "console/filters";
import { amend, route } from "console/router";
import { badge, button, countLink, empty, heading, loading, notice, table, toast } from "console/widgets";
import { bytes, cores, counted, messageOf, number, own, share } from "console/words";

/** @import {Filter, Screen} from "console/shapes" */
/** @import {AllocationView, Row} from "console/types" */
/** @typedef {import("console/widgets").Column<Row>} Column */

/** Returns the labels that rules write, and then the other ways to group. */
function groupings() {
  const keys = reached().flatMap(({ report }) => report.keys.filter((key) => key.field === "labels"));
  const mostPodsFirst = keys.toSorted((one, other) => Number(other.pods.correct > 0) - Number(one.pods.correct > 0));
  const names = [
    ...mostPodsFirst.map((key) => key.name),
    "namespace",
    "cluster",
    ...Object.keys(embedded?.allocations ?? {}),
  ];
  return [...new Set(names)].filter((name) => name !== "cluster" || isFleet());
}

const askedKeys = () => route().parameters.by || groupings()[0];

/** @param {string} by @param {boolean} hasCsv @returns {Promise<AllocationView>} */
async function allocationBy(by, hasCsv) {
  if (!embedded) return call("allocation", { by, csv: String(hasCsv) });
  const found = own(embedded.allocations, by);
  if (!found) throw new Error(`this page has no sums by ${by}. kubectl propagate ui groups by any labels`);
  return found;
}

/** Returns the filter for exactly the Pods of a row, if there is one. @param {AllocationView} view @param {Row} row */
function filterFor({ by, labels }, { values, state }) {
  const conditions = labels.map((key) => (values[key] === null ? `!${key}` : `${key}=${values[key]}`));
  /** @type {Filter} */
  const filter = { subject: "pod", selector: conditions.join(","), by: labels.join(","), billing: state };
  const places = by.filter((key) => !labels.includes(key));
  if (places.includes("namespace")) filter.namespace = values.namespace ?? "";
  if (places.includes("cluster")) {
    const named = reached().filter(({ context, report }) => {
      return /** @type {any} */ (report.settings?.cluster?.name ?? context) === values.cluster;
    });
    if (named.length !== 1) return null;
    filter.cluster = named[0].context;
  }
  // A policy that is not called for Pods leaves the list of objects without any.
  return reached().every(({ report }) => report.hasPods) ? filter : null;
}

/** @param {AllocationView} view @returns {(Column | false)[]} */
function figureColumns({ total, waiting }) {
  /** @type {(title: string, field: "cpuMillis" | "memoryBytes" | "storageBytes", spell: (amount: number) => string) => Column} */
  const withShare = (title, field, spell) => ({
    title,
    isNumber: true,
    cell: (row) => [spell(row[field]), row.state !== "waiting" && h("div", "faint", share(row[field], total[field]))],
  });
  /** @type {(name: string) => Column} */
  const extended = (name) => {
    const spell = name === "ephemeral-storage" || name.startsWith("hugepages-") ? bytes : number;
    return { title: name, isNumber: true, cell: (row) => spell(own(row.extended, name) ?? 0) };
  };
  return [
    withShare("CPU", "cpuMillis", (millis) => cores(millis / 1000)),
    withShare("Memory", "memoryBytes", bytes),
    total.storageBytes > 0 && withShare("Storage", "storageBytes", bytes),
    total.loadBalancers > 0 && { title: "Load balancers", isNumber: true, cell: (row) => row.loadBalancers },
    total.ingresses > 0 && { title: "Ingresses", isNumber: true, cell: (row) => row.ingresses },
    ...Object.keys({ ...total.extended, ...waiting.extended }).map(extended),
  ];
}

/** @param {AllocationView} view */
function rowTable(view) {
  /** @type {(key: string) => Column} */
  const keyColumn = (key) => ({
    title: key,
    cell: ({ values }) => (values[key] === null ? h("span", "faint", "none") : values[key] || "(empty)"),
  });
  /** @param {Row} row */
  function podsCell(row) {
    const filter = row.pods > 0 && filterFor(view, row);
    return filter ? countLink(row.pods, filter, number(row.pods)) : row.pods;
  }
  return table(
    [
      ...view.by.map(keyColumn),
      { title: "State", cell: (row) => badge(row.state) },
      { title: "Pods", isNumber: true, cell: podsCell },
      ...figureColumns(view),
    ],
    view.rows,
    (row) => JSON.stringify([row.values, row.state]),
  );
}

/** @param {AllocationView} view */
function allocationBody(view) {
  const { by, headline, rows, rowCount, total, waiting, complete, gaps, warnings } = view;
  const notices = [
    !complete && notice("warning", `These sums are incomplete. ${gaps.join("; ")}`),
    ...warnings.map((warning) => notice("warning", warning)),
  ];
  // By a key that nothing has, everything would seem to belong to nobody.
  if (warnings.length && by.some((key) => rows.every((row) => row.values[key] === null))) return notices;
  if (!rows.length) return [...notices, complete && empty("There is no Pod, claim or load balancer.")];
  const sums = `In all: ${counted(total.pods, "Pod")}, ${cores(total.cpuMillis / 1000)}, ${bytes(total.memoryBytes)}.`;
  return [
    ...notices,
    h("h2", { id: "headline" }, headline),
    h("div", "wide", rowTable(view)),
    h("p", "faint", sums, waiting.pods > 0 && ` Not counted: ${counted(waiting.pods, "Pod")} without a Node.`),
    rowCount > rows.length && h("p", "faint", `These are the largest of ${counted(rowCount, "row")}. The CSV has all.`),
  ];
}

async function downloadCsv() {
  const by = askedKeys();
  try {
    const { csv } = await allocationBy(by, true);
    const href = URL.createObjectURL(new Blob([csv ?? ""], { type: "text/csv" }));
    h("a", { href, download: `allocation-by-${by.replaceAll(/[/,]/g, "-")}.csv` }).click();
  } catch (error) {
    toast(`The CSV cannot be made: ${messageOf(error)}`);
  }
}

/** @returns {Screen} */
export function allocationScreen() {
  const grouping = chooser("by", "Group by");
  const hint = "Or any labels, such as team,env,namespace";
  /** @type {HTMLInputElement} */
  const other = h("input", { name: "other", placeholder: hint, "aria-label": hint, size: hint.length });
  other.addEventListener("change", () => {
    amend({ by: other.value.replaceAll(" ", "") });
    other.value = "";
  });
  const body = h("div", { id: "allocation" }, loading("Adding up…"));

  const load = oneAtATime(async () => {
    try {
      fill(body, allocationBody(await allocationBy(askedKeys(), false)));
    } catch (error) {
      fill(body, notice("error", `The sums cannot be shown: ${messageOf(error)}`));
    }
  });
  function refresh() {
    const by = askedKeys();
    /** @type {(keys: string) => [string, string]} */
    const option = (keys) => [keys, `By ${keys.replaceAll(",", ", ")}`];
    grouping.show([...new Set([...groupings(), by])].map(option), by);
    return load();
  }
  const top = heading(
    "Allocation",
    "What is requested now, by the labels that objects really have.",
    button("Download CSV", downloadCsv),
  );
  const controls = h("div", "filters", grouping.node, !embedded && other);
  return { title: "Allocation", node: h("div", {}, top, h("section", "card", controls, body)), refresh };
}
