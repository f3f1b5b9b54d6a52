// Choosing several requests, and denying them together.
import { call, messageOf } from "./api.js";
import { blockDialogs, confirmIn } from "./dialogs.js";
import { byId, plural, setText, toast } from "./dom.js";
import { latest } from "./pulse.js";

/** @typedef {{id: string, digest: string}} Reference */

const batchSize = 25, batchMs = 60000;

/** @type {Map<string, string>} The digest of each chosen id. */
export const picked = new Map();
/** How far a denial of them has come, while one is under way. */
let progress = "";

/** @param {Reference} request */
export function togglePick({ id, digest }) {
  if (!picked.delete(id)) picked.set(id, digest);
}

/** @param {URLSearchParams} filter */
export async function pickAll(filter) {
  try {
    for (const { id, digest } of /** @type {Reference[]} */ (await call(`queue/all?${filter}`))) picked.set(id, digest);
  } catch (error) {
    toast(messageOf(error));
  }
}

/** @param {number} matching */
export function drawPicks(matching) {
  Object.assign(byId("pick-all"), { checked: picked.size > 0 && picked.size >= matching, indeterminate: picked.size > 0 && picked.size < matching });
  const deny = byId("deny-picked"), idle = picked.size === 0 && progress === "";
  if (idle && deny === document.activeElement) byId("pick-all").focus();
  deny.hidden = idle;
  setText(deny, progress || `Deny ${picked.size.toLocaleString("en")}…`);
  blockDialogs(["bulk-dialog"], latest.problem && "The connection is lost. Nothing can be answered until it is back.");
}

/** @param {() => void} redraw */
export function confirmDenial(redraw) {
  if (progress) return;
  const requests = [...picked].map(([id, digest]) => ({ id, digest }));
  setText(byId("bulk-title"), `Deny ${plural(requests.length, "request")}`);
  confirmIn("bulk-dialog", (form) => deny(requests, String(form.get("reason")), redraw));
}

/**
 * Those that it does not get to stay chosen.
 * @param {Reference[]} requests
 * @param {string} reason
 * @param {() => void} redraw
 */
async function deny(requests, reason, redraw) {
  let denied = 0, trouble = "";
  /** @type {string[]} */
  const refusals = [];
  for (let at = 0; at < requests.length && !trouble; at += batchSize) {
    const batch = requests.slice(at, at + batchSize);
    progress = `Denying ${at + 1} of ${requests.length}`;
    redraw();
    try {
      /** @type {{denied: string[], refusals: string[], unconfirmed: string}} */
      const reply = await call("queue/deny", { requests: batch, reason }, AbortSignal.timeout(batchMs));
      denied += reply.denied.length;
      refusals.push(...reply.refusals);
      for (const { id } of batch.slice(0, reply.denied.length + reply.refusals.length)) picked.delete(id);
      if (reply.unconfirmed) trouble = `The broker does not answer, so the denial of ${reply.unconfirmed} is unconfirmed.`;
    } catch (error) {
      trouble = `${messageOf(error)} The next ${plural(batch.length, "denial")} may or may not count.`;
    }
  }
  progress = "";
  toast([
    `Denied ${plural(denied, "request")}.`,
    refusals.length > 0 && `Not taken for ${refusals.length}: ${refusals[0]}${refusals.length > 1 ? ", and so on" : ""}.`,
    trouble && `${trouble} The rest are still selected.`,
  ].filter(Boolean).join(" "));
  redraw();
}
