// One rule: what it says, how far it has got, and what is in its way.

import { progress } from "./charts.js";
import { call, embedded, isFleet, mayEdit, reached } from "./data.js";
import { fill, h } from "./dom.js";
import { objectList } from "./list.js";
import { review } from "./review.js";
import { address } from "./router.js";
import { definitionOf, targetsOf, withRule } from "./rules.js";
import { badge, button, card, empty, heading, loading, notice, table } from "./widgets.js";
import { counted, messageOf } from "./words.js";

/** @import {Screen, Written} from "./shapes.js" */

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
          settingsOf(cluster).prune
            ? "prune is on, so its keys are removed from objects, unless a guard holds them. Templates keep them until they are next written."
            : "The keys that it wrote stay on every object, because prune is off. kubectl propagate remove --key takes them away.",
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
function definitionList(rule) {
  /** @param {unknown} value @returns {string} */
  const words = (value) => {
    if (Array.isArray(value)) return value.map(words).join(", ");
    if (typeof value !== "object" || value === null) return String(value);
    return `{${Object.entries(value)
      .map(([key, it]) => `${key}: ${Array.isArray(it) ? `[${words(it)}]` : words(it)}`)
      .join(", ")}}`;
  };
  const fields = Object.entries({ from: "namespace", ...rule }).filter(([key]) => key !== "name");
  return h(
    "dl",
    {},
    fields.flatMap(([key, value]) => [h("dt", {}, key), h("dd", {}, h("code", {}, words(value)))]),
  );
}

/** @param {Record<string, string>} parameters @returns {Screen} */
export function ruleScreen({ name = "" }) {
  const [top, events, list] = [
    h("div", {}),
    h("div", { id: "events" }, loading("Loading Events…")),
    objectList({ rule: name }),
  ];
  let eventsDue = 0;

  async function loadEvents() {
    if (embedded || Date.now() < eventsDue) return;
    eventsDue = Date.now() + 5000;
    try {
      /** @type {{time: string, reason: string, object: string, message: string}[]} */
      const found = (
        await Promise.all(reached().map((it) => call("events", { cluster: it.context, rule: name })))
      ).flat();
      const lines = found.map((it) =>
        h(
          "li",
          {},
          h("b", {}, `${it.reason}: ${it.object}`),
          h("div", "faint", `${new Date(it.time).toLocaleString()}. ${it.message}`),
        ),
      );
      fill(events, found.length ? h("ul", "findings", lines) : empty("The controller has reported nothing lately."));
    } catch (error) {
      fill(events, notice("warning", `Events cannot be read: ${messageOf(error)}`));
    }
  }

  function refresh() {
    const rows = reached().flatMap(({ context, report }) =>
      report.rules.filter((it) => it.name === name).map((rule) => ({ context, report, rule })),
    );
    if (!rows.length)
      return fill(
        top,
        heading(name, "There is no such rule.", h("a", { class: "button", href: address("rules") }, "All rules")),
      );
    const definition = definitionOf(rows[0].report.settings, name) ?? {};
    /** @param {typeof rows[0]} row */
    const actions = (row) => (mayEdit() ? ruleActions(row.context, name, row.rule.state === "Suspended") : []);
    const causes = rows.flatMap(({ context, report, rule }) => {
      const where = isFleet() ? `${context}: ` : "";
      const unlisted = report.unlisted.map((it) =>
        h("li", {}, badge("failed"), ` ${where}${it.kind} cannot be listed: ${it.cause}`),
      );
      return [
        ...unlisted,
        ...rule.causes.map((it) =>
          h("li", {}, badge(it.state), " ", h("b", {}, where, counted(it.count, "object")), h("div", "faint", it.text)),
        ),
      ];
    });
    const counts = table(
      [
        { title: "Cluster", cell: (it) => it.context },
        { title: "State", cell: (it) => badge(it.rule.state) },
        { title: "Progress", cell: (it) => progress(it.rule) },
        { title: "Objects", isNumber: true, cell: (it) => it.rule.objects },
        { title: "Drifting", isNumber: true, cell: (it) => it.rule.drifting },
        { title: "Held", isNumber: true, cell: (it) => it.rule.held },
        { title: "Pending", isNumber: true, cell: (it) => it.rule.pendingRollout },
        { title: "Failed", isNumber: true, cell: (it) => it.rule.failed },
        isFleet() && mayEdit() && { title: "Change", cell: (it) => h("span", "actions", actions(it)) },
      ],
      rows,
    );
    fill(
      top,
      heading(name, `For ${targetsOf(definition)}.`, !isFleet() && actions(rows[0])),
      h("section", { class: "card", id: "counts" }, counts),
      h(
        "div",
        "grid",
        card("Definition", definitionList(definition)),
        card(
          "Failures and holds",
          causes.length ? h("ul", { class: "findings", id: "causes" }, causes) : empty("Nothing is in its way."),
        ),
      ),
    );
    list.refresh();
    loadEvents();
  }
  return {
    title: name,
    node: h("div", {}, top, card("Its objects and Pods", list.node), !embedded && card("Events", events)),
    refresh,
  };
}
