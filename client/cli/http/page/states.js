// A job's stashes: the first states of one, and one of those in full.
import {h} from "./dom.js";
import {count, counted, exact} from "./format.js";
import {card, choices, empty, inStashOrder, stashSize, stashTone} from "./parts.js";

const STATES_LISTED = 100;
const SYMBOLS_APART = 4;
const SYMBOLS_LISTED = 1000;
const BYTES_LISTED = 48;
const BYTES_SHOWN = 4096;
const SIGNALS = {
  4: "SIGILL",
  5: "SIGTRAP",
  6: "SIGABRT",
  7: "SIGBUS",
  8: "SIGFPE",
  11: "SIGSEGV"
};
const ESCAPES = {
  9: "\\t",
  10: "\\n",
  13: "\\r",
  92: "\\\\"
};

// Active states come and go faster than anyone can read them, so they are listed only on request.
function chooseStash(route, job) {
  const names = inStashOrder(Object.keys(job.stashes));
  return names.includes(route.stash) ? route.stash : names.find((name) => name !== "active");
}

// States never change, so what `earlier` has is asked for again only if the stash is not as it was.
export async function load(get, route, job, earlier) {
  const stash = chooseStash(route, job);
  if (!stash) return {list: []};
  const getOr = (absent, path) =>
      get(`jobs/${job.id}/${path}`).catch((error) => (error.status === 404 ? absent : Promise.reject(error)));
  const size = stashSize(job, stash);
  const isKnown =
      earlier?.stash === stash && (size === earlier.size || (size > earlier.size && earlier.size >= STATES_LISTED));
  const list = isKnown ? earlier.list : await getOr([], `stashes/${encodeURIComponent(stash)}?limit=${STATES_LISTED}`);
  const id = Number(route.state) || list[0]?.id;
  const state = earlier?.state?.id === id ? earlier?.state : id && (await getOr({id, isGone: true}, `states/${id}`));
  return {stash, size, list, state};
}

const toBytes = (hex) => Array.from(hex.matchAll(/../g), ([digits]) => parseInt(digits, 16));

// Runs of printable bytes as they are, and the others as escapes that stand out from them.
function showBytes(hex, limit, keepsLines = false) {
  const runs = [];
  for (const byte of toBytes(hex.slice(0, 2 * limit))) {
    const isPlain = (byte >= 32 && byte < 127 && byte !== 92) || (keepsLines && byte === 10);
    if (runs.at(-1)?.isPlain !== isPlain) runs.push({isPlain, text: ""});
    runs.at(-1).text +=
        isPlain ? String.fromCharCode(byte) : ESCAPES[byte] ?? `\\x${byte.toString(16).padStart(2, "0")}`;
  }
  return [
    runs.map((run) => (run.isPlain ? run.text : h("span.escape", run.text))),
    hex.length > 2 * limit && h("span.escape", "…")
  ];
}

// Firmware has one for each read of a device.
const hasManySymbols = (state) => Object.keys(state.symbols ?? {}).length > SYMBOLS_APART;

function symbolTable(state) {
  const symbols = Object.entries(state.symbols);
  const row = ([name, hex]) => h("li", h("span.quiet", name), h("span", showBytes(hex, BYTES_LISTED)));
  const note = symbols.length > SYMBOLS_LISTED ? `the first ${exact(SYMBOLS_LISTED)} of ` : "";
  return [
    h("h3", "symbols", h("span.quiet", note, exact(symbols.length))),
    h("ol.code.symbols", symbols.slice(0, SYMBOLS_LISTED).map(row)),
  ];
}

// Each is [label, hex].
function inputsOf(state) {
  if (!("stdin" in state)) return [];
  const named = (kind, values) => Object.entries(values).map(([name, hex]) => [`${kind} ${name}`, hex]);
  return [
    ...(state.stdin ? [["stdin", state.stdin]] : []),
    ...state.args.map((hex, index) => [`argument ${index + 1}`, hex]),
    ...named("file", state.files),
    ...named("variable", state.env),
    ...(hasManySymbols(state) ? [] : named("symbol", state.symbols)),
  ];
}

function ending(state) {
  if (state.signal) return SIGNALS[state.signal] ?? `signal ${state.signal}`;
  return Number.isInteger(state.exit) ? `exit ${state.exit}` : `depth ${state.depth}`;
}

function listing(job, {stash, list, state: chosen}, route) {
  const row = (state) => {
    const [input] = inputsOf(state);
    const gist = stash !== "found" && state.reason ? state.reason :
        input                                      ? showBytes(input[1], BYTES_LISTED) :
                                                     state.address;
    return h(
        "li",
        h("a", {href: route.with({stash, state: state.id}), "aria-current": state.id === chosen?.id},
          h("span.id", state.id), h("code", gist), h("span.quiet", ending(state))));
  };
  const others = stashSize(job, stash) - list.length;
  return h("ul.listing", list.map(row), others > 0 && h("li.more", `${exact(others)} more`, stash !== "active" && [
                                          ": ", h("code", `warren export ${job.id} ${stash}`)
                                        ]));
}

const downloads = new WeakMap();  // a state -> the URLs of its inputs, which are slow to make if they are large

function inputBlocks(state) {
  const inputs = inputsOf(state);
  if (!downloads.has(state))
    downloads.set(state, inputs.map(([, hex]) => `data:application/octet-stream,${hex.replace(/../g, "%$&")}`));
  return inputs.map(
      ([label, hex], index) =>
          [h("h3", label, h("span.quiet", counted(hex.length / 2, "byte")),
             h("a", {href: downloads.get(state)[index], download: `state-${state.id}-${label.replace(/\W+/g, "-")}`},
               "Download")),
           h("pre.input", showBytes(hex, BYTES_SHOWN)),
  ]);
}

// A target is usually the last thing printed, so long output loses its start.
function outputBlock(label, hex) {
  return hex && [
    h("h3", label, hex.length > 2 * BYTES_SHOWN && h("span.quiet", `the last ${exact(BYTES_SHOWN)} bytes`)),
    h("pre.output", showBytes(hex.slice(-2 * BYTES_SHOWN), BYTES_SHOWN, true)),
  ];
}

// The description is in paragraphs, each a title and then indented lines.
function sectionsOf(description) {
  const paragraphs = description.trimEnd().split("\n\n").map((paragraph) => paragraph.split("\n"));
  return new Map(paragraphs.map(([name, ...lines]) => [name, lines.map((line) => line.slice(2))]));
}

function codeBlock(label, lines) {
  const row = (line) => {
    const [, place, instruction] = line.match(/^(.*): (.*)$/) ?? [line, line, ""];
    return h("li", h("span.quiet", place), h("span", instruction));
  };
  return lines?.length > 0 && [h("h3", label), h(`ol.code.${label}`, lines.map(row))];
}

function detail(state) {
  if (!state) return empty("The stash is empty now.");
  if (state.isGone) return empty(`State ${state.id} is no longer stored: it has been explored further, or dropped.`);
  const sections = sectionsOf(state.description);
  const folded = (name) =>
      sections.get(name)?.length > 0 && h("details", h("summary", name), h("pre", sections.get(name).join("\n")));
  return h(
      "div.detail", {id: `state-${state.id}`},
      h("div.title", h("strong", `State ${state.id}`), h(`span.badge.${stashTone(state.category)}`, state.category),
        h("span.quiet", (state.signal || Number.isInteger(state.exit)) && `${ending(state)}, `,
          `after ${counted(state.blocks, "block")} and ${counted(state.depth, "fork")}`)),
      state.reason && h("p.reason", state.reason), state.assumes?.map((text) => h("p.quiet", `Assumes: ${text}`)),
      inputBlocks(state), hasManySymbols(state) && symbolTable(state), outputBlock("stdout", state.stdout),
      outputBlock("stderr", state.stderr), codeBlock("disassembly", sections.get("disassembly")),
      codeBlock("backtrace", sections.get("backtrace")), folded("registers"), folded("constraints"),
      !("stdin" in state) && folded("input"),
      state.description_error && h("p.bad", `Its code cannot be shown: ${state.description_error}`),
      !state.description && !state.description_error &&
          h("p.quiet", "Of a path that has ended, only its input and output are kept."));
}

// While the server is away, the list still has the input of a state that is chosen from it.
function withChoice(browser, route) {
  const listed = browser.list.find((state) => state.id === Number(route.state));
  if (!listed || listed.id === browser.state?.id) return browser;
  return {...browser, state: {...listed, description: "", description_error: "the server does not answer"}};
}

export function render(job, loaded, route) {
  const browser = withChoice(loaded, route);
  const tab = (name) => [
      [h(`span.dot.${stashTone(name)}`, name), h("span.quiet", count(job.stashes[name]))],
      route.with({stash: name, state: null}),
      name === browser.stash,
  ];
  const names = inStashOrder(Object.keys(job.stashes));
  return card(
      "states", "Finds, errors and other states", names.length > 0 && choices(names.map(tab)),
      browser.stash ? h("div.browser", listing(job, browser, route), detail(browser.state)) :
                      empty("No path has ended yet."));
}
