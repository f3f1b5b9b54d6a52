// The queue page: choosing a request, and answering it.
import { call, load, messageOf } from "./api.js";
import { drawCard } from "./card.js";
import { button, byId, countdown, el, fill, toast } from "./dom.js";

/** @typedef {import("./card.js").Card} Card */
/** @typedef {import("./card.js").Summary} Summary */

// A key or click that was meant for the last request must not answer the next.
const settleMs = 700;

/** @type {Summary[]} */
let requests = [];
let unlisted = 0;
/** @type {Summary | undefined} */
let selected;
/** @type {Map<string, HTMLButtonElement>} The buttons of the card on show, by their key. */
let shortcuts = new Map();

/** @param {import("./main.js").Queue} queue */
export function showQueue(queue) {
  requests = queue.problem ? [] : queue.requests;
  unlisted = queue.total - queue.requests.length;
  byId("queue-empty").hidden = requests.length > 0 || queue.problem !== "";
  byId("requests").hidden = byId("card").hidden = requests.length === 0;
  select(requests.find(({ digest }) => digest === selected?.digest) ?? requests[0]);
}

/** @param {Summary | undefined} request */
function select(request) {
  const moved = request?.digest !== selected?.digest;
  const changed = moved || request?.votes !== selected?.votes;
  selected = request;
  fill(byId("requests"), [...requests.map(drawRow), unlisted > 0 && el("li.muted", `and ${unlisted} newer ones`)]);
  if (moved) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    shortcuts = new Map();
    fill(byId("card"), []);
  }
  if (request && changed) {
    load(byId("card"), `requests/${request.id}`, undefined, (/** @type {Card} */ card) =>
      card.digest === selected?.digest ? [...drawCard(card), drawActions(card)] : []);
  }
}

/** @param {Summary} request */
function drawRow(request) {
  const row = button("", () => select(request),
    el("code", request.title),
    el("span", ...request.rules.slice(0, 3).flatMap((rule) => [el("span.chip.ask", rule), " "])),
    el("small.spread.muted", el("span", request.asker), countdown(request.expires)));
  row.ariaCurrent = request === selected ? "true" : null;
  return el("li", row);
}

/** @param {Card} card */
function drawActions(card) {
  const once = button(".primary", () => vote(card, { decision: "allow-once" }), "Approve once", el("kbd", "a"));
  const always = button("", () => {
    byId("always-scope").textContent = card.grant.join("\n");
    confirmIn("always-dialog", (form) => vote(card, { decision: "allow-always", term: String(form.get("term")) }));
  }, "Always…", el("kbd", "g"));
  const deny = button(".danger", () => {
    confirmIn("deny-dialog", (form) => vote(card, { decision: "deny", reason: String(form.get("reason")) }));
  }, "Deny…", el("kbd", "d"));
  once.disabled = always.disabled = deny.disabled = true;
  setTimeout(() => {
    once.disabled = deny.disabled = false;
    always.disabled = card.grant.length === 0;
  }, settleMs);
  shortcuts = new Map([["a", once], ["g", always], ["d", deny]]);
  const note = card.grant.length === 0 ? el("small", `No grant: ${card.noGrant}.`) : el("small.keys", "Move with", el("kbd", "j"), el("kbd", "k"));
  return el("div.actions", once, always, deny, note);
}

/**
 * @param {string} id
 * @param {(form: FormData) => void} onConfirm
 */
function confirmIn(id, onConfirm) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  const form = /** @type {HTMLFormElement} */ (dialog.querySelector("form"));
  form.reset();
  form.onreset = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    onConfirm(new FormData(form));
  };
  dialog.showModal();
}

/**
 * @param {Card} card
 * @param {{decision: string, reason?: string, term?: string}} answer
 */
async function vote(card, answer) {
  try {
    const reply = /** @type {{state: string}} */ (await call(`requests/${card.id}/vote`, { digest: card.digest, ...answer }));
    toast(reply.state === "pending" ? `Your vote is in. ${card.id} waits for more.` : `Request ${card.id} is ${reply.state}.`);
  } catch (error) {
    toast(`The vote was not taken: ${messageOf(error)}`);
  }
}

addEventListener("keydown", (event) => {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified || !selected || byId("queue-page").hidden || document.querySelector("dialog[open]")) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    select(requests[requests.indexOf(selected) + step] ?? selected);
    document.querySelector("#requests [aria-current]")?.scrollIntoView({ block: "nearest" });
  } else if (shortcuts.has(event.key) && !event.repeat) {
    event.preventDefault();
    shortcuts.get(event.key)?.click();
  }
});
