// Adds, removes and moves the rows of the field and rule forms, and builds conditions.
function renumber(rows) {
  rows.querySelectorAll("[name$=-ORDER]").forEach((input, index) => (input.value = index + 1));
}

function addRow(rows) {
  const total = rows.querySelector("[name$=-TOTAL_FORMS]");
  const codes = [...rows.querySelectorAll("[name$=-code]")].map((input) => Number(input.value));
  const list = rows.querySelector("ol");
  const row = rows.querySelector("template").content.firstElementChild.cloneNode(true);
  for (const attribute of [...row.querySelectorAll("*")].flatMap((element) => [...element.attributes])) {
    if (["name", "id", "for"].includes(attribute.name)) attribute.value = attribute.value.replace("__prefix__", total.value);
  }
  total.value++;
  list.append(row);
  const code = row.querySelector("[name$=-code]");
  if (code) code.value = Math.max(-1, ...codes) + 1;
  row.querySelector("[name$=-label]").focus();
}

function moveRow(row, button) {
  const shown = [...row.parentElement.children].filter((other) => !other.hidden);
  if (button.dataset.move === "up") shown[shown.indexOf(row) - 1]?.before(row);
  else shown[shown.indexOf(row) + 1]?.after(row);
  button.focus();
}

document.addEventListener("click", ({ target: button }) => {
  const rows = button.closest("[data-rows]");
  const row = button.closest("li");
  if ("addRow" in button.dataset) addRow(rows);
  else if ("move" in button.dataset) moveRow(row, button);
  else if ("removeRow" in button.dataset) {
    row.hidden = row.querySelector("[name$=-DELETE]").value = true;
    rows.querySelector("[data-add-row]").focus();
  } else if ("dropTerm" in button.dataset) {
    const term = button.closest(".term");
    for (const box of term.querySelectorAll("input")) box.checked = false;
    term.hidden = true;
    term.parentElement.querySelector("select").focus();
  }
  if (rows) renumber(rows);
});

function showOptions() {
  const options = document.querySelector("#options");
  if (options) options.hidden = document.querySelector("#id_type").value === "text";
}

document.addEventListener("change", ({ target }) => {
  if ("addTerm" in target.dataset && target.value) {
    const term = target.parentElement.querySelectorAll(".term")[target.value];
    term.hidden = false;
    term.querySelector("input").focus();
    target.value = "";
  }
  showOptions();
});
showOptions();

// A new field's name follows its label until someone types a name.
const [label, name] = ["#id_label", "#id_name"].map((id) => document.querySelector(id));
if (name && !name.value) {
  const follow = () => (name.value = (label.value.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? []).join("_").slice(0, 60));
  label.addEventListener("input", follow);
  name.addEventListener("input", () => label.removeEventListener("input", follow));
}
