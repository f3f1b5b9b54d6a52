// What one request changed, in a row of the history, and the button that undoes it.
import { call, load, messageOf } from "./api.js";
import { button, el, fill } from "./dom.js";

/** @typedef {{path: string, change: string, kind: string, kept: boolean, note?: string, diff?: string}} File */
/** @typedef {{restored: number, left: File[], conflicts: File[]}} Undone */

/**
 * @param {string} id The request's.
 * @returns {HTMLElement}
 */
export function changesOf(id) {
  const place = el("div.changes", button(".link", () => show(place, id), "Changes"));
  return place;
}

/**
 * @param {HTMLElement} place
 * @param {string} id
 */
function show(place, id) {
  load(place, `changes/${encodeURIComponent(id)}`, undefined, (/** @type {{files: File[], total: number, state: string}} */ { files, total, state }) => {
    const controls = el("div");
    fill(controls, [button(".danger", () => undo(controls, id, false), "Undo")]);
    return [
      total === 0 && el("p.muted", "It changed no file."),
      state === "unconfirmed" && total > 0 && el("p.notice.ask", "Its end was never reported, so these may include later changes."),
      ...files.map(drawFile),
      total > files.length && el("p.muted", `These are the first ${files.length} of ${total} files.`),
      total > 0 && controls,
    ];
  });
}

/** @param {File} file */
function drawFile({ path, change, kept, note, diff }) {
  const colour = (/** @type {string} */ line) => ({ "+": ".allow", "-": ".deny" })[line[0]] ?? "";
  return el("div",
    el("small", `${change} ${path}`, !kept && " (not kept)", note ? ` (${note})` : false),
    diff ? el("pre.code", ...diff.trimEnd().split("\n").map((line) => el(`span${colour(line)}`, `${line}\n`))) : false);
}

/**
 * @param {HTMLElement} controls
 * @param {string} id
 * @param {boolean} force
 */
async function undo(controls, id, force) {
  const list = (/** @type {File[]} */ files) => files.map(({ path, note }) => `\n${path}: ${note}`).join("");
  fill(controls, [el("p.muted", "Undoing…")]);
  try {
    const { restored, left, conflicts } = /** @type {Undone} */ (await call(`changes/${encodeURIComponent(id)}/undo`, { force }));
    fill(controls, conflicts.length > 0 ? [
      el("p.notice.ask", `Nothing was changed, since this could overwrite later work:${list(conflicts)}`),
      button(".danger", () => undo(controls, id, true), "Save the later work and undo"),
    ] : [
      el("p.notice.allow", restored > 0 ? `Undone. Paths put back: ${restored}.` : "Nothing was changed."),
      left.length > 0 && el("p.notice.ask", `Left as they are:${list(left)}`),
    ]);
  } catch (error) {
    fill(controls, [el("p.notice.deny", messageOf(error)), button(".danger", () => undo(controls, id, false), "Undo")]);
  }
}
