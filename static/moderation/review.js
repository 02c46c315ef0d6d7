// The review screen: shows a case, sends the decision, and moves on only once the server has stored it.
import { blur, byId, desk, mindBreaks, onAction, onKey, persist, say, scrollToPost, showStop } from "../annotate/desk.js";
import { Refusal, newToken, send } from "../annotate/server.js";

const DONE = { keep: "Kept", remove: "Removed", warn: "Warned", escalate: "Escalated", skip: "Skipped", undo: "Undone" };
const SECONDS_BETWEEN_LOOKS = 15;

let card = null;
let ruling = null;
let busy = false;
let preparing = false;

const reasons = () => [...byId(ruling === "keep" ? "allowances" : "breaches").children];
const copies = () => [...desk.querySelectorAll("[name=copy]")];

function choose(next) {
  ruling = next;
  for (const button of desk.querySelectorAll("[aria-pressed]")) button.ariaPressed = String(button.dataset.action === ruling);
  byId("allowances").hidden = ruling !== "keep";
  byId("breaches").hidden = ruling === "keep";
  for (const reason of reasons()) reason.disabled = !ruling;
  byId("prompt").textContent = ruling ? "Now choose the reason. That saves the decision." : "Choose what happens to the post, then the reason.";
}

function show(reply) {
  card = reply.card;
  byId("counts").textContent = reply.counts;
  showStop(reply.stop);
  // The server's template has escaped every text in it.
  byId("case").innerHTML = card?.html ?? "";
  byId("note").value = byId("reply").value = "";
  byId("send-reply").checked = false;
  choose(null);
  blur.cover();
  scrollToPost();
  if (card) addEvidence();
}

/** Highlights can take a model seconds, so they follow the card, and the next case's are prepared meanwhile. */
async function addEvidence() {
  if (preparing) return;
  const shown = card;
  preparing = true;
  const found = shown.evidence && (await send(shown.evidence, {}).catch(() => null));
  if (found && shown === card) for (const part of ["text", "model"]) byId(part).innerHTML = found[part];
  if (shown.following && shown === card) await send(shown.following, {}).catch(() => null);
  preparing = false;
  if (card && shown !== card) addEvidence();
}

async function step(body) {
  busy = true;
  const reply = await persist(desk.dataset.stepUrl, { ...body, token: newToken() });
  busy = false;
  if (!reply) return;
  const done = DONE[body.action] ? `${DONE[body.action]}${reply.decided > 1 ? `: ${reply.decided} posts` : ""}.` : "";
  say(reply.warning ?? done, reply.warning ? "bad" : "muted");
  show(reply);
  if (reply.decided) mindBreaks();
}

function decide(action, reason) {
  const reply = byId("send-reply").checked ? byId("reply").value : "";
  const together = copies().filter((box) => box.checked).map((box) => Number(box.value));
  step({ action, case: card.case, policy: reason.dataset.policy, note: byId("note").value, reply, copies: together });
}

async function draft() {
  const asked = card;
  say("Drafting…");
  try {
    const { draft } = await send(asked.draft, {});
    if (asked !== card) return;
    byId("reply").value = draft;
    byId("send-reply").checked = false;
    byId("reply").focus();
    say("This is a draft by an LLM. Nothing has been sent.");
  } catch (error) {
    say(error instanceof Refusal ? error.message : "No draft came. Try again.", "bad");
  }
}

const actions = {
  ...Object.fromEntries(["keep", "remove", "warn", "escalate"].map((name) => [name, () => choose(name)])),
  reason: (button) => ruling && button && decide(ruling, button),
  harmless: () => (ruling && ruling !== "keep" ? say(`You chose to ${ruling}. Give the reason, or choose again.`, "warn") : decide("keep", byId("allowances").firstElementChild)),
  clear: () => choose(null),
  skip: () => step({ action: "skip", case: card.case }),
  unskip: () => step({ action: "unskip" }),
  undo: () => step({ action: "undo" }),
  note: () => byId("note").focus(),
  copies() {
    const all = copies().every((box) => box.checked);
    for (const box of copies()) box.checked = !all;
  },
  draft,
  reveal: () => blur.reveal(),
};
const KEYS = { k: "keep", r: "remove", w: "warn", e: "escalate", " ": "harmless", ".": "skip", c: "copies", n: "note", escape: "clear", backspace: "undo" };

function act(name, button) {
  if (busy || (!card && name !== "undo" && name !== "unskip")) return;
  if (card && blur.covered && name !== "skip" && name !== "undo") blur.reveal();
  else actions[name]?.(button);
}

onKey((event) => {
  if (event.target.matches("textarea, [type=text]")) {
    if (event.key === "Escape" || event.target.type === "text") event.target.blur();
    return;
  }
  if (event.key === " " && event.target.type === "checkbox") return;
  const action = /^[1-9]$/.test(event.key) ? "reason" : KEYS[event.key.toLowerCase()];
  if (action) event.preventDefault();
  if (!event.repeat) act(action, reasons()[event.key - 1]);
});

onAction(act, "button", "summary", "[type=checkbox]");
desk.addEventListener("click", (event) => event.target.closest(".earlier")?.classList.toggle("whole"));
addEventListener("beforeunload", (event) => busy && card && event.preventDefault());
setInterval(() => !card && !busy && !document.hidden && step({ action: "next" }), SECONDS_BETWEEN_LOOKS * 1000);

const wanted = Number(new URLSearchParams(location.search).get("case"));
history.replaceState(null, "", location.pathname);
step(wanted ? { action: "take", case: wanted } : { action: "next" });
