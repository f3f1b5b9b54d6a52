import { spawn } from "node:child_process";
import type { Abortable, Options } from "./types.js";

/** guardexec could not be started, crashed, or could not do what was asked. It never stands for a verdict. */
export class GuardError extends Error {
  override name = "GuardError";
}

/** How a call ended. */
export interface Ending {
  code: number;
  stderr: string;
}

const maxStderr = 8192;

/** Joins each flag to its value, so that no value can pass for a flag. */
export function flags(values: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]));
}

export function milliseconds(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : `${Math.ceil(ms)}ms`;
}

/** One run of the binary. */
export class Call {
  /** Set once `lines` has been read to its end. */
  ending: Ending = { code: -1, stderr: "" };

  constructor(
    private readonly options: Options,
    private readonly args: string[],
    private readonly extra: Abortable & { input?: unknown } = {},
  ) {}

  /** Yields the lines of stdout. Aborting, or leaving the loop, sends SIGTERM and waits for guardexec to tidy up. */
  async *lines(): AsyncGenerator<string, void> {
    const { binary = "guardexec", configDir, stateDir, cwd, env } = this.options;
    const { signal, input } = this.extra;
    signal?.throwIfAborted();
    const stdin = JSON.stringify(input);
    const child = spawn(binary, [...flags({ "config-dir": configDir, "state-dir": stateDir }), ...this.args], { cwd, env });
    let failure: Error | undefined;
    let stderr = "";
    const closed = new Promise((resolve) => child.on("close", resolve));
    const stop = () => child.kill("SIGTERM");
    signal?.addEventListener("abort", stop);
    child.on("error", (error) => (failure = error));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-maxStderr)));
    child.stdin.on("error", () => {}).end(stdin); // one that does not read says why by its ending
    try {
      let rest = "";
      for await (const text of child.stdout.setEncoding("utf8")) {
        const lines = (rest + text).split("\n");
        rest = lines.pop() ?? "";
        yield* lines;
      }
      await closed;
    } finally {
      signal?.removeEventListener("abort", stop);
      stop();
      await closed;
    }
    if (failure) throw new GuardError(`${binary} cannot be started: ${failure.message}`, { cause: failure });
    this.ending = { code: child.exitCode ?? -1, stderr: stderr.trim() };
    if (child.signalCode) this.fail(`was ended by ${child.signalCode}`);
  }

  /** Yields each line as JSON. */
  async *values<T>(): AsyncGenerator<T, void> {
    for await (const line of this.lines()) {
      let value: unknown;
      try {
        value = JSON.parse(line);
      } catch (cause) {
        throw new GuardError(`guardexec wrote what is not JSON: ${line.slice(0, 200)}`, { cause });
      }
      if (typeof value !== "object" || value === null) throw new GuardError(`guardexec wrote what is no object: ${line.slice(0, 200)}`);
      yield value as T;
    }
  }

  /** Returns the one value of a call, whatever its exit status. */
  async value<T>(): Promise<T> {
    let last: T | undefined;
    for await (const value of this.values<T>()) last = value;
    return last ?? this.fail("gave no answer");
  }

  /** Waits for a call that has no answer but its exit status. */
  async done(): Promise<void> {
    for await (const _ of this.lines());
    if (this.ending.code !== 0) this.fail("failed");
  }

  fail(what: string): never {
    this.extra.signal?.throwIfAborted();
    const { code, stderr } = this.ending;
    throw new GuardError(`guardexec ${this.args[0]} ${what}${code < 0 ? "" : ` (exit status ${code})`}${stderr && `: ${stderr}`}`);
  }
}
