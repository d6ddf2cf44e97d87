// Keeps the page in step with the server. All that the reader chooses is in the URL's fragment, which a browser
// does not send: #/ is the cluster, #/jobs/3?stash=found&state=17 a job, and #token=... a way in.
import {drawCharts} from "./charts.js";
import * as cluster from "./cluster.js";
import {h, patch} from "./dom.js";
import * as job from "./job.js";
import {empty, hasSettled} from "./parts.js";

const INTERVAL_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 15000;
const JOBS_LISTED = 200;

const byId = (id) => document.getElementById(id);

let shown = null;  // { route, data, time } of the last answer, which stays up while the server is away
let latest = 0;    // numbers the refreshes, so that a slow one cannot undo a later one
let timer;
let hasJustEntered = false;

function readRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  const choices = Object.fromEntries(new URLSearchParams(query));
  const number = path.match(/^\/jobs\/(\d+)$/)?.[1];
  const link = (changes) =>
      `#${path}?${new URLSearchParams(Object.entries({...choices, ...changes}).filter(([, value]) => value))}`;
  return {...choices, job: number, view: number ? job : cluster, with: link};
}

async function get(path) {
  const response = await fetch(`api/${path}`, {
    headers: {Authorization: `Bearer ${encodeURI(sessionStorage.token)}`},
    signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
  });
  if (response.ok) return response.json();
  const {error = response.statusText} = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), {status: response.status});
}

function frame(name, tone, word, notice) {
  document.title = name ? `${name} · Warren` : "Warren";
  patch(byId("trail"), name && [h("a", {href: "#/"}, "Cluster"), name !== cluster.title() && h("span", name)]);
  patch(byId("link"), word && h(`span.dot.${tone}`, word));
  patch(byId("notices"), notice && h(`p.notice.${tone}`, notice));
}

function draw(...content) {
  patch(byId("view"), content);
  drawCharts();
}

const drawShown = () => shown && draw(shown.route.view.render(shown.data, shown.route));

function askForToken() {
  byId("refusal").hidden = !sessionStorage.token;
  sessionStorage.removeItem("token");
  shown = null;
  frame();
  draw();
  byId("login").hidden = false;
  byId("token").focus();
}

function showFailure(route, error) {
  if (error.status === 404) {
    shown = null;
    frame("Not found", "green", "Live");
    return draw(h("section.card", empty(`Not found: ${error.message}. `, h("a", {href: "#/"}, "See all jobs"))));
  }
  if (shown && shown.route.job === route.job) shown.route = route;
  drawShown();
  const name = shown?.route.view.title(shown.data);
  const age = shown ? ` This is how things stood at ${shown.time.toLocaleTimeString("en", {hourCycle: "h23"})}.` : "";
  if (shown?.data.job && hasSettled(shown.data.job) && !error.status)
    frame(name, "grey", "Offline", `The job is over, and the server has stopped.${age}`);
  else
    frame(
        name, "orange", "Reconnecting",
        `${error.status ? `The server says: ${error.message}` : "The server does not answer"}.${age}`);
}

async function load(route) {
  const earlier = shown?.route.job === route.job ? shown?.data : undefined;
  const [status, own] =
      await Promise.all([get(`status?limit=${route.job ? 1 : JOBS_LISTED}`), route.view.load(get, route, earlier)]);
  return {status, ...own};
}

function show(route, data) {
  // Whoever follows the link that `explore` prints wants its one job.
  if (hasJustEntered && !route.job && data.status.job_count === 1) location.replace(`#/jobs/${data.status.jobs[0].id}`);
  hasJustEntered = false;
  if (shown?.route.job !== route.job) scrollTo(0, 0);
  shown = {route, data, time: new Date()};
  const {trouble} = data.status;
  frame(
      route.view.title(data), trouble ? "red" : "green", trouble ? "Disk full" : "Live",
      trouble && `Jobs wait until there is room: ${trouble}`);
  drawShown();
}

async function refresh() {
  const number = ++latest;
  clearTimeout(timer);
  if (!sessionStorage.token) return askForToken();
  byId("login").hidden = true;
  const route = readRoute();
  const {data, error} = await load(route).then((answer) => ({data: answer}), (failure) => ({error: failure}));
  if (number !== latest) return;
  if (error?.status === 401) return askForToken();
  timer = setTimeout(refresh, INTERVAL_MILLISECONDS);
  if (error)
    showFailure(route, error);
  else
    show(route, data);
}

// The token leaves the address bar at once, so that a link or a screenshot does not pass it on.
function navigate() {
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token) {
    sessionStorage.token = token;
    hasJustEntered = true;
    history.replaceState(null, "", "#/");
  }
  refresh();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.trim();
  event.target.reset();
  refresh();
});
addEventListener("hashchange", navigate);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawShown);
navigate();
