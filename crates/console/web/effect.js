// What a change would do to one cluster.

import { isFleet } from "console/data";
import { h } from "console/dom";
import { notice, stat } from "console/widgets";
import { counted, number } from "console/words";

/** @import {ClusterEffect, Contest, Effect, Tally} from "console/types" */

const MOST_SELECTORS = 20;

/** @param {string} title @param {Tally} tally @param {boolean} [isOpen] */
function examplesOf(title, { count, examples }, isOpen) {
  if (!count) return null;
  const rest = examples.reduce((left, example) => left - example.count, count);
  const lines = examples.map((example) => {
    const alike = example.count > 1 && ` and ${number(example.count - 1)} like it`;
    return h("li", {}, h("b", {}, example.object), alike, h("div", "faint", example.details.join("; ")));
  });
  const list = h("ul", "findings", lines, rest > 0 && h("li", {}, `and ${number(rest)} more`));
  return h("details", { open: isOpen }, h("summary", {}, title), list);
}

/** @param {Contest} contest */
const contestNotice = ({ key, winner, loser, objects }) =>
  notice("warning", `Two rules are for ${key} on ${counted(objects, "object")}: ${winner} wins, and ${loser} loses.`);

/** @param {Effect} effect */
function selectorsOf({ changes, leftBehind, selecting: { selectors, unlisted } }) {
  const unchecked = unlisted.map(({ kind, cause }) =>
    notice("warning", `${kind} was not checked for selectors: ${cause}`),
  );
  if (!selectors.length) {
    const wasChecked = changes.count + leftBehind > 0 && !unlisted.length;
    return wasChecked ? [h("p", "faint", "Nothing selects on these keys.")] : unchecked;
  }
  const lines = selectors.slice(0, MOST_SELECTORS).map(({ kind, namespace, name, key, what }) => {
    return h("li", {}, h("b", {}, `${kind} ${namespace && `${namespace}/`}${name}`), ` has ${key} in a ${what}`);
  });
  const rest = selectors.length > lines.length && h("li", {}, `and ${number(selectors.length - lines.length)} more`);
  return [h("h3", {}, "Who selects on these keys"), h("ul", "findings", lines, rest), ...unchecked];
}

/** @param {ClusterEffect} shown */
export function effectView({ cluster, effect }) {
  const { changes, holds, rejections, failures, invalid, restarts, leftBehind, contests } = effect;
  const when = effect.restartsOnAnyUpdate
    ? "at their workload's next update of any kind"
    : "when their workload is next rolled out";
  return h(
    "div",
    "effect",
    isFleet() && h("h3", {}, cluster),
    h(
      "div",
      "stats",
      stat("objects change", number(changes.count), "lead"),
      stat("Pods would restart", number(restarts), "pendingRollout"),
      stat("objects held", number(holds.count), "held"),
      stat("would fail", number(failures.count), "failed"),
      stat("would be rejected", number(rejections.count), "failed"),
    ),
    restarts > 0 && h("p", "faint", `Saving restarts nothing. Those Pods are replaced ${when}.`),
    leftBehind > 0 && notice("info", `A key that no rule wants any more stays on ${counted(leftBehind, "object")}.`),
    contests.map(contestNotice),
    examplesOf(`Where a rule would fail: ${counted(failures.count, "object")}`, failures, true),
    examplesOf("What changes", changes),
    examplesOf("What is held, and why", holds),
    examplesOf("What admission would refuse, if it were created again", rejections),
    examplesOf(`What would no longer be allowed: ${counted(invalid.count, "object")}`, invalid),
    selectorsOf(effect),
  );
}
