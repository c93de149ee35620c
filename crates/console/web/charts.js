// Charts of plain elements. Each has its figures in text beside it, and each part links to what it counts.

import { h } from "console/dom";
import { countLink } from "console/widgets";
import { COVERAGE, number, percent, STATES, sum } from "console/words";

/** @import {Filter} from "console/shapes" */
/** @import {Census, Coverage} from "console/types" */

/** @param {Coverage} coverage @param {string} label What stands in its middle. @param {Filter} filter */
export function ring(coverage, label, filter) {
  const total = sum(COVERAGE.map((part) => coverage[part]));
  let reach = 0;
  const stops = COVERAGE.map((part) => {
    reach += (100 * coverage[part]) / total;
    return `var(--${part}) 0 ${reach}%`;
  });
  const chart = countLink(coverage.correct, { ...filter, standing: "correct" }, h("strong", {}, label), "ring");
  if (total) chart.style.setProperty("--slices", `conic-gradient(${stops.join(", ")})`);

  // Most settings have neither namespaceLabels nor exceptions.
  const shown = COVERAGE.filter((part) => coverage[part] || !["invalid", "excepted"].includes(part));
  const legend = shown.map((part) => {
    const content = [h("span", {}, STATES[part] ?? part), h("b", {}, number(coverage[part]))];
    return h("li", part, countLink(coverage[part], { ...filter, standing: part }, content));
  });
  return h("div", "ring-with-legend", chart, h("ul", "legend", legend));
}

/** @param {Census} census */
export const needsAWrite = ({ worst }) => sum(["failed", "drifting", "invalid"].map((state) => worst[state] ?? 0));

/** Shows each object by its worst state, and the share that needs no write. @param {Census} census @param {Filter} filter */
export function progress(census, filter) {
  const states = Object.keys(STATES).filter((state) => census.worst[state]);
  const parts = states.toReversed().map((state) => {
    const count = census.worst[state];
    const part = countLink(count, { ...filter, worst: state }, "", state);
    part.title = `${number(count)} ${STATES[state]}`;
    part.style.flexGrow = String(count);
    return part;
  });
  return h("span", "progress", h("span", "bar", parts), percent(census.objects - needsAWrite(census), census.objects));
}

/**
 * @typedef {object} Bar
 * @property {string} label
 * @property {number} count How many objects `filter` keeps.
 * @property {Filter} filter
 * @property {string} [tone]
 */

/** @param {Bar[]} rows */
export function bars(rows) {
  const largest = Math.max(...rows.map((row) => row.count)) || 1;
  const lines = rows.map(({ label, count, filter, tone = "value" }) => {
    const bar = h("span", tone);
    bar.style.width = `${(100 * count) / largest}%`;
    const content = [h("span", {}, label), h("span", "bar", bar), h("b", {}, number(count))];
    return h("li", {}, countLink(count, filter, content));
  });
  return h("ul", "bars", lines);
}
