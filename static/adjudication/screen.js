// The adjudication screen: the annotators' form, started from what everybody agrees on.
import { blur, byId, desk, onAction, onKey, say } from "../annotate/desk.js";
import { AnswerForm } from "../annotate/form.js";
import { Refusal, SignedOut, send } from "../annotate/server.js";

const dispute = JSON.parse(byId("dispute").textContent);
const form = new AnswerForm(desk.querySelector(".answer-form"), desk.querySelector(".field-guidance"));
const reasons = [...desk.querySelectorAll(".decision [type=radio]")];
const columns = [...desk.querySelectorAll("[data-opinion]")];
let taken = -1;
let busy = false;

function fill(answers, opinion = -1) {
  taken = opinion;
  form.show(answers);
  form.mark(dispute.differing);
  // Digits then answer the first field in dispute.
  form.select(form.questions.find((question) => question.matches(".marked")) ?? null);
  form.current?.scrollIntoView({ block: "nearest" });
  columns.forEach((column, index) => (column.ariaPressed = String(index === taken)));
  say("");
}

async function save(answers) {
  const reason = reasons.find((input) => input.checked)?.value;
  if (!reason) return say("Choose a reason for the dispute, then save.", "warn");
  busy = true;
  try {
    await send(location.pathname, { answers, reason, notes: byId("notes").value, seen: dispute.seen });
    location.assign(desk.dataset.nextUrl);
  } catch (error) {
    const cause = error instanceof SignedOut ? "You are signed out. Sign in in a new tab" : "The server cannot be reached. Wait";
    say(error instanceof Refusal ? error.message : `Not saved. ${cause}, then save again.`, "bad");
    busy = false;
  }
}

const actions = {
  save: () => save(form.answers),
  inapplicable: () => save(null),
  skip: () => location.assign(desk.dataset.nextUrl),
  take(button) {
    const usable = [...dispute.opinions.keys()].filter((index) => dispute.opinions[index]);
    const index = button?.dataset.opinion ?? usable.find((index) => index > taken) ?? usable[0];
    if (dispute.opinions[index]) fill(dispute.opinions[index], Number(index));
    else {
      fill({});
      say("There are no answers to take, so the form has its defaults.", "warn");
    }
  },
  reason: () => (reasons[(reasons.findIndex((input) => input.checked) + 1) % reasons.length].checked = true),
  notes: () => byId("notes").focus(),
  clear: () => fill(dispute.start),
  back: () => byId("previous")?.click(),
  guidance: () => byId("guidance").showModal(),
  reveal: () => blur.reveal(),
};
const KEYS = { Enter: "save", " ": "take", ",": "reason", "/": "notes", "-": "inapplicable", ".": "skip", Escape: "clear", Backspace: "back", "?": "guidance" };

function act(name, button) {
  if (busy) return;
  if (blur.covered && !["skip", "back", "guidance"].includes(name)) blur.reveal();
  else actions[name](button);
}

onKey((event) => {
  const { key, target } = event;
  const native = key === " " ? target.matches("input") : key.startsWith("Arrow") && reasons.includes(target);
  if (native) return;
  if (KEYS[key]) event.preventDefault();
  if (event.repeat || busy) return;
  if (blur.covered && !KEYS[key]) blur.reveal();
  else if (form.handleKey(event)) event.preventDefault();
  else if (KEYS[key]) act(KEYS[key]);
});

onAction(act, ".decision [type=radio]", "summary");
// The browser's Back button would otherwise bring back the page as it was before its decision.
addEventListener("pageshow", (event) => event.persisted && location.reload());

blur.cover();
fill(dispute.start);
