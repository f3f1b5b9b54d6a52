// Draws the lists of requests. A row keeps its element, so that focus and scrolling outlast an update.
import { attrs, button, countdown, el, fill, isolated } from "./dom.js";

/**
 * @typedef {object} RowDetails
 * @property {number} revision
 * @property {string} state
 * @property {boolean} canApprove
 * @property {boolean} canDeny
 * @property {string} note
 * @property {string} folder
 * @property {boolean} grave
 * @property {boolean} refused
 * @property {number} have
 * @property {number} quorum
 * @property {string} verdict
 * @property {string} result
 * @property {string} tone
 */

/** @typedef {import("./card.js").Summary & RowDetails} Row */

/**
 * @typedef {object} Listing
 * @property {string} selected An id.
 * @property {(id: string) => void} open
 * @property {Map<string, string>} [picked] Gives each row a checkbox.
 * @property {(row: Row) => void} [pick]
 */

/** @type {WeakMap<Element, string>} What each row was last drawn from. */
const drawn = new WeakMap();

/**
 * @param {HTMLElement} list
 * @param {Row[]} rows
 * @param {Listing} listing
 * @returns {boolean} Whether it took away the row that had the focus.
 */
export function drawList(list, rows, listing) {
  const hadFocus = list.contains(document.activeElement);
  const wanted = new Set(rows.map(({ digest }) => digest));
  /** @type {Map<string | null, Element>} */
  const kept = new Map();
  for (const item of [...list.children]) {
    if (wanted.has(item.getAttribute("data-digest") ?? "")) kept.set(item.getAttribute("data-digest"), item);
    else item.remove();
  }
  // Tab stops at one row only. The arrow keys move among them.
  const stop = rows.find(({ id }) => id === listing.selected) ?? rows[0];
  rows.forEach((row, at) => {
    const item = kept.get(row.digest) ?? newItem(row, listing);
    if (list.children[at] !== item) list.insertBefore(item, list.children[at] ?? null);
    const opener = /** @type {HTMLElement} */ (item.querySelector("button")), box = item.querySelector("input");
    const tabindex = row === stop ? 0 : -1;
    attrs(opener, { "aria-current": row.id === listing.selected && "true", tabindex });
    if (box) Object.assign(attrs(box, { tabindex }), { checked: listing.picked?.has(row.id), disabled: !row.canDeny });
    if (drawn.get(item) !== JSON.stringify(row)) fill(opener, row.state === "pending" ? drawPending(row) : drawEnded(row));
    drawn.set(item, JSON.stringify(row));
  });
  return hadFocus && !list.contains(document.activeElement);
}

/**
 * @param {Row} row
 * @param {Listing} listing
 */
function newItem(row, { open, pick }) {
  const box = attrs(el("input"), { type: "checkbox", "aria-label": `Select request ${row.id}` });
  box.addEventListener("change", () => pick?.(row));
  return attrs(el("li", pick ? el("label", box) : false, button("", () => open(row.id))), { "data-digest": row.digest, "data-id": row.id });
}

/** @param {Row} row */
function drawPending(row) {
  const chips = [
    row.grave && el("span.chip.deny", "loses data"),
    row.refused && el("span.chip.deny", "refused before"),
    ...row.rules.slice(0, 2).map((rule) => el("span.chip.ask", rule)),
    row.rules.length > 2 && el("span.chip.muted", `+${row.rules.length - 2}`),
    (row.quorum > 1 || row.have > 0) && el("span.chip.votes", `${row.have} of ${row.quorum} votes`),
    !row.canApprove && el("span.chip.muted", "needs others"),
    row.left && el("span.chip.muted", "caller left"),
  ];
  return [
    el("code.title", isolated(row.title)),
    el("span.chips", ...chips.flatMap((chip) => [chip, " "])),
    el("small.spread.muted", el("span.origin", `${row.id} · ${row.folder} · ${row.asker}`), countdown(row.expires)),
  ];
}

/** @param {Row} row */
function drawEnded(row) {
  return [el("span.spread", el("code.origin", isolated(row.title)), el(`span.chip.${row.tone}`, row.result))];
}
