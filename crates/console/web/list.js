// Objects, grouped by workload and cause.

import { embedded, groupPage, isFleet, reached } from "./data.js";
import { fill, h } from "./dom.js";
import { filterBar, PLACES } from "./filters.js";
import { route } from "./router.js";
import { badge, empty, heading, loading, notice, objectLink, pager, table } from "./widgets.js";
import { counted, messageOf, number, STATES, sorted } from "./words.js";

/** @import {Screen} from "./shapes.js" */
/** @import {Finding, GroupView} from "./types.js" */

/** @param {Finding} it */
export function findingLine({ difference, place, key, current, wanted, rule, reason }) {
  const values = [h("code", {}, current ?? "(absent)"), " should be ", h("code", {}, wanted ?? "(absent)")];
  return h(
    "li",
    {},
    h("b", {}, key),
    ` in ${place}: `,
    values,
    h("div", "faint", `${STATES[difference] ?? difference}, rule ${rule}: ${reason}`),
  );
}

/** @param {GroupView} group */
function groupDetails(group) {
  const { cluster, type, namespace, names, count, findings, errors, notices } = group;
  const causes = sorted([...findings.map((it) => `${it.key} ${STATES[it.difference] ?? it.difference}`), ...errors]);
  const links = names.flatMap((name, at) => [at > 0 && ", ", objectLink(cluster, type, namespace, name)]);
  return h(
    "details",
    { "data-key": [cluster, namespace, type, names[0]].join("/") },
    h(
      "summary",
      {},
      causes.join(", ") || (group.states.includes("unaffected") ? "no rule has a value for it" : "nothing differs"),
    ),
    h(
      "ul",
      "findings",
      findings.map(findingLine),
      notices.map((text) => h("li", {}, text)),
    ),
    h("p", {}, links, count > names.length && ` and ${number(count - names.length)} more`),
  );
}

/** @param {Record<string, string>} fixed Filters that the screen sets itself. */
export function objectList(fixed) {
  /** @type {import("./filters.js").Choices} */
  const choices = {
    ...PLACES,
    kind: () => sorted(reached().flatMap((it) => it.report.kinds)),
    state: () => Object.entries(STATES).filter(([state]) => !embedded || state !== "upToDate"),
  };
  if (!fixed.rule) choices.rule = () => sorted(reached().flatMap((it) => it.report.rules.map((rule) => rule.name)));
  const filters = filterBar("Search names, keys and values", choices);
  const rows = h("div", { id: "objects" }, loading("Loading objects…"));
  let asked = 0;

  async function refresh() {
    filters.refresh();
    const turn = ++asked;
    try {
      const { groups, page, pages, objects } = await groupPage({ ...route().parameters, ...fixed });
      if (turn !== asked) return;
      const list = table(
        [
          {
            title: "Workload",
            sort: "workload",
            cell: (it) => [
              objectLink(it.cluster, it.workload.type, it.namespace, it.workload.name),
              h("div", "faint", it.workload.kind),
            ],
          },
          isFleet() && { title: "Cluster", cell: (it) => it.cluster },
          {
            title: "Namespace",
            sort: "namespace",
            cell: (it) => (it.namespace ? objectLink(it.cluster, "Namespace", "", it.namespace) : "(none)"),
          },
          { title: "Objects", sort: "count", cell: (it) => `${number(it.count)} × ${it.kind}` },
          { title: "State", cell: (it) => it.states.map(badge) },
          { title: "Cause", cell: groupDetails },
        ],
        groups,
      );
      fill(
        rows,
        groups.length ? list : empty("No object fits these filters."),
        pager(page, pages, counted(objects, "object")),
      );
    } catch (error) {
      if (turn === asked) fill(rows, notice("error", `The objects cannot be loaded: ${messageOf(error)}`));
    }
  }
  const more = embedded?.leftOut
    ? `, and ${counted(embedded.leftOut, "object")} beyond the worst ${number(embedded.groups.length)} rows`
    : "";
  const leftOut =
    embedded &&
    h(
      "p",
      { class: "faint", id: "left-out" },
      `This page leaves out objects that are up to date${more}. It names up to 20 in a row. kubectl propagate ui shows all.`,
    );
  return { node: h("div", {}, filters.node, rows, leftOut), refresh };
}

/** @returns {Screen} */
export function objectsScreen() {
  const list = objectList({});
  const node = h(
    "div",
    {},
    heading("Objects", "Grouped by workload and cause, the worst first."),
    h("section", "card", list.node),
  );
  return { title: "Objects", node, refresh: list.refresh };
}
