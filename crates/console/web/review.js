// Nothing is saved unseen: every change passes through this dialog, which shows its effect first.

import { call, Refused, Unanswered } from "console/data";
import { h } from "console/dom";
import { effectView } from "console/effect";
import { button, field, loading, notice, openDialog, toast } from "console/widgets";
import { messageOf } from "console/words";

/** @import {Child} from "console/shapes" */
/** @import {Cancelled, Preview, Saved} from "console/types" */

/**
 * @typedef {object} Change
 * @property {string} title
 * @property {string} verb What the button says.
 * @property {"settings" | "labels"} of
 * @property {() => object} draft It is asked anew after a conflict, and so builds on what the other person saved.
 * @property {() => Child} [lead]
 * @property {string} [toType] What has to be typed first.
 * @property {(message: string) => boolean} [onInvalid] True if it has shown the error at its field.
 * @property {() => unknown} onSaved
 */

/** @param {string} label @param {string} text */
function copyButton(label, text) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      node.textContent = "Copied";
    } catch {
      node.textContent = "The browser refused. Select the text instead";
    }
  }
  const node = button(label, copy);
  return node;
}

/** @param {Preview} preview */
function managedNotice({ managedBy, changedYaml }) {
  if (!managedBy || !changedYaml) return null;
  const advice = h(
    "p",
    {},
    h("b", {}, "Put these values where the policy comes from."),
    " A null removes its setting.",
  );
  return notice(
    "warning",
    advice,
    h("pre", {}, changedYaml),
    copyButton("Copy the changed values", changedYaml),
    h("p", {}, managedBy),
  );
}

/** @param {string[]} lines @param {string} [kind] */
function bullets(lines, kind) {
  const items = lines.map((line) => h("li", {}, line));
  return h("ul", { class: kind }, items);
}

/** @param {Preview} preview @param {Change} change */
function previewParts(preview, change) {
  const { obstacles, warnings, effects, writes, yaml } = preview;
  return [
    change.lead?.(),
    managedNotice(preview),
    obstacles.length > 0 && notice("error", h("p", {}, "This cannot be saved yet:"), bullets(obstacles)),
    ...warnings.map((warning) => notice("warning", warning)),
    ...effects.map(effectView),
    writes.length > 0 && h("h3", {}, change.of === "labels" ? "Written on the object" : "Added to the policy"),
    writes.length > 0 && bullets(writes, "findings writes"),
    yaml &&
      h(
        "details",
        {},
        h("summary", {}, "The settings afterwards"),
        h("pre", {}, yaml),
        copyButton("Copy the settings", yaml),
      ),
  ];
}

/** @param {Change} change */
export function review(change) {
  const body = h("div", { class: "review", tabindex: -1 });
  const dialog = openDialog(change.title, body);
  const cancel = (label = "Cancel") => button(label, () => dialog.close());

  /** No button gets the focus, so that a stray Enter confirms nothing. @param {Child[]} parts */
  function show(...parts) {
    body.replaceChildren(h("div", {}, parts));
    body.focus({ preventScroll: true });
  }

  /** After Save, a dialog that closes means success. @param {unknown} error @param {boolean} [wasSaving] */
  function showFailure(error, wasSaving) {
    if (error instanceof Refused && error.status === 409) {
      const again = button("Review again", showEffect, "primary");
      show(notice("warning", `Not saved: ${error.message}. Your draft is kept.`), h("div", "actions", cancel(), again));
    } else if (wasSaving) {
      const lead = error instanceof Refused ? "Not saved: " : "";
      show(notice("error", lead, messageOf(error)), h("div", "actions", cancel("Close")));
    } else if (change.onInvalid?.(messageOf(error))) dialog.close();
    else show(notice("error", messageOf(error)), h("div", "actions", cancel()));
  }

  /** @param {Saved} saved */
  function showSaved({ outcome, problems }) {
    if (problems.length && dialog.open) {
      show(h("p", {}, outcome), notice("warning", bullets(problems)), h("div", "actions", cancel("Close")));
      dialog.addEventListener("close", change.onSaved);
      return;
    }
    dialog.close();
    toast([outcome, ...problems].join(" "));
    change.onSaved();
  }

  /** Closing the dialog in any way stops the save, unless its write has begun. @param {object} draft */
  async function save(draft) {
    const id = crypto.randomUUID();
    let isStopped = Promise.resolve(false);
    async function stop() {
      /** @type {Cancelled | null} */
      const answer = await call("cancel", {}, { id }).catch(() => null);
      if (answer?.isStopped) toast("Cancelled. Nothing was written.");
      else if (answer) toast("It is too late to cancel: the write has begun.");
      return answer?.isStopped ?? false;
    }
    const onClose = () => {
      isStopped = stop();
    };
    dialog.addEventListener("close", onClose);
    show(loading("Saving…"), h("div", "actions", cancel()));
    try {
      const answer = call(`${change.of}/save`, {}, { ...draft, id });
      showSaved(await answer.finally(() => dialog.removeEventListener("close", onClose)));
    } catch (error) {
      const doubt = "The console did not answer, so it is not known whether this was saved.";
      const failure = error instanceof Unanswered ? new Error(doubt) : error;
      if (dialog.open) showFailure(failure, true);
      else if (!(await isStopped)) toast(error instanceof Unanswered ? doubt : `Not saved: ${messageOf(error)}`);
    }
  }

  /** @param {object} draft @param {Preview} preview */
  function showPreview(draft, preview) {
    const typed = h("input", { name: "confirmation", autocomplete: "off" });
    const label = preview.managedBy ? `${change.verb} anyway` : change.verb;
    const confirm = h("button", { class: change.toType ? "danger" : "primary" }, label);
    function allow() {
      confirm.disabled = preview.obstacles.length > 0 || typed.value !== (change.toType ?? "");
    }
    /** @param {Event} event */
    function onsubmit(event) {
      event.preventDefault();
      if (!confirm.disabled) save({ ...draft, version: preview.version });
    }
    allow();
    const confirmation = change.toType !== undefined && field(`Type ${change.toType} to confirm`, typed);
    show(
      h(
        "form",
        { onsubmit, oninput: allow },
        previewParts(preview, change),
        confirmation,
        h("div", "actions", cancel(), confirm),
      ),
    );
    if (confirmation) typed.focus({ preventScroll: true });
  }

  async function showEffect() {
    show(loading("Working out the effect…"), h("div", "actions", cancel()));
    try {
      const draft = change.draft();
      showPreview(draft, await call(`${change.of}/preview`, {}, draft));
    } catch (error) {
      if (dialog.open) showFailure(error);
    }
  }
  showEffect();
}
