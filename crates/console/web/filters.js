// Search boxes and choices. Their state is the address, so Back and a reload keep them in step.

import { clustersOf, isFleet, reached } from "console/data";
import { fill, h } from "console/dom";
import { amend, route } from "console/router";
import { button } from "console/widgets";
import { NO_NAMESPACE, sorted } from "console/words";

/** @typedef {(string | [string, string])[]} Options Values, or values with their words. */
/** @typedef {Record<string, () => Options>} Choices */

/** @type {Choices} */
export const PLACES = {
  cluster: () => (isFleet() ? clustersOf().map((cluster) => cluster.context) : []),
  namespace() {
    const namespaces = reached(route().parameters.cluster).flatMap(({ report }) => report.namespaces);
    return sorted(namespaces.map(({ name }) => name || NO_NAMESPACE));
  },
};

export const keyNames = () => sorted(reached().flatMap(({ report }) => report.keys.map((key) => key.name)));

/** Returns a choice that sets the parameter `name`. @param {string} name @param {string} [label] */
export function chooser(name, label = name) {
  /** @type {HTMLSelectElement} */
  const node = h("select", { name, "aria-label": label, onchange: () => amend({ [name]: node.value }) });
  /** @param {Options} given @param {string} chosen */
  function show(given, chosen) {
    const options = given.map((option) => (typeof option === "string" ? [option, option] : option));
    if (!options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
    node.hidden = options.length < 2;
    const elements = options.map(([value, words]) => new Option(words, value, value === chosen));
    fill(node, elements);
    node.value = chosen;
  }
  return { node, show };
}

/** @param {string} name @param {string} hint */
function searchBox(name, hint) {
  const oninput = () => amend({ [name]: box.value }, true);
  /** @type {HTMLInputElement} */
  const box = h("input", { type: "search", name, placeholder: hint, "aria-label": hint, oninput });
  return box;
}

/**
 * @param {Record<string, string>} hints One for each search box.
 * @param {Choices} choices
 * @param {Record<string, (value: string) => string>} [linked] The filters that only a link sets, each with its words.
 */
export function filterBar(hints, choices, linked = {}) {
  const boxes = Object.entries(hints).map(([name, hint]) => searchBox(name, hint));
  const choosers = Object.keys(choices).map((name) => chooser(name));
  const chips = h("ul", "chips");
  const names = Object.keys({ ...hints, ...choices, ...linked });
  const clearAll = () => amend(Object.fromEntries(names.map((name) => [name, ""])));
  const clear = button("Clear filters", clearAll, "quiet clear");

  /** @param {string} name @param {string} value */
  function chip(name, value) {
    const words = linked[name](value);
    const remove = button("×", () => amend({ [name]: "" }), "quiet");
    remove.ariaLabel = `Remove the filter: ${words}`;
    return h("li", {}, words, remove);
  }

  function refresh() {
    const { parameters } = route();
    for (const box of boxes) {
      const text = parameters[box.name] ?? "";
      if (box.value !== text) box.value = text;
    }
    for (const { node, show } of choosers) {
      show(
        [["", node.name === "subject" ? "Pods, workloads and others" : `Every ${node.name}`], ...choices[node.name]()],
        parameters[node.name] ?? "",
      );
    }
    const inUse = Object.keys(linked).filter((name) => parameters[name]);
    fill(chips, ...inUse.map((name) => chip(name, parameters[name])));
    clear.disabled = !names.some((name) => parameters[name]);
  }
  const selects = choosers.map(({ node }) => node);
  return { node: h("search", "filters", boxes, selects, chips, clear), refresh };
}
