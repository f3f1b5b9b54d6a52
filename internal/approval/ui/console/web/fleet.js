// The fleet page.
import { call, messageOf } from "./api.js";
import { attrs, button, byId, dateTime, el, emptyState, fill } from "./dom.js";
import { definePage, remember } from "./pages.js";

/**
 * @typedef {object} Machine
 * @property {string} name
 * @property {boolean} listed Whether the name comes from the list of keys, and not from the machine.
 * @property {"active" | "quiet" | "unreported" | "removed"} state
 * @property {string} detail
 * @property {string} version
 * @property {string} policy
 * @property {string} bundle
 * @property {string[]} agents
 * @property {number} unshipped
 * @property {string} problem
 * @property {string | null} lastSeen
 */

const pageSize = 50;
const columns = ["Machine", "State", "Version", "Policy", "Guarded agents", "Unshipped", "Last seen"];
const tones = { active: "allow", quiet: "muted", unreported: "ask", removed: "deny" };

/** @type {Record<string, (machine: Machine) => boolean>} */
const groups = {
  all: () => true,
  active: ({ state }) => state === "active",
  quiet: ({ state }) => state === "quiet",
  unreported: ({ state }) => state === "unreported",
  behind: ({ state, unshipped }) => state !== "removed" && unshipped > 0,
  removed: ({ state }) => state === "removed",
};

const search = /** @type {HTMLInputElement} */ (byId("fleet-text"));
const view = { group: "all", page: 0 };
/** @type {Machine[] | undefined} */
let machines;

const groupButtons = Object.keys(groups).map((group) => ({ group, control: button(".quiet", () => move({ group, page: 0 })) }));

/** @param {Partial<typeof view>} change */
function move(change) {
  Object.assign(view, change);
  remember({ text: search.value, show: view.group === "all" ? "" : view.group });
  draw();
}

/** The last list stays in view while the broker is away. */
async function refresh() {
  const error = byId("fleet-error");
  try {
    machines = await call("fleet");
    error.hidden = true;
    draw();
  } catch (cause) {
    error.textContent = messageOf(cause);
    error.hidden = false;
  }
}

function draw() {
  if (!machines) return;
  const text = search.value.trim().toLowerCase();
  const found = machines.filter(({ name, detail, version, policy, bundle, agents }) =>
    [name, detail, version, policy, bundle, ...agents].some((field) => field.toLowerCase().includes(text)));
  for (const { group, control } of groupButtons) {
    control.textContent = `${found.filter(groups[group]).length} ${group === "all" ? "in all" : group}`;
    control.ariaPressed = String(group === view.group);
  }
  byId("fleet-groups").hidden = false;

  const shown = found.filter(groups[view.group]);
  view.page = Math.max(0, Math.min(view.page, Math.ceil(shown.length / pageSize) - 1));
  const first = view.page * pageSize;
  const rows = shown.slice(first, first + pageSize);
  fill(byId("fleet"), [rows.length === 0
    ? emptyState("No machines", machines.length > 0 ? "None fits the search." : "A machine reports while its service runs.")
    : el("div.panel", el("table",
      el("thead", el("tr", ...columns.map((title) => attrs(el("th", title), { scope: "col" })))),
      el("tbody", ...rows.map(drawMachine))))]);
  byId("fleet-pager").hidden = shown.length <= pageSize;
  byId("fleet-range").textContent = `${first + 1} to ${first + rows.length} of ${shown.length}`;
  byId("fleet-previous").toggleAttribute("disabled", first === 0);
  byId("fleet-next").toggleAttribute("disabled", first + pageSize >= shown.length);
}

/** @param {Machine} machine */
function drawMachine({ name, listed, state, detail, version, policy, bundle, agents, unshipped, problem, lastSeen }) {
  const none = (text = "–") => el("span.muted", text);
  const cells = [
    [el(`span.chip.${tones[state]}`, state), !listed && el("span.chip.ask", "unlisted")],
    [version || none()],
    [policy ? el("code", policy) : none(), bundle && el("small.muted", `bundle ${bundle}`)],
    agents.length > 0 ? agents.map((agent) => el("span.chip", agent)) : [lastSeen ? none("none") : none()],
    [lastSeen ? el(unshipped > 0 ? "strong.ask" : "span", String(unshipped)) : none()],
    [lastSeen ? attrs(el("time", dateTime(lastSeen)), { datetime: lastSeen }) : none("never")],
  ];
  return el(`tr.${state}`,
    attrs(el("th", el("span.name", name), el("small.muted", detail), problem && el("small.deny", problem)), { scope: "row" }),
    ...cells.map((parts, i) => attrs(el("td", el("div", ...parts)), { "data-label": columns[i + 1] })));
}

fill(byId("fleet-groups"), groupButtons.map(({ control }) => control));
byId("fleet-groups").hidden = true;
search.addEventListener("input", () => move({ page: 0 }));
byId("fleet-previous").addEventListener("click", () => move({ page: view.page - 1 }));
byId("fleet-next").addEventListener("click", () => move({ page: view.page + 1 }));

definePage("fleet", {
  show(params) {
    const group = params.get("show") ?? "";
    search.value = params.get("text") ?? "";
    Object.assign(view, { group: Object.hasOwn(groups, group) ? group : "all", page: 0 });
    draw();
    refresh();
  },
  refresh,
  refreshMs: 15000,
});
