// The grants page. A grant that ends keeps its place until the page is opened again, so that no other slides under the pointer.
import { call, messageOf } from "./api.js";
import { attrs, button, byId, countdown, dateTime, el, fill, scopeLines, toast } from "./dom.js";
import { address, definePage } from "./pages.js";

/** @typedef {{id: string, kind: string, by: string, created: string, expires: string, scope: string[], waives: string}} Grant */

/**
 * @typedef {object} Row
 * @property {Grant} grant
 * @property {HTMLElement} panel
 * @property {HTMLButtonElement} control
 * @property {HTMLElement} note
 * @property {"held" | "revoking" | "revoked" | "gone"} state
 * @property {string[]} overlapping Those that covered the same when it was revoked.
 */

/** @type {Map<string, Row>} */
const rows = new Map();
let calls = 0;

function show() {
  rows.clear();
  fill(byId("grants"), []);
  refresh();
}

async function refresh() {
  const own = ++calls;
  try {
    const { grants, problems } = /** @type {{grants: Grant[], problems: string[]}} */ (await call("grants"));
    if (own !== calls) return;
    write(byId("grants-problems"), problems.join("\n"));
    for (const grant of grants) if (!rows.has(grant.id)) add(grant);
    const held = new Set(grants.map(({ id }) => id));
    for (const [id, row] of rows) {
      if (row.state === "held" || row.state === "gone") row.state = held.has(id) ? "held" : "gone";
    }
    update();
  } catch (error) {
    write(byId("grants-problems"), `This list may be out of date. ${messageOf(error)}`);
  }
}

/**
 * Leaves a text that has not changed alone, or a screen reader would read it again.
 * @param {HTMLElement} element
 * @param {string} text
 */
function write(element, text) {
  element.hidden = text === "";
  if (element.textContent !== text) element.textContent = text;
}

/** @param {Grant} grant */
function add(grant) {
  const { id, kind, by, created, expires, scope, waives } = grant;
  const control = button(".danger", () => revoke(row), "Revoke");
  const note = attrs(el("p.notice.ask"), { role: "alert", tabindex: -1, hidden: "" });
  const panel = attrs(el(`li.panel.${kind}`,
    el("div.spread", attrs(el("h2", el(`span.chip.${waives ? "ask" : "allow"}`, `${kind} ${id}`), ` by ${by}`), { id: `grant-${id}` }), control),
    waives && el("p.reach", el("strong", `The rule ${waives} is switched off`), " for every command and agent in this workspace, even where it denies."),
    el("div.scope", ...scopeLines(scope)),
    el("p", el("span.term", `Until ${dateTime(expires)} `), countdown(expires)),
    el("small.muted", `Made ${dateTime(created)}`, !waives && " · ",
      !waives && attrs(el("a", "Its uses"), { href: address("history", { text: id, period: "all" }) })),
    note), { tabindex: -1 });
  attrs(control, { "aria-describedby": `grant-${id}` });
  /** @type {Row} */
  const row = { grant, panel, control, note, state: "held", overlapping: [] };
  rows.set(id, row);
  byId("grants").append(panel);
}

function update() {
  const held = [...rows.values()].filter(({ state }) => state === "held" || state === "revoking").map(({ grant }) => grant);
  for (const { panel, control, note, state, overlapping } of rows.values()) {
    const ended = state === "revoked" || state === "gone";
    if (ended && control === document.activeElement) panel.focus();
    panel.classList.toggle("ended", ended);
    control.disabled = ended;
    write(control, { held: "Revoke", revoking: "Revoking…", revoked: "Revoked", gone: "Ended" }[state]);
    if (state !== "revoked") continue;
    const others = held.filter(({ id }) => overlapping.includes(id));
    write(note, others.map(({ id, kind }) => `The ${kind} ${id} covers the same, and is still in force.`).join("\n"));
  }
  const counted = (/** @type {string} */ kind) => {
    const { length } = held.filter((grant) => grant.kind === kind);
    return `${length} ${kind}${length === 1 ? "" : "s"}`;
  };
  write(byId("grants-count"), held.length > 0
    ? `In force: ${counted("grant")} and ${counted("waiver")}.`
    : "No grant or waiver is in force. To make one, answer a request with Always, or run guardexec allow -c TEXT.");
}

/** @param {Row} row */
async function revoke(row) {
  if (row.state !== "held") return;
  row.state = "revoking";
  update();
  try {
    const { overlapping } = /** @type {{overlapping: string[]}} */ (await call(`grants/${row.grant.id}/revoke`, {}));
    await refresh(); // one that overlaps may be newer than the list
    Object.assign(row, { state: "revoked", overlapping });
    toast(`The ${row.grant.kind} ${row.grant.id} is revoked.`);
  } catch (error) {
    row.state = "held";
    write(row.note, messageOf(error));
  }
  update();
}

definePage("grants", { show, refresh, refreshMs: 2000 });
