import { Call, flags, milliseconds } from "./call.js";
import type { Abortable, Job, Log, Options } from "./types.js";

/** Where in a job's output to start: at a byte, such as an earlier `nextOffset`, or some lines before the end. */
export interface Position {
  offset?: number;
  tail?: number;
}

/** The background jobs of one session. An id that it has no job for throws a GuardError. */
export class Jobs {
  constructor(private readonly options: Options) {}

  list(): Promise<Job[]> {
    return this.call("ps", flags({ json: true })).value();
  }

  /** Reads one page of output. Its `job` has the job's present state. */
  log(id: string, { offset, tail }: Position = {}): Promise<Log> {
    return this.call("logs", [...flags({ json: true, offset, tail }), "--", id]).value();
  }

  /** Yields output as it comes, until the job has ended. Aborting leaves the job alone. */
  async *follow(id: string, { offset, tail, signal }: Position & Abortable = {}): AsyncGenerator<Log, void> {
    const call = this.call("logs", [...flags({ json: true, follow: true, offset, tail }), "--", id], signal);
    yield* call.values<Log>();
    if (call.ending.code !== 0) call.fail("failed");
  }

  /** Returns the job once it has ended or printed `text`, or as it is after `timeoutMs`. Aborting leaves the job alone. */
  wait(id: string, { text, offset, timeoutMs, signal }: { text?: string; offset?: number; timeoutMs?: number } & Abortable = {}): Promise<Job> {
    return this.call("wait", [...flags({ json: true, for: text, offset, timeout: milliseconds(timeoutMs) }), "--", id], signal).value();
  }

  /** Sends `text` and a newline, then presses `keys`, such as ctrl_c, then with `eof` closes the input. */
  send(id: string, { text, newline = true, keys = [], eof }: { text?: string; newline?: boolean; keys?: string[]; eof?: boolean }): Promise<void> {
    const pressed = keys.flatMap((key) => flags({ key }));
    return this.call("send", [...flags({ "no-newline": !newline, eof }), ...pressed, "--", id, ...(text === undefined ? [] : [text])]).done();
  }

  /** Ends a job and all that it has started, or withdraws a pending one. */
  kill(id: string): Promise<Job> {
    return this.call("kill", ["--json", "--", id]).value();
  }

  private call(command: string, args: string[], signal?: AbortSignal): Call {
    const { agent, session } = this.options;
    return new Call(this.options, [command, ...flags({ agent, session }), ...args], { signal });
  }
}
