// The first screen: does every Pod have each key?

import { bars, progress, ring } from "console/charts";
import { clustersOf, isAllKnown, isFleet, reached } from "console/data";
import { fill, h } from "console/dom";
import { governanceNotice } from "console/namespaces";
import { address } from "console/router";
import {
  card,
  countLink,
  countStat,
  empty,
  heading,
  notice,
  objectLink,
  stat,
  stateColumn,
  table,
} from "console/widgets";
import { atLeast, COVERAGE, counted, nounFor, number, percent, STATES, sum } from "console/words";

/** @import {Screen} from "console/shapes" */
/** @import {ClusterView, Coverage, KeyView} from "console/types" */

/** @typedef {KeyView & {cluster: string}} ClusterKey */

const MOST_VALUES = 5;
const MOST_NAMESPACES = 8;

/** @type {("excluded" | "terminating")[]} */
const LEFT_OUT = ["excluded", "terminating"];

/** @type {Record<string, string>} */
const LINK_WORDS = { noSettings: "no settings", notFound: "not found", forbidden: "no permission", live: "connected" };

/** @param {Coverage[]} all */
function added(all) {
  const sums = [...COVERAGE, ...LEFT_OUT].map((part) => [part, sum(all.map((coverage) => coverage[part]))]);
  return /** @type {Coverage} */ (Object.fromEntries(sums));
}

/** @param {Coverage} coverage */
const totalOf = (coverage) => sum(COVERAGE.map((part) => coverage[part]));

/** @param {string} key @param {ClusterKey[]} reports */
function podsByValue(key, reports) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { value, pods } of reports.flatMap((report) => report.values)) {
    if (pods) counts.set(value, pods + (counts.get(value) ?? 0));
  }
  // A cluster whose settings lack the key has not counted its Pods for it.
  const canCountNone = reports.length === reached().length;
  const commonest = [...counts].sort((one, other) => other[1] - one[1]).slice(0, MOST_VALUES);
  /** @type {(label: string, count: number, value: string, cluster?: string) => import("console/charts").Bar} */
  const bar = (label, count, value, cluster) => {
    const tone = value === "none" ? "unassigned" : "value";
    return { label, count, tone, filter: { cluster, key, value, subject: "pod" } };
  };
  const rows = commonest.map(([value, count]) => bar(value || "(empty)", count, `=${value}`));
  if (canCountNone) rows.push(bar("None", sum(reports.map((report) => report.podsWithout)), "none"));
  else rows.push(...reports.map(({ cluster, podsWithout }) => bar(`None in ${cluster}`, podsWithout, "none", cluster)));

  const allValues = counts.size > MOST_VALUES ? "All values, and what they request" : "What they request";
  const more =
    reports[0].field === "labels" && h("p", {}, h("a", { href: address("allocation", { by: key }) }, allValues));
  return [h("h3", {}, "Pods by value"), bars(rows), more];
}

/** @param {string} key @param {ClusterKey[]} reports */
function namespacesWithout(key, reports) {
  const chips = reports.flatMap(({ cluster, namespacesWithout: names }) => {
    return names.map((name) => h("li", {}, isFleet() && `${cluster}: `, objectLink(cluster, "Namespace", "", name)));
  });
  if (!chips.length) return [];
  const folded = chips.splice(MOST_NAMESPACES);
  const summary = h("summary", {}, `${number(folded.length)} more`);
  return [
    h("h3", {}, "Namespaces without it"),
    h("ul", "chips without", chips),
    folded.length > 0 && h("details", { "data-key": `without/${key}` }, summary, h("ul", "chips", folded)),
  ];
}

/** @param {string} key @param {Coverage} pods @param {Coverage} workloads */
function totalsLine(key, pods, workloads) {
  /** @type {(subject: string, standing: string, count: number, words: string) => HTMLElement} */
  const link = (subject, standing, count, words) => countLink(count, { key, subject, standing }, words);
  const leftOut = LEFT_OUT.filter((part) => pods[part]).flatMap((part) => {
    return [", not counting ", link("pod", part, pods[part], `${number(pods[part])} ${part}`)];
  });
  return h(
    "p",
    "faint",
    totalOf(pods) ? link("pod", "covered", totalOf(pods), counted(totalOf(pods), "Pod")) : "It reaches no Pod",
    leftOut,
    "; ",
    link("workload", "correct", workloads.correct, number(workloads.correct)),
    " of ",
    link("workload", "covered", totalOf(workloads), counted(totalOf(workloads), "workload")),
    " correct",
  );
}

/** @param {ClusterKey[]} reports */
function noSourceNotice(reports) {
  const nearest = reports.find((report) => report.nearestKey)?.nearestKey;
  const isNarrowed = reached().some(({ report }) => report.scope.namespace || report.scope.labelSelector);
  const text =
    isNarrowed || !isAllKnown() ? "No source that this page covers has this key." : "No source has this key.";
  return notice("warning", text, nearest && [" The nearest that exists is ", h("code", {}, nearest), "."]);
}

/** @param {string} key @param {ClusterKey[]} reports One for each cluster. */
function keyCard(key, reports) {
  const pods = added(reports.map((report) => report.pods));
  const workloads = added(reports.map((report) => report.workloads));
  const others = added(reports.map((report) => report.others));
  const [subject, shown] = Object.entries({ pod: pods, workload: workloads, other: others }).find(([, coverage]) =>
    totalOf(coverage),
  ) ?? ["pod", pods];
  const hasSource = reports.some((report) => report.hasSource);
  const share = hasSource ? percent(shown.correct, totalOf(shown)) : "–";
  const node = card(
    key,
    !hasSource && noSourceNotice(reports),
    ring(shown, isAllKnown() ? share : "?", { key, subject }),
    totalsLine(key, pods, workloads),
    subject === "pod" && podsByValue(key, reports),
    namespacesWithout(key, reports),
  );
  node.dataset.key = key;
  return node;
}

function clustersCard() {
  const filterOf = (/** @type {ClusterView} */ { context }) => ({ cluster: isFleet() ? context : "" });
  /** @param {ClusterView} cluster */
  const tallyOf = (cluster) => ({
    census: cluster.report?.census,
    filter: filterOf(cluster),
    cluster: cluster.context,
  });
  const list = table(
    [
      { title: "Context", cell: (cluster) => h("a", { href: address("objects", filterOf(cluster)) }, cluster.context) },
      { title: "State", cell: ({ link }) => h("span", `badge ${link.state}`, LINK_WORDS[link.state] ?? link.state) },
      {
        title: "Needs no write",
        cell: (cluster) => (cluster.report?.complete ? progress(cluster.report.census, filterOf(cluster)) : "unknown"),
      },
      ...["failed", "drifting", "held", "pendingRollout"].map((state) => stateColumn(state, tallyOf)),
    ],
    clustersOf(),
    (cluster) => cluster.context,
  );
  return card(isFleet() ? "Clusters" : "Cluster", list);
}

/** @param {ClusterKey[]} reports */
function summaryStats(reports) {
  const all = added(reports.map((report) => report.pods));
  const coverage = isAllKnown() ? percent(all.correct, totalOf(all)) : "unknown";
  const stats = ["failed", "drifting", "invalid", "held", "pendingRollout", "unassigned"].map((state) => {
    const count = sum(reached().map(({ report }) => report.census.states[state] ?? 0));
    const label =
      state === "unassigned"
        ? `${nounFor(count, "object")} with no value`
        : `${nounFor(count, "object")} ${STATES[state]}`;
    return (
      (state !== "invalid" || count > 0) && countStat(label, count, atLeast(count, isAllKnown()), state, { state })
    );
  });
  const lead = stat("coverage of Pods", coverage, "lead", address("namespaces"));
  return h("div", { class: "stats", id: "summary" }, lead, stats);
}

/** @returns {Screen} */
export function overviewScreen() {
  const node = h("div", {});
  function refresh() {
    const reports = reached().flatMap(({ context, report }) =>
      report.keys.map((key) => ({ ...key, cluster: context })),
    );
    const largestFirst = reports.toSorted((one, other) => totalOf(other.pods) - totalOf(one.pods));
    const names = new Set(largestFirst.map((report) => report.name));
    const cards = [...names].map((name) => {
      const ofTheKey = reports.filter((report) => report.name === name);
      return keyCard(name, ofTheKey);
    });
    const moreKeys = sum(reached().map(({ report }) => report.moreKeys));
    const nothing = reached().length ? "No rule has found a key yet." : "Nothing is known of any cluster yet.";
    fill(
      node,
      heading("Overview", "How many Pods have each key, and where the others are."),
      summaryStats(reports),
      governanceNotice(),
      moreKeys > 0 && notice("info", `There is no room for ${counted(moreKeys, "more key")}. status -o json has all.`),
      cards.length ? h("div", { class: "grid", id: "keys" }, cards) : h("section", "card", empty(nothing)),
      clustersCard(),
    );
  }
  return { title: "Overview", node, refresh };
}
