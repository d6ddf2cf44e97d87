// Line charts over a history from the API. A view lays each one out with chartCard(), and drawCharts() fills it
// once it is in the page.
import {h} from "./dom.js";
import {duration, exact, short} from "./format.js";
import {card} from "./parts.js";

const MINUTE = 60, HOUR = 3600, DAY = 86400;
const STEPS = [
  0.001,    0.005,    0.02,      0.1,    0.2,        0.5,        1,           2,           5,
  10,       15,       30,        MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR,
  2 * HOUR, 6 * HOUR, 12 * HOUR, DAY,    2 * DAY,    7 * DAY,    30 * DAY,    365 * DAY
];
const TICK_PIXELS = 80;

// A logarithmic scale that has room for zero, one step below 1.
const toDecades = (value) => (value ? Math.log10(value) + 1 : 0);
const fromDecades = (y) => (y ? 10 ** (y - 1) : 0);

const wanted = new Map();  // a canvas's id -> what to draw there

// `times` are seconds: since 1970 if `isClock`, and otherwise of work. Each line is { label, tone, values }.
export function chartCard(id, title, chart) {
  const isDrawable = chart.times.at(-1) > chart.times[0] && chart.lines.length > 0;
  if (isDrawable) wanted.set(`${id}-canvas`, chart);
  const key = chart.lines.length > 1 && h("div.key", chart.lines.map((line) => h(`span.dot.${line.tone}`, line.label)));
  return card(
      id, title, key || h("span.quiet", chart.note),
      h("div.plot",
        isDrawable ? h("canvas", {id: `${id}-canvas`, role: "img", "aria-label": `${title} over time`}) :
                     h("p.empty", chart.absence)));
}

function clock(seconds, span) {
  const time = {hour: "2-digit", minute: "2-digit", hourCycle: "h23"};
  const parts = span > DAY ? {month: "short", day: "numeric", ...time} :
      span > 10 * MINUTE   ? time :
                             {...time, second: "2-digit"};
  return new Date(seconds * 1000).toLocaleString("en", parts);
}

// At round times, which for a clock are round in the reader's zone.
function timeTicks(scale, isClock) {
  const room = Math.max(2, scale.chart.width / TICK_PIXELS - 1);
  const step = STEPS.find((candidate) => (scale.max - scale.min) / candidate <= room) ?? STEPS.at(-1);
  const offset = isClock ? new Date().getTimezoneOffset() * MINUTE : 0;
  const ticks = [];
  for (let index = Math.ceil((scale.min - offset) / step); index * step + offset <= scale.max; index++)
    ticks.push({value: index * step + offset});
  return ticks;
}

function options({times, isClock, isLogarithmic}, colour) {
  const span = times.at(-1) - times[0];
  const when = (seconds, over) => (isClock ? clock(seconds, over) : duration(seconds));
  const text = {color: colour("quiet"), font: {family: getComputedStyle(document.body).fontFamily, size: 11}};
  return {
    animation: false,
    maintainAspectRatio: false,
    parsing: false,
    interaction: {mode: "index", intersect: false},
    elements: {point: {radius: 0, hoverRadius: 3}, line: {borderWidth: 2, borderJoinStyle: "round"}},
    plugins: {
      legend: {display: false},
      tooltip: {
        boxPadding: 4,
        callbacks: {
          title: ([item]) => when(item.parsed.x, span > DAY ? span : MINUTE),
          label: (item) => `${item.dataset.label}: ${exact(item.raw.value)}`,
          labelColor: (item) => ({backgroundColor: item.dataset.borderColor, borderColor: item.dataset.borderColor}),
        },
      },
    },
    scales: {
      x: {
        type: "linear",
        min: times[0],
        max: times.at(-1),
        grid: {display: false, borderColor: colour("line")},
        afterBuildTicks: (scale) => (scale.ticks = timeTicks(scale, isClock)),
        ticks: {...text, maxRotation: 0, callback: (seconds) => when(seconds, span)},
      },
      y: {
        min: 0,
        suggestedMax: 1,
        grid: {color: colour("line"), drawBorder: false, drawTicks: false},
        ticks: {
          ...text,
          padding: 6,
          maxTicksLimit: isLogarithmic ? 9 : 5,
          precision: 0,
          callback: (y) => short(isLogarithmic ? fromDecades(y) : y)
        },
      },
    },
  };
}

function datasets({times, lines, isLogarithmic}, colour) {
  return lines.map(
      ({label, tone, values}, index) => ({
        label,
        data: values.map((value, at) => ({x: times[at], y: isLogarithmic ? toDecades(value) : value, value})),
        borderColor: colour(tone),
        backgroundColor: `${colour(tone)}1f`,
        fill: !isLogarithmic && index === 0,
        clip: 4,
      }));
}

export function drawCharts() {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  for (const chart of Object.values(Chart.instances))
    if (!chart.canvas.isConnected) chart.destroy();
  for (const [id, content] of wanted) {
    const canvas = document.getElementById(id);
    const chart = Chart.getChart(canvas) ?? new Chart(canvas, {type: "line", options: options(content, colour)});
    chart.options = options(content, colour);
    chart.data.datasets = datasets(content, colour);
    chart.update();
  }
  wanted.clear();
}
