// The history page: filters, a chart of verdicts over time, and the records.
import { load } from "./api.js";
import { changesOf } from "./changes.js";
import { button, byId, code, el, emptyState } from "./dom.js";
import { definePage } from "./pages.js";

/** @typedef {{start: string, allow: number, ask: number, deny: number}} Bucket */

/**
 * @typedef {object} Row
 * @property {string} time
 * @property {string} event
 * @property {string} requestId
 * @property {string} verdict
 * @property {string} who
 * @property {import("./dom.js").Segment[]} command
 * @property {string} detail
 * @property {boolean} changes
 */

/** @typedef {{rows: Row[], total: number, damaged: number, buckets: Bucket[]}} History */

const verdicts = /** @type {const} */ (["allow", "ask", "deny"]);
const filters = /** @type {HTMLFormElement} */ (byId("filters"));

function showHistory() {
  const query = new URLSearchParams([...new FormData(filters)].map(([name, value]) => [name, String(value)]));
  load(byId("records"), `history?${query}`, undefined, (/** @type {History} */ { rows, total, damaged, buckets }) => [
    damaged > 0 && el("p.notice.deny", `${damaged} lines of the log cannot be read. Run guardexec audit verify.`),
    total === 0 && emptyState("No records", "Nothing in this period matches the filters."),
    drawChart(buckets),
    total > 0 && el("ol.panel.records", ...rows.map(drawRow)),
    total > rows.length && el("p.muted", `These are the newest ${rows.length} of ${total} records.`),
  ]);
}

/** @param {string} moment */
function localTime(moment) {
  return new Date(moment).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false });
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/** @param {Bucket[]} buckets */
function drawChart(buckets) {
  const peak = Math.max(...buckets.map(({ allow, ask, deny }) => allow + ask + deny));
  if (peak === 0) return false;
  const chart = svg("svg", {
    class: "chart", viewBox: `0 0 ${buckets.length} ${peak}`, preserveAspectRatio: "none", role: "img", "aria-label": "Verdicts over time",
  });
  buckets.forEach((bucket, x) => {
    let y = peak;
    for (const verdict of verdicts.filter((name) => bucket[name] > 0)) {
      y -= bucket[verdict];
      const bar = svg("rect", { class: verdict, x: x + 0.12, y, width: 0.76, height: bucket[verdict] });
      bar.appendChild(svg("title", {})).textContent = `${localTime(bucket.start)}: ${bucket[verdict]} ${verdict}`;
      chart.append(bar);
    }
  });
  const totals = verdicts.map((verdict) => el(`span.${verdict}`, `${buckets.reduce((sum, bucket) => sum + bucket[verdict], 0)} ${verdict}`));
  return el("div.panel",
    el("div.spread", el("div.legend", ...totals), el("small.muted", `peak ${peak}`)),
    chart,
    el("small.spread.muted", el("span", localTime(buckets[0].start)), el("span", "now")));
}

/** @param {Row} row */
function drawRow({ time, event, requestId, verdict, who, command, detail, changes }) {
  const colour = verdicts.find((name) => name === verdict) ?? "muted";
  return el("li",
    el("small", localTime(time)),
    el("span", el(`span.chip.${colour}`, event)),
    el("div", code("code", command), el("small", detail), changes && changesOf(requestId)),
    el("small", el("div", who), requestId && button(".link", () => showStory(requestId), requestId)));
}

/** @param {string} requestId */
function showStory(requestId) {
  for (const [name, value] of Object.entries({ request: requestId, event: "", verdict: "", rule: "", text: "" })) {
    filters[name].value = value;
  }
  showHistory();
}

let typing = 0;
filters.addEventListener("input", () => {
  clearTimeout(typing);
  typing = window.setTimeout(showHistory, 200);
});
filters.addEventListener("submit", (event) => event.preventDefault());

definePage("history", { show: showHistory });
