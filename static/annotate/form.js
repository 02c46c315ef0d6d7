// The scheme's form (annotate/form.html) and its keys. The rules run on the server only.
import { send } from "./server.js";

const SECOND_DIGIT_WITHIN = 900;

export class AnswerForm {
  /** `guidance`, if given, shows the guidance of the field in use. */
  constructor(root, guidance) {
    Object.assign(this, { root, guidance, request: 0, digits: { text: "", at: 0 } });
    this.setup = JSON.parse(root.querySelector("#form-setup").textContent);
    this.questions = [...root.querySelectorAll(".question")];
    root.addEventListener("input", () => this.changed());
    root.addEventListener("focusin", (event) => this.select(event.target.closest(".question")));
    this.show();
  }

  /** Fills in `answers`, or the defaults, as a form that nobody has touched. */
  show(answers) {
    const values = { ...this.setup.defaults, ...answers };
    for (const question of this.questions) {
      const value = values[question.dataset.field];
      for (const input of inputs(question)) {
        if (input.type === "text") input.value = value ?? "";
        else input.checked = [value].flat().includes(Number(input.value));
      }
    }
    this.touched = false;
    this.mark([]);
    this.select(null);
    if (this.root.contains(document.activeElement)) document.activeElement.blur();
    this.request += 1;
    this.showOutcome(this.setup.outcome);
    if (answers) this.askServer();
  }

  get answers() {
    const answers = {};
    for (const question of this.questions) {
      const { field, type } = question.dataset;
      const codes = inputs(question).filter((input) => input.checked).map((input) => Number(input.value));
      const value = type === "text" ? inputs(question)[0].value.replace(/[\s\p{C}]+/gu, " ").trim() : type === "multiple" ? codes : codes[0];
      if (value !== undefined && value !== "") answers[field] = value;
    }
    return answers;
  }

  /** Highlights the named fields. */
  mark(fields) {
    for (const question of this.questions) question.classList.toggle("marked", fields.includes(question.dataset.field));
  }

  /** Acts on a key if it is one of the form's, and says whether it was. */
  handleKey(event) {
    if (event.target.type === "text") {
      if (event.key === "Escape") event.target.blur();
      return event.key === "Escape";
    }
    const lettered = this.questions.find((question) => question.dataset.key === event.key.toLowerCase());
    if (lettered) this.step(lettered, event.shiftKey ? -1 : 1, true);
    else if (/^\d$/.test(event.key)) this.pickByDigit(event.key);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") this.move(event.key === "ArrowDown" ? 1 : -1);
    else if (event.key === "ArrowRight" || event.key === "ArrowLeft") this.step(this.inUse, event.key === "ArrowRight" ? 1 : -1);
    else return false;
    this.current?.scrollIntoView({ block: "nearest" });
    return true;
  }

  get inUse() {
    return this.current ?? this.questions.find((question) => !question.hidden);
  }

  step(question, by, byLetter) {
    // The server may not have answered yet that the field is now asked; if it is not, it hides it again.
    question.hidden = false;
    this.select(question);
    const all = inputs(question);
    if (question.dataset.type === "text") return all[0].focus();
    if (question.dataset.type === "multiple") {
      return byLetter ? undefined : all.at((all.indexOf(document.activeElement) + by) % all.length).focus();
    }
    const at = all.findIndex((input) => input.checked);
    all.at((Math.max(at, by < 0 ? 0 : -1) + by) % all.length).checked = true;
    this.changed();
  }

  move(by) {
    const visible = this.questions.filter((question) => !question.hidden);
    const next = visible.at(this.current ? (visible.indexOf(this.current) + by) % visible.length : Math.min(by, 0));
    this.select(next);
    if (next.dataset.type === "text") inputs(next)[0].focus();
  }

  pickByDigit(digit) {
    const question = this.inUse;
    const option = (code) => inputs(question).find((input) => input.type !== "text" && input.value === code);
    const follows = this.digits.question === question && performance.now() - this.digits.at < SECOND_DIGIT_WITHIN;
    const longer = follows && option(this.digits.text + digit);
    // "1" then "2" means option 12, so what "1" did to a checkbox is taken back.
    if (longer && question.dataset.type === "multiple") option(this.digits.text)?.click();
    this.digits = { question, text: longer ? longer.value : digit, at: performance.now() };
    this.select(question);
    const input = longer || option(digit);
    if (!input) return;
    input.checked = input.type === "radio" || !input.checked;
    this.changed();
  }

  select(question) {
    this.current?.classList.remove("in-use");
    this.current = question;
    question?.classList.add("in-use");
    if (question) this.guidance?.replaceChildren(question.querySelector("template").content.cloneNode(true));
  }

  changed() {
    this.touched = true;
    this.askServer();
  }

  async askServer() {
    const request = ++this.request;
    const outcome = await send(this.root.dataset.outcomeUrl, { answers: this.answers }).catch(() => null);
    if (request === this.request) this.showOutcome(outcome ?? { unasked: [], verdicts: [] });
  }

  showOutcome({ unasked, verdicts }) {
    for (const question of this.questions) question.hidden = unasked.includes(question.dataset.field);
    const lines = verdicts.map(({ rule, value, label, clause }) => {
      const line = element("p", "", `${rule}: `);
      line.append(element("span", value === 1 ? "badge bad" : "badge", label), " ", element("span", "muted", clause));
      return line;
    });
    this.root.querySelector(".verdicts").replaceChildren(...lines);
  }
}

function inputs(question) {
  return [...question.querySelectorAll("input")];
}

export function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent, dir: "auto" });
}
