// A search box and choices. Their state is the address, so Back and a reload keep them in step.

import { isFleet, known, reached } from "./data.js";
import { fill, h } from "./dom.js";
import { amend, route } from "./router.js";
import { button } from "./widgets.js";
import { sorted } from "./words.js";

/** @typedef {Record<string, () => (string | [string, string])[]>} Choices Values, or values with their words. */

/** @type {Choices} */
export const PLACES = {
  cluster: () => (isFleet() ? (known.overview?.clusters.map((it) => it.context) ?? []) : []),
  namespace: () =>
    sorted(
      reached(route().parameters.cluster).flatMap((it) => it.report.namespaces.map(({ name }) => name || "(none)")),
    ),
};

/** @param {string} hint @param {Choices} choices */
export function filterBar(hint, choices) {
  const search = h("input", {
    type: "search",
    placeholder: hint,
    "aria-label": "Search",
    oninput: () => amend({ search: search.value }, true),
  });
  const selects = Object.keys(choices).map((name) => {
    /** @type {HTMLSelectElement} */
    const select = h("select", { name, "aria-label": name, onchange: () => amend({ [name]: select.value }) });
    return select;
  });
  const names = ["search", ...Object.keys(choices)];
  const clear = button(
    "Clear filters",
    () => amend(Object.fromEntries(names.map((name) => [name, ""]))),
    "quiet clear",
  );

  function refresh() {
    const { parameters } = route();
    if (search.value !== (parameters.search ?? "")) search.value = parameters.search ?? "";
    for (const select of selects) {
      const chosen = parameters[select.name] ?? "";
      const options = choices[select.name]().map((it) => (typeof it === "string" ? [it, it] : it));
      if (chosen && !options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
      select.hidden = !options.length;
      fill(
        select,
        [["", `Every ${select.name}`], ...options].map(([value, words]) => new Option(words, value, value === chosen)),
      );
      select.value = chosen;
    }
    clear.disabled = !names.some((name) => parameters[name]);
  }
  return { node: h("search", "filters", search, selects, clear), refresh };
}
