import { Call, flags, milliseconds } from "./call.js";
import { Jobs } from "./jobs.js";
import type { Abortable, Decision, Event, Options, Request, Result } from "./types.js";

export { GuardError } from "./call.js";
export type { Jobs, Position } from "./jobs.js";
export type * from "./types.js";

export interface Listening extends Abortable {
  onEvent?: (event: Event) => void | Promise<void>;
}

/** The exit statuses that go with each verdict. */
const verdictCodes: Record<string, number[] | undefined> = { allow: [0], ask: [75], deny: [77, 125] };

/**
 * The way to guardexec for one agent and session. A refusal is a value, and so is a request that
 * guardexec could not judge. A binary that is missing or crashes throws a GuardError.
 */
export class Guard {
  readonly jobs: Jobs;

  constructor(private readonly options: Options = {}) {
    this.jobs = new Jobs(options);
  }

  /** Gives the verdict. It runs nothing and asks nobody. With `enforced`, it answers as `run` would. */
  async check(request: Request, { enforced, signal }: { enforced?: boolean } & Abortable = {}): Promise<Decision> {
    const call = this.call("check", ["--json", ...flags({ enforced })], request, signal);
    const decision = await call.value<Decision>();
    return verdictCodes[decision.verdict]?.includes(call.ending.code) ? decision : call.fail("gave no verdict that its exit status bears out");
  }

  /**
   * Runs a request, and yields its events. The last is always the result.
   * Aborting, or leaving the loop, ends the command or withdraws its pending request.
   */
  run(request: Request, { signal }: Abortable = {}): AsyncGenerator<Event, Result> {
    return events(this.call("run", ["--events"], request, signal));
  }

  /** Is `run`, for a caller that wants the result. */
  exec(request: Request, { signal, onEvent }: Listening = {}): Promise<Result> {
    return drain(this.run(request, { signal }), onEvent);
  }

  /** Gets leave to run a command yourself, once. Only the status `authorized` gives it. */
  async authorize(request: Request, { signal, onEvent }: Listening = {}): Promise<Result> {
    return drain(events(this.call("authorize", ["--events"], request, signal)), onEvent);
  }

  /** Records how the command ended that `authorize` gave this id for. */
  report(id: string, outcome: { exitCode?: number; aborted?: boolean; durationMs?: number }): Promise<void> {
    const { agent, session } = this.options;
    const said = flags({ agent, session, "exit-code": outcome.exitCode, aborted: outcome.aborted, duration: milliseconds(outcome.durationMs) });
    return new Call(this.options, ["report", ...said, "--", id]).done();
  }

  /** Withdraws a request that was left pending, by its `approval.id`. */
  withdraw(approvalId: string): Promise<void> {
    return new Call(this.options, ["cancel", "--", approvalId]).done();
  }

  private call(command: string, args: string[], input: Request, signal?: AbortSignal): Call {
    const { workspace, agent, session } = this.options;
    return new Call(this.options, [command, ...args, "--request=-", ...flags({ workspace, agent, session })], { input, signal });
  }
}

/** Holds the result back until guardexec has exited, so that a crash never passes for an answer. */
async function* events(call: Call): AsyncGenerator<Event, Result> {
  let last: Extract<Event, { type: "result" }> | undefined;
  for await (const event of call.values<Event>()) {
    if (event.type === "result") last = event;
    else yield event;
  }
  if (!last?.result?.status) return call.fail("gave no result");
  if (last.result.status === "authorized" && call.ending.code !== 0) return call.fail("failed after it had answered");
  yield last;
  return last.result;
}

async function drain(all: AsyncIterable<Event>, onEvent: Listening["onEvent"]): Promise<Result> {
  let result!: Result; // events() throws unless it has one
  for await (const event of all) {
    await onEvent?.(event);
    if (event.type === "result") result = event.result;
  }
  return result;
}
