// The history page: its filters, which live in the address, and the calls that page through it.
import { call, messageOf } from "./api.js";
import { drawChart } from "./chart.js";
import { attrs, byId, dateTime, el, fill } from "./dom.js";
import { drawStory } from "./historystory.js";
import { current, definePage, remember } from "./pages.js";

/** @typedef {{end: number, reached?: string, damaged: number, done: boolean}} Progress */
/** @typedef {Progress & {stories: import("./historystory.js").Story[]}} Listing */
/** @typedef {Progress & {slots: import("./chart.js").Slots, outcomes: Record<string, number>, names: Record<string, string[]>}} Counts */

/**
 * One search, whose period stays as it was when it began.
 * @typedef {object} Search
 * @property {Record<string, string>} query
 * @property {string} outcome
 * @property {AbortController} control
 * @property {number} end The last record that it covers.
 * @property {number} shown
 * @property {boolean} busy
 * @property {boolean} failed
 * @property {boolean} counted Whether its chart is whole.
 * @property {boolean} cheap Whether its chart came in one call, so that it can be made again unasked.
 */

const pageSize = 50;
const hour = 3600_000;
/** @type {Record<string, number>} */
const periods = { "1h": hour, "": 24 * hour, "7d": 7 * 24 * hour, "30d": 30 * 24 * hour, "365d": 365 * 24 * hour };

const form = /** @type {HTMLFormElement} */ (byId("history-filters"));
const fields = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...form.elements]);
const [list, status, problem, older, newer] = ["stories", "history-status", "history-problem", "history-older", "history-newer"].map(byId);

/** @type {Search | undefined} */
let search;

/** @returns {Record<string, string>} The filters that are in view. */
function filters() {
  for (const label of form.querySelectorAll("label")) {
    if (label.dataset.for) label.hidden = ![form.period.value, form.source.value].includes(label.dataset.for);
  }
  return Object.fromEntries(fields.map((field) => [field.name, field.closest("label")?.hidden ? "" : field.value.trim()]));
}

/** @param {URLSearchParams} params */
function show(params) {
  for (const field of fields) {
    field.value = params.get(field.name) ?? "";
    if (field instanceof HTMLSelectElement && field.selectedIndex < 0) field.value = "";
  }
  begin();
}

/** @param {boolean} [quietly] Set when the person did not ask for it. */
function begin(quietly = false) {
  const { period, from, to, outcome, ...rest } = filters();
  const stamp = (/** @type {string | number} */ moment) => (moment && new Date(moment).toJSON()) || "";
  const since = stamp(period in periods ? Date.now() - periods[period] : from);
  search?.control.abort();
  search = { query: { ...rest, since, until: stamp(to) }, outcome, control: new AbortController(), end: 0, shown: 0, busy: false, failed: false, counted: false, cheap: false };
  newer.hidden = true;
  if (!quietly) {
    older.hidden = true;
    list.ariaBusy = byId("chart").ariaBusy = "true";
    status.textContent = "Reading…";
    byId("chart-total").textContent = "Counting…";
    drawChart({}, 0, 0);
  }
  const own = search;
  loadPage(own).then(() => (own.failed ? undefined : count(own)));
}

/** Lists the stories of another outcome. The chart holds all outcomes, so it is not counted again. */
function narrow() {
  if (!search?.counted) return begin();
  search.control.abort();
  search = { ...search, outcome: filters().outcome, control: new AbortController(), shown: 0, busy: false, failed: false };
  older.hidden = true;
  list.ariaBusy = "true";
  status.textContent = "Reading…";
  loadPage(search);
}

/**
 * @template T
 * @param {Search} own
 * @param {string} path
 * @param {Record<string, string | number>} more
 * @returns {Promise<T>}
 */
function ask(own, path, more) {
  const params = Object.entries({ ...own.query, end: own.end, ...more }).map(([name, value]) => [name, String(value)]);
  return call(`${path}?${new URLSearchParams(params)}`, undefined, own.control.signal);
}

/**
 * Adds a page of stories. A rare match takes many calls, and each adds what it found.
 * @param {Search} own
 */
async function loadPage(own) {
  own.busy = true;
  try {
    for (const wanted = own.shown + pageSize; own.shown < wanted;) {
      const { stories, end, reached, damaged, done } = /** @type {Listing} */ (await ask(own, "history", { outcome: own.outcome, skip: own.shown }));
      if (own.shown === 0) fill(list, []);
      list.append(...stories.map((story) => drawStory(story, own.query.source)));
      Object.assign(own, { end, shown: own.shown + stories.length, failed: false });
      complain(damaged > 0 ? `Lines that cannot be read: ${damaged}. Run guardexec audit verify${own.query.source ? " --fleet" : ""}.` : "");
      const searching = !done && own.shown < wanted;
      list.ariaBusy = null;
      older.hidden = done || searching;
      if (done) return say(own.shown === 0 ? "Nothing in this period matches the filters." : `All ${own.shown} shown.`);
      say(searching ? `${own.shown} found. Searching${reached ? ` before ${dateTime(reached)}` : ""}…` : `The newest ${own.shown} shown.`, searching);
      if (current().name !== "history") return;
    }
  } catch (error) {
    if (own.control.signal.aborted) return;
    if (own.shown === 0) fill(list, []);
    own.failed = true;
    older.hidden = own.shown === 0;
    say("");
    complain(messageOf(error));
    if (own.shown === 0) byId("chart-total").textContent = "Nothing was counted.";
  } finally {
    own.busy = false;
  }
}

/**
 * @param {string} text
 * @param {boolean} [passing] Keeps a screen reader from reading out each step of a search.
 */
function say(text, passing = false) {
  status.ariaBusy = String(passing);
  if (status.textContent !== text) status.textContent = text;
}

/** @param {string} text */
function complain(text) {
  problem.hidden = text === "";
  if (problem.textContent !== text) problem.textContent = text;
}

/**
 * Fills the chart, from the newest records back.
 * @param {Search} own
 */
async function count(own) {
  const since = Date.parse(own.query.since) || 0;
  const until = Date.parse(own.query.until) || Date.now();
  const slot = { grain: until - since <= 6 * hour ? 300 : 3600, shift: (86400 - 60 * new Date().getTimezoneOffset()) % 3600 };
  try {
    for (let calls = 1; current().name === "history"; calls++) {
      const { slots, outcomes, names, reached, done } = /** @type {Counts} */ (await ask(own, "history/chart", slot));
      const { requests, prompts, rate } = drawChart(slots, since, until, slot.grain);
      const counted = (/** @type {number} */ n, /** @type {string} */ noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
      fill(byId("chart-total"), [
        requests > 0 && el("strong", `${rate} `), `${counted(prompts, "prompt")} in ${counted(requests, "request")}`,
        !done && el("span.ask", ` so far. Still counting${reached ? ` before ${dateTime(reached)}` : ""}…`),
      ]);
      if (!done) continue;
      Object.assign(own, { counted: true, cheap: calls === 1 });
      byId("chart").ariaBusy = null;
      return offer(outcomes, names);
    }
  } catch (error) {
    if (!own.control.signal.aborted) fill(byId("chart-total"), [el("span.deny", `The count is incomplete. ${messageOf(error)}`)]);
  }
}

/**
 * Puts into the filters what there is to choose from.
 * @param {Counts["outcomes"]} outcomes
 * @param {Counts["names"]} names
 */
function offer(outcomes, names) {
  for (const option of /** @type {HTMLSelectElement} */ (form.outcome).options) {
    if (option.value) option.label = `${option.text} (${(outcomes[option.value] ?? 0).toLocaleString()})`;
  }
  for (const [field, values] of Object.entries(names)) {
    // A filter that is set has narrowed its own choices.
    if (!form[field].value) fill(byId(`history-${field}`), values.map((value) => attrs(el("option"), { value })));
  }
}

/** Takes in new records, unless that would move what the person is reading. */
async function refresh() {
  const own = search;
  if (!own || own.busy || !newer.hidden) return;
  if (own.failed && own.shown === 0) return begin(true);
  const end = await ask(own, "history/end", {}).catch(() => own.end); // the frame says when the process is away
  if (own !== search || end === own.end) return;
  const reading = own.shown > pageSize || scrollY > list.offsetTop || list.matches(":focus-within, :hover") || list.querySelector("details[open], .changes div");
  if (own.cheap && !reading) begin(true);
  else newer.hidden = false;
}

let typing = 0;
/** The field whose edits share one step of Back. @type {EventTarget | null} */
let edited = null;

/** @param {Event} event */
function onEdit({ target }) {
  const typed = target instanceof HTMLInputElement;
  clearTimeout(typing);
  remember(filters(), { push: !typed || target !== edited });
  edited = target;
  if (search && target !== form.outcome) search.counted = false;
  typing = window.setTimeout(target === form.outcome ? narrow : begin, typed ? 200 : 0);
}

form.addEventListener("input", onEdit);
form.addEventListener("focusout", () => { edited = null; });
form.addEventListener("submit", (event) => event.preventDefault());
newer.addEventListener("click", () => {
  status.focus();
  begin();
});
older.addEventListener("click", async () => {
  const own = search;
  if (!own || own.busy) return;
  const before = own.shown;
  await loadPage(own);
  const stayed = [older, document.body].includes(/** @type {HTMLElement} */ (document.activeElement));
  if (own === search && stayed && !own.failed) /** @type {HTMLElement | null} */ (list.children[before] ?? list.lastElementChild)?.focus();
});

definePage("history", { show, refresh });
