// The queue page: choosing a request, and answering it. No letter casts a vote,
// and only the person takes a card off the page.
import { call, load, messageOf } from "./api.js";
import { drawCard } from "./card.js";
import { blockDialogs, confirmIn, openDialog } from "./dialogs.js";
import { button, byId, countdown, el, fill, toast } from "./dom.js";
import { definePage } from "./pages.js";

/** @typedef {import("./card.js").Card} Card */
/** @typedef {import("./card.js").Summary} Summary */

// A key or click that was meant for the last request must not answer the next.
const settleMs = 700;
// A letter this soon after other text is part of that text, not a shortcut.
const typingMs = 1500;

/** @type {Summary[]} */
let requests = [];
let unlisted = 0;
let connected = true;
/** @type {Summary | undefined} The request on show, which may have ended. */
let selected;
/** The digests of the request whose vote is on its way, and of the last that a vote from here ended. */
let sending = "", answered = "";
let lastTyped = -Infinity;
/** @type {Map<string, () => void>} What the keys do for the card on show. */
let shortcuts = new Map();

/** @param {import("./main.js").Queue} queue */
export function showQueue(queue) {
  connected = !queue.problem;
  requests = connected ? queue.requests.filter(({ digest }) => digest !== answered) : [];
  unlisted = queue.total - queue.requests.length;
  select(requests.find(isSelected) ?? selected ?? requests[0]);
}

/** @param {Summary} request */
function isSelected(request) {
  return request.digest === selected?.digest;
}

/** @param {Summary | undefined} request */
function select(request) {
  const moved = request?.digest !== selected?.digest;
  const changed = moved || request?.votes !== selected?.votes;
  selected = request;
  byId("queue-empty").hidden = request !== undefined || !connected;
  byId("requests").hidden = byId("card").hidden = request === undefined;
  fill(byId("requests"), [...requests.map(drawRow), unlisted > 0 && el("li.muted", `and ${unlisted} newer ones`)]);
  if (moved) {
    shortcuts = new Map();
    fill(byId("card-body"), []);
  }
  if (request && changed) {
    load(byId("card-body"), `requests/${request.id}`, undefined, (/** @type {Card} */ card) =>
      isSelected(card) ? [...drawCard(card), drawActions(card)] : []);
  }
  showObstacle();
}

/** @returns {string} Why the request on show cannot be answered, or nothing. */
function obstacle() {
  if (!selected || sending === selected.digest) return "";
  if (!connected) return "The connection is lost. This request cannot be answered until it is back.";
  if (requests.some(isSelected)) return "";
  const how = Date.parse(selected.expires) <= Date.now() ? "it expired" : "it was cancelled, or answered elsewhere";
  return `Request ${selected.id} has ended: ${how}.`;
}

function showObstacle() {
  const text = obstacle();
  byId("card-state").hidden = text === "";
  byId("card-obstacle").textContent = text;
  byId("move-on").hidden = !connected;
  byId("move-on").textContent = requests.length > 0 ? "Next request" : "Close";
  /** @type {HTMLFieldSetElement} */ (byId("card-body")).disabled = text !== "" || sending === selected?.digest;
  blockDialogs(text);
}

/** @param {Summary} request */
function drawRow(request) {
  const row = button("", () => select(request),
    el("code", request.title),
    el("span", ...request.rules.slice(0, 3).flatMap((rule) => [el("span.chip.ask", rule), " "])),
    el("small.spread.muted", el("span", request.asker), countdown(request.expires)));
  row.ariaCurrent = isSelected(request) ? "true" : null;
  return el("li", row);
}

/** @param {Card} card */
function drawActions(card) {
  const approve = () => vote(card, { decision: "allow-once" });
  const once = button(".primary", approve, "Approve once", el("kbd", "a"));
  const always = button("", () => {
    byId("always-scope").textContent = card.grant.join("\n");
    confirmIn("always-dialog", (form) => vote(card, { decision: "allow-always", term: String(form.get("term")) }));
  }, "Always…", el("kbd", "g"));
  const similar = button("", () => {
    byId("similar-scope").textContent = card.similar.join("\n");
    /** @type {HTMLOptionElement} */ (byId("similar-session")).disabled = !card.inSession;
    confirmIn("similar-dialog", (form) => {
      const term = String(form.get("term"));
      return vote(card, { decision: "allow-similar", ...(term === "session" ? { inSession: true } : { term }) });
    });
  }, "Similar…", el("kbd", "m"));
  const deny = button(".danger", () => {
    confirmIn("deny-dialog", (form) => vote(card, { decision: "deny", reason: String(form.get("reason")) }));
  }, "Deny…", el("kbd", "d"));
  const confirmOnce = () => {
    if (once.matches(":disabled")) return;
    byId("once-command").textContent = card.command.map(({ text }) => text).join("");
    confirmIn("once-dialog", approve);
  };
  once.disabled = similar.disabled = always.disabled = deny.disabled = true;
  setTimeout(() => {
    once.disabled = deny.disabled = false;
    similar.disabled = card.similar.length === 0;
    always.disabled = card.grant.length === 0;
  }, settleMs);
  shortcuts = new Map([["a", confirmOnce], ["g", () => always.click()], ["m", () => similar.click()], ["d", () => deny.click()]]);
  const note = card.grant.length === 0 ? el("small", `No grant: ${card.noGrant}.`) : el("small.keys", "Move with", el("kbd", "j"), el("kbd", "k"));
  return el("div.actions", once, always, similar, deny, note);
}

/**
 * @param {Card} card
 * @param {{decision: string, reason?: string, term?: string, inSession?: boolean}} answer
 */
async function vote(card, answer) {
  sending = card.digest;
  showObstacle();
  try {
    const reply = /** @type {{state: string}} */ (await call(`requests/${card.id}/vote`, { digest: card.digest, ...answer }));
    toast(reply.state === "pending" ? `Your vote is in. ${card.id} waits for more.` : `Request ${card.id} is ${reply.state}.`);
    if (reply.state !== "pending") answered = card.digest;
  } catch (error) {
    toast(`The vote was not taken: ${messageOf(error)}`);
  }
  sending = "";
  requests = requests.filter(({ digest }) => digest !== answered);
  select(selected?.digest === answered ? requests[0] : selected);
}

/** @param {number} step */
function move(step) {
  const at = requests.findIndex(isSelected);
  if (connected) select(at < 0 ? requests[0] : requests[at + step] ?? selected);
  document.querySelector("#requests [aria-current]")?.scrollIntoView({ block: "nearest" });
}

byId("move-on").addEventListener("click", () => move(1));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.key.length > 1 || byId("queue-page").hidden || openDialog()) return;
  const step = { j: 1, k: -1 }[event.key];
  const shortcut = step ? () => move(step) : shortcuts.get(event.key);
  if (!shortcut || event.timeStamp - lastTyped < typingMs) {
    lastTyped = event.timeStamp;
  } else if (step || !event.repeat) {
    event.preventDefault();
    shortcut();
  }
});

definePage("queue", { show: () => {} });
