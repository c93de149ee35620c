// Chooses the screen by the address, and keeps it current.

import { allocationScreen } from "console/allocation";
import { embedded, follow, known, reached } from "console/data";
import { find, noteUnfolded, takeUpTyping } from "console/dom";
import { editorScreen } from "console/editor";
import { showFrame, showFreshness, startTheme } from "console/frame";
import { objectsScreen } from "console/list";
import { namespacesScreen } from "console/namespaces";
import { objectScreen } from "console/object";
import { overviewScreen } from "console/overview";
import { arrive, route } from "console/router";
import { ruleScreen } from "console/rule";
import { rulesScreen } from "console/rules";
import { securityScreen } from "console/security";
import { loading } from "console/widgets";
import { own } from "console/words";

/** @import {Screen} from "console/shapes" */

/**
 * Each with its tab, and the parameters that make it another screen. The others only filter it.
 * @type {Record<string, [(parameters: Record<string, string>) => Screen, string, string[]]>}
 */
const SCREENS = {
  "": [overviewScreen, "", []],
  namespaces: [namespacesScreen, "namespaces", []],
  allocation: [allocationScreen, "allocation", []],
  security: [securityScreen, "security", []],
  rules: [rulesScreen, "rules", []],
  rule: [ruleScreen, "rules", ["name"]],
  edit: [editorScreen, "rules", ["cluster", "name"]],
  objects: [objectsScreen, "objects", []],
  object: [objectScreen, "objects", ["cluster", "type", "namespace", "name"]],
};

/** @type {{identity: string, screen: Screen} | null} */
let onShow = null;

async function render() {
  const { path, parameters } = route();
  const [build, tab, names] = own(SCREENS, path) ?? SCREENS[""];
  const formerPlace = arrive();
  showFrame(tab);

  const main = find("main");
  const isConnecting = known.overview?.clusters.some(({ link }) => link.state === "connecting") ?? true;
  if (isConnecting && !reached().length) return main.replaceChildren(loading("Listing the cluster…"));

  const identity = JSON.stringify([path, names.map((name) => parameters[name]), reached().length > 0]);
  const isNew = onShow?.identity !== identity;
  if (isNew || !onShow) {
    takeUpTyping();
    noteUnfolded(main);
    if (onShow) main.focus({ preventScroll: true });
    onShow = { identity, screen: build(parameters) };
    document.title = `${onShow.screen.title} · Label propagation`;
  }
  const filled = onShow.screen.refresh();
  if (isNew) {
    main.replaceChildren(onShow.screen.node);
    scrollTo(0, 0);
  }
  // The page is long enough to scroll only once its list is there.
  await filled;
  if (formerPlace !== undefined) scrollTo(0, formerPlace);
}

/** @param {KeyboardEvent} event */
function submitOnControlS(event) {
  const form = [...document.forms].at(-1);
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s" || !form) return;
  event.preventDefault();
  // While the effect is being worked out, the last form is the one under the dialog.
  const dialog = [...document.querySelectorAll("dialog")].at(-1);
  if (!event.repeat && (!dialog || dialog.contains(form))) form.requestSubmit();
}

/** The Enter that opens a review must not go on to confirm it. @param {KeyboardEvent} event */
function ignoreHeldEnter(event) {
  if (event.key === "Enter" && event.repeat && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}

startTheme();
addEventListener("keydown", submitOnControlS);
addEventListener("keydown", ignoreHeldEnter);
addEventListener("pagehide", takeUpTyping);
addEventListener("hashchange", render);
render();
if (!embedded) {
  follow(render);
  setInterval(showFreshness, 1000);
}
