// An exec tool on top of "guardexec run --events". The types hold the fields
// used here; the JSON Schemas in schemas/ have them all.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export interface Request {
  command: string;
  cwd?: string;
  timeoutMs?: number;
  waitMs?: number;
}

export interface Result {
  status: "completed" | "failed" | "running" | "denied" | "pending" | "expired" | "error";
  exitCode: number | null;
  reason: string;
  stdout: string;
  stderr: string;
}

export type Event =
  | { type: "decision"; decision: { verdict: "allow" | "ask" | "deny" } }
  | { type: "pending"; approval: { id: string }; message: string }
  | { type: "warning"; message: string }
  | { type: "started" }
  | { type: "output"; stream: "stdout" | "stderr"; data: string }
  | { type: "result"; result: Result };

/** Runs a request. A refusal is a result; aborting the signal ends the command. */
export async function exec(request: Request, onEvent: (event: Event) => void, signal?: AbortSignal): Promise<Result> {
  // Flags are the operator's and the request is the model's, so it cannot change them.
  const args = ["run", "--events", "--agent", "example", "--request", "-"];
  const child = spawn("guardexec", args, { stdio: ["pipe", "pipe", "inherit"], signal });
  child.stdin.on("error", () => {}); // an early refusal closes the pipe, and the result says why
  child.stdin.end(JSON.stringify(request));

  let result: Result | undefined;
  const read = async () => {
    for await (const line of createInterface({ input: child.stdout })) {
      const event = JSON.parse(line) as Event;
      if (event.type === "result") result = event.result;
      onEvent(event);
    }
  };
  await Promise.all([read(), once(child, "close")]);
  if (!result) throw new Error("guardexec ended without a result");
  return result;
}
