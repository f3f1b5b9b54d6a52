// The playground page: the facts, the verdict and the rules for a typed command.
import { call, messageOf } from "./api.js";
import { byId, code, el, fill } from "./dom.js";
import { definePage } from "./pages.js";

/** @typedef {{verdict: string, rule: string, reason: string, hint: string, source: string}} Finding */

/**
 * @typedef {object} Trial
 * @property {string} verdict
 * @property {string} policy
 * @property {import("./dom.js").Segment[]} command
 * @property {string} dir
 * @property {string} workspace
 * @property {string} agent
 * @property {Finding[]} findings
 * @property {Finding[]} warnings
 * @property {Finding[]} waived
 * @property {Finding[]} shadow
 * @property {string} shadowVerdict
 * @property {string[]} granted
 * @property {string[]} notes
 * @property {string} understood
 * @property {string} input
 */

const form = /** @type {HTMLFormElement} */ (byId("trial"));
// It outlasts each verdict, so that it stays open and keeps the focus.
const factsText = el("pre.code");
const [ruling, facts] = [el("div"), el("details", el("summary", "The facts as JSON"), factsText)];
const panel = el("div.panel", ruling, facts);

let judging = new AbortController();
let drawn = "";

async function judge() {
  const asked = { command: form.command.value, dir: form.directory.value.trim(), agent: form.agent.value.trim(), enforced: form.enforced.checked };
  judging.abort();
  const { signal } = (judging = new AbortController());
  if (asked.command.trim() === "") return present("", "", () => fill(byId("verdict"), []));
  try {
    const { input, ...trial } = /** @type {Trial} */ (await call("playground", asked, signal));
    present(JSON.stringify(trial), `${trial.verdict}. ${meaningOf(trial)}`, () => {
      fill(ruling, drawTrial(trial));
      factsText.textContent = input;
      if (!panel.isConnected) fill(byId("verdict"), [panel]);
    });
  } catch (error) {
    const message = messageOf(error);
    if (!signal.aborted) present(message, message, () => fill(byId("verdict"), [el("p.notice.deny", message)]));
  }
}

/**
 * Draws only what is new, since the command is judged again and again to follow the policy.
 * @param {string} content
 * @param {string} news For a screen reader.
 * @param {() => void} draw
 */
function present(content, news, draw) {
  if (content === drawn) return;
  drawn = content;
  byId("verdict-news").textContent = news;
  draw();
}

/** @param {Omit<Trial, "input">} trial */
function meaningOf({ verdict, granted, warnings }) {
  if (verdict === "deny") return "It is refused. No approval or grant changes that.";
  if (verdict === "allow") return warnings.length > 0 ? "It runs without a prompt, and the caller gets a warning." : "It runs without a prompt.";
  if (granted.length > 0) return `The policy asks, but it runs without a prompt because of the grant ${granted.join(", ")}.`;
  return "It waits for a person. No grant covers it, leaving aside those for one session.";
}

/**
 * @param {Omit<Trial, "input">} trial
 * @returns {import("./dom.js").Child[]}
 */
function drawTrial(trial) {
  const { verdict, policy, command, dir, workspace, agent, findings, warnings, waived, shadow, shadowVerdict, notes, understood } = trial;
  const setting = { Directory: dir, Workspace: workspace || "none", Agent: agent || "none", Policy: policy.slice(0, 19) };
  return [
    el("p", el(`strong.outcome.${verdict}`, verdict), ` ${meaningOf(trial)}`),
    code("pre.code", command),
    ...notes.map((note) => el("p.notice.ask", note)),
    ...drawFindings("Rules", findings),
    ...drawFindings("Warnings, which stop nothing", warnings),
    ...drawFindings("Waived", waived),
    ...drawFindings("In shadow, not enforced", shadow),
    shadowVerdict && el("p", `With the shadow rules enforced, the verdict would be ${shadowVerdict}.`),
    understood && el("h2", "Understood as"),
    understood && el("pre.code", understood),
    el("dl.facts", ...Object.entries(setting).flatMap(([name, value]) => [el("dt", name), el("dd", value)])),
  ];
}

/**
 * @param {string} title
 * @param {Finding[]} findings
 */
function drawFindings(title, findings) {
  return findings.length === 0 ? [] : [
    el("h2", title),
    el("ul.reasons", ...findings.map(({ verdict, rule, reason, hint, source }) =>
      el("li", el(`span.chip.${verdict}`, `${verdict} ${rule}`), " ", reason, el("small", hint), el("small", el("code", source))))),
  ];
}

let typing = 0;
let pending = Promise.resolve();
const judgeNow = () => (pending = judge());

form.addEventListener("input", () => {
  clearTimeout(typing);
  typing = window.setTimeout(judgeNow, 200);
});
form.addEventListener("submit", (event) => event.preventDefault());

definePage("playground", {
  show() {
    form.command.focus();
    judgeNow();
  },
  // A slow verdict must come in before it is asked for again.
  refresh: async () => { await pending; await judgeNow(); },
  refreshMs: 2000,
});
