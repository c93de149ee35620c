// Where the data comes from: the console's server, or the page itself.

import { find } from "./dom.js";
import { sum } from "./words.js";

/** @import {Reached} from "./shapes.js" */
/** @import {Embedded, GroupPage, GroupView, Overview} from "./types.js" */

/** @type {Embedded | null} */
export const embedded = JSON.parse(find("#data").textContent ?? "null");

/** @type {{overview: Overview | null, lost: string}} */
export const known = { overview: embedded?.overview ?? null, lost: "" };

export class Refused extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path @param {Record<string, string>} parameters @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(path, parameters, body) {
  const token = new URLSearchParams(location.search).get("token");
  const response = await fetch(`/api/${path}?${new URLSearchParams(parameters)}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: body ? JSON.stringify(body) : undefined,
  });
  const isJson = response.headers.get("content-type") === "application/json";
  const answer = isJson ? await response.json() : { message: await response.text() };
  if (!response.ok) throw new Refused(answer.message, response.status);
  return answer;
}

/** Never returns. @param {() => void} onNews */
export async function follow(onNews) {
  for (;;) {
    try {
      const seen = known.lost ? undefined : known.overview?.version;
      known.overview = await call("overview", seen === undefined ? {} : { version: String(seen) });
      known.lost = "";
    } catch (error) {
      known.lost = error instanceof Refused ? error.message : "Is kubectl propagate ui still running?";
    }
    onNews();
    await new Promise((resolve) => setTimeout(resolve, known.lost ? 1500 : 100));
  }
}

/** The clusters of which something is known: all, or the one named. @param {string} [only] */
export function reached(only) {
  const clusters = known.overview?.clusters ?? [];
  return /** @type {Reached[]} */ (clusters.filter((it) => it.report && (!only || it.context === only)));
}

export const isFleet = () => (known.overview?.clusters.length ?? 0) > 1;

export const mayEdit = () => known.overview?.readOnly === false;

/** As `Filter` in `console/view.rs`. @param {Record<string, string>} filter @returns {Promise<GroupPage>} */
export async function groupPage(filter) {
  if (!embedded) return call("groups", filter);
  const { cluster, namespace, kind, state, rule, search = "", sort = "" } = filter;
  /** @param {GroupView} it */
  const texts = (it) => [
    it.workload.name,
    it.namespace,
    ...it.names,
    ...it.errors,
    ...it.findings.flatMap((f) => [f.key, f.current, f.wanted]),
  ];
  const groups = embedded.groups.filter(
    (it) =>
      (!cluster || it.cluster === cluster) &&
      (!namespace || (it.namespace || "(none)") === namespace) &&
      (!kind || it.kind === kind) &&
      (!state || it.states.some((own) => own === state)) &&
      (!rule || it.rules.includes(rule)) &&
      texts(it).some((text) => text?.toLowerCase().includes(search.trim().toLowerCase())),
  );
  /** @type {Record<string, (a: GroupView, b: GroupView) => number>} */
  const orders = {
    workload: (a, b) => a.workload.name.localeCompare(b.workload.name),
    namespace: (a, b) => a.namespace.localeCompare(b.namespace),
    count: (a, b) => a.count - b.count,
  };
  groups.sort(orders[sort.replace("-", "")] ?? (() => 0));
  if (sort.startsWith("-")) groups.reverse();
  const pages = Math.max(1, Math.ceil(groups.length / 25));
  const page = Math.min(pages, Math.max(1, Number(filter.page) || 1));
  return { groups: groups.slice(25 * (page - 1), 25 * page), page, pages, objects: sum(groups.map((it) => it.count)) };
}
