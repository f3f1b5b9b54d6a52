import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, readSync } from "node:fs";

/** @type {{command: string[], timeoutMs: number, shellTools: string[], everyTool: true}} */
const settings = SETTINGS;

/**
 * Gives a payload to the hook. Anything but a clean exit rejects.
 * @param {string} directory the project
 * @param {object} payload
 * @returns {Promise<void>}
 */
function callHook(directory, payload) {
  return new Promise((resolve, reject) => {
    const fail = (/** @type {string} */ why) =>
      reject(new Error(`guardexec: the hook ${why}, so the call is blocked. Ask the user to run: guardexec doctor`));
    const [program, ...args] = settings.command;
    if (isBlank(program)) return fail(`could not start (${program} is empty)`);
    // Nothing starts in a directory that is gone, and the hook must still answer.
    const cwd = existsSync(directory) ? directory : "/";
    const hook = spawn(program, args, { cwd, stdio: ["pipe", "ignore", "pipe"] });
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

/**
 * Reports whether a file is empty or starts with a zero, as a full disk or a power cut can leave it.
 * spawn gives such a file to sh, which takes it for a script that succeeds.
 * @param {string} path
 */
function isBlank(path) {
  let file;
  try {
    const first = new Uint8Array(1);
    file = openSync(path, "r");
    readSync(file, first, 0, 1, 0);
    return first[0] === 0;
  } catch {
    return false; // sh cannot read it either
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
