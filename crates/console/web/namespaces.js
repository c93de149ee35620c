// Which namespaces are worst, which break the rules for their own labels, and which exceptions end soon.

import { progress } from "console/charts";
import { isAllKnown, isFleet, reached } from "console/data";
import { fill, h } from "console/dom";
import { filterBar, keyNames, PLACES } from "console/filters";
import { inOrder, pageOf } from "console/query";
import { address, route } from "console/router";
import { card, countLink, empty, heading, notice, objectLink, pager, table } from "console/widgets";
import { counted, number, percent, STATES, sum } from "console/words";

/** @import {Screen} from "console/shapes" */
/** @import {ExceptionView, NamespaceView} from "console/types" */

/** An exception ends soon if it has at most so many days left. `check` warns from the same day. */
const SOON = 14;

/** @param {ExceptionView} exception */
const endsSoon = ({ daysLeft }) => daysLeft !== null && daysLeft >= 0 && daysLeft <= SOON;

/** Tells the overview what this screen has that needs somebody. */
export function governanceNotice() {
  const all = reached().map(({ report }) => report.governance);
  const invalid = sum(all.map((governance) => governance.breaches.length));
  const ending = all.flatMap((governance) => governance.exceptions).filter(endsSoon).length;
  const sentences = [
    invalid > 0 && `Labels that are not allowed, or missing: ${counted(invalid, "namespace")}. `,
    ending > 0 && `Ending within ${SOON} days: ${counted(ending, "exception")}. `,
  ];
  return sentences.some(Boolean) && notice("warning", sentences, h("a", { href: address("namespaces") }, "Show them"));
}

/** Whether nothing of a namespace is hidden, by a selector or by a kind that cannot be listed. @param {string} [only] */
const seesAllOfEach = (only) => isAllKnown(only) && reached(only).every(({ report }) => !report.scope.labelSelector);

/** @param {string} search @param {string} [only] */
function breachesCard(search, only) {
  const governed = reached(only).filter(({ report }) => report.governance.isGoverned);
  if (!governed.length) return null;
  const lines = governed.flatMap(({ context, report }) =>
    report.governance.breaches
      .filter(({ namespace }) => namespace.includes(search))
      .map(({ namespace, reasons }) => {
        const link = objectLink(context, "Namespace", "", namespace);
        return h("li", {}, isFleet() && `${context}: `, link, h("div", "faint", reasons.join("; ")));
      }),
  );
  const count = sum(governed.map(({ report }) => report.governance.breaches.length));
  const all = countLink(count, { cluster: only, kind: "Namespace", state: "invalid" }, counted(count, "namespace"));
  const unchecked = governed
    .filter(({ report }) => !report.governance.isChecked)
    .map(({ context }) => notice("warning", `Not checked in ${context}: the policy's rules leave out namespaces.`));
  const isWhole = seesAllOfEach(only) && !unchecked.length && governed.every(({ report }) => !report.scope.namespace);
  const none = isWhole ? "Every namespace has the labels that it must." : "Unknown: none, of those that were checked.";
  const body = count ? [h("p", {}, all), h("ul", { class: "findings long", id: "breaches" }, lines)] : empty(none);
  return card("Namespaces that break namespaceLabels", unchecked, body);
}

/** @param {ExceptionView} exception */
function endOf(exception) {
  const { until, daysLeft } = exception;
  if (daysLeft === null) return h("span", "badge", "never ends");
  if (daysLeft < 0) return h("span", "badge", `ended on ${until}`);
  const words = daysLeft ? `ends in ${counted(daysLeft, "day")}, on ${until}` : "ends today";
  return h("span", `badge ${endsSoon(exception) ? "warning" : "excepted"}`, words);
}

/** @param {string} [only] */
function exceptionsCard(only) {
  const all = reached(only).flatMap(({ context, report }) => {
    return report.governance.exceptions.map((exception) => ({ cluster: context, exception }));
  });
  if (!all.length) return null;
  // The next to end stands first, and those that have ended stand last.
  const urgency = (/** @type {ExceptionView} */ { daysLeft }) => {
    if (daysLeft === null) return Number.MAX_SAFE_INTEGER - 1;
    return daysLeft < 0 ? Number.MAX_SAFE_INTEGER : daysLeft;
  };
  all.sort((one, other) => urgency(one.exception) - urgency(other.exception));
  const lines = all.map(({ cluster, exception }) => {
    const { index, subject, keys, reason, objects, advice } = exception;
    const link = countLink(objects, { cluster, exception: String(index) }, counted(objects, "object"));
    const scope = `, ${keys.join(", ") || "every key"}: ${reason}`;
    return h(
      "li",
      {},
      endOf(exception),
      isFleet() && `${cluster}: `,
      h("b", {}, subject),
      h("div", "faint", link, scope),
      advice && h("div", {}, `It ${advice}.`),
    );
  });
  return card("Exceptions", h("ul", { class: "findings long", id: "exceptions" }, lines));
}

/** A Pod counts once for each key that it should have. @param {string} cluster @param {NamespaceView} namespace @param {string} [only] */
function namespaceRow(cluster, { name, census, pods }, only) {
  const parts = Object.entries(pods)
    .filter(([key]) => !only || key === only)
    .flatMap(([key, standings]) => Object.entries(standings).map(([standing, count]) => ({ key, standing, count })));
  const gaps = parts.filter(({ standing }) => standing !== "correct");
  const total = sum(parts.map(({ count }) => count));
  const lacking = sum(gaps.map(({ count }) => count));
  const filter = { cluster: isFleet() ? cluster : "", namespace: name };
  // A namespace without Pods has nothing to be bad at, and stands last.
  const share = total ? (total - lacking) / total : 2;
  return { cluster, name, census, gaps, total, lacking, share, filter };
}

/** @typedef {ReturnType<typeof namespaceRow>} NamespaceRow */

/** @param {NamespaceRow} row */
function gapsCell({ cluster, gaps, filter, total }) {
  const seesEveryPod = seesAllOfEach(cluster) && reached(cluster).every(({ report }) => report.hasPods);
  if (!gaps.length && !seesEveryPod) return h("span", "faint", "unknown");
  if (!gaps.length) return h("span", "faint", total ? "none" : "it has no Pod that a rule is for");
  return gaps.map(({ key, standing, count }) => {
    const words = `${key}: ${number(count)} ${standing === "unassigned" ? "with no value" : (STATES[standing] ?? standing)}`;
    return countLink(count, { ...filter, key, standing, subject: "pod" }, words, `badge ${standing}`);
  });
}

/** Tells on a namespace's own page what it lacks, and what that affects. @param {string} cluster @param {string} name */
export function namespaceCard(cluster, name) {
  const report = reached(cluster)[0]?.report;
  const namespace = report?.namespaces.find((found) => found.name === name);
  if (!namespace || report.excludedNamespaces.includes(name)) return null;
  const lacking = report.keys.filter((key) => key.namespacesWithout.includes(name)).map((key) => key.name);
  const node = card(
    "What runs in it",
    lacking.length > 0 && notice("warning", `It gives no value for ${lacking.join(", ")}.`),
    h("p", {}, "Pods without the right value: ", gapsCell(namespaceRow(cluster, namespace))),
  );
  node.id = "contents";
  return node;
}

/** @param {NamespaceRow[]} rows */
function namespaceTable(rows) {
  return table(
    [
      { title: "Namespace", sort: "name", cell: (row) => objectLink(row.cluster, "Namespace", "", row.name) },
      isFleet() && { title: "Cluster", cell: (row) => row.cluster },
      {
        title: "Coverage",
        sort: "coverage",
        isNumber: true,
        cell: (row) => (isAllKnown(row.cluster) ? percent(row.total - row.lacking, row.total) : "unknown"),
      },
      { title: "Pods without the right value", sort: "lacking", cell: gapsCell },
      {
        title: "Needs no write",
        cell: ({ cluster, census, filter }) => [
          isAllKnown(cluster) && progress(census, filter),
          h("div", "faint", countLink(census.objects, filter, counted(census.objects, "object"))),
        ],
      },
    ],
    rows,
    (row) => `${row.cluster}/${row.name}`,
  );
}

/** @returns {Screen} */
export function namespacesScreen() {
  const hasCoverage = (/** @type {string} */ key) =>
    reached().some(({ report }) => report.namespaces.some(({ pods }) => Object.hasOwn(pods, key)));
  const filters = filterBar(
    { search: "Search namespaces" },
    { cluster: PLACES.cluster, key: () => keyNames().filter(hasCoverage) },
  );
  const governance = h("div", "grid");
  const list = h("div", { id: "namespaces" });

  function refresh() {
    filters.refresh();
    const { cluster, key, sort, page: asked } = route().parameters;
    const search = (route().parameters.search ?? "").trim().toLowerCase();
    fill(governance, breachesCard(search, cluster), exceptionsCard(cluster));

    const all = reached(cluster).flatMap(({ context, report }) => {
      const found = report.namespaces.filter(({ name }) => name !== "" && name.includes(search));
      return found.map((namespace) => namespaceRow(context, namespace, key));
    });
    all.sort((one, other) => one.share - other.share || other.lacking - one.lacking);
    const ordered = inOrder(all, sort, {
      name: (row) => row.name,
      coverage: (row) => row.share,
      lacking: (row) => row.lacking,
    });
    const { rows, page, pages } = pageOf(ordered, asked);
    const body = rows.length ? namespaceTable(rows) : empty("No namespace fits these filters.");
    fill(list, body, pager(page, pages, counted(all.length, "namespace")));
  }
  const top = heading("Namespaces", "The worst first. A Pod counts once for each key that it should have.");
  return {
    title: "Namespaces",
    node: h("div", {}, top, governance, h("section", "card", filters.node, list)),
    refresh,
  };
}
