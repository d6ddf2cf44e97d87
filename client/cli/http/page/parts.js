// What the views have in common.
import {h} from "./dom.js";

// Colours, by their names in style.css. The order is that in which stashes are listed.
const STASH_TONES = new Map([
  ["found", "green"],
  ["crashed", "orange"],
  ["errored", "red"],
  ["unconstrained", "violet"],
  ["cut", "pink"],
  ["active", "blue"],
  ["avoid", "teal"],
  ["deadended", "grey"],
]);

export const stashTone = (name) => STASH_TONES.get(name) ?? "olive";

export function inStashOrder(names) {
  return [
    ...[...STASH_TONES.keys()].filter((name) => names.includes(name)), ...names.filter((name) => !STASH_TONES.has(name))
  ];
}

export const stashSize = (job, name) => (Object.hasOwn(job.stashes, name) ? job.stashes[name] : 0);
export const stoppedShort = (job) =>
    stashSize(job, "errored") + stashSize(job, "unconstrained") + stashSize(job, "cut");
export const hasSettled = (job) => !["running", "paused", "disk-full"].includes(job.phase);

export function badge(job) {
  const word = job.phase === "finished" ? job.verdict : job.phase;
  const tones = {
    running: "blue",
    found: "green",
    exhausted: "teal",
    failed: "red",
    "disk-full": "red",
    incomplete: "orange",
    limited: "orange"
  };
  return h(`span.badge.${tones[word] ?? "grey"}`, word.replace("-", " "));
}

export const tile = (label, value, note, tone = "") =>
    h(`div.tile.${tone}`, h("div.label", label), h("div.value", value), h("div.note", note));

export const card = (id, title, aside, ...body) => h("section.card", {id}, h("div.head", h("h2", title), aside), body);

export const empty = (...words) => h("p.empty", words);

// A row of links, of which one is current. Each choice is [content, href, isCurrent].
export const choices = (list) =>
    h("div.choices", list.map(([content, href, isCurrent]) => h("a", {href, "aria-current": isCurrent}, content)));
