// Builds the page. Strings become text nodes here, so nothing from a cluster is ever parsed as markup.

/** @import {Child} from "./shapes.js" */

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  const shown = children.flat().filter((child) => child !== null && child !== undefined && child !== false);
  return shown.map((child) => (child instanceof Node ? child : String(child)));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} attributes Or only a class. One that starts with `on` is a listener.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * What waits for the pointer to rise: a click is lost if its target is replaced under it.
 * @type {Map<Element, (Child | Child[])[]> | null}
 */
let waiting = null;
addEventListener("pointerdown", () => {
  waiting ??= new Map();
});
for (const end of ["pointerup", "pointercancel", "blur", "contextmenu"]) {
  addEventListener(end, () => {
    const due = waiting;
    setTimeout(() => {
      waiting = null;
      for (const [region, children] of due ?? []) fill(region, ...children);
    });
  });
}

/**
 * Replaces what a region shows, if that differs. The focus and what is unfolded stay.
 * @param {Element} region
 * @param {(Child | Child[])[]} children
 */
export function fill(region, ...children) {
  if (waiting && region.isConnected) return void waiting.set(region, children);
  const next = /** @type {Element} */ (region.cloneNode());
  next.append(...nodesOf(children));
  const unfolded = new Set([...region.querySelectorAll("details[open]")].map((it) => it.getAttribute("data-key")));
  for (const details of next.querySelectorAll("details")) details.open = unfolded.has(details.getAttribute("data-key"));
  if (next.isEqualNode(region)) return;
  const controls = () => [...region.querySelectorAll("a, button, summary, input, select")];
  const focused = controls().indexOf(/** @type {Element} */ (document.activeElement));
  region.replaceChildren(...next.childNodes);
  /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus({ preventScroll: true });
}
