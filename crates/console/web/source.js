// The labels of an object that rules copy from, and the form that changes them.

import { mayEdit } from "console/data";
import { fill, h } from "console/dom";
import { address } from "console/router";
import { keepDraft, readDraft } from "console/storage";
import { button, card, empty, field, notice, openDialog, table } from "console/widgets";
import { own } from "console/words";

/** @import {SourceLabel, SourceView} from "console/types" */

/**
 * @typedef {object} Editing
 * @property {SourceView} source
 * @property {string} draftKey
 * @property {(title: string, change: object, onInvalid?: (message: string) => boolean, onSaved?: () => void) => void} propose
 */

/** @typedef {{original?: string, key: string, value: string, kinds: string[], keepsOld: boolean}} LabelDraft */

/** The annotation may spell a kind in any case, or name one that is not served. @param {SourceView} source @param {string[]} chosen */
function kindBoxes(source, chosen) {
  /** @type {(kinds: string[], kind: string) => boolean} */
  const includes = (kinds, kind) => kinds.some((other) => other.toLowerCase() === kind.toLowerCase());
  const kinds = new Set([...source.kinds, ...chosen.filter((kind) => !includes(source.kinds, kind))]);
  return [...kinds].map((kind) => h("input", { type: "checkbox", value: kind, checked: includes(chosen, kind) }));
}

/** @param {HTMLInputElement[]} boxes */
function kindsFieldset(boxes) {
  const flags = boxes.map((box) => h("label", "flag", box, box.value));
  const hint = h("p", "faint", "Under a self-service rule. With none ticked, everything below this object does.");
  return h("fieldset", {}, h("legend", {}, "Who gets it"), hint, h("div", "kinds", flags));
}

/** @param {Editing} editing @param {LabelDraft} start */
function editLabel({ source, draftKey, propose }, start) {
  const { original } = start;
  const label = source.labels.find(({ key }) => key === original);
  const key = h("input", { name: "key", value: start.key, list: "offered-keys", autocomplete: "off", required: true });
  const value = h("input", { name: "value", value: start.value, list: "allowed-values", autocomplete: "off" });
  const allowed = h("datalist", { id: "allowed-values" });
  const boxes = kindBoxes(source, start.kinds);
  const keepOld = h("input", { type: "checkbox", name: "keepOld", checked: start.keepsOld });
  const keepOldFlag = h("label", "flag", keepOld, `Keep ${original} beside the new key`);
  const errors = h("div", { role: "alert" });

  /** @returns {LabelDraft} */
  function typed() {
    const kinds = boxes.filter((box) => box.checked).map((box) => box.value);
    return { original, key: key.value.trim(), value: value.value.trim(), kinds, keepsOld: keepOld.checked };
  }
  const isRenamed = () => original !== undefined && typed().key !== original;
  function offerValues() {
    const values = own(source.allowed, typed().key) ?? [];
    fill(
      allowed,
      values.map((offer) => h("option", { value: offer })),
    );
  }
  function oninput() {
    offerValues();
    keepOldFlag.hidden = !isRenamed();
    keepDraft(draftKey, typed());
  }
  function discard() {
    keepDraft(draftKey, null);
    dialog.close();
  }
  /** @param {string} message */
  function showInvalid(message) {
    errors.replaceChildren(notice("error", message));
    return true;
  }
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const draft = typed();
    /** @type {Record<string, string | null>} */
    const labels = { [draft.key]: draft.value };
    if (original && isRenamed() && !draft.keepsOld) labels[original] = null;
    propose(`Set ${draft.key}=${draft.value}?`, { labels, to: draft.kinds }, showInvalid, discard);
  }

  keepOldFlag.hidden = !isRenamed();
  offerValues();
  const offers = source.offered.map((offer) => h("option", { value: offer }));
  const form = h(
    "form",
    { onsubmit, oninput },
    h(
      "div",
      "fields",
      field("Key", key, h("datalist", { id: "offered-keys" }, offers)),
      field("Value", value, allowed),
      keepOldFlag,
    ),
    (!label?.rule || label.selfService) && kindsFieldset(boxes),
    errors,
    h("div", "actions end", button("Cancel", discard), h("button", "primary", "Review and save")),
  );
  const dialog = openDialog(original ? `Edit or rename ${original}` : "Add a label", form);
  dialog.addEventListener("cancel", discard);
}

/** Opens the form again if a reload or Back has closed it. @param {Editing} editing */
export function resumeLabelDraft(editing) {
  const draft = readDraft(editing.draftKey);
  if (draft && mayEdit()) editLabel(editing, draft);
}

/** @param {SourceLabel} label */
function reachOf({ rule, selfService, kinds }) {
  if (!rule) return h("span", "faint", "no rule carries it");
  const chosen = kinds ? kinds.join(", ") || "everything below" : "nothing: it may be chosen";
  const link = h("a", { href: address("rule", { name: rule }) }, rule);
  return [selfService ? chosen : "all that the rule matches", h("div", "faint", "rule ", link)];
}

/** @param {Editing} editing */
export function labelsCard(editing) {
  const { source, propose } = editing;
  /** @param {SourceLabel} label */
  function actions({ key, value, nearest, kinds }) {
    const edit = () =>
      editLabel(editing, { original: key, key, value: nearest ?? value, kinds: kinds ?? [], keepsOld: false });
    const remove = () => propose(`Remove ${key}?`, { labels: { [key]: null } });
    return h("span", { class: "actions", "data-label": key }, button("Edit", edit), button("Remove", remove, "danger"));
  }
  const labels = table(
    [
      { title: "Key", cell: (label) => h("b", {}, label.key) },
      {
        title: "Value",
        cell: ({ value, nearest }) => [
          h("code", {}, value),
          nearest && h("div", "taken", `Not allowed. Did you mean ${nearest}?`),
        ],
      },
      { title: "Goes to", cell: reachOf },
      mayEdit() && { title: "Change", cell: actions },
    ],
    source.labels,
    (label) => label.key,
  );

  const chosen = source.labels.filter((label) => label.selfService && label.kinds).map((label) => label.key);
  const clear = () =>
    propose(`Remove ${chosen.join(", ")}?`, { labels: Object.fromEntries(chosen.map((key) => [key, null])) });
  const add = () => editLabel(editing, { key: "", value: "", kinds: [], keepsOld: false });
  const buttons = [
    chosen.length > 0 && button("Clear all chosen labels", clear, "danger"),
    button("Add a label", add, "primary"),
  ];
  return card(
    "Its labels",
    source.labels.length ? labels : empty("It has no labels."),
    mayEdit() && h("div", "actions end", buttons),
  );
}
