// The annotate screen: shows a card, sends what the person did, and moves on only once the server has stored it.
import { blur, byId, desk, mindBreaks, onAction, onKey, persist, say, scrollToPost, showStop } from "./desk.js";
import { AnswerForm, element } from "./form.js";
import { newToken } from "./server.js";

const form = new AnswerForm(desk.querySelector(".answer-form"), desk.querySelector(".field-guidance"));

let card = {};
let shownAt = 0;
let busy = false;
// What undo goes back to: an annotation, or the slot of a skipped post.
let last = { annotation: Number(desk.dataset.last) };
// In the training round, the next card waits here while the feedback is read.
let afterFeedback = null;

function showBanner(text, tone = "") {
  Object.assign(byId("banner"), { textContent: text ?? "", hidden: !text, className: `notice ${tone}` });
}

function show(next) {
  card = next;
  afterFeedback = null;
  if (card.stop === "searching") return step({ action: "next" });
  // A training round and a test count for today only.
  if ("total" in card) byId("counts").textContent = `${card.today} today${card.total < card.today ? "" : ` · ${card.total} in all`}`;
  showStop(card.stop);
  for (const part of ["place", "author", "quoted", "text"]) Object.assign(byId(part), { textContent: card[part] ?? "", hidden: !card[part] });
  byId("context").replaceChildren(...(card.context ?? []).map(earlierPost));
  showBanner(card.banner);
  blur.cover();
  form.show(card.answers);
  byId("save-label").textContent = "Save";
  scrollToPost();
  shownAt = performance.now();
}

function earlierPost({ author, text }) {
  const post = element("div", "earlier", "");
  post.append(element("p", "help", author || "Earlier in the thread"), element("div", "post-text", text));
  post.onclick = () => post.classList.toggle("whole");
  return post;
}

async function request(url, body) {
  busy = true;
  return persist(url, body).finally(() => (busy = false));
}

async function step(body, done = "") {
  const reply = await request(desk.dataset.stepUrl, { ...body, scheme: desk.dataset.scheme, token: newToken() });
  if (!reply) return;
  if (reply.scheme !== desk.dataset.scheme) {
    sessionStorage.afterReload = reply.warning ?? "An admin has changed the form. Have a look at the guidance.";
    return location.reload();
  }
  if (reply.saved) last = { annotation: reply.saved };
  if (body.action === "skip") last = { ...last, slot: body.slot };
  say(reply.warning ?? done, reply.warning ? "bad" : "muted");
  if (reply.feedback) {
    afterFeedback = reply.card;
    showBanner(reply.feedback.text, reply.feedback.right ? "good" : "warn");
    byId("save-label").textContent = "Next post";
    form.mark(reply.feedback.fields);
  } else show(reply.card);
  if (reply.saved) mindBreaks();
}

function submit(answers) {
  const { slot, annotation, shown } = card;
  const seconds = (performance.now() - shownAt) / 1000;
  step({ action: annotation ? "correct" : "answer", slot, annotation, answers, shown, seconds }, annotation ? "Corrected." : "Saved.");
}

async function reopen(annotation) {
  const earlier = await request(`${desk.dataset.answersUrl}${annotation}/`);
  if (!earlier) return;
  say("");
  show(earlier);
}

const actions = {
  save() {
    if (form.touched) submit(form.answers);
    else if (card.annotation) step({ action: "next" }, "Left as it was.");
    else say("Nothing is marked. If that is your answer, choose “Nothing to mark”.", "warn");
  },
  harmless() {
    const marked = Object.entries(form.answers).some(([field, value]) => String(value) !== String(form.setup.defaults[field]));
    if (marked) say("Something is marked. To keep it, choose “Save”.", "warn");
    else submit(form.setup.defaults);
  },
  inapplicable: () => submit(null),
  skip: () => step(card.slot ? { action: "skip", slot: card.slot } : { action: "next" }, card.slot ? "Skipped." : ""),
  clear: () => (card.annotation ? step({ action: "next" }) : form.show()),
  undo() {
    const { slot, annotation } = card.annotation ? { annotation: card.previous } : last;
    last.slot = undefined;
    if (slot) step({ action: "undo_skip", slot });
    else if (annotation) reopen(annotation);
    else say("There is nothing to undo.");
  },
  guidance: () => byId("guidance").showModal(),
  reveal: () => blur.reveal(),
};
const KEYS = { Enter: "save", " ": "harmless", "-": "inapplicable", ".": "skip", Escape: "clear", Backspace: "undo", "?": "guidance" };
const WITHOUT_READING = ["skip", "undo", "guidance"];

function act(name) {
  if (busy || (card.stop && name !== "undo" && name !== "guidance")) return;
  if (afterFeedback && name !== "guidance") show(afterFeedback);
  else if (blur.covered && !WITHOUT_READING.includes(name)) blur.reveal();
  else actions[name]();
}

onKey((event) => {
  const action = KEYS[event.key];
  if (action === "harmless" && event.target.type === "checkbox") return;
  if (event.repeat) return action && event.preventDefault();
  const answerable = !busy && !afterFeedback && !card.stop;
  if (answerable && blur.covered && !action) blur.reveal();
  else if (answerable && form.handleKey(event)) event.preventDefault();
  else if (action) {
    event.preventDefault();
    act(action);
  }
});

onAction(act);
addEventListener("beforeunload", (event) => busy && card.slot && event.preventDefault());

const correction = Number(new URLSearchParams(location.search).get("correct"));
history.replaceState(null, "", location.pathname);
if (correction) reopen(correction);
else step({ action: "next" }, sessionStorage.afterReload);
sessionStorage.removeItem("afterReload");
