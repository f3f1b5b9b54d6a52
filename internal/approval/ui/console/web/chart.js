// The chart of prompts for each 100 requests, with as many bars as the width has room for.
import { attrs, byId, dateTime, el, fill } from "./dom.js";

/** @typedef {{requests: number, prompts: number}} Count */
/** @typedef {Record<string, Count>} Slots By the Unix time at which each begins. */
/** @typedef {Count & {start: Date}} Bar */
/** @typedef {{minutes?: number, days?: number, months?: number}} Unit */

/** @type {Unit[]} */
const units = [
  ...[5, 10, 15, 30, 60, 120, 180, 240, 360, 720].map((minutes) => ({ minutes })),
  ...[1, 2, 3, 7, 14].map((days) => ({ days })),
  ...[1, 2, 3, 6, 12, 120, 12000].map((months) => ({ months })),
];
const [gutter, edge, barRoom, top, base, height] = [54, 5, 31, 18, 142, 200];

const place = byId("chart");
let shown = { slots: /** @type {Slots} */ ({}), since: 0, until: 0, grain: 0 };

/**
 * @param {Slots} slots
 * @param {number} since In milliseconds; 0 for the first slot.
 * @param {number} until
 * @param {number} [grain] The seconds in a slot.
 * @returns {Count & {rate: string}} The totals.
 */
export function drawChart(slots, since, until, grain = 0) {
  const total = { requests: 0, prompts: 0 };
  let first = until;
  for (const [start, count] of Object.entries(slots)) {
    add(total, count);
    first = Math.min(first, Number(start) * 1000);
  }
  shown = { slots, since: since || first, until, grain };
  draw();
  return { ...total, rate: percent(total, 1) };
}

/**
 * @param {Count} sum
 * @param {Count} more
 */
function add(sum, more) {
  sum.requests += more.requests;
  sum.prompts += more.prompts;
}

/** @param {Count} count */
function rateOf({ requests, prompts }) {
  return requests > 0 ? (100 * prompts) / requests : 0;
}

/**
 * @param {Count} count
 * @param {number} digits
 */
function percent(count, digits) {
  const rate = rateOf(count);
  if (count.requests === 0) return "–";
  return `${rate.toLocaleString([], rate < 1 ? { maximumSignificantDigits: 1 } : { maximumFractionDigits: digits })}%`;
}

/**
 * Returns empty bars on the reader's calendar, or nothing if there would be too many.
 * @param {Unit} unit
 * @param {number} room
 * @returns {Bar[] | undefined}
 */
function barsOf({ minutes = 0, days = 0, months = 0 }, room) {
  const from = new Date(shown.since);
  const floor = (/** @type {number} */ value, /** @type {number} */ step) => (step ? value - (value % step) : 0);
  const month = months ? floor(from.getMonth(), months) : from.getMonth();
  const minute = floor(60 * from.getHours() + from.getMinutes(), minutes);
  /** @type {Bar[]} */
  const bars = [];
  for (let i = 0; i <= room; i++) {
    const start = new Date(from.getFullYear(), month + i * months, months ? 1 : from.getDate() + i * days, 0, minute + i * minutes);
    if (i > 0 && start.getTime() >= shown.until) return bars;
    bars.push({ start, requests: 0, prompts: 0 });
  }
}

function draw() {
  const width = place.clientWidth;
  if (width === 0) return;
  const room = Math.max(2, Math.floor((width - gutter - edge) / barRoom));
  const unit = units.find((one) => (!one.minutes || 60 * one.minutes >= shown.grain) && barsOf(one, room));
  const bars = (unit && shown.until > shown.since && barsOf(unit, room)) || [];
  for (const [start, count] of bars.length > 0 ? Object.entries(shown.slots) : []) {
    add(bars.findLast((bar) => bar.start.getTime() <= Number(start) * 1000) ?? bars[0], count);
  }
  fill(place, [unit !== undefined && bars.length > 0 && picture(bars, unit, width)]);
  fill(byId("chart-table"), [
    el("thead", el("tr", ...["From", "Prompts", "Requests", "Rate"].map((title) => attrs(el("th", title), { scope: "col" })))),
    el("tbody", ...bars.map((bar) => el("tr",
      attrs(el("th", dateTime(bar.start.toISOString())), { scope: "row" }),
      ...[bar.prompts.toLocaleString(), bar.requests.toLocaleString(), percent(bar, 1)].map((text) => el("td", text))))),
  ]);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function svg(tag, attributes, text = "") {
  const element = attrs(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.textContent = text;
  return element;
}

/**
 * @param {Bar[]} bars
 * @param {Unit} unit
 * @param {number} width
 */
function picture(bars, unit, width) {
  const peak = Math.max(...bars.map(rateOf));
  const ceiling = [1, 2, 4, 10, 20, 30, 40, 60, 80].find((round) => round >= peak) ?? 100 * Math.ceil(peak / 100);
  const yOf = (/** @type {number} */ rate) => base - ((base - top) * rate) / ceiling;
  const step = (width - gutter - edge) / bars.length;
  const [timeRow, promptRow, requestRow] = [base + 15, base + 36, base + 52];
  const brief = new Intl.NumberFormat([], { notation: "compact" });
  const chart = svg("svg", { width, height, role: "img", "aria-label": "Prompts for each 100 requests, over time. The table below has the numbers." });
  for (const rate of [0, ceiling / 2, ceiling]) {
    chart.append(
      svg("line", { class: rate === 0 ? "axis" : "", x1: gutter, x2: width, y1: yOf(rate), y2: yOf(rate) }),
      svg("text", { class: "side", x: gutter - 6, y: yOf(rate) + 4 }, `${rate}%`));
  }
  chart.append(
    svg("line", { class: "axis", x1: gutter, x2: gutter, y1: top, y2: base }),
    svg("text", { class: "side", x: gutter - 3, y: promptRow }, "prompts"),
    svg("text", { class: "side", x: gutter - 3, y: requestRow }, "requests"));
  const labelEvery = Math.ceil(52 / step);
  // Labels fall on midnight where there is one, so that they name the day.
  const midnight = Math.max(0, bars.findIndex(({ start }) => start.getHours() + start.getMinutes() === 0));
  bars.forEach((bar, i) => {
    const [x, y, thickness] = [gutter + (i + 0.5) * step, yOf(rateOf(bar)), Math.min(0.7 * step, 56)];
    if ((i - midnight) % labelEvery === 0) chart.append(svg("text", { x, y: timeRow }, labelOf(bar.start, unit)));
    if (bar.requests + bar.prompts === 0) return;
    chart.append(
      svg("rect", { x: x - thickness / 2, y, width: thickness, height: base - y, rx: 2 }),
      svg("text", { class: "value", x, y: y - 5 }, percent(bar, 0)),
      svg("text", { x, y: promptRow }, brief.format(bar.prompts)),
      svg("text", { x, y: requestRow }, brief.format(bar.requests)));
  });
  return chart;
}

/**
 * @param {Date} start
 * @param {Unit} unit
 */
function labelOf(start, { minutes, months }) {
  if (months) return start.toLocaleDateString([], { month: "short", year: "numeric" });
  const day = start.toLocaleDateString([], { month: "short", day: "numeric" });
  const time = start.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  return !minutes || start.getHours() + start.getMinutes() === 0 ? day : time;
}

new ResizeObserver(draw).observe(place);
