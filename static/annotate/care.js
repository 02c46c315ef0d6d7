// Care for people who read abuse for hours: blurring and break reminders.
const REAL_BREAK = 5 * 60_000;

/** The reader's own choice, else the project's. */
export function wantsBlur(element) {
  return localStorage.blur ? localStorage.blur === "on" : "blur" in element.dataset;
}

/** Keeps `reading` blurred from `cover()` until `reveal()`, while the checkbox is ticked. */
export class Blur {
  constructor(settings, reading, checkbox, button) {
    Object.assign(this, { reading, checkbox, button });
    checkbox.checked = wantsBlur(settings);
    checkbox.addEventListener("change", () => {
      localStorage.blur = checkbox.checked ? "on" : "off";
      checkbox.blur();
      this.cover();
    });
  }

  get covered() {
    return this.reading.classList.contains("blurred");
  }

  cover(covered = this.checkbox.checked) {
    this.reading.classList.toggle("blurred", covered);
    this.button.hidden = !covered;
  }

  reveal() {
    this.cover(false);
  }
}

/** Call after each decision. Opens the dialog once the work has gone on for `minutes` with no real pause. */
export function remindOfBreaks(minutes, dialog) {
  const now = Date.now();
  if (!(now - sessionStorage.lastWork < REAL_BREAK)) sessionStorage.workingSince = now;
  sessionStorage.lastWork = now;
  if (minutes && now - sessionStorage.workingSince > minutes * 60_000) {
    sessionStorage.workingSince = now;
    dialog.showModal();
  }
}
