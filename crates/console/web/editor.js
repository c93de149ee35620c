// A new or edited rule, as a form or as YAML.

import { call, isFleet, mayEdit, reached } from "./data.js";
import { fill, h } from "./dom.js";
import { ruleForm } from "./form.js";
import { review } from "./review.js";
import { address } from "./router.js";
import { settingsOf } from "./rule.js";
import { definitionOf, withRule } from "./rules.js";
import { button, field, heading, loading, notice } from "./widgets.js";
import { messageOf } from "./words.js";

/** @import {Screen, Written} from "./shapes.js" */
/** @import {Suggestions} from "./types.js" */

/** @param {Record<string, string>} parameters @returns {Screen} */
export function editorScreen({ name = "", cluster = reached()[0]?.context }) {
  const title = name ? `Edit ${name}` : "New rule";
  const original = name ? definitionOf(settingsOf(cluster), name) : { name: "" };
  if (!original || !cluster || !mayEdit()) {
    return {
      title,
      node: heading(
        title,
        mayEdit() ? "There is no such rule, or its cluster is not known yet." : "This console is read-only.",
      ),
      refresh() {},
    };
  }
  /** @type {Written} */
  let rule = structuredClone(original);
  /** @type {Suggestions} */
  let options = { keys: {}, kinds: [], namespaces: [] };
  const [fields, errors, news] = [
    h("div", {}, loading("Looking at what exists…")),
    h("div", { role: "alert" }),
    h("div", { role: "status" }),
  ];
  const yaml = h("textarea", { name: "yaml", rows: 18, spellcheck: "false" });
  const toggle = button("Edit as YAML", switchMode);
  const others = () => reached(cluster)[0].report.rules.filter((it) => it.name !== name);
  const showForm = () => fields.replaceChildren(...ruleForm(rule, options, others()));

  /** At its field, if it has one here. @param {string} message */
  function showError(message) {
    const own = `rules[${withRule(settingsOf(cluster), name, rule).place}]`;
    const rest = message.startsWith(own) ? message.slice(own.length).replace(/^[.:] ?/, "") : "";
    const control = yaml.isConnected
      ? yaml
      : [...fields.querySelectorAll("[name]")].find((it) => rest.startsWith(`${it.getAttribute("name")}`));
    const place = control && document.getElementById(`${control.id}-error`);
    if (!(control instanceof HTMLElement && place)) errors.replaceChildren(notice("error", message));
    else {
      place.textContent = control === yaml ? rest || message : rest.replace(/^\S+: /, "");
      control.ariaInvalid = "true";
      setTimeout(() => control.focus());
    }
    return true;
  }

  /** Takes up what is being typed. False if that is no rule. */
  async function collect() {
    document.activeElement?.dispatchEvent(new Event("change"));
    errors.replaceChildren();
    for (const place of fields.querySelectorAll(".error-text")) place.textContent = "";
    for (const control of fields.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    if (!yaml.isConnected) return true;
    try {
      const { value } = await call("yaml", {}, { text: yaml.value });
      const lists = [value?.labels, value?.annotations, value?.match?.kinds, value?.match?.namespaces];
      if (
        value?.constructor !== Object ||
        lists.some((list) => list && !(Array.isArray(list) && list.every(Boolean)))
      ) {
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
      if (yaml.isConnected) showForm();
      else {
        yaml.value = (await call("yaml", {}, { value: rule })).text;
        fields.replaceChildren(field("The rule", yaml));
      }
      toggle.textContent = yaml.isConnected ? "Edit as a form" : "Edit as YAML";
    } catch (error) {
      showError(messageOf(error));
    }
  }

  function theirChange() {
    const theirs = JSON.stringify(definitionOf(settingsOf(cluster), name));
    if (!name || theirs === JSON.stringify(original)) return null;
    if (!theirs) return notice("warning", "Somebody has deleted this rule since you opened it. Saving adds it again.");
    return notice(
      "warning",
      h("p", {}, "Somebody has changed this rule since you opened it. Saving replaces their version:"),
      h("pre", {}, theirs),
    );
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
      lead: theirChange,
      onInvalid: showError,
      onSaved: () => location.assign(address("rule", { name: rule.name })),
    });
  }

  call("options", { cluster })
    .then(
      (found) => {
        options = found;
      },
      (error) => errors.replaceChildren(notice("warning", `Nothing can be suggested: ${messageOf(error)}`)),
    )
    .then(() => yaml.isConnected || showForm());
  const elsewhere = reached()
    .filter((it) => !name && it.context !== cluster)
    .map((it) => h("a", { class: "button", href: address("edit", { cluster: it.context }) }, `In ${it.context}`));
  const back = h("a", { class: "button", href: name ? address("rule", { name }) : address("rules") }, "Cancel");
  const form = h(
    "form",
    { class: "card", onsubmit, novalidate: true },
    news,
    errors,
    fields,
    h("div", "actions end", h("span", "faint", "Ctrl+S"), back, h("button", "primary", "Review and save")),
  );
  const node = h(
    "div",
    {},
    heading(
      title,
      `${isFleet() ? `In ${cluster}. ` : ""}You see its effect before anything is saved.`,
      elsewhere,
      toggle,
    ),
    form,
  );
  return { title, node, refresh: () => fill(news, theirChange()) };
}
