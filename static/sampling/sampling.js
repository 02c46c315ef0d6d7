// Shows only the settings that apply, counts the posts to draw from, and fills in Pelicon's plan.
const form = document.querySelector("main form");

function showSettings() {
  for (const part of form.querySelectorAll("[data-shown-for]")) {
    part.hidden = !part.dataset.shownFor.split(" ").includes(form.elements[part.dataset.by].value);
  }
}

let counting;
async function countPosts() {
  const output = document.querySelector("#matching");
  const filled = [...document.querySelectorAll("#among [name]")].filter((field) => field.value);
  const query = new URLSearchParams(filled.map((field) => [field.name, field.value]));
  counting?.abort();
  counting = new AbortController();
  const reply = await fetch(`${output.dataset.url}?${query}`, { headers: { "HX-Request": "true" }, signal: counting.signal }).catch(() => null);
  if (reply?.ok) output.textContent = new DOMParser().parseFromString(await reply.text(), "text/html").body.textContent;
}

if (form) {
  form.addEventListener("change", showSettings);
  showSettings();
  if (form.querySelector("#among")) {
    form.querySelector("#among").addEventListener("change", countPosts);
    countPosts();
  }
  // Everyone answers every post of a training round or a test, so these start small.
  form.elements.purpose?.addEventListener("change", ({ target }) => {
    const size = form.elements.size;
    if (size?.value === "1000" && ["training", "qualification"].includes(target.value)) size.value = 20;
  });
  form.querySelector("[data-pelicon]")?.addEventListener("click", () => {
    for (const [name, value] of Object.entries({ overlap: 2, overlap_share: 100, self_share: 10 })) form.elements[name].value = value;
    const people = [...form.querySelectorAll("[name=team]")];
    const annotators = people.filter((box) => "annotator" in box.dataset);
    if (!people.some((box) => box.checked)) for (const box of annotators.length > 1 ? annotators : people) box.checked = true;
  });
}
