import type { Decision } from "./generated/decision.js";
import type { Event as AnyEvent } from "./generated/event.js";
import type { Job } from "./generated/job.js";
import type { Log } from "./generated/log.js";
import type { Request as AnyRequest } from "./generated/request.js";
import type { Result } from "./generated/result.js";

export type { Decision, Job, Log, Result };
export type Approval = NonNullable<Result["approval"]>;
export type Finding = NonNullable<Decision["findings"]>[number];

/** What to run: a `command` for bash, or an `argv`. */
export type Request = AnyRequest & ({ command: string; argv?: never } | { argv: string[]; command?: never });

type Holding<Type extends AnyEvent["type"], Fields extends keyof AnyEvent> = { type: Type; id: string } & Required<Pick<AnyEvent, Fields>>;

/** A step in the life of a request. A newer guardexec may send other types too. */
export type Event =
  | Holding<"decision", "decision">
  | Holding<"pending", "approval" | "message">
  | Holding<"progress", "approval" | "message">
  | Holding<"resolved", "approval" | "message">
  | Holding<"warning", "message">
  | (Holding<"started", never> & Pick<AnyEvent, "pid">)
  | Holding<"output", "stream" | "data">
  | Holding<"result", "result">;

/** The operator's choices. No request can loosen them. */
export interface Options {
  /** The guardexec program. The default is the one on PATH. */
  binary?: string;
  /** The tool's own configuration and policy, in place of the user's. Commands do not inherit it. */
  configDir?: string;
  /** The tool's own log, keys, grants and jobs. Commands do not inherit it. */
  stateDir?: string;
  /** Where commands may work. The default is the git root above `cwd`. */
  workspace?: string;
  agent?: string;
  /** Approvals and jobs belong to their session. */
  session?: string;
  /** The launch directory and environment. The defaults are this process's. */
  cwd?: string;
  env?: Record<string, string | undefined>;
}

export interface Abortable {
  signal?: AbortSignal;
}
