// A whole exec tool for a chat agent: streaming, background jobs, secrets, and approve-and-resume.
import { Guard, type Job, type Request, type Result } from "@guardexec/client";

/** What the model may ask for. Secrets go by name, so it never sees a value. */
export type Input = { command: string } & Pick<Request, "background" | "secretRefs" | "description">;

export interface Chat {
  session: string;
  /** Shows text to the user as it comes. */
  show(text: string): void;
  /** Gives the model a new turn. */
  resume(text: string): void;
}

export function execTool(chat: Chat) {
  const guard = new Guard({ agent: "chat", session: chat.session });
  let cwd: string | undefined;

  return async function exec({ command, background, secretRefs, description }: Input, signal?: AbortSignal): Promise<string> {
    const result = await guard.exec(
      { command, background, secretRefs, description, cwd, waitMs: 30 * 60_000 },
      {
        signal,
        onEvent(event) {
          if (event.type === "output") chat.show(event.data);
          if (event.type === "pending") chat.show(`waiting for: ${event.approval.howToAnswer}\n`);
          if (event.type === "progress" || event.type === "resolved") chat.show(`${event.message}\n`);
        },
      },
    );
    cwd = result.cwd;
    if (!result.jobId) return `${result.stdout}${result.stderr}${ending(result)}`;

    // A pending job starts by itself once it is approved, so one wait covers both.
    const id = result.jobId;
    guard.jobs
      .wait(id)
      .then(() => guard.jobs.log(id, { tail: 50 }))
      .then(({ output, job }) => `${output}job ${id}: ${ending(job)}`, String)
      .then((text) => chat.resume(text));
    return `job ${id} is ${result.status}; you will be told when it ends`;
  };
}

function ending({ status, exitCode, reason }: Result | Job): string {
  return status === "completed" ? `exit code ${exitCode}` : `${status}: ${reason}`;
}
