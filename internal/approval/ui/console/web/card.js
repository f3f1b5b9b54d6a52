// Draws the parts of a request that never change, risky ones first.
import { call, messageOf } from "./api.js";
import { attrs, button, code, dateTime, el, fill, isolated, phrase, plural } from "./dom.js";
import { address } from "./pages.js";

/** @typedef {import("./dom.js").Segment} Segment */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{summary: string, grave: boolean, items: string[], more: number}} Stake */
/** @typedef {{name: string, note: string, text: Segment[]}} Attachment */

/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} digest
 * @property {string} title
 * @property {string[]} rules
 * @property {string} asker
 * @property {string} created
 * @property {string} expires
 * @property {boolean} left
 */

/**
 * @typedef {object} Details
 * @property {string} refused
 * @property {Stake[]} stakes
 * @property {{path: string, line: number, text: string}[]} excerpts
 * @property {string[]} unseen
 * @property {string} story
 * @property {string} reviewed
 * @property {{time: string, command: string, answer: string}[]} recent
 * @property {string} auditId
 * @property {Segment[]} command
 * @property {{rule: string, reason: string, part: string}[]} reasons
 * @property {string[]} warnings
 * @property {{label: string, value: string}[]} facts
 * @property {Attachment[]} attachments
 * @property {{who: string, have: number, quorum: number, by: string[]}[]} needs
 * @property {string[]} grant
 * @property {string} noGrant
 * @property {string[]} similar
 * @property {boolean} inSession
 */

/** @typedef {Summary & Details} Card */

/**
 * @typedef {object} Request
 * @property {Card} card
 * @property {import("./list.js").Row} row
 * @property {string} noSimilar
 * @property {string} refusedId
 * @property {string} [refusesUntil]
 * @property {string[]} changed
 * @property {Record<number, number>} onDisk
 * @property {{id: string, expires: string, host: string}[]} grants
 */

/** Code of more lines or characters than this starts folded, or has its risky parts repeated above it. */
const shortLines = 12, shortLength = 700;
/** Lines are drawn in blocks, which the browser lays out only once they are in view. */
const blockLines = 200;

/** @param {Segment[]} segments */
const textOf = (segments) => segments.map(({ text }) => text).join("");
/** @param {string} text */
const isLong = (text) => text.length > shortLength || text.split("\n").length > shortLines;
/** @param {string} text */
const mono = (text) => el("code", isolated(text));
/** @param {string} name An attachment's, which starts with its role. */
const pathOf = (name) => name.replace(/^(script|executable|input) /, "");

/**
 * @param {Request} request
 * @returns {Child[]}
 */
export function drawAlerts({ card, refusedId, onDisk }) {
  return [
    card.refused && el("p.notice.deny", isolated(card.refused), " ", attrs(el("a", "See that denial"), { href: address("queue", { id: refusedId }) })),
    ...card.warnings.map((warning) => {
      const at = card.attachments.findIndex(({ name }) => card.unseen.some((unseen) => warning.includes(unseen) && unseen.startsWith(`${pathOf(name)}: `)));
      const readable = at in onDisk || card.attachments[at]?.text.length > 0;
      return el("p.notice.ask", isolated(warning), " ", readable && button(".link", () => openAttachment(at), at in onDisk ? "Read it here" : "Read what there is"));
    }),
  ];
}

/** @param {number} at */
function openAttachment(at) {
  const element = document.querySelectorAll("#card .attachment")[at];
  attrs(element, { open: "" }).querySelector("summary")?.focus();
  element.dispatchEvent(new Event("toggle")); // the browser's own comes too late to scroll to the lines
  element.scrollIntoView({ block: "start" });
}

/**
 * @param {Request} request
 * @returns {Child[]}
 */
export function drawCard({ card, onDisk, noSimilar }) {
  const whole = textOf(card.command);
  const scripts = card.attachments.map((attachment, at) => drawAttachment(attachment, at in onDisk ? `requests/${card.id}/files/${onDisk[at]}` : ""));
  const command = code("pre.code.command", card.command);
  const risks = [
    ...card.stakes.map(drawStake),
    ...card.excerpts.map(({ path, line, text }) => {
      const script = scripts[card.attachments.findIndex(({ name }) => pathOf(name) === path)];
      const where = `${path.split("/").pop()}${line ? `, line ${line}` : ""}`;
      return el("div.excerpt", script && line ? button(".link", () => script.showLine(line), where) : el("small.muted", where), code("pre.code", [{ text, risky: true }]));
    }),
  ];
  // With one part at fault, the mark in a short command or the excerpt has already shown it.
  const obvious = !isLong(whole) && new Set(card.reasons.map(({ part }) => part)).size === 1;
  const repeats = (/** @type {string} */ part) => part === "" || part === whole || obvious && [whole, ...card.excerpts.map(({ text }) => text)].some((text) => text.includes(part));
  const alike = Map.groupBy(card.reasons, ({ rule, reason }) => `${rule} ${reason}`);
  const reasons = el("ul.reasons", ...[...alike.values()].map((group) =>
    el("li", el("span.chip.ask", group[0].rule), " ", isolated(group[0].reason), ...group.map(({ part }) => !repeats(part) && el("small", mono(part))))));
  const why = [risks.length > 0 && el("h2", "At stake"), ...risks, el("h2", "Why it asks"), reasons];
  const shown = [command, ...(phrase.test(whole) ? [el("h2", "With right-to-left phrases as they are read"), el("pre.code.as-read", isolated(whole, phrase))] : [])];
  return [
    // A long command is never folded, but must not push what is risky in it out of sight.
    ...(isLong(whole) ? [el("p.muted", `The whole command, of ${plural(whole.split("\n").length, "line")}, follows the reasons.`), ...why, el("h2", "The whole command"), ...shown] : [...shown, ...why]),
    el("h2", "Who and where"),
    el("dl.facts", ...[
      ...card.facts,
      { label: "Asked", value: `${dateTime(card.created)}; expires ${dateTime(card.expires)}` },
      { label: "Audit id", value: card.auditId },
    ].flatMap(({ label, value }) => value ? [el("dt", label), el("dd", label === "Description" ? isolated(value, phrase) : isolated(value))] : [])),
    card.recent.length > 0 && el("h2", "Earlier in this session"),
    card.recent.length > 0 && el("ol.earlier", ...card.recent.map(({ command, answer }) => el("li.spread", mono(command), el("small.muted", answer)))),
    scripts.length > 0 && el("h2", "Bound to the content of"),
    ...scripts.map(({ element }) => element),
    noSimilar && el("p.muted", el("small", `Similar is not offered: ${noSimilar}.`)),
    card.grant.length === 0 && el("p.muted", el("small", `Always is not offered: ${card.noGrant}.`)),
  ];
}

/** @param {Stake} stake */
export function drawStake({ summary, grave, items, more }) {
  return el(grave ? "div.stake.grave" : "div.stake",
    el("strong", grave && el("span.chip", "lost for good"), " ", isolated(summary)),
    items.length > 0 && el("ul", ...items.map((item) => el("li", mono(item))), more > 0 && el("li.muted", `and ${more.toLocaleString("en")} more`)));
}

/**
 * @param {Attachment} attachment
 * @param {string} wholePath The call that returns all of it, if this machine can.
 * @returns {{element: HTMLElement, showLine: (line: number) => void}}
 */
function drawAttachment({ name, note, text }, wholePath) {
  const heading = [mono(name), note && el(text.length > 0 || wholePath ? "small.ask" : "small.muted", ` ${note}`)];
  if (text.length === 0 && !wholePath) return { element: el("p.attachment", ...heading), showLine: () => {} };
  const listing = attrs(el("div.script"), { tabindex: 0, role: "group", "aria-label": name });
  const offer = el("p", wholePath && button(".quiet", async () => {
    try {
      fill(listing, drawLines(await call(wholePath)));
      listing.hidden = false;
      listing.focus();
      fill(offer, [el("small.muted", "This is all of it, unmasked, from this machine's disk. It matches the request's digest.")]);
    } catch (error) {
      fill(offer, [attrs(el("small.deny", messageOf(error)), { role: "alert" })]);
    }
  }, "Read all of it, with any credentials"));
  listing.hidden = text.length === 0;
  const element = /** @type {HTMLDetailsElement} */ (el("details.attachment", el("summary", ...heading), offer, listing));
  const draw = () => listing.hasChildNodes() || fill(listing, drawLines(text));
  element.addEventListener("toggle", draw);
  element.open = !isLong(textOf(text));
  return {
    element,
    showLine(line) {
      element.open = true;
      draw();
      listing.focus({ preventScroll: true });
      listing.querySelector(`[data-line="${line}"]`)?.scrollIntoView({ block: "center" });
    },
  };
}

/** @param {Segment[]} segments */
function drawLines(segments) {
  /** @type {Segment[][]} */
  const lines = [[]];
  for (const segment of segments) {
    segment.text.split("\n").forEach((text, at) => {
      if (at > 0) lines.push([]);
      if (text) lines[lines.length - 1].push({ ...segment, text });
    });
  }
  if (lines[lines.length - 1].length === 0) lines.pop();
  return Array.from({ length: Math.ceil(lines.length / blockLines) }, (_, block) =>
    el("div", ...lines.slice(block * blockLines, (block + 1) * blockLines).map((line, at) =>
      attrs(code("code", line), { "data-line": block * blockLines + at + 1 }))));
}
