// The first screen: does every Pod have each key?

import { bars, progress, ring } from "./charts.js";
import { isFleet, known, reached } from "./data.js";
import { fill, h } from "./dom.js";
import { address } from "./router.js";
import { badge, card, empty, heading, notice, objectLink, stat, table } from "./widgets.js";
import { COVERAGE, counted, number, percent, STATES, sum } from "./words.js";

/** @import {Screen} from "./shapes.js" */
/** @import {Coverage, KeyReport} from "./types.js" */

const MOST_VALUES = 5;
const MOST_NAMESPACES = 8;

/** @param {Coverage[]} all */
const added = (all) =>
  /** @type {Coverage} */ (Object.fromEntries(COVERAGE.map((part) => [part, sum(all.map((it) => it[part]))])));

/** @param {Coverage} coverage */
const totalOf = (coverage) => sum(Object.values(coverage));

/** @param {string} name @param {(KeyReport & {cluster: string})[]} reports One for each cluster. @param {boolean} isComplete */
function keyCard(name, reports, isComplete) {
  const [pods, workloads] = [added(reports.map((it) => it.pods)), added(reports.map((it) => it.workloads))];
  const shown = totalOf(pods) ? pods : workloads;
  const hasSource = reports.some((it) => it.hasSource);
  const nearest = reports.find((it) => it.nearestKey)?.nearestKey;
  /** @type {Map<string, number>} */
  const byValue = new Map();
  for (const { value, pods } of reports.flatMap((it) => it.values))
    byValue.set(value, pods + (byValue.get(value) ?? 0));
  const values = [...byValue]
    .filter(([, count]) => count)
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_VALUES)
    .map(([label, count]) => ({ label: label || "(empty)", count }));
  const rest = totalOf(pods) - sum(values.map((it) => it.count));
  const without = reports.flatMap((it) =>
    it.namespacesWithout.map((namespace) =>
      h("li", {}, isFleet() && `${it.cluster}: `, objectLink(it.cluster, "Namespace", "", namespace)),
    ),
  );
  const folded = without.splice(MOST_NAMESPACES);
  return card(
    name,
    !hasSource &&
      notice(
        "warning",
        "No source has this key.",
        nearest && [" The nearest that exists is ", h("code", {}, nearest), "."],
      ),
    ring(shown, !isComplete ? "?" : hasSource ? percent(shown.correct, totalOf(shown)) : "–"),
    h(
      "p",
      "faint",
      shown === pods
        ? `${counted(totalOf(pods), "Pod")}; ${number(workloads.correct)} of ${counted(totalOf(workloads), "workload")} correct`
        : `${counted(totalOf(workloads), "workload")}; it reaches no Pod`,
    ),
    values.length > 0 && [
      h("h3", {}, "Pods by value"),
      bars(
        rest
          ? [
              ...values,
              { label: byValue.size > values.length ? "another, or none" : "none", count: rest, tone: "unassigned" },
            ]
          : values,
      ),
    ],
    without.length > 0 && [h("h3", {}, "Namespaces without it"), h("ul", "chips without", without)],
    folded.length > 0 &&
      h("details", { "data-key": name }, h("summary", {}, `${number(folded.length)} more`), h("ul", "chips", folded)),
  );
}

function clustersCard() {
  const rows = known.overview?.clusters ?? [];
  /** @param {string} state @returns {import("./widgets.js").Column<import("./types.js").ClusterView>} */
  const count = (state) => ({
    title: STATES[state].replace(/./, (first) => first.toUpperCase()),
    isNumber: true,
    cell: (it) => (it.report ? (it.report.states[state] ?? 0) : "–"),
  });
  /** @type {Record<string, string>} */
  const links = { noSettings: "no settings", forbidden: "no permission", live: "connected" };
  return card(
    isFleet() ? "Clusters" : "Cluster",
    table(
      [
        {
          title: "Context",
          cell: (it) => h("a", { href: address("objects", { cluster: isFleet() ? it.context : "" }) }, it.context),
        },
        {
          title: "State",
          cell: (it) =>
            links[it.link.state] ? h("span", `badge ${it.link.state}`, links[it.link.state]) : badge(it.link.state),
        },
        { title: "Needs no write", cell: (it) => (it.report?.complete ? progress(it.report.totals) : "unknown") },
        ...["drifting", "held", "pendingRollout", "failed"].map(count),
      ],
      rows,
    ),
  );
}

/** @returns {Screen} */
export function overviewScreen() {
  const node = h("div", {});
  function refresh() {
    const clusters = reached();
    const isComplete = known.overview?.clusters.every((it) => it.report?.complete) ?? false;
    const reports = clusters.flatMap(({ context, report }) => report.keys.map((key) => ({ ...key, cluster: context })));
    /** @param {KeyReport} it */
    const nameOf = (it) => (it.field === "labels" ? it.key : `${it.key} (annotation)`);
    const all = added(reports.map((it) => it.pods));
    /** @param {string} state */
    const objects = (state) =>
      stat(
        `objects ${STATES[state]}`,
        number(sum(clusters.map((it) => it.report.states[state] ?? 0))),
        state,
        address("objects", { state }),
      );
    const keys = [...new Set(reports.toSorted((a, b) => totalOf(b.pods) - totalOf(a.pods)).map(nameOf))].map((name) =>
      keyCard(
        name,
        reports.filter((it) => nameOf(it) === name),
        isComplete,
      ),
    );
    fill(
      node,
      heading("Overview", "How many Pods have each key, and where the others are."),
      h(
        "div",
        { class: "stats", id: "summary" },
        stat("coverage of Pods", isComplete ? percent(all.correct, totalOf(all)) : "unknown", "lead"),
        ["drifting", "held", "pendingRollout", "failed"].map(objects),
      ),
      keys.length
        ? h("div", { class: "grid", id: "keys" }, keys)
        : h(
            "section",
            "card",
            empty(clusters.length ? "No rule has found a key yet." : "Nothing is known of any cluster yet."),
          ),
      clustersCard(),
    );
  }
  return { title: "Overview", node, refresh };
}
