// What the three keyboard screens share: annotating, adjudicating and reviewing.
import { Blur, remindOfBreaks } from "./care.js";
import { Refusal, SignedOut, send } from "./server.js";

export const byId = (id) => document.getElementById(id);
export const desk = byId("desk");
export const blur = new Blur(desk, byId("reading"), byId("blur"), byId("reveal"));

export function say(textContent, className = "muted") {
  Object.assign(byId("status"), { textContent, className });
}

/** Shows why there is no post, or with no `stop` the desk. */
export function showStop(stop) {
  for (const reason of desk.querySelectorAll("[data-stop]")) reason.hidden = reason.dataset.stop !== stop;
  byId("reading").hidden = byId("answering").hidden = Boolean(stop);
}

/** Call after each decision. */
export function mindBreaks() {
  remindOfBreaks(Number(desk.dataset.breakMinutes), byId("break"));
}

/** Sends the same request until it gets through; its token makes repeats harmless. A refusal is shown and gives nothing. */
export async function persist(url, body) {
  for (;;) {
    try {
      return await send(url, body);
    } catch (error) {
      if (error instanceof Refusal) return say(error.message, "bad");
      say("Not saved yet: the server cannot be reached. Trying again…", "bad");
      if (error instanceof SignedOut) {
        const link = Object.assign(document.createElement("a"), { textContent: "Sign in in a new tab", href: desk.dataset.loginUrl, target: "_blank" });
        byId("status").replaceChildren("You are signed out. Your answer waits here. ", link);
      }
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

/** Calls `act(name, control)` for a click on a `[data-action]`. Like these, `others` give up the focus when clicked. */
export function onAction(act, ...others) {
  desk.addEventListener("click", (event) => {
    const control = event.target.closest(["[data-action]", ...others].join());
    // A clicked control that kept the focus would take the next Enter or Space for itself.
    if (event.detail) control?.blur();
    if (control?.dataset.action) act(control.dataset.action, control);
  });
}

/** Calls `handle(event)` for the keys that are the screen's own. */
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    if (!isForeign(event) && event.key !== "Tab" && event.key !== "Shift") handle(event);
  });
}

/** Starts a new post with the top of the form, and the post itself rather than its thread, in sight. */
export function scrollToPost() {
  for (const part of desk.querySelectorAll(".answering, .thread")) part.scrollTop = 0;
  desk.querySelector(".current")?.scrollIntoView({ block: "nearest" });
}

/** Whether a key press belongs to the browser, a dialog or a focused control, and not to the screen's own keys. */
function isForeign(event) {
  const activates = (event.key === "Enter" || event.key === " ") && event.target.matches("a, button, summary");
  const typing = event.target.matches("textarea, select, [type=text]") && event.key !== "Enter" && event.key !== "Escape";
  return event.ctrlKey || event.metaKey || event.altKey || event.isComposing || activates || typing || !!document.querySelector("dialog[open]");
}

byId("guidance")?.addEventListener("close", () => document.activeElement.blur());
