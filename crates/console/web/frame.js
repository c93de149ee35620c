// What stands around every screen: the tabs, how fresh and how complete the figures are, and the theme.

import { clustersOf, embedded, isAllKnown, known, reached } from "console/data";
import { fill, find, h } from "console/dom";
import { address } from "console/router";
import { keepTheme, readTheme } from "console/storage";
import { notice } from "console/widgets";
import { ageOf, dateOf, sorted } from "console/words";

/** @import {ClusterView} from "console/types" */

const TABS = [
  ["", "Overview"],
  ["namespaces", "Namespaces"],
  ["allocation", "Allocation"],
  ["objects", "Objects"],
  ["rules", "Rules"],
  ["security", "Security"],
];

/** @type {Record<string, string>} */
const FAULTS = {
  down: "cannot be reached",
  forbidden: "denies a permission",
  noSettings: "has no usable settings",
  notFound: "has nothing to show",
};

/** @param {ClusterView} cluster */
function linkProblem({ context, link, report, currentAt }) {
  if (!("message" in link))
    return link.state === "connecting" && reached().length > 0 && notice("info", `${context} is still being listed.`);
  const isStale = report && currentAt && link.state === "down";
  return notice(
    "error",
    h("b", {}, `${context} ${FAULTS[link.state]}: `),
    `${link.message}.`,
    isStale && ` Its figures are those of ${dateOf(currentAt)}.`,
    report && link.state === "noSettings" && " Its figures go by the last good settings.",
    !embedded && " Trying again.",
  );
}

/** @param {ClusterView} cluster */
function problemsOf(cluster) {
  const { context, report, unfinishedSaves = [] } = cluster;
  const unlisted = (report?.unlisted ?? []).map(({ kind, cause }) => {
    return notice("warning", h("b", {}, `${context}: ${kind} was not checked. `), cause);
  });
  const unfinished = unfinishedSaves.map(({ source, problems }) => {
    return notice(
      "warning",
      h("b", {}, `${context}: ${source} was saved, but some objects that copy from it were not. `),
      problems.join("; "),
    );
  });
  return [linkProblem(cluster), ...unlisted, ...unfinished];
}

/** Says which objects the figures are about, so that 100% of one namespace is not taken for the cluster's. */
function scopeWords() {
  const reports = reached().map(({ report }) => report);
  if (!reports.length) return [];
  const places = sorted(
    reports.map(({ scope }) => (scope.namespace ? `only the namespace ${scope.namespace}` : "all namespaces")),
  );
  const selector = reports[0].scope.labelSelector;
  const excluded = sorted(reports.flatMap((report) => report.excludedNamespaces));
  const isNarrowed = selector || reports.some(({ scope }) => scope.namespace);
  const words = `${places.join(" and ")}${selector ? `, and only objects with ${selector}` : ""}`;
  const some =
    excluded.length > 5 ? `${excluded.slice(0, 5).join(", ")} and ${excluded.length - 5} more` : excluded.join(", ");
  return [
    "Covers ",
    isNarrowed ? h("b", {}, words) : words,
    ".",
    excluded.length > 0 && ` The policy leaves out ${some}.`,
  ];
}

/** @returns {[tone: string, words: string]} */
function freshness() {
  const stale = clustersOf().filter(({ report, link }) => report && (known.lost || link.state === "down"));
  const [oldest] = sorted(stale.flatMap(({ currentAt }) => currentAt ?? []));
  const age = oldest ? `: figures ${ageOf(oldest)} old` : "";
  if (known.lost) return ["down", `offline${age}`];
  if (stale.length) return ["down", `stale${age}`];
  if (!reached().length)
    return [
      "connecting",
      clustersOf().every(({ link }) => "message" in link) && known.overview ? "no figures" : "connecting",
    ];
  const isWell = isAllKnown() && clustersOf().every(({ link }) => link.state === "live");
  const suffix = known.overview?.readOnly ? ", read-only" : "";
  return isWell ? ["live", `live${suffix}`] : ["warning", `incomplete${suffix}`];
}

export function showFreshness() {
  if (embedded) return fill(find("#freshness"), `As of ${dateOf(embedded.overview.generatedAt)}`);
  const [tone, words] = freshness();
  document.body.classList.toggle("is-stale", tone === "down");
  fill(find("#freshness"), h("span", `badge ${tone}`, words));
}

/** @param {string} tab */
export function showFrame(tab) {
  const tabs = TABS.map(([path, words]) =>
    h("a", { href: address(path), "aria-current": path === tab && "page" }, words),
  );
  fill(find("nav"), tabs);
  const lost = notice("error", h("b", {}, "The connection to the console is lost. "), known.lost, " Trying again.");
  fill(find("#problems"), known.lost ? lost : clustersOf().flatMap(problemsOf));
  fill(find("#scope"), scopeWords());
  showFreshness();
}

export function startTheme() {
  const { style } = document.documentElement;
  style.colorScheme = readTheme();
  find("#theme").addEventListener("click", () => {
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
    keepTheme(style.colorScheme);
  });
}
