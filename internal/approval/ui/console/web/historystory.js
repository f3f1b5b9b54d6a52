// One request in the history: its gist, and on demand each of its records.
import { load } from "./api.js";
import { changesOf } from "./changes.js";
import { attrs, code, el } from "./dom.js";
import { address, current, remember } from "./pages.js";

/**
 * @typedef {object} Story
 * @property {string} id
 * @property {string} time
 * @property {string} who
 * @property {{text: string, tone: string}[]} labels
 * @property {import("./dom.js").Segment[]} command
 * @property {boolean} clipped
 * @property {string[]} rules
 * @property {string[]} sentences
 * @property {number[]} places
 * @property {number} records
 * @property {string} changes
 */

/** @typedef {{time: string, title: string, source: string, fields: [string, string][]}} Step */

const clock = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} moment */
function timeOf(moment) {
  return attrs(el("time", clock.format(new Date(moment))), { datetime: moment });
}

/**
 * @param {Story} story
 * @param {string} source
 * @returns {HTMLElement}
 */
export function drawStory(story, source) {
  const { id, time, who, labels, command, clipped, rules, sentences, changes } = story;
  // The id stands in the story's first record, and nothing of it is older than that.
  const from = new Date(Date.parse(time) - 60_000 * new Date(time).getTimezoneOffset()).toISOString().slice(0, 16);
  const link = attrs(el("a", id), { href: address("history", { text: id, period: "custom", from, source, open: id }), title: "Only this request" });
  return attrs(el("li.story",
    el("header", ...labels.map(({ text, tone }) => el(`span.chip.${tone}`, text)), el("small", timeOf(time))),
    el("div",
      el("div.typed", code("code", command), clipped && el("small.chip", "… the command goes on in the whole story")),
      sentences.length > 0 && el("p", sentences.join(" ")),
      el("small", [who, rules.join(", ")].filter(Boolean).join(" · "), id && " · ", id && link),
      drawRecords(story, source),
      changes && changesOf(changes))), { tabindex: -1 });
}

/**
 * @param {Story} story
 * @param {string} source
 */
function drawRecords({ id, places, records }, source) {
  const body = el("div", el("p.muted", "Reading…"));
  const summary = el("summary", "The whole story", el("span.unseen", id && ` of ${id}`));
  const details = /** @type {HTMLDetailsElement} */ (el("details", summary, body));
  details.addEventListener("toggle", () => {
    const { name, params } = current();
    if (name === "history" && (details.open || params.get("open") === id)) remember({ ...Object.fromEntries(params), open: details.open ? id : "" });
    if (!details.open) return;
    load(body, `history/story?${new URLSearchParams({ source, places: places.join() })}`, undefined, (/** @type {Step[]} */ steps) => [
      steps.length < records && el("p.notice.ask", `These are ${steps.length} of its ${records} records. The rest: guardexec audit show ${source && "--fleet "}${id}`),
      el("ol.steps", ...steps.map(drawStep)),
    ]);
  });
  details.open = id !== "" && current().params.get("open") === id;
  return details;
}

/** @param {Step} step */
function drawStep({ time, title, source, fields }) {
  return el("li",
    el("p", el("strong", title), " ", el("small", timeOf(time), ` · ${source}`)),
    el("dl.facts", ...fields.flatMap(([label, value]) => [el("dt", label), el("dd", el("code", value))])));
}
