// Builds the page. Strings become text nodes here, so nothing from a cluster is ever parsed as markup.

/** @import {Child} from "console/shapes" */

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
// After a touch the mouse's events follow the pointer's, and only they move the focus.
for (const start of ["pointerdown", "mousedown"]) {
  addEventListener(start, () => {
    waiting ??= new Map();
  });
}
for (const end of ["pointerup", "mouseup", "pointercancel", "blur", "contextmenu"]) {
  addEventListener(end, () =>
    setTimeout(() => {
      const due = waiting ?? [];
      waiting = null;
      for (const [region, children] of due) fill(region, ...children);
    }),
  );
}

/** Makes the box that has the focus hand over its text, as it does when it is left. */
export function takeUpTyping() {
  if (document.activeElement?.closest("form"))
    document.activeElement.dispatchEvent(new Event("change", { bubbles: true }));
}

/** The `data-key` of each `details` that the user has opened. @type {Set<string | undefined>} */
const unfolded = new Set();

/** @param {Element} region */
export function noteUnfolded(region) {
  for (const details of region.querySelectorAll("details")) {
    if (details.open) unfolded.add(details.dataset.key);
    else unfolded.delete(details.dataset.key);
  }
}

/** A control is known by its row and by what it does, since its place and its figure may change. @param {Element} control */
function identityOfControl(control) {
  const row = control.closest("[data-key]")?.getAttribute("data-key");
  const purpose = control.getAttribute("href") ?? control.getAttribute("name") ?? control.ariaLabel;
  return JSON.stringify([row, control.tagName, purpose ?? (control.tagName === "BUTTON" && control.textContent)]);
}

/**
 * Replaces what a region shows, if that differs. The focus, what is unfolded, and how far a list is scrolled stay.
 * @param {Element} region
 * @param {(Child | Child[])[]} children
 */
export function fill(region, ...children) {
  if (waiting && region.isConnected) return void waiting.set(region, children);
  const next = /** @type {Element} */ (region.cloneNode());
  next.append(...nodesOf(children));
  noteUnfolded(region);
  for (const details of next.querySelectorAll("details")) {
    details.open = unfolded.has(details.dataset.key) || details.hasAttribute("data-open");
  }
  if (next.isEqualNode(region)) return;

  const focused = document.activeElement;
  const hadFocus = focused && focused !== region && region.contains(focused);
  const identity = hadFocus && identityOfControl(focused);
  const places = [...region.querySelectorAll(".long[id]")].map(({ id, scrollTop }) => ({ id, scrollTop }));
  region.replaceChildren(...next.childNodes);
  for (const { id, scrollTop } of places) document.getElementById(id)?.scrollTo(0, scrollTop);
  if (!identity) return;
  const controls = [...region.querySelectorAll("a, button, summary, input, select")];
  const same = controls.find((control) => identityOfControl(control) === identity);
  // Where the control is gone, the next key must not act on another object.
  if (!same) region.setAttribute("tabindex", "-1");
  /** @type {HTMLElement} */ (same ?? region).focus({ preventScroll: true });
}
