// A new or edited rule, as a form or as YAML.

import { call, isFleet, mayEdit, reached } from "console/data";
import { fill, h, takeUpTyping } from "console/dom";
import { ruleForm } from "console/form";
import { review } from "console/review";
import { address } from "console/router";
import { definitionList, settingsOf } from "console/rule";
import { definitionOf, withRule } from "console/rules";
import { keepDraft, readDraft } from "console/storage";
import { button, field, heading, loading, notice } from "console/widgets";
import { messageOf } from "console/words";

/** @import {Screen, Written} from "console/shapes" */
/** @import {Suggestions} from "console/types" */

/**
 * @typedef {object} RuleDraft
 * @property {Written} original The rule as it was when the editing began.
 * @property {Written} rule
 * @property {string | null} yaml The text, while it is edited as YAML.
 */

/** The form can show only a rule of this shape. The server checks the rest. @param {any} value */
function hasTheShapeOfARule(value) {
  const { labels, annotations, match } = value ?? {};
  const lists = [labels, annotations, match?.kinds, match?.namespaces, match?.serviceTypes, match?.clusters];
  return value?.constructor === Object && lists.every((list) => !list || (Array.isArray(list) && list.every(Boolean)));
}

/** @param {Record<string, string>} parameters @returns {Screen} */
export function editorScreen({ name = "", cluster = reached()[0]?.context }) {
  const title = name ? `Edit ${name}` : "New rule";
  const draftKey = JSON.stringify(["rule", cluster, name]);
  /** @type {RuleDraft | null} */
  const resumed = readDraft(draftKey);
  const current = name ? definitionOf(settingsOf(cluster), name) : { name: "" };
  const original = resumed?.original ?? current;
  if (!original || !reached(cluster).length || !mayEdit()) {
    const why = mayEdit() ? "There is no such rule, or its cluster is not known yet." : "This console is read-only.";
    return { title, node: heading(title, why), refresh() {} };
  }
  let rule = resumed?.rule ?? structuredClone(original);
  /** @type {Suggestions} */
  let options = { keys: {}, kinds: [], namespaces: [], tables: [] };
  const fields = h("div", {}, loading("Looking at what exists…"));
  const errors = h("div", { role: "alert" });
  const news = h("div", { role: "status" });
  const yaml = h("textarea", { name: "yaml", rows: 18, spellcheck: "false" });
  const toggle = button("Edit as YAML", switchMode);
  const others = () => reached(cluster)[0].report.rules.filter((other) => other.name !== name);
  const isYaml = () => fields.contains(yaml);
  let hasTypedYaml = typeof resumed?.yaml === "string";
  let isFinished = false;
  /** @type {string[]} */
  let typedComments = [];

  function showForm() {
    fields.replaceChildren(...ruleForm(rule, options, others()));
    toggle.textContent = "Edit as YAML";
  }

  /** @param {string} text */
  function showYaml(text) {
    yaml.value = text;
    fields.replaceChildren(field("The rule", yaml));
    toggle.textContent = "Edit as a form";
  }

  /** @param {Event} event */
  function noteDraft(event) {
    hasTypedYaml = isYaml() && (hasTypedYaml || event.type === "input");
    const isEdited = hasTypedYaml || JSON.stringify(rule) !== JSON.stringify(original);
    keepDraft(draftKey, isEdited && !isFinished ? { original, rule, yaml: isYaml() ? yaml.value : null } : null);
  }

  function discard() {
    isFinished = true;
    keepDraft(draftKey, null);
  }

  /** At its field, if it has one here. @param {string} message */
  function showError(message) {
    const path = `rules[${withRule(settingsOf(cluster), name, rule).place}]`;
    const rest = message.startsWith(path) ? message.slice(path.length).replace(/^[.:] ?/, "") : "";
    const control = isYaml()
      ? yaml
      : [...fields.querySelectorAll("[name]")].find((named) => rest.startsWith(`${named.getAttribute("name")}`));
    const place = control && document.getElementById(`${control.id}-error`);
    if (!(control instanceof HTMLElement && place)) {
      errors.replaceChildren(notice("error", message));
      setTimeout(() => errors.scrollIntoView({ block: "center" }));
    } else {
      place.textContent = control === yaml ? rest || message : rest.replace(/^\S+: /, "");
      control.ariaInvalid = "true";
      setTimeout(() => control.focus());
    }
    return true;
  }

  /** Takes up what is being typed. False if that is no rule. */
  async function collect() {
    takeUpTyping();
    errors.replaceChildren();
    for (const place of fields.querySelectorAll(".error-text")) place.textContent = "";
    for (const control of fields.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    if (!isYaml()) return true;
    try {
      const { value, comments } = (await call("yaml", {}, { text: yaml.value })).read;
      typedComments = comments;
      if (!hasTheShapeOfARule(value)) {
        throw new Error("A rule is a map, in which labels, annotations, kinds and namespaces are lists.");
      }
      rule = value;
      return true;
    } catch (error) {
      return !showError(messageOf(error));
    }
  }

  async function switchMode() {
    if (!(await collect())) return;
    try {
      if (isYaml()) showForm();
      else showYaml((await call("yaml", {}, { value: rule })).text);
    } catch (error) {
      showError(messageOf(error));
    }
  }

  function theirChange() {
    const theirs = definitionOf(settingsOf(cluster), name);
    if (!name || JSON.stringify(theirs) === JSON.stringify(original)) return null;
    if (!theirs) return notice("warning", "Somebody has deleted this rule since you opened it. Saving adds it again.");
    const warning = h("p", {}, "Somebody has changed this rule since you opened it. Saving replaces their version:");
    return notice("warning", warning, definitionList(theirs));
  }

  function droppedComments() {
    const text = "Only the rule's values are saved from here, and not these comments:";
    return typedComments.length > 0 && notice("warning", h("p", {}, text), h("pre", {}, typedComments.join("\n")));
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (!(await collect())) return;
    review({
      title: `Save ${rule.name}?`,
      verb: "Save",
      of: "settings",
      draft: () => ({
        cluster,
        base: settingsOf(cluster),
        settings: withRule(settingsOf(cluster), name, rule).settings,
      }),
      lead: () => h("div", {}, theirChange(), droppedComments()),
      onInvalid: showError,
      onSaved: () => {
        discard();
        location.assign(address("rule", { name: rule.name }));
      },
    });
  }

  async function start() {
    if (typeof resumed?.yaml === "string") showYaml(resumed.yaml);
    try {
      options = await call("options", { cluster });
    } catch (error) {
      errors.replaceChildren(notice("warning", `Nothing can be suggested: ${messageOf(error)}`));
    }
    if (!isYaml()) showForm();
  }
  start();

  const elsewhere = reached()
    .filter(({ context }) => !name && context !== cluster)
    .map(({ context }) => h("a", { class: "button", href: address("edit", { cluster: context }) }, `In ${context}`));
  const back = h(
    "a",
    { class: "button", href: name ? address("rule", { name }) : address("rules"), onclick: discard },
    "Cancel",
  );
  const form = h(
    "form",
    { class: "card", onsubmit, oninput: noteDraft, onchange: noteDraft, onclick: noteDraft, novalidate: true },
    resumed && notice("info", "This is your unsaved draft. Cancel discards it."),
    news,
    errors,
    fields,
    h("div", "actions end", h("span", "faint", "Ctrl+S"), back, h("button", "primary", "Review and save")),
  );
  const top = heading(
    title,
    `${isFleet() ? `In ${cluster}. ` : ""}You see its effect before anything is saved.`,
    elsewhere,
    toggle,
  );
  return { title, node: h("div", {}, top, form), refresh: () => fill(news, theirChange()) };
}
