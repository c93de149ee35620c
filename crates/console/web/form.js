// The fields of a rule's form. Each edits the rule in place, and leaves alone what it does not show.

import { fill, h } from "console/dom";
import { button, field, notice } from "console/widgets";
import { own } from "console/words";

/** @import {Written} from "console/shapes" */
/** @import {RuleView, Suggestions} from "console/types" */

/** The fields of a rule, and of its `match`, that the form has a control for. */
const IN_THE_FORM = [
  "name",
  "from",
  "table",
  "labels",
  "annotations",
  "selfService",
  "match",
  "cascade",
  "priority",
  "onConflict",
  "onMissing",
  "onHeld",
];
const MATCH_IN_THE_FORM = ["namespaces", "kinds", "serviceTypes", "clusters"];

/** @param {string | Written} entry */
const keyOf = (entry) => (typeof entry === "string" ? entry : entry.key);

/**
 * A list that grows by typing or by picking. Enter and leaving the box both add.
 * @param {string} label @param {string} path @param {string} hint
 * @param {{get: () => (string | Written)[], set: (items: (string | Written)[]) => void, offers: () => string[], mark?: (key: string) => string}} list
 */
function listField(label, path, hint, { get, set, offers, mark = () => "" }) {
  const chips = h("ul", "chips");
  const offered = h("datalist", { id: `offers-${path}` });
  const input = h("input", { name: path, list: offered.id, placeholder: hint, autocomplete: "off" });
  /** @param {string | Written} entry */
  function chip(entry) {
    const key = keyOf(entry);
    function remove() {
      set(get().filter((other) => JSON.stringify(other) !== JSON.stringify(entry)));
      draw();
      input.focus();
    }
    const cross = button("×", remove, "quiet");
    cross.ariaLabel = `Remove ${key}`;
    const more = typeof entry !== "string" && h("small", {}, "more in YAML");
    return h("li", {}, key, more, mark(key) && h("small", "taken", mark(key)), cross);
  }
  function draw() {
    // Pressing a button leaves the box, which adds a chip. `fill` waits, so the button stays under the pointer.
    fill(chips, get().map(chip));
    const options = offers().map((value) => h("option", { value, label: mark(value) && `${value}: ${mark(value)}` }));
    offered.replaceChildren(...options);
  }
  function add() {
    const words = input.value.split(",").map((word) => word.trim());
    const typed = words.filter((word) => word && !get().map(keyOf).includes(word));
    input.value = "";
    if (!typed.length) return;
    set([...get(), ...typed]);
    draw();
  }
  input.addEventListener("change", add);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
  draw();
  const node = field(label, input, offered);
  // Above the box, chips would push it from under the pointer.
  input.after(chips);
  return { node, draw };
}

/** @param {Written} rule */
function onlyInYaml(rule) {
  const ofRule = Object.keys(rule).filter((key) => !IN_THE_FORM.includes(key));
  const ofMatch = Object.keys(rule.match ?? {}).filter((key) => !MATCH_IN_THE_FORM.includes(key));
  const entries = [...(rule.labels ?? []), ...(rule.annotations ?? [])].filter((entry) => typeof entry !== "string");
  const names = [
    ...ofRule,
    ...ofMatch.map((key) => `match.${key}`),
    ...entries.map((entry) => `the details of ${entry.key}`),
  ];
  if (!names.length) return [];
  const node = notice(
    "info",
    `Only the YAML shows some of this rule: ${names.join(", ")}. Saving from the form keeps that.`,
  );
  node.id = "only-in-yaml";
  return [node];
}

/** Returns the fields that say which row of which table is copied. @param {Written} rule @param {Suggestions} options */
function tableFields(rule, options) {
  /** @param {string} label @param {string} key @param {string[]} offers */
  function part(label, key, offers) {
    const choices = offers.map((value) => h("option", { value }));
    const offered = h("datalist", { id: `offers-table-${key}` }, choices);
    const input = h("input", { name: `table.${key}`, value: rule.table?.[key], list: offered.id, autocomplete: "off" });
    input.addEventListener("input", take);
    return { input, node: field(label, input, offered) };
  }
  const name = part("Table", "name", options.tables);
  const by = part("The namespace's label that names the row", "by", options.keys.namespace?.labels ?? []);
  function show() {
    name.node.hidden = rule.from !== "table";
    by.node.hidden = rule.from !== "table";
  }
  function take() {
    if (rule.from === "table") rule.table = { ...rule.table, name: name.input.value.trim(), by: by.input.value.trim() };
    else delete rule.table;
    show();
  }
  show();
  return { nodes: [name.node, by.node], take };
}

/** @param {Written} rule @param {Suggestions} options @param {RuleView[]} others */
export function ruleForm(rule, options, others) {
  /** @param {Written} holder @param {string} key @param {unknown} value @param {boolean} isDefault */
  const put = (holder, key, value, isDefault) => {
    if (isDefault) delete holder[key];
    else holder[key] = value;
  };
  /** @param {string} label @param {string} key @param {[string, string][]} choices The default first. */
  const choice = (label, key, choices) => {
    const select = h(
      "select",
      { name: key },
      choices.map(([value, words]) => h("option", { value, selected: rule[key] === value }, words)),
    );
    select.addEventListener("change", () => {
      put(rule, key, select.value, select.selectedIndex === 0);
      if (key !== "from") return;
      row.take();
      for (const list of keys) list.draw();
    });
    return field(label, select);
  };
  /** @param {string} label @param {string} key @param {boolean} usual */
  const flag = (label, key, usual) => {
    const box = h("input", { type: "checkbox", name: key, checked: rule[key] ?? usual });
    box.addEventListener("change", () => put(rule, key, box.checked, box.checked === usual));
    return h("label", "flag", box, label);
  };
  /** @param {string} label @param {string} key @param {string} hint @param {string[]} offers */
  const matching = (label, key, hint, offers) =>
    listField(label, `match.${key}`, hint, {
      get: () => rule.match?.[key] ?? [],
      set: (items) => {
        const match = { ...rule.match };
        put(match, key, items, !items.length);
        put(rule, "match", match, !Object.keys(match).length);
      },
      offers: () => offers,
    }).node;
  const keys = /** @type {const} */ (["labels", "annotations"]).map((map) =>
    listField(map === "labels" ? "Labels" : "Annotations", map, "A key, or a pattern with *", {
      get: () => rule[map] ?? [],
      set: (items) => put(rule, map, items, !items.length),
      offers: () => own(options.keys, rule.from ?? "namespace")?.[map] ?? [],
      mark: (key) => {
        /** @param {string} pattern */
        const covers = (pattern) => new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(key);
        const writers = others.filter((other) => other[map].some(covers)).map((other) => other.name);
        return writers.length ? `also written by ${writers.join(", ")}` : "";
      },
    }),
  );
  const row = tableFields(rule, options);
  const name = h("input", { name: "name", value: rule.name, autocomplete: "off" });
  name.addEventListener("input", () => put(rule, "name", name.value, false));
  const priority = h("input", {
    name: "priority",
    inputmode: "numeric",
    value: rule.priority ?? 0,
    autocomplete: "off",
  });
  priority.addEventListener("input", () => {
    // What is no number goes to the server as it was typed, and is refused at this field.
    const typed = priority.value.trim();
    put(rule, "priority", /^[+-]?\d+$/.test(typed) ? Number(typed) : typed, Number(typed) === 0);
  });
  /** @param {string} title @param {HTMLElement[]} fields */
  const group = (title, ...fields) => h("fieldset", {}, h("legend", {}, title), h("div", "fields", fields));
  return [
    ...onlyInYaml(rule),
    group(
      "What",
      field("Name", name),
      choice("Copy from", "from", [
        ["namespace", "The namespace"],
        ["owner", "The workload"],
        ["node", "The Pod's node"],
        ["service", "The Pod's Service"],
        ["table", "A row of a table"],
        ["parent", "The parent namespace"],
        ["cluster", "The cluster"],
      ]),
      ...row.nodes,
      ...keys.map((list) => list.node),
      flag("Self-service: each source chooses among these keys", "selfService", false),
    ),
    group(
      "Where",
      matching("Namespaces", "namespaces", "All, unless you name some", options.namespaces),
      matching("Kinds", "kinds", "All, unless you name some", ["workloads", ...options.kinds]),
      matching("Types of Service", "serviceTypes", "All, unless you name some", [
        "LoadBalancer",
        "NodePort",
        "ClusterIP",
        "ExternalName",
      ]),
      matching("Clusters", "clusters", "All, unless you name some", []),
      flag("Also templates, and all that a workload owns", "cascade", true),
    ),
    group(
      "Who wins",
      field("Priority", priority),
      choice("An object has another value", "onConflict", [
        ["overwrite", "Overwrite it"],
        ["keep", "Keep it"],
        ["reject", "Reject the object"],
      ]),
      choice("The source has no value", "onMissing", [
        ["ignore", "Leave the object alone"],
        ["remove", "Remove the object's"],
        ["reject", "Reject the object"],
      ]),
      choice("A wrong value cannot be changed safely", "onHeld", [
        ["warn", "Warn"],
        ["reject", "Reject the object"],
      ]),
    ),
  ];
}
