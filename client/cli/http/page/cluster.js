// The first page: the whole cluster, its jobs and its workers.
import { chartCard } from "./charts.js";
import { h } from "./dom.js";
import { count, counted, duration, exact, percent, rate, size } from "./format.js";
import { badge, card, empty, stashSize, stoppedShort, tile } from "./parts.js";

const WORKERS_SHOWN = 96;
const SILENT_SECONDS = 2; // four heartbeats
const RATE_POINTS = 3; // reports come in bursts, so a rate is taken over several samples

export async function load(get) {
  return { history: await get("history") };
}

function tiles(status) {
  const { rates } = status;
  const running = status.jobs.filter((job) => job.phase === "running").length;
  const isStarved = running && !status.workers;
  return h("div.tiles", { id: "cluster-tiles" },
    tile("Running jobs", count(running), `of ${count(status.job_count)} in the store`),
    tile("Busy workers", count(status.busy_workers), status.workers ? `of ${count(status.workers)} connected` : "none is connected", isStarved ? "orange" : ""),
    tile("Backlog", count(status.backlog), "active states"),
    tile("Paths a second", rate(rates.paths), `${rate(rates.instructions)} instructions`),
    tile("In the solver", percent(rates.solver_nanoseconds, rates.search_nanoseconds), `${rate(rates.solver_queries)} queries a second`),
    tile("Store", size(status.store_bytes), status.trouble ? "cannot be written" : "on disk", status.trouble ? "red" : ""));
}

function charts({ milliseconds, series }) {
  const times = milliseconds.map((time) => time / 1000);
  const common = { times, isClock: true, absence: "Collecting samples…" };
  const speeds = series.paths.map((total, at) => {
    const from = Math.max(at - RATE_POINTS, 0);
    return at ? (total - series.paths[from]) / (times[at] - times[from]) : 0;
  });
  return h("div.charts", { id: "cluster-charts" },
    chartCard("speed", "Paths a second", { ...common, lines: [{ label: "paths a second", tone: "violet", values: speeds }] }),
    chartCard("backlog", "Backlog", { ...common, lines: [{ label: "active states", tone: "blue", values: series.backlog }] }),
    chartCard("crew", "Workers", {
      ...common,
      lines: [{ label: "busy", tone: "teal", values: series.busy_workers }, { label: "connected", tone: "grey", values: series.workers }],
    }));
}

function figure(number, classes = "", format = count) {
  return number ? h(`td.number.${classes}`, { title: exact(number) }, format(number)) : h(`td.number.zero.${classes}`, "–");
}

// Each is a heading, the narrowest window that has room for it, and its cell.
const COLUMNS = [
  ["Found", "", (job) => figure(stashSize(job, "found"), "toned.green")],
  ["Stopped short", "medium", (job) => figure(stoppedShort(job), "medium.toned.red")],
  ["Active", "medium", (job) => figure(stashSize(job, "active"), "medium")],
  ["Paths", "", (job) => figure(job.stats.paths)],
  ["Paths/s", "wide", (job) => figure(job.rates.paths, "wide", rate)],
  ["Blocks", "wide", (job) => figure(job.stats.blocks, "wide")],
  ["Workers", "medium", (job) => figure(job.workers, "medium")],
  ["Time", "wide", (job) => figure(job.stats.seconds, "wide", duration)],
];

function jobs({ jobs: list, job_count: total }) {
  const row = (job) =>
    h("tr",
      h("td.name", h("a", { href: `#/jobs/${job.id}`, title: job.name }, h("span.id", job.id), job.name)),
      h("td", badge(job)),
      COLUMNS.map(([, , cell]) => cell(job)));
  return card("jobs", "Jobs", total > list.length && h("span.quiet", `${list.length} of ${exact(total)}: unfinished, then newest`),
    list.length
      ? h("table",
          h("thead", h("tr", h("th", "Job"), h("th", "Status"), COLUMNS.map(([title, width]) => h(`th.number.${width}`, title)))),
          h("tbody", list.map(row)))
      : empty("No jobs yet. Send one with ", h("code", "warren submit PROGRAM"), "."));
}

function workers(status) {
  const names = new Map(status.jobs.map((job) => [job.id, job.name]));
  const isSilent = (worker) => worker.silent_seconds >= SILENT_SECONDS;
  const shown = [...status.roster]
    .sort((left, right) => isSilent(right) - isSilent(left) || left.id.localeCompare(right.id))
    .slice(0, WORKERS_SHOWN);
  const chip = (worker) =>
    h("li",
      h(`span.dot.${isSilent(worker) ? "orange" : worker.job ? "teal" : "grey"}`, h("code", { title: worker.id }, worker.id.slice(0, 8))),
      h("span.quiet", isSilent(worker) ? `silent for ${duration(Math.round(worker.silent_seconds))}` : worker.job && counted(worker.states, "state")),
      worker.job ? h("a.work", { href: `#/jobs/${worker.job}` }, names.get(worker.job) || `job ${worker.job}`) : h("span.work.quiet", "idle"));
  return card("workers", "Workers", status.workers > shown.length && h("span.quiet", `${shown.length} of ${exact(status.workers)}`),
    shown.length ? h("ul.workers", shown.map(chip)) : empty("No workers are connected. Start some with ", h("code", "warren worker"), "."));
}

export const title = () => "Cluster";

export function render({ status, history }) {
  return [tiles(status), charts(history), jobs(status), workers(status)];
}
