// Since when a rule has been as it is, and what the cluster says of its policy.

import { embedded, isFleet } from "console/data";
import { h } from "console/dom";
import { card } from "console/widgets";
import { dateOf, own } from "console/words";

/** @import {Reached} from "console/shapes" */
/** @import {PolicyView, RuleHistory, Since} from "console/types" */

/** @param {Since} since */
const sinceWords = ({ time, isExact }) => `since ${dateOf(time)}${isExact ? "" : ", or earlier"}`;

/** @param {RuleHistory} history */
function ruleLines({ exists, conditions }) {
  const lines = conditions.map(({ type, holds, since }) => {
    const state = holds === null ? "unknown" : holds ? "yes" : "no";
    return [type, [h("b", {}, state), ` ${sinceWords(since)}`]];
  });
  return [...lines, ["Exists", sinceWords(exists)]];
}

/** @param {PolicyView} policy */
function policyLines({ createdAt, conditions }) {
  const lines = conditions.map(({ type, status, since, message }) => {
    return [type, [h("b", {}, status), since && ` since ${dateOf(since)}`, h("div", "faint", message)]];
  });
  return [["Created", dateOf(createdAt)], ...lines];
}

/** @param {(import("console/shapes").Child | import("console/shapes").Child[])[][]} lines */
function termList(lines) {
  const terms = lines.flatMap(([term, words]) => [h("dt", {}, term), h("dd", {}, words)]);
  return h("dl", {}, terms);
}

/** @param {Reached[]} clusters @param {string} rule */
export function conditionsCard(clusters, rule) {
  const parts = clusters.flatMap(({ context, histories, policy }) => {
    const history = own(histories, rule);
    return [
      isFleet() && h("h3", {}, context),
      history && termList(ruleLines(history)),
      policy && h("h3", {}, `The policy ${policy.name}`),
      policy && termList(policyLines(policy)),
    ];
  });
  const limit = embedded
    ? "A cluster keeps no times for single rules. kubectl propagate ui notes them while it runs."
    : "A cluster keeps no times for single rules. These go back to the start of this console.";
  const node = card("Conditions", parts, h("p", "faint", limit));
  node.id = "conditions";
  return node;
}
