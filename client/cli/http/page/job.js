// One job: how it stands, how it has gone, what it has found and what it costs.
import {chartCard} from "./charts.js";
import {h} from "./dom.js";
import {count, counted, duration, percent, rate, size} from "./format.js";
import {badge, card, choices, empty, hasSettled, inStashOrder, stashSize, stashTone, stoppedShort, tile} from "./parts.js";
import * as states from "./states.js";

const PLACES_SHOWN = 8;
const CHARTED_SECONDS = 1;  // a shorter job fits between two samples
const STASH_SERIES = "stash:";

export async function load(get, route, earlier) {
  const [job, history] = await Promise.all([get(`jobs/${route.job}`), get(`jobs/${route.job}/history`)]);
  return {job, history, browser: await states.load(get, route, job, earlier?.browser)};
}

function standing(job, status) {
  const found = stashSize(job, "found");
  const finds = job.verdict === "found" && `${counted(found, "input")} found${hasSettled(job) ? "" : " so far"}.`;
  if (job.note) return [finds, finds && " ", job.note[0].toUpperCase(), job.note.slice(1), "."];
  if (job.phase === "running" && !status.workers)
    return [finds, finds && " ", "Waiting for a worker: none is connected."];
  if (finds) return finds;
  if (job.phase === "running") return job.find.length ? "Nothing found yet." : "Following every path to its end.";
  if (job.verdict === "exhausted")
    return [
      job.find.length ? "No input of this shape reaches a target" : "Every path has ended",
      job.assumes.length ? ", given what is assumed below." : "."
    ];
  return job.find.length ? "Nothing was found, but an input may exist." : "Not every path was followed to its end.";
}

function heading(job, status) {
  const fact = (label, texts) => texts.length > 0 && h("span", label, texts.map((text) => [" ", h("code", text)]));
  return h(
      "div.heading", {id: "heading"}, h("div.title", h("h1", job.name || `Job ${job.id}`), badge(job)),
      h("p.standing", standing(job, status)),
      h("p.facts", fact("Program", [job.program]), fact("Find", job.find), fact("Avoid", job.avoid),
        h("span", `Submitted ${new Date(job.submitted * 1000).toLocaleString("en", {
            dateStyle: "medium",
            timeStyle: "short",
            hourCycle: "h23"
          })}`)));
}

function tiles(job) {
  const {stats, rates} = job;
  const results = stashSize(job, job.find.length ? "found" : "crashed");
  const lost = stoppedShort(job);
  return h(
      "div.tiles", {id: "job-tiles"},
      tile(
          job.find.length ? "Found" : "Crashed", count(results),
          lost ? h("span.bad", `${count(lost)} stopped short`) : "no errors",
          results ? stashTone(job.find.length ? "found" : "crashed") : ""),
      tile(
          "Paths ended", count(stats.paths),
          job.phase === "running" ? `${rate(rates.paths)} a second` : counted(stats.forks, "fork")),
      tile("Active states", count(stashSize(job, "active")), `${size(job.bytes)} stored in all`),
      tile("Blocks covered", count(stats.blocks), counted(stats.instructions, "instruction")),
      tile(
          "In the solver", percent(stats.solver_nanoseconds, stats.search_nanoseconds),
          `${count(stats.solver_queries)} ${stats.solver_queries === 1 ? "query" : "queries"}`),
      tile(
          "Time worked", duration(stats.seconds),
          job.workers ? `on ${counted(job.workers, "worker")} now` : "no worker has it now"));
}

function charts(job, {milliseconds, series}) {
  if (hasSettled(job) && job.stats.seconds < CHARTED_SECONDS) return false;
  const common = {
    times: milliseconds.map((time) => time / 1000),
    absence: job.stats.seconds && job.phase !== "running" ? "No history is kept of this job." : "Collecting samples…",
  };
  const line = (label, tone, values = []) => ({label, tone, values});
  const stashes = Object.keys(series)
                      .filter((name) => name.startsWith(STASH_SERIES))
                      .map((name) => name.slice(STASH_SERIES.length));
  return h(
      "div.charts", {id: "job-charts"},
      chartCard("paths", "Paths", {...common, note: "that have ended", lines: [line("paths", "violet", series.paths)]}),
      chartCard(
          "coverage", "Coverage",
          {...common, note: "distinct blocks run", lines: [line("blocks", "teal", series.blocks)]}),
      chartCard("stashes", "Stashes", {
        ...common,
        note: stashes[0],
        isLogarithmic: true,
        lines: inStashOrder(stashes).map((name) => line(name, stashTone(name), series[STASH_SERIES + name])),
      }));
}

function costs(job, route) {
  const isByAddress = route.by === "address";
  const ranking = (id, title, key, total, format, tone, absence) => {
    const places = job[isByAddress ? "hotspots" : "functions"]
                       .filter((place) => place[key])
                       .sort((left, right) => right[key] - left[key]);
    const row = (place) =>
        h(`li.${tone}`, h("code", {title: place.place}, place.place), h("span.number", format(place[key])),
          h("span.number.quiet", percent(place[key], total)),
          h("span.bar", h("span", {style: `width: ${Math.min(100, (100 * place[key]) / total).toFixed(1)}%;`})));
    return card(
        id, title, choices([
          ["By function", route.with({by: null}), !isByAddress],
          ["By address", route.with({by: "address"}), isByAddress]
        ]),
        places.length ? h("ol.ranking", places.slice(0, PLACES_SHOWN).map(row)) : empty(absence));
  };
  return h(
      "div.pair", {id: "costs"},
      ranking("forks", "Forks", "forks", job.stats.forks, count, "violet", "No path has forked."),
      ranking(
          "solver", "Solver time", "solver_seconds", job.stats.solver_nanoseconds / 1e9, duration, "orange",
          "The solver has taken no time."));
}

const withCode = (text) => text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? h("code", part) : part));

function remarks(job) {
  const list = (id, title, items) =>
      items.length > 0 && card(id, title, null, h("ul.remarks", items.map((item) => h("li", item))));
  const cards = [
    list("reasons", "Not complete", job.reasons),
    list("assumes", "The verdict assumes", job.assumes),
    list("advice", "What may help", job.advice.map(withCode)),
  ].filter(Boolean);
  return cards.length > 0 && h("div.pair", {id: "remarks"}, cards);
}

export const title = ({job}) => `Job ${job.id}`;

export function render({status, job, history, browser}, route) {
  return [
    heading(job, status), tiles(job), charts(job, history), states.render(job, browser, route), costs(job, route),
    remarks(job)
  ];
}
