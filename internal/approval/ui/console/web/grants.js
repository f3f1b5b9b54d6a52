// The grants page.
import { call, load, messageOf } from "./api.js";
import { button, byId, countdown, el, emptyState, toast } from "./dom.js";
import { definePage } from "./pages.js";

/** @typedef {{id: string, kind: string, by: string, expires: string, scope: string[]}} Grant */

function showGrants() {
  load(byId("grants"), "grants", undefined, (/** @type {{grants: Grant[], problems: string[]}} */ { grants, problems }) => [
    ...problems.map((problem) => el("p.notice.ask", problem)),
    grants.length === 0 && emptyState("No grants", "Answer a request with Always, or run guardexec allow -c TEXT."),
    ...grants.map(drawGrant),
  ]);
}

/** @param {Grant} grant */
function drawGrant(grant) {
  const control = button(".danger", () => revoke(grant, control), "Revoke");
  return el("div.panel",
    el("div.spread",
      el("span", el("span.chip.allow", `${grant.kind} ${grant.id}`), ` by ${grant.by} · `, countdown(grant.expires)),
      control),
    el("pre.code", grant.scope.join("\n")));
}

/**
 * The grant keeps its place on the page, so that no other slides under the pointer.
 * @param {Grant} grant
 * @param {HTMLButtonElement} control
 */
async function revoke({ id, kind }, control) {
  control.disabled = true;
  try {
    await call(`grants/${id}/revoke`, {});
    control.textContent = "Revoked";
    control.closest(".panel")?.classList.add("revoked");
    toast(`The ${kind} ${id} is revoked.`);
  } catch (error) {
    control.disabled = false;
    toast(messageOf(error));
  }
}

definePage("grants", { show: showGrants });
