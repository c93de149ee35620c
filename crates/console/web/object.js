// One object: why it has or lacks each key and, if it is a source, its labels.

import { call, embedded, isFleet, oneAtATime, reached } from "console/data";
import { fill, h } from "console/dom";
import { findingLine } from "console/list";
import { namespaceCard } from "console/namespaces";
import { review } from "console/review";
import { address } from "console/router";
import { labelsCard, resumeLabelDraft } from "console/source";
import { badge, card, empty, heading, loading, notice, objectLink } from "console/widgets";
import { messageOf } from "console/words";

/** @import {Screen} from "console/shapes" */
/** @import {Explained, KeyExplanation} from "console/types" */

/** @param {KeyExplanation} key */
function explanationCard({ key, state, current, wanted, winner, rules, chain, exception, findings, fix }) {
  // A label that is not allowed is the namespace's own matter, whatever the rules for other kinds say.
  const relevant = rules.filter(({ matches }) => matches || state !== "invalid");
  const lines = relevant.map(({ name, matches, reason }) => {
    const verdict = name === winner ? "wins" : matches ? "matches" : "does not match";
    return h(
      "li",
      {},
      h("a", { href: address("rule", { name }) }, name),
      " ",
      h("b", {}, verdict),
      h("div", "faint", reason),
    );
  });
  return card(
    key,
    h(
      "p",
      {},
      badge(state),
      " It is ",
      h("code", {}, current ?? "(absent)"),
      wanted !== null && wanted !== current && [", and should be ", h("code", {}, wanted)],
    ),
    chain.length > 1 && h("p", "faint", chain.join(" → ")),
    exception && notice("info", `An exception applies: ${exception}`),
    h("ul", "findings", lines, findings.filter(({ difference }) => difference !== "invalid").map(findingLine)),
    fix && notice("info", h("b", {}, "Fix: "), fix),
  );
}

/** @param {Record<string, string>} parameters @returns {Screen} */
export function objectScreen({ cluster = "", type = "", namespace = "", name = "" }) {
  const object = { cluster, type, namespace, name };
  const body = h("div", {}, loading("Loading…"));
  const draftKey = JSON.stringify(["label", object]);
  let hasLoaded = false;

  /** @type {import("console/source").Editing["propose"]} */
  function propose(title, change, onInvalid, onWritten) {
    const onSaved = () => {
      onWritten?.();
      refresh();
    };
    review({ title, verb: "Save", of: "labels", draft: () => ({ object, change }), onInvalid, onSaved });
  }

  const refresh = oneAtATime(async () => {
    if (embedded) return fill(body, empty("Single objects are explained by kubectl propagate ui, and by explain."));
    try {
      /** @type {Explained} */
      const { explanation, source } = await call("object", object);
      const editing = source && { source, draftKey, propose };
      const isNamespace = type === "Namespace";
      // A namespace is there to be copied from. That the rules do not write to it is no news.
      const keys = explanation.keys.filter((key) => !isNamespace || key.state !== "unmatched");
      const isExcluded = reached(cluster).some(({ report }) => report.excludedNamespaces.includes(name));
      const unserved = isNamespace
        ? isExcluded && "the policy's namespaceSelector leaves it out"
        : explanation.unserved;
      fill(
        body,
        explanation.errors.map((error) => notice("error", error)),
        unserved && notice("info", `It is left alone: ${unserved}.`),
        isNamespace && namespaceCard(cluster, name),
        h("div", { class: "grid", id: "explanation" }, keys.map(explanationCard)),
        editing && labelsCard(editing),
      );
      if (editing && !hasLoaded && body.isConnected) resumeLabelDraft(editing);
      hasLoaded = true;
    } catch (error) {
      fill(body, notice("error", messageOf(error)));
    }
  });
  const place = h(
    "span",
    {},
    type.split(".")[0],
    namespace && [" in ", objectLink(cluster, "Namespace", "", namespace)],
    isFleet() && `, ${cluster}`,
  );
  const below = type === "Namespace" ? { namespace: name } : { namespace, search: name };
  const related = h(
    "a",
    { class: "button", href: address("objects", { cluster: isFleet() ? cluster : "", ...below }) },
    "Show in Objects",
  );
  return { title: name, node: h("div", {}, heading(name, place, related), body), refresh };
}
