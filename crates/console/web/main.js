// Chooses the screen by the address, and keeps it and the frame around it current.

import { embedded, follow, known, reached } from "./data.js";
import { fill, find, h } from "./dom.js";
import { editorScreen } from "./editor.js";
import { objectsScreen } from "./list.js";
import { objectScreen } from "./object.js";
import { overviewScreen } from "./overview.js";
import { address, route } from "./router.js";
import { ruleScreen } from "./rule.js";
import { rulesScreen } from "./rules.js";
import { loading, notice } from "./widgets.js";

/** @import {Screen} from "./shapes.js" */
/** @import {ClusterView} from "./types.js" */

/**
 * Each with its tab, and the parameters that make it another screen. The others only filter it.
 * @type {Record<string, [(parameters: Record<string, string>) => Screen, string, string[]]>}
 */
const SCREENS = {
  "": [overviewScreen, "", []],
  rules: [rulesScreen, "rules", []],
  rule: [ruleScreen, "rules", ["name"]],
  edit: [editorScreen, "rules", ["cluster", "name"]],
  objects: [objectsScreen, "objects", []],
  object: [objectScreen, "objects", ["cluster", "type", "namespace", "name"]],
};

/** @type {{identity: string, screen: Screen} | null} */
let onShow = null;

/** @param {ClusterView} cluster */
function problemsOf({ context, link, report, unfinishedSaves }) {
  const stale = report ? " The figures below are the last that were known." : "";
  /** @type {Record<string, string>} */
  const leads = { down: "cannot be reached", forbidden: "denies a permission", noSettings: "has no usable settings" };
  const problem =
    "message" in link &&
    notice(
      "error",
      h("b", {}, `${context} ${leads[link.state]}: `),
      `${link.message}.`,
      link.state === "down" && stale,
      !embedded && " Trying again.",
    );
  return [
    problem,
    ...(report?.unlisted ?? []).map(({ kind, cause }) =>
      notice("warning", h("b", {}, `${context}: ${kind} was not checked. `), cause),
    ),
    ...(unfinishedSaves ?? []).map(({ source, problems }) =>
      notice("warning", h("b", {}, `${context}: ${source} was saved, but not all below it. `), problems.join("; ")),
    ),
  ];
}

function render() {
  const { path, parameters } = route();
  const [build, tab, names] = Object.hasOwn(SCREENS, path) ? SCREENS[path] : SCREENS[""];
  const { overview, lost } = known;
  const tabs = [
    ["", "Overview"],
    ["rules", "Rules"],
    ["objects", "Objects"],
  ];
  fill(
    find("nav"),
    tabs.map(([to, words]) => h("a", { href: address(to), "aria-current": to === tab && "page" }, words)),
  );
  fill(
    find("#problems"),
    lost && notice("error", h("b", {}, "The connection to the console is lost. "), lost, " Trying again."),
    lost ? [] : overview?.clusters.flatMap(problemsOf),
  );
  const time = overview && new Date(overview.generatedAt).toLocaleString();
  fill(
    find("#freshness"),
    embedded
      ? `As of ${time}`
      : h(
          "span",
          `badge ${lost ? "down" : "live"}`,
          lost ? "offline" : overview?.readOnly ? "live, read-only" : "live",
        ),
  );

  const main = find("main");
  if (!overview || (!reached().length && overview.clusters.some((it) => it.link.state === "connecting"))) {
    return main.replaceChildren(loading("Listing the cluster…"));
  }
  const identity = JSON.stringify([path, names.map((name) => parameters[name]), reached().length > 0]);
  if (onShow?.identity !== identity) {
    if (onShow) main.focus({ preventScroll: true });
    onShow = { identity, screen: build(parameters) };
    document.title = `${onShow.screen.title} · Label propagation`;
    onShow.screen.refresh();
    main.replaceChildren(onShow.screen.node);
    scrollTo(0, 0);
  } else onShow.screen.refresh();
}

find("#theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

addEventListener("keydown", (event) => {
  const form = [...document.forms].at(-1);
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s" || !form) return;
  event.preventDefault();
  // While the effect is being worked out, the last form is the one under the dialog.
  const dialog = [...document.querySelectorAll("dialog")].at(-1);
  if (!event.repeat && (!dialog || dialog.contains(form))) form.requestSubmit();
});

addEventListener("hashchange", render);
render();
if (!embedded) follow(render);
