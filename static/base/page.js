// What every page does: theme, menu, confirmations, copying, filters and charts.
const root = document.documentElement;
const PLOTLY_MAP_STYLES = "17ae9e42e4fa3e7c06fe95ec91b1119e5a4c05dc79afabe050bbaba88da47580";

async function drawCharts() {
  if (!document.querySelector(".chart")) return;
  const [{ drawAll }] = await Promise.all([import("./charts.js"), loadPlotly()]);
  drawAll();
}

let plotly;
function loadPlotly() {
  plotly ??= new Promise((onload) => {
    // With this id taken, plotly leaves out its styles for maps, which the security policy would block.
    document.head.append(Object.assign(document.createElement("template"), { id: PLOTLY_MAP_STYLES }));
    document.head.append(Object.assign(document.createElement("script"), { src: "/static/plotly/plotly.min.js", onload }));
  });
  return plotly;
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if ("themeToggle" in button.dataset) {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
    drawCharts();
  } else if (button.matches(".menu-toggle")) {
    button.ariaExpanded = String(button.ariaExpanded !== "true");
  } else if (button.dataset.copy) {
    // Browsers offer the clipboard only on HTTPS and localhost.
    if (!navigator.clipboard) return prompt("Copy this:", button.dataset.copy);
    navigator.clipboard.writeText(button.dataset.copy).then(() => (button.textContent = "Copied"));
  }
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.form && "autosubmit" in event.target.form.dataset) event.target.form.requestSubmit();
});

document.addEventListener("htmx:configRequest", (event) => {
  event.detail.headers["X-CSRFToken"] = document.body.dataset.csrf;
});
document.addEventListener("htmx:afterSwap", drawCharts);
drawCharts();
