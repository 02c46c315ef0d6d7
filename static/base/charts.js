// Draws each `{% chart %}` in the page's theme. Downloads are always drawn for white paper.
const LIGHT = { text: "#1d2026", line: "#deded9", heat: ["#f3f6fc", "#6f97e0"], series: ["#2b55a8", "#c2571a", "#1b7a5a", "#8a4bab", "#8a6d00", "#5a5f69", "#b0306a", "#0f7f99"] };
const DARK = { text: "#e6e8ec", line: "#343944", heat: ["#272b33", "#3563bd"], series: ["#93b4f5", "#f0a272", "#7fd0a0", "#cba3e6", "#e9be6b", "#a4abb8", "#f09ac0", "#6fcbe0"] };
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, responsive: true };

function themed(chart, theme, paper) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  const axis = { automargin: true, gridcolor: theme.line, zerolinecolor: theme.line, fixedrange: true, ticklabelstandoff: 4, title: { standoff: 8 } };
  const template = {
    data: { heatmap: [{ colorscale: theme.heat.map((colour, at) => [at, colour]), textfont: { color: theme.text } }] },
    layout: {
      font: { family: "system-ui, Helvetica, Arial, sans-serif", size: 12, color: theme.text },
      colorway: theme.series,
      paper_bgcolor: paper,
      plot_bgcolor: paper,
      margin: { t: 10, r: 16, b: 40, l: 48 },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  return { data, layout: { height: 300, ...layout, template } };
}

export function drawAll() {
  const dark = Number(getComputedStyle(document.body).color.match(/\d+/)[0]) > 128;
  for (const chart of document.querySelectorAll(".chart")) {
    const plot = chart.querySelector(".plot");
    const { data, layout } = themed(chart, dark ? DARK : LIGHT, "rgba(0,0,0,0)");
    plot.style.height = `${layout.height}px`;
    Plotly.react(plot, data, layout, CONFIG);
    chart.querySelector("button").onclick = () =>
      Plotly.downloadImage(themed(chart, LIGHT, "#fff"), { format: "svg", filename: chart.dataset.fileName, width: plot.clientWidth, height: layout.height });
  }
}
