// Where the data comes from: the console's server, or the page itself.

import { find } from "console/dom";
import { findGroups, pageOf } from "console/query";
import { queryOf } from "console/router";
import { sum } from "console/words";

/** @import {Filter, Reached} from "console/shapes" */
/** @import {Embedded, GroupPage, Overview} from "console/types" */

/** @type {Embedded | null} */
export const embedded = JSON.parse(find("#data").textContent ?? "null");

/** @type {{overview: Overview | null, lost: string}} */
export const known = { overview: embedded?.overview ?? null, lost: "" };

/** The server answers a poll within 20 s, with news or without. */
const POLL_PATIENCE = 25_000;

export class Refused extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Unanswered extends Error {
  constructor() {
    super("The console does not answer. Is kubectl propagate ui still running?");
  }
}

/**
 * @param {string} path @param {Filter} parameters @param {unknown} [body] @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function call(path, parameters, body, signal) {
  const token = new URLSearchParams(location.search).get("token");
  let response;
  let answer;
  try {
    response = await fetch(`/api/${path}?${queryOf(parameters)}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: body ? JSON.stringify(body) : undefined,
      signal,
    });
    const isJson = response.headers.get("content-type") === "application/json";
    answer = isJson ? await response.json() : { message: await response.text() };
  } catch {
    throw new Unanswered();
  }
  if (!response.ok) throw new Refused(answer.message, response.status);
  return answer;
}

/** Never returns. @param {() => void} onNews */
export async function follow(onNews) {
  for (;;) {
    try {
      const version = known.lost ? undefined : known.overview?.version.toString();
      known.overview = await call("overview", { version }, undefined, AbortSignal.timeout(POLL_PATIENCE));
      known.lost = "";
    } catch (error) {
      known.lost = error instanceof Refused ? error.message : "Is kubectl propagate ui still running?";
    }
    onNews();
    await new Promise((resolve) => setTimeout(resolve, known.lost ? 1500 : 100));
  }
}

/**
 * Returns a function that runs `job`. If that is running already, it runs once more afterwards. So an old
 * answer never replaces a newer one, and a busy cluster cannot pile up requests.
 * @param {() => Promise<unknown>} job
 */
export function oneAtATime(job) {
  /** @type {Promise<void> | null} */
  let running = null;
  let isDue = false;
  async function work() {
    while (isDue) {
      isDue = false;
      await job();
    }
  }
  return () => {
    isDue = true;
    running ??= work().finally(() => {
      running = null;
    });
    return running;
  };
}

/** Returns every cluster, or the one named. @param {string} [only] */
export const clustersOf = (only) => (known.overview?.clusters ?? []).filter(({ context }) => !only || context === only);

/** Returns those of which something is known. @param {string} [only] */
export const reached = (only) => /** @type {Reached[]} */ (clustersOf(only).filter(({ report }) => report));

/** Whether every object is counted. @param {string} [only] */
export const isAllKnown = (only) => clustersOf(only).every(({ report }) => report?.complete);

export const isFleet = () => clustersOf().length > 1;

export const mayEdit = () => known.overview?.readOnly === false;

/** @param {Filter} filter @returns {Promise<GroupPage>} */
export async function groupPage(filter) {
  if (!embedded) return call("groups", filter);
  const ruleKeys = new Map(reached().map(({ context, report }) => [context, report.keys.map((key) => key.name)]));
  const found = findGroups(embedded.groups, filter, ruleKeys);
  const { rows, page, pages } = pageOf(found, filter.page);
  return { groups: rows, page, pages, objects: sum(found.map((group) => group.count)) };
}
