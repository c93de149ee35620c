// Objects, grouped by workload and cause.

import { embedded, groupPage, isAllKnown, isFleet, oneAtATime, reached } from "console/data";
import { fill, h } from "console/dom";
import { filterBar, keyNames, PLACES } from "console/filters";
import { statesOf } from "console/query";
import { address, route } from "console/router";
import { badge, empty, heading, loading, notice, objectLink, pager, table } from "console/widgets";
import { counted, messageOf, NO_NAMESPACE, number, own, STATES, sorted, sum } from "console/words";

/** @import {Filter, Screen} from "console/shapes" */
/** @import {Finding, GroupView} from "console/types" */

/** @type {Record<string, (value: string) => string>} */
const LINKED_FILTERS = {
  workload: (name) => `all of ${name}`,
  by: (keys) => `by ${keys}`,
  worst: (state) => `${own(STATES, state) ?? state}, and nothing worse`,
  standing: (standing) =>
    standing === "covered" ? "a rule is for it" : `counts as ${own(STATES, standing) ?? standing}`,
  billing: (billing) => `billed as ${billing}`,
  value: (value) => (value.startsWith("=") ? `has the value "${value.slice(1)}"` : "lacks the key"),
  cause: (cause) => cause,
  exception: (index) => `under exception ${Number(index) + 1}`,
};

/** The server leaves the key and the values out of a finding about the record. @param {Finding} finding */
const isAboutTheRecord = ({ key }) => key === "";

/** @param {Finding} finding */
export function findingLine(finding) {
  const { difference, place, key, current, wanted, rule, reason } = finding;
  if (isAboutTheRecord(finding))
    return h("li", {}, `The record of the keys that were written in ${place} is out of date.`);
  if (difference === "invalid") return h("li", {}, h("b", {}, key), h("div", "faint", reason));
  const values = [h("code", {}, current ?? "(absent)"), " should be ", h("code", {}, wanted ?? "(absent)")];
  const why = h("div", "faint", `${STATES[difference] ?? difference}, rule ${rule}: ${reason}`);
  return h("li", {}, h("b", {}, key), ` in ${place}: `, values, why);
}

/** Returns what is wrong with a row's objects. Under a rule or a key, that is only its own. @param {GroupView} group @param {Filter} filter */
function troubleOf({ findings, errors, traits }, { rule, key }) {
  const isOfTheKey = (/** @type {Finding} */ finding) =>
    [finding.key, `${finding.key} (annotation)`].includes(key ?? "");
  const shown = findings.filter((finding) => (!rule || finding.rule === rule) && (!key || isOfTheKey(finding)));
  const causes = Object.entries(own(traits.rules, rule ?? "")?.causes ?? {});
  const failures = rule ? causes.filter(([, state]) => state === "failed").map(([text]) => text) : errors;

  const words = shown.map((finding) => {
    return isAboutTheRecord(finding)
      ? "record out of date"
      : `${finding.key} ${STATES[finding.difference] ?? finding.difference}`;
  });
  const ruleKeys = reached().flatMap(({ report }) => report.rules.filter(({ name }) => name === rule));
  for (const [name, { states }] of Object.entries(traits.keys)) {
    const isOfTheRule = !rule || ruleKeys.some(({ labels }) => labels.includes(name));
    if (!isOfTheRule || (key && key !== name)) continue;
    if (states.includes("unassigned")) words.push(`no value for ${name}`);
    if (states.includes("excepted")) words.push(`${name} excepted`);
    if (states.includes("invalid")) words.push(`${name} invalid`);
  }
  return { findings: shown, words: sorted([...words, ...failures]) };
}

/** @param {GroupView} group */
function whyLeftAlone({ cluster, namespace, traits }) {
  if (!traits.states.includes("unaffected")) return null;
  const isExcluded = reached(cluster).some(({ report }) => report.excludedNamespaces.includes(namespace));
  return isExcluded ? "the policy's namespaceSelector leaves its namespace out" : "no rule has a value for it";
}

/** Shows the values under the keys that rules write, and any other that the search has found. @param {GroupView} group */
function valuesCell({ traits, matches = [] }) {
  const withValues = Object.entries(traits.keys).filter(([, { value }]) => typeof value === "string");
  const pairs = sorted([...withValues.map(([name, { value }]) => `${name}=${value}`), ...matches]);
  return h(
    "ul",
    "chips",
    pairs.map((pair) => h("li", {}, pair)),
  );
}

/** @param {GroupView} group @param {Filter} filter @param {string} identity */
function groupDetails(group, filter, identity) {
  const { cluster, type, namespace, names, count, traits, notices, workload } = group;
  const { findings, words } = troubleOf(group, filter);
  if (!workload) return words.join(", ");
  const states = statesOf(traits, filter).map((state) => STATES[state]);
  const summary = words.join(", ") || (states.includes(STATES.upToDate) ? "nothing differs" : states.join(", "));
  const links = names.flatMap((name, index) => [index > 0 && ", ", objectLink(cluster, type, namespace, name)]);
  const all = address("objects", { ...filter, cluster, namespace, workload: workload.name, page: "" });
  const rest = h("a", { href: all }, `${number(count - names.length)} more`);
  const lines = [...findings.map(findingLine), ...notices.map((text) => h("li", {}, text))];
  return h(
    "details",
    { "data-key": identity, "data-open": Boolean(filter.workload) },
    h("summary", {}, whyLeftAlone(group) ?? summary),
    h("ul", "findings", lines),
    h("p", {}, links, count > names.length && [" and ", rest]),
  );
}

/** A row keeps its identity when its state or its Pods change. @param {GroupView[]} groups */
function identitiesOf(groups) {
  const names = groups.map(({ cluster, namespace, type, workload }) => {
    return [cluster, namespace, type, workload?.type, workload?.name].join("/");
  });
  const namesakesBefore = (/** @type {number} */ index) =>
    names.slice(0, index).filter((name) => name === names[index]);
  return new Map(groups.map((group, index) => [group, `${names[index]}/${namesakesBefore(index).length}`]));
}

/** @param {GroupView} group */
function workloadCell({ cluster, namespace, workload }) {
  if (!workload) return h("span", "faint", "not named here");
  return [objectLink(cluster, workload.type, namespace, workload.name), h("div", "faint", workload.kind)];
}

/** A search that leaves few objects of a row names them without unfolding. @param {GroupView} group @param {Filter} filter */
function countCell({ count, kind, names }, { search }) {
  const isNamed = search && count <= 3 && kind === "Pod";
  return [`${number(count)} × ${kind}`, Boolean(isNamed) && h("div", "faint", names.join(", "))];
}

/** @param {GroupView[]} groups @param {Filter} filter */
function groupTable(groups, filter) {
  const identities = identitiesOf(groups);
  const identityOf = (/** @type {GroupView} */ group) => identities.get(group) ?? "";
  return table(
    [
      { title: "Workload", sort: "workload", cell: workloadCell },
      isFleet() && { title: "Cluster", cell: (group) => group.cluster },
      {
        title: "Namespace",
        sort: "namespace",
        cell: ({ cluster, namespace }) => (namespace ? objectLink(cluster, "Namespace", "", namespace) : NO_NAMESPACE),
      },
      { title: "Objects", sort: "count", cell: (group) => countCell(group, filter) },
      { title: "Values", cell: valuesCell },
      { title: "State", cell: (group) => statesOf(group.traits, filter).map(badge) },
      { title: "Cause", cell: (group) => groupDetails(group, filter, identityOf(group)) },
    ],
    groups,
    identityOf,
  );
}

/** @param {Filter} filter */
function finishedNote({ cluster }) {
  const count = sum(reached(cluster).map(({ report }) => report.skipped));
  const text = `Left out: ${counted(count, "finished object")}, such as a Job that has ended or an empty ReplicaSet. --include-finished shows them.`;
  return count > 0 && h("p", { class: "faint", id: "finished" }, text);
}

function leftOutNote() {
  if (!embedded?.leftOut) return null;
  const text = `This page names only the worst rows. It counts ${counted(embedded.leftOut, "more object")}, and finds those only by their namespace and by the keys that rules write. kubectl propagate ui names all.`;
  return h("p", { class: "faint", id: "left-out" }, text);
}

/** @param {Filter} fixed Filters that the screen sets itself. */
export function objectList(fixed) {
  /** @type {import("console/filters").Choices} */
  const choices = {
    ...PLACES,
    subject: () => [
      ["pod", "Pods"],
      ["workload", "workloads"],
      ["other", "other objects"],
    ],
    kind: () => sorted(reached().flatMap(({ report }) => report.kinds)),
    state: () => Object.entries(STATES),
    key: keyNames,
  };
  if (!fixed.rule) choices.rule = () => sorted(reached().flatMap(({ report }) => report.rules.map(({ name }) => name)));
  const hints = { search: "Search names and values", selector: "Label selector, such as team=web,!env" };
  const filters = filterBar(hints, choices, LINKED_FILTERS);
  const rows = h("div", { id: "objects" }, loading("Loading objects…"));

  const load = oneAtATime(async () => {
    const filter = { ...route().parameters, ...fixed };
    try {
      const { groups, page, pages, objects } = await groupPage(filter);
      const isComplete = isAllKnown(filter.cluster);
      const none = isComplete ? "No object fits these filters." : "No object that could be read fits these filters.";
      const summary = `${counted(objects, "object")}${isComplete ? "" : ", of those that could be read"}`;
      fill(
        rows,
        groups.length ? groupTable(groups, filter) : empty(none),
        pager(page, pages, summary),
        finishedNote(filter),
      );
    } catch (error) {
      fill(rows, notice("error", `The objects cannot be listed: ${messageOf(error)}`));
    }
  });
  function refresh() {
    filters.refresh();
    return load();
  }
  return { node: h("div", {}, filters.node, rows, leftOutNote()), refresh };
}

/** @returns {Screen} */
export function objectsScreen() {
  const list = objectList({});
  const top = heading("Objects", "Grouped by workload and cause, the worst first.");
  return { title: "Objects", node: h("div", {}, top, h("section", "card", list.node)), refresh: list.refresh };
}
