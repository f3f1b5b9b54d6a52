// The playground page: the facts, the verdict and the rules for a typed command.
import { load } from "./api.js";
import { byId, code, el, fill } from "./dom.js";
import { definePage } from "./pages.js";

/**
 * @typedef {object} Trial
 * @property {string} verdict
 * @property {string} policy
 * @property {import("./dom.js").Segment[]} command
 * @property {{verdict: string, rule: string, reason: string, hint: string, source: string}[]} findings
 * @property {string} understood
 * @property {string} input
 */

const form = /** @type {HTMLFormElement} */ (byId("trial"));

function showPlayground() {
  form.querySelector("textarea")?.focus();
}

function judge() {
  const data = new FormData(form);
  const command = String(data.get("command"));
  if (command.trim() === "") fill(byId("verdict"), []);
  else load(byId("verdict"), "playground", { command, enforced: data.has("enforced") }, drawTrial);
}

/** @param {Trial} trial */
function drawTrial({ verdict, policy, command, findings, understood, input }) {
  return [el("div.panel",
    el("div.spread", el(`strong.outcome.${verdict}`, verdict), el("small.muted", `policy ${policy.slice(0, 19)}`)),
    code("pre.code", command),
    findings.length > 0 && el("h2", "Rules"),
    el("ul.reasons", ...findings.map((finding) => el("li",
      el(`span.chip.${finding.verdict}`, finding.rule), finding.reason, el("small", finding.hint), el("small", el("code", finding.source))))),
    understood && el("h2", "Understood as"),
    understood && el("pre.code", understood),
    el("details", el("summary", "The facts as JSON"), el("pre.code", input)))];
}

let typing = 0;
form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = window.setTimeout(judge, 200);
});

definePage("playground", { show: showPlayground });
