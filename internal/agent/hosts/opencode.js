// Written by "guardexec install opencode", which replaces any change made here.
// "guardexec uninstall opencode" removes it.
import { spawn } from "node:child_process";

/** @type {{command: string[], timeoutMs: number, shellTools: string[], writeTools: string[]}} */
const settings = SETTINGS;

/**
 * Gives a payload to the hook. Anything but a clean exit rejects.
 * @param {string | undefined} directory the project
 * @param {object} payload
 * @returns {Promise<void>}
 */
function callHook(directory, payload) {
  return new Promise((resolve, reject) => {
    const fail = (/** @type {string} */ why) =>
      reject(new Error(`guardexec: the hook ${why}, so the call is blocked. Ask the user to run: guardexec doctor`));
    const [program, ...args] = settings.command;
    const hook = spawn(program, args, { cwd: directory, stdio: ["pipe", "ignore", "pipe"] });
    const timer = setTimeout(() => {
      hook.kill("SIGKILL");
      fail("timed out");
    }, settings.timeoutMs);
    let reason = "";
    hook.stderr.setEncoding("utf8").on("data", (text) => (reason += text));
    hook.on("error", (error) => {
      clearTimeout(timer);
      fail(`could not start (${error.message})`);
    });
    hook.on("close", (code, signal) => {
      clearTimeout(timer);
      if (code === 0) resolve();
      else if (reason.trim()) reject(new Error(reason.trim()));
      else fail(`ended with ${signal ?? `status ${code}`}`);
    });
    // A hook that refuses early closes the pipe; its exit status says the rest.
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(payload));
  });
}

/** @param {{directory?: string}} [context] */
export const Guardexec = async ({ directory } = {}) => ({
  "tool.execute.before": async (input, output) => {
    if (settings.shellTools.includes(input.tool) || settings.writeTools.includes(input.tool)) {
      await callHook(directory, { input, output });
    }
  },
  "tool.execute.after": async (input, output) => {
    if (settings.shellTools.includes(input.tool)) {
      const payload = { event: "tool.execute.after", input, output: { metadata: { exit: output?.metadata?.exit } } };
      // The command has run, and a throw would only hide its output.
      await callHook(directory, payload).catch(() => {});
    }
  },
});
