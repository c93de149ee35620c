// The list of rules, and of the namespaces that have chosen keys themselves.

import { needsAWrite, progress } from "console/charts";
import { embedded, isAllKnown, isFleet, mayEdit, reached } from "console/data";
import { fill, h } from "console/dom";
import { filterBar, PLACES } from "console/filters";
import { inOrder, pageOf } from "console/query";
import { address, route } from "console/router";
import { badge, countLink, empty, heading, pager, stateColumn, table } from "console/widgets";
import { counted, NO_NAMESPACE, own } from "console/words";

/** @import {Filter, Reached, Screen, Written} from "console/shapes" */
/** @import {Census, RuleView} from "console/types" */

/** What the two short lists are called once they are edited as rules. @type {Record<string, [string, string]>} */
const SHORTHANDS = {
  propagatedLabels: ["namespace-labels", "labels"],
  propagatedAnnotations: ["namespace-annotations", "annotations"],
};

/** @type {Census} */
const NO_OBJECTS = { objects: 0, states: {}, worst: {} };

/** @param {Written} settings @param {string} name @returns {Written | undefined} */
export function definitionOf(settings, name) {
  if (!Object.hasOwn(SHORTHANDS, name))
    return settings.rules?.find((/** @type {Written} */ rule) => rule.name === name);
  return settings[name]?.length ? { name: SHORTHANDS[name][0], [SHORTHANDS[name][1]]: settings[name] } : undefined;
}

/**
 * The settings with one rule replaced, added (without `name`) or deleted (without `rule`).
 * @param {Written} settings @param {string} name @param {Written | null} rule
 */
export function withRule(settings, name, rule) {
  const { rules = [], ...rest } = settings;
  const at = rules.findIndex((/** @type {Written} */ other) => other.name === name);
  // The short lists come before rules of the same priority.
  const place = at >= 0 ? at : Object.hasOwn(SHORTHANDS, name) ? 0 : rules.length;
  if (Object.hasOwn(SHORTHANDS, name)) delete rest[name];
  return { settings: { ...rest, rules: rules.toSpliced(place, at >= 0 ? 1 : 0, ...(rule ? [rule] : [])) }, place };
}

/** @param {Written} [rule] */
export function targetsOf(rule) {
  const { kinds, namespaces, namespaceSelector, objectSelector, names } = rule?.match ?? {};
  const isNarrowed = namespaceSelector || objectSelector || names || rule?.exclude;
  return `${kinds?.join(", ") ?? "everything"}${namespaces ? ` in ${namespaces.join(", ")}` : ""}${isNarrowed ? ", with conditions" : ""}`;
}

/** What could not be listed may fail or drift, so only bad news is certain. @param {RuleView} rule @param {Census} census @param {string} cluster */
export function stateOfRule(rule, { states }, cluster) {
  if (rule.state === "Suspended") return rule.state;
  if (states.failed) return "Failed";
  if (states.drifting) return "Propagating";
  return isAllKnown(cluster) ? "Completed" : "Unknown";
}

/**
 * @typedef {{name: string, href: string, cluster: string, scope: string, note: string, state: string, priority: number,
 *   keys: string, targets: string, namespaces: string[], census: Census, filter: Filter}} RuleRow
 */

/** @param {Reached} cluster @returns {RuleRow[]} */
function ruleRows({ context: cluster, report }) {
  return report.rules.map((rule) => {
    const { name, priority, namespaces, census } = rule;
    const definition = definitionOf(report.settings, name);
    return {
      name,
      href: address("rule", { name }),
      cluster,
      scope: "cluster",
      note: `from the ${rule.from}${definition?.selfService ? ", self-service" : ""}`,
      state: stateOfRule(rule, census, cluster),
      priority,
      keys: [...rule.labels, ...rule.annotations].join(", "),
      targets: targetsOf(definition),
      namespaces,
      census,
      filter: { cluster: isFleet() ? cluster : "", rule: name },
    };
  });
}

/** @param {Reached} cluster @returns {RuleRow[]} */
function choiceRows({ context: cluster, report }) {
  const offers = report.rules.filter(
    (rule) => rule.from === "namespace" && definitionOf(report.settings, rule.name)?.selfService,
  );
  if (!offers.length) return [];
  return Object.entries(report.choices).map(([name, keys]) => {
    const offer = offers.find((rule) => own(rule.choosers, name)) ?? offers[0];
    const census = own(offer.choosers, name) ?? NO_OBJECTS;
    const filter = { cluster: isFleet() ? cluster : "", namespace: name, rule: offer.name };
    return {
      name,
      href: embedded ? address("objects", filter) : address("object", { cluster, type: "Namespace", name }),
      cluster,
      scope: "namespace",
      note: `its own choice, under ${offer.name}`,
      state: stateOfRule(offer, census, cluster),
      priority: offer.priority,
      keys,
      targets: `what is in ${name}`,
      namespaces: [name],
      census,
      filter,
    };
  });
}

/** @param {{cluster: string, census: Census, filter: Filter}} row */
export function progressCell({ cluster, census, filter }) {
  const objects = countLink(census.objects, filter, counted(census.objects, "object"));
  return [isAllKnown(cluster) ? progress(census, filter) : "unknown", h("div", "faint", objects)];
}

/** @param {RuleRow[]} rows */
function ruleTable(rows) {
  return table(
    [
      {
        title: "Name",
        sort: "name",
        cell: (row) => [h("a", { href: row.href }, row.name), h("div", "faint", row.keys)],
      },
      isFleet() && { title: "Cluster", cell: (row) => row.cluster },
      { title: "Scope", cell: (row) => [row.scope, h("div", "faint", row.note)] },
      { title: "State", sort: "state", cell: (row) => badge(row.state) },
      { title: "Priority", sort: "priority", isNumber: true, cell: (row) => row.priority },
      { title: "Targets", cell: (row) => row.targets },
      { title: "Progress", sort: "progress", cell: progressCell },
      stateColumn("failed", (row) => row),
    ],
    rows,
    (row) => [row.cluster, row.scope, row.name].join("/"),
  );
}

/** @returns {Screen} */
export function rulesScreen() {
  const filters = filterBar({ search: "Search rules and keys" }, { scope: () => ["cluster", "namespace"], ...PLACES });
  const list = h("div", { id: "rules" });
  function refresh() {
    filters.refresh();
    const { search = "", scope, namespace, cluster, sort, page: asked } = route().parameters;
    /** @param {RuleRow} row */
    const fits = (row) =>
      (!scope || row.scope === scope) &&
      (!namespace || row.namespaces.includes(namespace === NO_NAMESPACE ? "" : namespace)) &&
      `${row.name} ${row.keys} ${row.targets}`.toLowerCase().includes(search.trim().toLowerCase());
    const all = reached(cluster).flatMap((known) => [...ruleRows(known), ...choiceRows(known)]);
    const ordered = inOrder(all.filter(fits), sort, {
      name: (row) => row.name,
      state: (row) => row.state,
      priority: (row) => row.priority,
      progress: ({ census }) => -needsAWrite(census) / (census.objects || 1),
    });
    const { rows, page, pages } = pageOf(ordered, asked);
    fill(
      list,
      rows.length ? ruleTable(rows) : empty("No rule fits these filters."),
      pager(page, pages, counted(ordered.length, "rule")),
    );
  }
  const add = mayEdit() && h("a", { class: "button primary", href: address("edit") }, "New rule");
  const top = heading("Rules", "What is copied where, and how far it has got.", add);
  return { title: "Rules", node: h("div", {}, top, h("section", "card", filters.node, list)), refresh };
}
