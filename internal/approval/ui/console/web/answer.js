// The request on show: its card, where it stands, and the buttons that answer it.
import { call, messageOf, Refusal } from "./api.js";
import { drawAlerts, drawCard, drawStake } from "./card.js";
import { blockDialogs, confirmIn } from "./dialogs.js";
import { attrs, byId, code, countdown, dateTime, el, fill, isolated, phrase, scopeLines, setText, toast } from "./dom.js";
import { address } from "./pages.js";
import { latest } from "./pulse.js";

/** @typedef {import("./card.js").Request} Request */
/** @typedef {{decision: string, reason?: string, term?: string, inSession?: boolean}} Answer */

// A key or click that was meant for the last request must not answer the next.
const settleMs = 700;
// Longer than the process waits for the broker.
const voteMs = 25000;

let wanted = "";
/** @type {Request | undefined} */
let shown;
/** What the card was last fetched for, and why it could not be. */
let fetchedFor = "", failure = "";
let settled = false, settling = 0;
/** @type {Map<string, {sending: boolean, tone: string, text: string}>} By digest, the votes from this tab that are not known to count. */
const votes = new Map();
/** Has a "counted" event for each vote, with its request's id and whether that has ended. */
export const answers = new EventTarget();

/** @param {string} id */
const control = (id) => /** @type {HTMLButtonElement} */ (byId(id));
const isPending = () => shown?.row.state === "pending";

/** @returns {boolean} Whether the request on show is past answering. */
function isOver() {
  return shown ? !isPending() || Date.parse(shown.card.expires) <= Date.now() : failure !== "";
}

/**
 * @param {string} id Empty for none.
 * @param {import("./list.js").Row | null} [row] What the queue knows of it now.
 */
export async function showRequest(id, row) {
  if (id !== wanted) {
    if (byId("card").contains(document.activeElement)) byId("card-title").focus();
    [wanted, shown, fetchedFor, failure, settled] = [id, undefined, "", "", false];
    clearTimeout(settling);
    for (const part of ["card-alerts", "card-body", "card-clock", "card-origin"]) fill(byId(part), []);
    setText(byId("card-id"), id);
  }
  byId("card").hidden = id === "";
  drawState();
  const state = JSON.stringify([id, row?.revision, row?.note]);
  if (id === "" || state === fetchedFor) return;
  fetchedFor = state;
  try {
    /** @type {Request} */
    const request = await call(`requests/${encodeURIComponent(id)}`, undefined, AbortSignal.timeout(voteMs));
    if (fetchedFor === state) take(request);
  } catch (error) {
    if (fetchedFor !== state) return;
    failure = messageOf(error);
    if (!(error instanceof Refusal) || latest.problem) fetchedFor = "";
  }
  drawState();
}

/** @param {Request} request */
function take(request) {
  const before = shown;
  [shown, failure] = [request, ""];
  if (before?.card.digest !== request.card.digest) {
    fill(byId("card-body"), drawCard(request));
    byId("card-scroll").scrollTo(0, 0);
    const directory = request.card.facts.find(({ label }) => label === "Directory")?.value ?? "";
    fill(byId("card-origin"), [isolated(`${request.card.asker}, in ${directory}`)]);
  }
  if (before?.card.digest !== request.card.digest || before.row.state !== request.row.state) {
    settled = false;
    clearTimeout(settling);
    settling = window.setTimeout(() => { settled = true; drawState(); }, settleMs);
  }
  if (!before || String(before.card.warnings) !== String(request.card.warnings)) fill(byId("card-alerts"), drawAlerts(request));
  fill(byId("card-clock"), [isPending() ? countdown(request.card.expires) : el(`span.chip.${request.row.tone}`, request.row.result)]);
  if (!isPending() || before?.row.canApprove && !request.row.canApprove) votes.delete(request.card.digest);
}

/** @returns {string} Why the request on show cannot be answered, or nothing. */
function obstacle() {
  if (!shown) return failure;
  if (!isPending()) return `Request ${shown.card.id} has ended. ${shown.row.verdict}`;
  if (isOver()) return `Request ${shown.card.id} has ended. It expired.`;
  if (latest.problem) return "The connection is lost. This request cannot be answered until it is back.";
  return failure;
}

/** @returns {import("./dom.js").Child[]} Where the request stands, and what an answer would do. */
function storyOf(/** @type {Request} */ { card, row, changed, grants, refusesUntil }) {
  const vote = votes.get(card.digest);
  const stale = changed.length > 0 && `${changed.join(", ")} has changed since it was asked, so an approval runs nothing.`;
  if (isPending()) {
    const counted = card.needs.length > 1 || card.needs.some(({ quorum }) => quorum > 1) || !row.canApprove;
    return [
      vote ? el(`p.notice.${vote.tone}`, vote.text) : obstacle() && el("p.notice.ask", obstacle()),
      (stale || card.story) && el("p.notice.ask", stale || card.story),
      counted && el("ul.needs", ...card.needs.map(drawNeed)),
      row.note && el("p.muted", row.note),
    ];
  }
  const after = row.state === "approved" ? stale || card.story || "It has not started yet." : row.state === "ended" ? "" : "It never ran.";
  return [
    el(`p.notice.${row.tone}`, el("strong", isolated(row.verdict, phrase)), ` ${after}`),
    card.reviewed && el("p", isolated(card.reviewed, phrase)),
    ...grants.map((grant) => el("p", grantSentence(grant), " ", !grant.host && attrs(el("a", "See the grants"), { href: address("grants") }))),
    refusesUntil ? el("p.muted", `Until ${dateTime(refusesUntil)}, the same act in that session is refused without asking.`) : false,
  ];
}

/** @param {Request["grants"][number]} grant */
function grantSentence({ id, expires, host }) {
  return host ? `Grant ${id} goes to ${host}, until ${dateTime(expires)} at most. It is listed and revoked there.` : `Grant ${id} holds on this machine until ${dateTime(expires)}.`;
}

/** @param {import("./card.js").Card["needs"][number]} need */
function drawNeed({ who, have, quorum, by }) {
  return el("li", attrs(el("progress"), { max: quorum, value: have, "aria-label": "Votes" }),
    el("span", el("strong", `${have} of ${quorum}`), by.length > 0 && ` (${by.join(", ")})`, el("span.muted", ` · needs ${who}`)));
}

export function drawState() {
  const story = el("div", ...(shown ? storyOf(shown) : [failure && el("p.notice.ask", failure)]));
  if (story.textContent !== byId("card-state").textContent) fill(byId("card-state"), [story]);
  const open = settled && obstacle() === "" && !votes.get(shown?.card.digest ?? "")?.sending;
  const approvable = open && shown?.row.canApprove, barred = shown?.row.canApprove === false, over = isOver();
  for (const [id, visible, enabled] of /** @type {[string, boolean, unknown][]} */ ([
    ["approve", !over, approvable],
    ["similar", !over && !barred, approvable && shown?.card.similar.length],
    ["always", !over && !barred, approvable && shown?.card.grant.length],
    ["deny", !over, open && shown?.row.canDeny],
    ["lift", Boolean(shown?.refusesUntil), settled],
    ["move-on", over, true],
  ])) {
    if (control(id) === document.activeElement && !(visible && enabled)) byId("card-title").focus();
    Object.assign(control(id), { hidden: !visible, disabled: !visible || !enabled });
  }
  setText(byId("move-on"), latest.total > 0 ? "Next request" : "Close");
  blockDialogs(["once-dialog", "similar-dialog", "always-dialog", "deny-dialog"], obstacle());
}

/**
 * @param {import("./card.js").Card} card
 * @param {Answer} answer
 */
async function vote({ id, digest }, answer) {
  const what = answer.decision === "deny" ? "denial" : "approval";
  const note = (/** @type {string} */ tone, /** @type {string} */ text, sending = false) => {
    votes.set(digest, { sending, tone, text });
    if (id !== wanted) toast(`Request ${id}: ${text}`);
    drawState();
  };
  const unconfirmed = `Your ${what} is unconfirmed: it was sent and may still count. What comes of it will show here.`;
  note("muted", `Sending your ${what}…`, true);
  const slow = setTimeout(() => note("ask", unconfirmed, true), 5000);
  try {
    /** @type {{state: string, problem: string}} */
    const { state, problem } = await call(`requests/${id}/vote`, { digest, ...answer }, AbortSignal.timeout(voteMs));
    clearTimeout(slow);
    if (state === "") return note("ask", unconfirmed);
    await report(id, problem);
    votes.delete(digest);
    drawState();
  } catch (error) {
    clearTimeout(slow);
    if (!(error instanceof Refusal)) return note("ask", unconfirmed);
    note("deny", `Your ${what} was not taken: ${error.message}.`);
    toast(`Your ${what} was not taken: ${error.message}.`);
  }
}

/**
 * Says what a counted vote came to.
 * @param {string} id
 * @param {string} problem
 */
async function report(id, problem) {
  /** @type {Request | undefined} */
  const request = await call(`requests/${id}`, undefined, AbortSignal.timeout(voteMs)).catch(() => undefined);
  if (!request) return toast(`Your vote on ${id} is counted. ${problem}`);
  const { row, card, grants, changed } = request;
  if (id === wanted) take(request);
  const idle = row.state === "approved" && (changed.length > 0 ? "Nothing runs: its script has changed." : card.story);
  const said = row.state === "pending" ? `Your vote is counted. Request ${id} needs more people.` : `Request ${id} is ${row.state}.`;
  toast([said, idle, ...grants.map(grantSentence), problem].filter(Boolean).join(" "));
  answers.dispatchEvent(new CustomEvent("counted", { detail: { id, ended: row.state !== "pending" } }));
}

/**
 * @param {string} id
 * @param {(card: import("./card.js").Card) => void} act
 */
function onPress(id, act) {
  control(id).addEventListener("click", () => shown && act(shown.card));
  control(id).addEventListener("keydown", (event) => event.repeat && event.key !== "Tab" && event.preventDefault());
}

onPress("approve", (card) => vote(card, { decision: "allow-once" }));
onPress("always", (card) => {
  const commands = card.grant.filter((line) => line.startsWith("  for the rule")).length;
  setText(byId("always-lead"), `The grant covers exactly ${commands > 1 ? `these ${commands} commands` : "this"}:`);
  fill(byId("always-scope"), scopeLines(card.grant));
  confirmIn("always-dialog", (form) => vote(card, { decision: "allow-always", term: String(form.get("term")) }));
});
onPress("similar", (card) => {
  fill(byId("similar-scope"), scopeLines(card.similar));
  /** @type {HTMLOptionElement} */ (byId("similar-session")).disabled = !card.inSession;
  confirmIn("similar-dialog", (form) => {
    const term = String(form.get("term"));
    vote(card, { decision: "allow-similar", ...(term === "session" ? { inSession: true } : { term }) });
  });
});
onPress("deny", (card) => confirmIn("deny-dialog", (form) => vote(card, { decision: "deny", reason: String(form.get("reason")) })));
onPress("lift", async ({ id }) => {
  try {
    await call(`requests/${id}/lift`, {});
    toast(`The denial of ${id} is lifted. The same act will ask again.`);
    const request = await call(`requests/${id}`);
    if (id === wanted) take(request);
    drawState();
  } catch (error) {
    toast(messageOf(error));
  }
});

/** The key for Approve asks first, since a letter alone must never cast a vote. */
export function confirmOnce() {
  if (!shown || control("approve").disabled) return;
  const { card } = shown;
  fill(byId("once-command"), [...card.stakes.filter(({ grave }) => grave).map(drawStake), code("code", card.command)]);
  confirmIn("once-dialog", () => vote(card, { decision: "allow-once" }));
}
