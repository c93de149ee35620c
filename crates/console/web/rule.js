// One rule: what it says, how far it has got, and what is in its way.

import { conditionsCard } from "console/conditions";
import { call, embedded, isAllKnown, isFleet, mayEdit, reached } from "console/data";
import { fill, h } from "console/dom";
import { objectList } from "console/list";
import { review } from "console/review";
import { address } from "console/router";
import { definitionOf, progressCell, stateOfRule, targetsOf, withRule } from "console/rules";
import { badge, button, card, countLink, empty, heading, loading, notice, stateColumn, table } from "console/widgets";
import { counted, dateOf, messageOf, spelled } from "console/words";

/** @import {Filter, Reached, Screen, Written} from "console/shapes" */
/** @import {Census, EventView, RuleView} from "console/types" */

/** @typedef {{cluster: string, view: Reached, rule: RuleView, census: Census, filter: Filter}} RuleInCluster */

/** Events are listed from the API server, so a busy cluster must not ask for them with each change. */
const EVENTS_PAUSE = 5000;

/** The settings that the console knows now. @param {string} cluster */
export const settingsOf = (cluster) => reached(cluster)[0]?.report.settings ?? {};

/** @param {string} cluster @param {string} name @param {(rule: Written) => Written | null} change */
function draftOf(cluster, name, change) {
  const base = settingsOf(cluster);
  const rule = definitionOf(base, name);
  if (!rule) throw new Error(`Somebody has deleted the rule ${name}.`);
  return { cluster, base, settings: withRule(base, name, change(rule)).settings };
}

/** @param {string} cluster @param {string} name @param {boolean} isSuspended */
function ruleActions(cluster, name, isSuspended) {
  const verb = isSuspended ? "Resume" : "Suspend";
  const toggle = () => {
    const nextName = definitionOf(settingsOf(cluster), name)?.name;
    review({
      title: `${verb} ${name}?`,
      verb,
      of: "settings",
      draft: () =>
        draftOf(cluster, name, ({ suspend: _, ...rule }) => (isSuspended ? rule : { ...rule, suspend: true })),
      lead: () =>
        !isSuspended &&
        h("p", {}, "It writes nothing until it is resumed. The keys that it wrote stay where they are."),
      onSaved: () => location.replace(address("rule", { name: nextName })),
    });
  };
  const remove = () =>
    review({
      title: `Delete ${name}?`,
      verb: "Delete",
      of: "settings",
      toType: name,
      draft: () => draftOf(cluster, name, () => null),
      lead: () =>
        h(
          "p",
          {},
          "The keys that it wrote stay on every object. To take them off, list them under retired in the settings.",
        ),
      onSaved: () => location.assign(address("rules")),
    });
  return [
    h("a", { class: "button", href: address("edit", { cluster, name }) }, "Edit"),
    button(verb, toggle),
    button("Delete", remove, "danger"),
  ];
}

/** @param {Written} rule */
export function definitionList(rule) {
  const fields = Object.entries({ from: "namespace", ...rule }).filter(([key]) => key !== "name");
  const terms = fields.flatMap(([key, value]) => [h("dt", {}, key), h("dd", {}, h("code", {}, spelled(value)))]);
  return h("dl", "definition", terms);
}

/** @param {string} name @returns {RuleInCluster[]} */
function inEachCluster(name) {
  return reached().flatMap((view) => {
    const rule = view.report.rules.find((other) => other.name === name);
    const filter = { cluster: isFleet() ? view.context : "", rule: name };
    return rule ? [{ cluster: view.context, view, rule, census: rule.census, filter }] : [];
  });
}

/** @param {RuleInCluster} row */
const actionsFor = ({ cluster, rule }) =>
  mayEdit() ? ruleActions(cluster, rule.name, rule.state === "Suspended") : [];

/** @param {RuleInCluster[]} rows */
function countsTable(rows) {
  /** @type {(row: RuleInCluster) => RuleInCluster} */
  const tallyOf = (row) => row;
  return table(
    [
      { title: "Cluster", cell: (row) => row.cluster },
      { title: "State", cell: (row) => badge(stateOfRule(row.rule, row.census, row.cluster)) },
      { title: "Progress", cell: progressCell },
      ...["failed", "drifting", "held", "pendingRollout", "unassigned"].map((state) => stateColumn(state, tallyOf)),
      isFleet() && mayEdit() && { title: "Change", cell: (row) => h("span", "actions", actionsFor(row)) },
    ],
    rows,
    (row) => row.cluster,
  );
}

/** @param {RuleInCluster[]} rows */
function causesCard(rows) {
  const lines = rows.flatMap(({ cluster, rule, filter }) =>
    rule.causes.map(({ state, text, count }) => {
      const link = countLink(count, { ...filter, cause: text }, counted(count, "object"));
      return h("li", {}, badge(state), " ", h("b", {}, isFleet() && `${cluster}: `, link), h("div", "faint", text));
    }),
  );
  const none = isAllKnown() ? "No failure and no hold is known." : "None, among the objects that could be read.";
  return card("Failures and holds", lines.length ? h("ul", { class: "findings", id: "causes" }, lines) : empty(none));
}

/** @param {string} name */
function eventsOf(name) {
  const node = h("div", { id: "events" }, loading("Loading Events…"));
  let isResting = false;
  let isDue = false;

  async function load() {
    try {
      /** @type {EventView[][]} */
      const found = await Promise.all(
        inEachCluster(name).map(({ cluster }) => call("events", { cluster, rule: name })),
      );
      const lines = found.flat().map(({ time, reason, object, message }) => {
        return h("li", {}, h("b", {}, `${reason}: ${object}`), h("div", "faint", time && `${dateOf(time)}. `, message));
      });
      fill(
        node,
        lines.length
          ? h("ul", "findings", lines)
          : empty("The controller has no Event about this rule's failures or holds."),
      );
    } catch (error) {
      fill(node, notice("warning", `Events cannot be read: ${messageOf(error)}`));
    }
  }
  function refresh() {
    isDue = isResting;
    if (embedded || isResting) return;
    isResting = true;
    setTimeout(() => {
      isResting = false;
      if (isDue && node.isConnected) refresh();
    }, EVENTS_PAUSE);
    load();
  }
  return { node, refresh };
}

/** @param {Record<string, string>} parameters @returns {Screen} */
export function ruleScreen({ name = "" }) {
  const top = h("div", {});
  const list = objectList({ rule: name });
  const events = eventsOf(name);
  const bottom = h("div", {}, card("Its objects and Pods", list.node), !embedded && card("Events", events.node));

  function refresh() {
    const rows = inEachCluster(name);
    bottom.hidden = !rows.length;
    if (!rows.length) {
      const why = isAllKnown() ? "There is no such rule." : "No cluster that could be read has such a rule.";
      return fill(top, heading(name, why, h("a", { class: "button", href: address("rules") }, "All rules")));
    }
    const definition = definitionOf(rows[0].view.report.settings, name) ?? {};
    const views = rows.map((row) => row.view);
    fill(
      top,
      heading(name, `For ${targetsOf(definition)}.`, !isFleet() && actionsFor(rows[0])),
      h("section", { class: "card", id: "counts" }, countsTable(rows)),
      h("div", "grid", card("Definition", definitionList(definition)), causesCard(rows), conditionsCard(views, name)),
    );
    events.refresh();
    return list.refresh();
  }
  return { title: name, node: h("div", {}, top, bottom), refresh };
}
