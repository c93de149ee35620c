// The small parts that screens share.

import { embedded, isAllKnown } from "console/data";
import { find, h } from "console/dom";
import { address, amend, route } from "console/router";
import { atLeast, number, STATES } from "console/words";

/** @import {Child, Filter} from "console/shapes" */
/** @import {Census} from "console/types" */

/** @param {string} state */
export const badge = (state) => h("span", `badge ${state}`, STATES[state] ?? state);

/** @param {string} tone `info`, `warning` or `error`. @param {(Child | Child[])[]} children */
export const notice = (tone, ...children) => h("div", `notice ${tone}`, ...children);

/** @param {string} title @param {(Child | Child[])[]} children */
export const card = (title, ...children) => h("section", "card", h("h2", {}, title), ...children);

/** @param {string} text */
export const empty = (text) => h("p", "empty", text);

/** @param {string} text */
export const loading = (text) => h("p", { class: "empty loading", role: "status" }, text);

/** @param {string} label @param {() => unknown} onclick @param {string} [kind] */
export const button = (label, onclick, kind) => h("button", { type: "button", class: kind, onclick }, label);

/** @param {string} title @param {Child} subtitle @param {(Child | Child[])[]} actions */
export const heading = (title, subtitle, ...actions) =>
  h("div", "heading", h("div", {}, h("h1", {}, title), h("p", "faint", subtitle)), h("div", "actions", ...actions));

/** @param {string} label @param {Child} value @param {string} tone @param {string} [href] */
export const stat = (label, value, tone, href) =>
  h(href ? "a" : "div", { class: `stat ${tone}`, href }, h("strong", {}, value), h("span", {}, label));

/**
 * Links a figure to exactly the objects that it counts.
 * @param {number} count @param {Filter} filter @param {Child | Child[]} content @param {string} [kind]
 */
export const countLink = (count, filter, content, kind) =>
  h("a", { class: kind, href: address("objects", filter), "data-count": count }, content);

/** @param {string} label @param {number} count @param {string} figure @param {string} tone @param {Filter} filter */
export const countStat = (label, count, figure, tone, filter) =>
  countLink(count, filter, [h("strong", {}, figure), h("span", {}, label)], `stat ${tone}`);

/** @param {string} text */
export function toast(text) {
  const shown = h("p", {}, text);
  find("#toast").replaceChildren(shown);
  setTimeout(() => shown.remove(), 8000);
}

/**
 * The static page has no page for an object, and searches for it instead.
 * @param {string} cluster @param {string} type @param {string} namespace @param {string} name
 */
export function objectLink(cluster, type, namespace, name) {
  const inList = type === "Namespace" ? { cluster, namespace: name } : { cluster, namespace, search: name };
  return h(
    "a",
    { href: embedded ? address("objects", inList) : address("object", { cluster, type, namespace, name }) },
    name,
  );
}

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child | Child[], sort?: string, isNumber?: boolean}} Column
 */

/**
 * Returns a column that counts each row's objects in one state.
 * @template Row
 * @param {string} state @param {(row: Row) => {cluster: string, census?: Census, filter: Filter}} tallyOf
 * @returns {Column<Row>}
 */
export function stateColumn(state, tallyOf) {
  /** @param {Row} row */
  function cell(row) {
    const { cluster, census, filter } = tallyOf(row);
    if (!census) return "unknown";
    const count = census.states[state] ?? 0;
    return countLink(count, { ...filter, state }, atLeast(count, isAllKnown(cluster)));
  }
  return { title: STATES[state].replace(/./, (first) => first.toUpperCase()), isNumber: true, cell };
}

/**
 * On a phone each row becomes a card, whose cells carry their titles.
 * @template Row
 * @param {(Column<Row> | false)[]} given @param {Row[]} rows
 * @param {(row: Row) => string} [identityOf] The focus follows a row by this.
 */
export function table(given, rows, identityOf) {
  const columns = given.filter((column) => column !== false);
  const current = route().parameters.sort;
  const heads = columns.map(({ title, sort, isNumber }) => {
    const order = sort && (current === sort ? "ascending" : current === `-${sort}` && "descending");
    const label = sort ? button(title, () => amend({ sort: current === sort ? `-${sort}` : sort }), "quiet") : title;
    return h("th", { scope: "col", class: isNumber && "number", "aria-sort": order }, label);
  });
  const lines = rows.map((row) =>
    h(
      "tr",
      { "data-key": identityOf?.(row) },
      columns.map(({ title, cell, isNumber }) => {
        const content = cell(row);
        return h(
          "td",
          { "data-title": title, class: isNumber && "number" },
          h("div", {}, typeof content === "number" ? number(content) : content),
        );
      }),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines));
}

/** @param {number} page @param {number} pages @param {string} summary */
export function pager(page, pages, summary) {
  /** A button that is really disabled would lose the focus on the last page. @param {string} label @param {number} to */
  function step(label, to) {
    const isThere = to >= 1 && to <= pages;
    /** @param {Event} event */
    function onclick({ target }) {
      if (!isThere) return;
      /** @type {Element} */ (target).closest(".card")?.scrollIntoView();
      amend({ page: String(to) });
    }
    return h("button", { type: "button", "aria-disabled": !isThere && "true", onclick }, label);
  }
  const steps =
    pages > 1 &&
    h("span", "actions", step("Previous", page - 1), `Page ${page} of ${number(pages)}`, step("Next", page + 1));
  return h("div", "pager", h("span", { class: "faint", role: "status" }, summary), steps);
}

/** @param {MouseEvent} event */
function ignoreRepeatedClick(event) {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

/** A modal dialog, which Escape and Back close. @param {string} title @param {Node} body */
export function openDialog(title, body) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", {}, title), body);
  // The second click of a double click lands on whatever has taken the first button's place.
  dialog.addEventListener("click", ignoreRepeatedClick, { capture: true });
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { once: true });
  return dialog;
}

let fieldCount = 0;

/** A control with its label, and a place for its error. @param {string} label @param {HTMLElement} control @param {(Child | Child[])[]} more */
export function field(label, control, ...more) {
  control.id = `field-${++fieldCount}`;
  control.setAttribute("aria-describedby", `${control.id}-error`);
  return h(
    "div",
    "field",
    h("label", { for: control.id }, label),
    control,
    ...more,
    h("p", { class: "error-text", id: `${control.id}-error` }),
  );
}
