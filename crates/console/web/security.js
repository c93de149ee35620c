// Can Pod Security Admission be turned on here?

import { call, clustersOf, embedded, isFleet, oneAtATime } from "console/data";
import { fill, h } from "console/dom";
import { chooser, filterBar, PLACES } from "console/filters";
import { pageOf } from "console/query";
import { address, route } from "console/router";
import { button, card, empty, heading, loading, notice, pager, stat, table } from "console/widgets";
import { atLeast, counted, dateOf, messageOf, number, sum } from "console/words";

/** @import {Filter, Screen} from "console/shapes" */
/** @import {JudgedWorkload, SecurityView} from "console/types" */

/** The worst stands first. @type {Record<string, string>} */
const VERDICTS = { cannotBeFixed: "cannot be fixed", willBeFixed: "the module fixes", passes: "pass as they are" };

/** @type {Record<string, string>} */
const VERDICTS_OF_ONE = { cannotBeFixed: "cannot be fixed", willBeFixed: "the module fixes it", passes: "passes" };

const MOST_NAMESPACE_ROWS = 50;

/** @typedef {{cluster: string, namespace: string, counts: Record<string, number>}} VerdictRow */

/** @param {string} cluster @param {string} level @param {string | undefined} namespace @returns {Promise<SecurityView>} */
async function judgeCluster(cluster, level, namespace) {
  try {
    if (!embedded) return await call("security", { cluster, level, namespace });
    const found = embedded.security.find((view) => view.cluster === cluster);
    if (!found) throw new Error("it could not be read");
    return found;
  } catch (error) {
    return {
      cluster,
      error: messageOf(error),
      basis: "",
      warning: null,
      hasASelector: false,
      namespaces: {},
      excludedNamespaces: [],
      workloads: [],
    };
  }
}

/** @param {Filter} changes */
const securityAddress = (changes) => address("security", { ...route().parameters, page: "", ...changes });

/** @param {VerdictRow} row */
function answerOf({ counts }) {
  if (counts.cannotBeFixed) return h("span", "badge cannotBeFixed", "no");
  return counts.willBeFixed ? h("span", "badge willBeFixed", "yes, with the module") : h("span", "badge passes", "yes");
}

/** @param {VerdictRow[]} rows @param {string} level */
function verdictsByNamespace(rows, level) {
  /** @type {(row: VerdictRow, verdict: string) => number} */
  const countOf = (row, verdict) => row.counts[verdict] ?? 0;
  /** @type {(row: VerdictRow, verdict: string) => string} */
  const hrefOf = (row, verdict) =>
    securityAddress({ cluster: isFleet() ? row.cluster : "", namespace: row.namespace, verdict });
  /** @param {string} verdict @returns {import("console/widgets").Column<VerdictRow>} */
  const column = (verdict) => ({
    title: VERDICTS[verdict].replace(/./, (first) => first.toUpperCase()),
    isNumber: true,
    cell: (row) =>
      h("a", { href: hrefOf(row, verdict), "data-count": countOf(row, verdict) }, number(countOf(row, verdict))),
  });
  /** @type {(verdict: string, one: VerdictRow, other: VerdictRow) => number} */
  const mostFirst = (verdict, one, other) => countOf(other, verdict) - countOf(one, verdict);
  const worstFirst = rows.toSorted(
    (one, other) => mostFirst("cannotBeFixed", one, other) || mostFirst("willBeFixed", one, other),
  );
  const list = table(
    [
      { title: "Namespace", cell: (row) => h("a", { href: hrefOf(row, "") }, row.namespace) },
      isFleet() && { title: "Cluster", cell: (row) => row.cluster },
      { title: "Turn it on?", cell: answerOf },
      ...Object.keys(VERDICTS).map(column),
    ],
    worstFirst.slice(0, MOST_NAMESPACE_ROWS),
    (row) => `${row.cluster}/${row.namespace}`,
  );
  const isCut = rows.length > MOST_NAMESPACE_ROWS;
  const rest =
    isCut && h("p", "faint", `These are the worst of ${counted(rows.length, "namespace")}. Choose any other above.`);
  return card(`Can ${level} be turned on?`, rows.length ? list : empty("No workload was judged."), rest);
}

/** @param {JudgedWorkload} workload */
function reasonsOf({ verdict, checks, offenders, fields, withoutUid, messages, dependsOnModule }) {
  const rootImages = `No uid in ${withoutUid.join(", ")}: it will not start from an image that runs as root.`;
  return [
    checks.length > 0 && h("div", {}, `It fails ${checks.join(", ")}.`),
    ...offenders.map((offender) => h("div", {}, offender)),
    withoutUid.length > 0 && h("div", "taken", rootImages),
    dependsOnModule && h("div", {}, "Without the module, its next Pod is refused."),
    fields.length > 0 && h("div", "faint", `The module sets ${fields.join(", ")}.`),
    ...(verdict === "cannotBeFixed" && !offenders.length ? messages.map((message) => h("div", "faint", message)) : []),
  ];
}

/** @param {SecurityView[]} views @param {number} total How many workloads fit the filters. */
function judgedWorkloads(views, total) {
  const { namespace, verdict, page: asked } = route().parameters;
  const all = views
    .flatMap(({ cluster, workloads }) => workloads.map((workload) => ({ ...workload, cluster })))
    .filter(
      (workload) => (!namespace || workload.namespace === namespace) && (!verdict || workload.verdict === verdict),
    );
  const { rows, page, pages } = pageOf(all, asked);
  const list = table(
    [
      { title: "Workload", cell: (workload) => [workload.name, h("div", "faint", workload.kind)] },
      isFleet() && { title: "Cluster", cell: (workload) => workload.cluster },
      { title: "Namespace", cell: (workload) => workload.namespace },
      {
        title: "Verdict",
        cell: (workload) => h("span", `badge ${workload.verdict}`, VERDICTS_OF_ONE[workload.verdict]),
      },
      { title: "Why", cell: reasonsOf },
    ],
    rows,
  );
  const named =
    all.length < total
      ? `, of which the worst ${number(all.length)} are named. kubectl propagate security names all`
      : "";
  return card(
    "Workloads",
    total ? list : empty("No workload fits these filters."),
    pager(page, pages, counted(total, "workload") + named),
  );
}

/** @param {SecurityView} view */
function basisOf({ cluster, error, basis, warning, excludedNamespaces }) {
  const where = isFleet() ? `${cluster}: ` : "";
  if (error) return [notice("error", `${where}The workloads cannot be judged: ${error}`)];
  const excluded = excludedNamespaces.length > 0 && ` It leaves out ${excludedNamespaces.join(", ")}.`;
  return [h("p", "faint", where, basis, excluded), warning && notice("warning", where, warning)];
}

/** @param {SecurityView[]} views @param {string} level */
function securityBody(views, level) {
  const { namespace: only, verdict } = route().parameters;
  const rows = views
    .flatMap(({ cluster, namespaces }) =>
      Object.entries(namespaces).map(([namespace, counts]) => ({ cluster, namespace, counts })),
    )
    .filter(({ namespace }) => !only || namespace === only);
  const totalOfVerdict = (/** @type {string} */ name) => sum(rows.map(({ counts }) => counts[name] ?? 0));
  const isComplete = views.every((view) => !view.error);
  const stats = Object.entries(VERDICTS).map(([name, words]) => {
    const count = totalOfVerdict(name);
    const node = stat(
      count === 1 ? `workload: ${VERDICTS_OF_ONE[name]}` : `workloads that ${words}`,
      atLeast(count, isComplete),
      name,
      securityAddress({ verdict: name }),
    );
    node.dataset.count = String(count);
    return node;
  });
  const hasASelector = views.some((view) => view.hasASelector);
  const total = verdict ? totalOfVerdict(verdict) : sum(Object.keys(VERDICTS).map(totalOfVerdict));
  return [
    ...views.flatMap(basisOf),
    h("div", "stats", stats),
    hasASelector && notice("info", "Only what the selector picks was judged, so there is no verdict on a namespace."),
    !verdict && !hasASelector && verdictsByNamespace(rows, level),
    judgedWorkloads(views, total),
  ];
}

/** @returns {Screen} */
export function securityScreen() {
  const levels = chooser("level");
  const filters = filterBar({}, { ...PLACES, verdict: () => Object.entries(VERDICTS_OF_ONE) });
  filters.node.prepend(levels.node);
  const body = h("div", { id: "security" });
  /** Judging lists every Pod, so it is done when somebody asks, and not with each change in the cluster. */
  let judged = { question: "", time: "", views: /** @type {SecurityView[]} */ ([]) };
  const askedLevel = () => (!embedded && route().parameters.level) || "restricted";

  const load = oneAtATime(async () => {
    const { cluster, namespace } = route().parameters;
    const level = askedLevel();
    const question = JSON.stringify([cluster, level, namespace]);
    if (judged.question !== question) {
      fill(body, loading("Judging every workload…"));
      const views = await Promise.all(
        clustersOf(cluster).map(({ context }) => judgeCluster(context, level, namespace)),
      );
      judged = { question, views, time: new Date().toISOString() };
    }
    const time =
      !embedded && h("p", "faint", `Judged on ${dateOf(judged.time)}. This screen does not follow the cluster.`);
    fill(body, securityBody(judged.views, level), time);
  });
  function refresh() {
    filters.refresh();
    levels.show(embedded ? ["restricted"] : ["restricted", "baseline"], askedLevel());
    return load();
  }
  function judgeAgain() {
    judged.question = "";
    load();
  }
  const subtitle = "Which workloads would pass Pod Security Admission, with the Pod security module's help.";
  const top = heading("Security", subtitle, !embedded && button("Judge again", judgeAgain));
  return { title: "Security", node: h("div", {}, top, filters.node, body), refresh };
}
