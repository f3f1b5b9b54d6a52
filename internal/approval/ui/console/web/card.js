// Draws one request.
import { code, countdown, el } from "./dom.js";

/** @typedef {import("./dom.js").Segment} Segment */

/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} digest
 * @property {string} title
 * @property {string[]} rules
 * @property {string} asker
 * @property {number} votes
 * @property {string} expires
 */

/**
 * @typedef {object} Details
 * @property {Segment[]} command
 * @property {{rule: string, reason: string, part: string}[]} reasons
 * @property {string[]} warnings
 * @property {{label: string, value: string}[]} facts
 * @property {{name: string, note: string, text: Segment[]}[]} attachments
 * @property {{who: string, have: number, quorum: number}[]} needs
 * @property {string[]} approvedBy
 * @property {string[]} grant
 * @property {string} noGrant
 * @property {string[]} similar
 * @property {boolean} inSession
 */

/** @typedef {Summary & Details} Card */

/**
 * @param {Card} card
 * @returns {import("./dom.js").Child[]}
 */
export function drawCard(card) {
  const whole = card.command.map(({ text }) => text).join("");
  return [
    el("div.spread", el("h1", "Request ", el("code", card.id)), countdown(card.expires)),
    ...card.warnings.map((warning) => el("p.notice.ask", warning)),
    code("pre.code.command", card.command),
    el("h2", "Why it asks"),
    el("ul.reasons", ...card.reasons.map(({ rule, reason, part }) =>
      el("li", el("span.chip.ask", rule), reason, part !== "" && part !== whole && el("small", el("code", part))))),
    el("h2", "Who and where"),
    el("dl.facts", ...card.facts.flatMap(({ label, value }) => [el("dt", label), el("dd", value)])),
    card.attachments.length > 0 && el("h2", "Bound content"),
    ...card.attachments.map(drawAttachment),
    el("h2", "Votes"),
    el("ul.needs", ...card.needs.map(drawNeed)),
    card.approvedBy.length > 0 && el("p.allow", `Approved so far by ${card.approvedBy.join(", ")}`),
  ];
}

/** @param {Details["attachments"][number]} attachment */
function drawAttachment({ name, note, text }) {
  const heading = [el("code", name), note && el("small.muted", ` ${note}`)];
  if (text.length === 0) return el("p", ...heading);
  const details = el("details", el("summary", ...heading), code("pre.code", text));
  details.toggleAttribute("open", true);
  return details;
}

/** @param {Details["needs"][number]} need */
function drawNeed({ who, have, quorum }) {
  const progress = Object.assign(document.createElement("progress"), { max: quorum, value: have });
  return el("li", progress, el("span", `${have} of ${quorum}`, el("span.muted", ` · needs ${who}`)));
}
