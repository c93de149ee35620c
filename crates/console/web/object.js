// One object: why it has or lacks each key and, if it is a source, its labels.

import { call, embedded, isFleet, mayEdit } from "./data.js";
import { fill, h } from "./dom.js";
import { findingLine } from "./list.js";
import { review } from "./review.js";
import { address } from "./router.js";
import {
  badge,
  button,
  card,
  empty,
  field,
  heading,
  loading,
  notice,
  objectLink,
  openDialog,
  table,
} from "./widgets.js";
import { messageOf } from "./words.js";

/** @import {Screen} from "./shapes.js" */
/** @import {Explained, KeyExplanation, SourceLabel, SourceView} from "./types.js" */

/** @param {KeyExplanation} key */
function explanationCard({ key, state, current, wanted, winner, rules, findings, fix }) {
  const lines = rules.map(({ name, matches, reason }) => {
    const verdict = name === winner ? "wins" : matches ? "matches" : "does not match";
    return h(
      "li",
      {},
      h("a", { href: address("rule", { name }) }, name),
      " ",
      h("b", {}, verdict),
      h("div", "faint", reason),
    );
  });
  return card(
    key,
    h(
      "p",
      {},
      badge(state),
      " It is ",
      h("code", {}, current ?? "(absent)"),
      wanted !== null && wanted !== current && [", and should be ", h("code", {}, wanted)],
    ),
    h("ul", "findings", lines, findings.map(findingLine)),
    fix && notice("info", h("b", {}, "Fix: "), fix),
  );
}

/** @typedef {(title: string, change: object, onInvalid?: (message: string) => boolean, onSaved?: () => void) => void} Propose */

/** @param {SourceView} source @param {Propose} propose @param {SourceLabel} [label] */
function editLabel(source, propose, label) {
  const key = h("input", { name: "key", value: label?.key, list: "offered-keys", autocomplete: "off", required: true });
  const value = h("input", { name: "value", value: label?.value, autocomplete: "off" });
  const isChosen = (/** @type {string} */ kind) => label?.kinds?.some((it) => it.toLowerCase() === kind.toLowerCase());
  const kinds = [
    ...new Set([
      ...source.kinds,
      ...(label?.kinds ?? []).filter((it) => !source.kinds.some((kind) => kind.toLowerCase() === it.toLowerCase())),
    ]),
  ];
  const boxes = kinds.map((kind) => h("input", { type: "checkbox", value: kind, checked: isChosen(kind) }));
  const keepOld = h("input", { type: "checkbox", name: "keepOld" });
  const [keepOldFlag, errors] = [
    h("label", { class: "flag", hidden: true }, keepOld, `Keep ${label?.key} beside the new key`),
    h("div", { role: "alert" }),
  ];
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    /** @type {Record<string, string | null>} */
    const labels = { [key.value.trim()]: value.value.trim() };
    if (label && key.value.trim() !== label.key && !keepOld.checked) labels[label.key] = null;
    const onInvalid = (/** @type {string} */ message) => {
      errors.replaceChildren(notice("error", message));
      return true;
    };
    propose(
      `Set ${key.value}=${value.value}?`,
      { labels, to: boxes.filter((it) => it.checked).map((it) => it.value) },
      onInvalid,
      () => dialog.close(),
    );
  }
  const form = h(
    "form",
    { onsubmit, oninput: () => keepOldFlag.toggleAttribute("hidden", !label || key.value === label.key) },
    h(
      "div",
      "fields",
      field(
        "Key",
        key,
        h(
          "datalist",
          { id: "offered-keys" },
          source.offered.map((it) => h("option", { value: it })),
        ),
      ),
      field("Value", value),
      keepOldFlag,
    ),
    (!label || label.selfService || !label.rule) &&
      h(
        "fieldset",
        {},
        h("legend", {}, "Who gets it"),
        h("p", "faint", "Under a self-service rule. With none ticked, everything below this object does."),
        h(
          "div",
          "kinds",
          boxes.map((box) => h("label", "flag", box, box.value)),
        ),
      ),
    errors,
    h(
      "div",
      "actions end",
      button("Cancel", () => dialog.close()),
      h("button", "primary", "Review and save"),
    ),
  );
  const dialog = openDialog(label ? `Edit or rename ${label.key}` : "Add a label", form);
}

/** @param {SourceLabel} label */
function reachOf({ rule, selfService, kinds }) {
  if (!rule) return h("span", "faint", "no rule carries it");
  const reach = !selfService
    ? "all that the rule matches"
    : !kinds
      ? "nothing: it may be chosen"
      : kinds.join(", ") || "everything below";
  return [reach, h("div", "faint", "rule ", h("a", { href: address("rule", { name: rule }) }, rule))];
}

/** @param {SourceView} source @param {Propose} propose */
function labelsCard(source, propose) {
  /** @param {SourceLabel} it */
  const actions = (it) =>
    h(
      "span",
      { class: "actions", "data-label": it.key },
      button("Edit", () => editLabel(source, propose, it)),
      button("Remove", () => propose(`Remove ${it.key}?`, { labels: { [it.key]: null } }), "danger"),
    );
  const labels = table(
    [
      { title: "Key", cell: (it) => h("b", {}, it.key) },
      { title: "Value", cell: (it) => h("code", {}, it.value) },
      { title: "Goes to", cell: reachOf },
      mayEdit() && { title: "Change", cell: actions },
    ],
    source.labels,
  );
  return card(
    "Its labels",
    source.labels.length ? labels : empty("It has no labels."),
    mayEdit() &&
      h(
        "div",
        "actions end",
        button("Add a label", () => editLabel(source, propose), "primary"),
      ),
  );
}

/** @param {Record<string, string>} parameters @returns {Screen} */
export function objectScreen({ cluster = "", type = "", namespace = "", name = "" }) {
  const [object, body] = [{ cluster, type, namespace, name }, h("div", {}, loading("Loading…"))];
  let asked = 0;
  /** @type {Propose} */
  const propose = (title, change, onInvalid, onSaved) =>
    review({
      title,
      verb: "Save",
      of: "labels",
      draft: () => ({ object, change }),
      onInvalid,
      onSaved: () => {
        onSaved?.();
        refresh();
      },
    });

  async function refresh() {
    if (embedded) return fill(body, empty("Single objects are explained by kubectl propagate ui, and by explain."));
    const turn = ++asked;
    try {
      /** @type {Explained} */
      const { explanation, source } = await call("object", object);
      if (turn !== asked) return;
      fill(
        body,
        explanation.errors.map((it) => notice("error", it)),
        explanation.unserved && !source && notice("info", `It is left alone: ${explanation.unserved}.`),
        h("div", { class: "grid", id: "explanation" }, explanation.keys.map(explanationCard)),
        source && labelsCard(source, propose),
      );
    } catch (error) {
      if (turn === asked) fill(body, notice("error", messageOf(error)));
    }
  }
  const place = h(
    "span",
    {},
    type.split(".")[0],
    namespace && [" in ", objectLink(cluster, "Namespace", "", namespace)],
    isFleet() && `, ${cluster}`,
  );
  const below = type === "Namespace" ? { namespace: name } : { namespace, search: name };
  const related = h(
    "a",
    { class: "button", href: address("objects", { cluster: isFleet() ? cluster : "", ...below }) },
    "Show in Objects",
  );
  return { title: name, node: h("div", {}, heading(name, place, related), body), refresh };
}
