// The queue page: finding a request and moving among them. No letter casts a vote,
// and only the person takes a card that they have not answered off the page.
import { answers, confirmOnce, drawState, showRequest } from "./answer.js";
import { call } from "./api.js";
import { confirmDenial, drawPicks, pickAll, picked, togglePick } from "./bulk.js";
import { openDialog } from "./dialogs.js";
import { attrs, byId, el, fill, plural, setText } from "./dom.js";
import { drawList } from "./list.js";
import { current, definePage, remember } from "./pages.js";
import { latest, onPulse } from "./pulse.js";

/** @typedef {import("./list.js").Row} Row */
/** @typedef {{name: string, count: number}} Choice */

/**
 * @typedef {object} Queue
 * @property {number} total
 * @property {number} matching
 * @property {number} from
 * @property {number} perPage
 * @property {Row[]} rows
 * @property {Row[]} ended
 * @property {Row | null} selected
 * @property {string} previous
 * @property {string} next
 * @property {Choice[]} rules
 * @property {Choice[]} agents
 */

// A letter this soon after other text is part of that text, not a shortcut.
const typingMs = 1500;
const listMs = 6000;

const page = byId("queue-page");
const form = /** @type {HTMLFormElement} */ (byId("queue-filter"));
const filter = { text: "", rule: "", agent: "", show: "" };
/** @type {Queue | undefined} */
let queue;
let selected = "";
/** @type {number | undefined} The first row of the page that the person turned to. Without it, the list follows the card. */
let from;
/** @type {"" | "next" | "previous" | "match"} Where the selection moves as soon as the queue says what is there. */
let heading = "";
/** Whether the selected row is yet to be scrolled into view. */
let reveal = false;
/** Counts the person's moves, so that a reply to an earlier one is dropped. */
let moves = 0;
let loading = false, stale = false;
let lastTyped = -Infinity;

/** Fetches the list, one call at a time. */
async function refresh() {
  stale = true;
  if (loading || current().name !== "queue" || latest.connecting) return;
  loading = true;
  while (stale) {
    stale = false;
    const asked = moves;
    const query = new URLSearchParams({ ...filter, id: selected, from: String(from ?? "") });
    /** @type {Queue | undefined} The banner tells of a failure. */
    const reply = await call(`queue?${query}`, undefined, AbortSignal.timeout(listMs)).catch(() => undefined);
    if (reply && asked === moves) take(reply);
  }
  loading = false;
}

/** @param {Queue} reply */
function take(reply) {
  queue = reply;
  for (const { id } of reply.ended) picked.delete(id);
  const { next, previous, rows } = reply, listed = rows.some(({ id }) => id === selected);
  let target = selected || (rows[0]?.id ?? "");
  if (heading === "match") target = listed ? selected : rows[0]?.id ?? "";
  else if (heading) target = (heading === "next" ? next : previous) || (reply.selected?.state === "pending" ? "" : next || previous) || target;
  // An answered card stays, with its outcome, until there is another to show.
  if (heading !== "next" || reply.selected?.state === "pending") heading = "";
  if (target !== selected && !openDialog()) return select(target, { keepPage: !selected });
  draw();
  showRequest(selected, reply.selected);
}

/**
 * @param {string} id
 * @param {{keepPage?: boolean}} [options]
 */
function select(id, { keepPage = false } = {}) {
  [selected, heading, reveal] = [id, "", true];
  if (!keepPage) from = undefined;
  showRequest(id, [...queue?.rows ?? [], ...queue?.ended ?? []].find((row) => row.id === id));
  draw();
  moved();
}

function moved() {
  moves++;
  if (current().name === "queue") remember({ ...filter, id: selected });
  refresh();
}

/** @param {"next" | "previous"} direction */
function move(direction) {
  const rows = queue?.rows ?? [], at = rows.findIndex(({ id }) => id === selected);
  const neighbour = at >= 0 && rows[at + (direction === "next" ? 1 : -1)];
  if (neighbour) return select(neighbour.id);
  heading = direction;
  moved();
}

/**
 * On a narrow screen, only one of the list and the card is in view.
 * @param {boolean} listing
 */
function showList(listing) {
  page.classList.toggle("list-only", listing);
}

/** @param {string} id */
function open(id) {
  showList(false);
  select(id, { keepPage: true });
  if (!byId("queue-side").checkVisibility()) byId("card-title").focus();
}

function draw() {
  if (!queue) return;
  const { total, matching, rows, ended, perPage } = queue, filtered = Object.values(filter).some(Boolean);
  byId("queue-side").hidden = total === 0 && ended.length === 0 && !filtered;
  byId("queue-empty").hidden = selected !== "" || latest.problem !== "";
  setText(byId("empty-title"), total > 0 ? "No request matches" : "Nothing is waiting");
  setText(byId("empty-text"), total > 0 ? `The search leaves out ${plural(total, "pending request")}.` : "A command that needs your approval appears here at once.");
  setText(byId("queue-matching"), `${filtered ? `${matching.toLocaleString("en")} of ` : ""}${total.toLocaleString("en")} pending`);
  setText(byId("to-list"), `‹ Queue (${total.toLocaleString("en")})`);
  drawChoices("rule", "Any rule", queue.rules);
  drawChoices("agent", "Any agent", queue.agents);

  const inList = byId("requests").contains(document.activeElement);
  const lostFocus = [
    drawList(byId("requests"), rows, { selected, open, picked, pick: (row) => { togglePick(row); draw(); } }),
    drawList(byId("ended"), ended, { selected, open }),
  ].includes(true);
  byId("ended-box").hidden = ended.length === 0;
  const marked = /** @type {HTMLElement | null} */ (byId("requests").querySelector("[aria-current]"));
  if (lostFocus) (marked ?? byId(selected ? "card-title" : "queue-search")).focus({ preventScroll: true });
  if (reveal && marked) {
    marked.scrollIntoView({ block: "nearest" });
    if (inList) marked.focus();
    reveal = false;
  }

  byId("queue-pager").hidden = matching <= perPage;
  setText(byId("queue-range"), `${queue.from + 1}–${queue.from + rows.length} of ${matching.toLocaleString("en")}`);
  attrs(byId("older"), { "aria-disabled": queue.from === 0 && "true" });
  attrs(byId("newer"), { "aria-disabled": queue.from + perPage >= matching && "true" });
  drawPicks(matching);
}

/**
 * @param {"rule" | "agent"} field
 * @param {string} any
 * @param {Choice[]} choices
 */
function drawChoices(field, any, choices) {
  const menu = /** @type {HTMLSelectElement} */ (form.elements.namedItem(field)), chosen = filter[field];
  if (menu === document.activeElement && menu.length > 0) return; // it may be open
  const all = chosen && !choices.some(({ name }) => name === chosen) ? [...choices, { name: chosen, count: 0 }] : choices;
  fill(menu, [attrs(el("option", any), { value: "" }), ...all.map(({ name, count }) => attrs(el("option", `${name} (${count})`), { value: name }))]);
  menu.value = chosen;
}

/** @param {number} step */
function turnPage(step) {
  if (!queue) return;
  from = Math.max(0, queue.from + step * queue.perPage);
  byId("requests").scrollTo(0, 0);
  moved();
}

/** @param {(name: string) => unknown} valueOf */
function setFilter(valueOf) {
  const before = JSON.stringify(filter);
  for (const name of /** @type {(keyof typeof filter)[]} */ (Object.keys(filter))) filter[name] = form[name].value = String(valueOf(name) ?? "");
  // Nothing stays chosen that is no longer in sight.
  if (JSON.stringify(filter) !== before) picked.clear();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  /** @type {HTMLElement | null} */ (byId("requests").querySelector('button[tabindex="0"]'))?.focus();
});
form.addEventListener("input", () => {
  const data = new FormData(form);
  setFilter((name) => data.get(name));
  [heading, from] = ["match", 0];
  showList(true);
  moved();
});
byId("older").addEventListener("click", () => turnPage(-1));
byId("newer").addEventListener("click", () => turnPage(1));
byId("to-list").addEventListener("click", () => {
  showList(true);
  /** @type {HTMLElement} */ (byId("queue-side").querySelector("[aria-current]") ?? byId("pick-all")).focus();
});
byId("to-card").addEventListener("click", (event) => {
  event.preventDefault();
  showList(false);
  byId("card-title").focus();
});
byId("move-on").addEventListener("click", () => queue?.matching ? move("next") : select(""));
byId("deny-picked").addEventListener("click", () => confirmDenial(draw));
byId("pick-all").addEventListener("change", async () => {
  const asked = JSON.stringify(filter);
  if (picked.size === 0) await pickAll(new URLSearchParams(filter));
  else picked.clear();
  if (JSON.stringify(filter) !== asked) picked.clear();
  draw();
});
answers.addEventListener("counted", (event) => {
  const { id, ended } = /** @type {CustomEvent<{id: string, ended: boolean}>} */ (event).detail;
  if (ended && id === selected) heading = "next";
  moved();
});

/** @type {Record<string, () => void>} */
const moveKeys = { j: () => move("next"), k: () => move("previous") };
/** @type {Record<string, () => void>} These act on the card, so only while it is in view. */
const cardKeys = {
  a: confirmOnce, m: () => byId("similar").click(), g: () => byId("always").click(), d: () => byId("deny").click(),
  x() {
    if (queue?.selected?.id === selected && queue.selected.canDeny) togglePick(queue.selected);
    draw();
  },
};

function search() {
  showList(true);
  byId("queue-search").focus();
}

addEventListener("keydown", (event) => {
  const { key, timeStamp } = event, target = /** @type {Element} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || page.hidden || openDialog()) return;
  if (form.contains(target)) return;
  if ((key === "ArrowDown" || key === "ArrowUp") && target.closest(".requests")) {
    event.preventDefault();
    if (byId("requests").contains(target)) return move(key === "ArrowDown" ? "next" : "previous");
    return target.closest("li")?.[key === "ArrowDown" ? "nextElementSibling" : "previousElementSibling"]?.querySelector("button")?.focus();
  }
  if (key.length > 1 || key === " " && target.matches("button, input, summary")) return;
  const shortcut = key === "/" ? search : moveKeys[key] ?? (byId("card").checkVisibility() && cardKeys[key]);
  if (!shortcut || timeStamp - lastTyped < typingMs) {
    lastTyped = timeStamp;
  } else if (moveKeys[key] || !event.repeat) {
    event.preventDefault();
    shortcut();
  }
});

onPulse(({ problem }) => {
  page.classList.toggle("stale", problem !== "");
  drawState();
  if (problem) draw();
  if (!document.hidden) refresh();
});
document.addEventListener("visibilitychange", refresh);

definePage("queue", {
  show(params) {
    // An open dialog belongs to the card behind it, and a bare link returns to where the person was.
    if (openDialog() || params.size === 0) return moved();
    setFilter((name) => params.get(name));
    showList(false);
    select(params.get("id") ?? "");
  },
});
