// Runs in an empty project that has the packed client, in a new home whose bin/deploy needs approval.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Guard, GuardError } from "@guardexec/client";

const guard = new Guard({ agent: "test", session: "--one" });
const person = (...args: string[]) => execFileSync("guardexec", args, { encoding: "utf8" });

test("a refusal is a value", async () => {
  assert.equal((await guard.check({ argv: ["ls"] })).verdict, "allow");
  assert.equal((await guard.check({ command: "deploy" })).verdict, "ask");
  assert.match((await guard.check({ command: "" })).error ?? "", /empty/);
  assert.equal((await guard.exec({ command: "LD_PRELOAD=/none.so true" })).status, "denied");
  const left = await guard.authorize({ command: "deploy left", waitMs: 0 });
  assert.equal(left.status, "pending");
  await guard.withdraw(left.approval!.id);
  await assert.rejects(guard.withdraw(left.approval!.id), /already cancelled/);
});

test("a missing, crashed or babbling binary is an error", async () => {
  const dir = mkdtempSync(join(process.env.HOME!, "broken"));
  const allows = `echo '{"verdict":"allow","type":"result","result":{"status":"authorized"}}'`;
  const scripts = { silent: "exit 0", babbling: "echo ok", empty: "echo null", killed: `${allows}; kill -9 $$`, failed: `${allows}; exit 2` };
  for (const [name, text] of Object.entries(scripts)) writeFileSync(join(dir, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  for (const name of ["missing", ...Object.keys(scripts)]) {
    const broken = new Guard({ binary: join(dir, name) });
    await assert.rejects(broken.check({ command: "ls" }), GuardError, name);
    await assert.rejects(broken.authorize({ command: "ls" }), GuardError, name);
    await assert.rejects(broken.exec({ command: "ls" }), GuardError, name);
  }
});

test("events tell the story of an approval", async () => {
  const types = [];
  for await (const event of guard.run({ command: "deploy" })) {
    types.push(event.type);
    if (event.type === "pending") person("approve", event.approval.id, "--reason", "né 日本");
    if (event.type === "resolved") assert.equal(event.approval.reason, "né 日本");
  }
  assert.deepEqual(types, ["decision", "pending", "progress", "resolved", "started", "output", "result"]);
});

test("aborting ends a command", async () => {
  const stop = new AbortController();
  const result = await guard.exec(
    { command: "echo up; sleep 60" },
    { signal: stop.signal, onEvent: (event) => void (event.type === "output" && stop.abort()) },
  );
  assert.deepEqual([result.status, result.stdout], ["failed", "up\n"]);
  await assert.rejects(guard.exec({ command: "true" }, { signal: stop.signal }), { name: "AbortError" });
});

test("leaving the loop withdraws a request", async () => {
  for await (const event of guard.run({ command: "deploy never" })) if (event.type === "pending") break;
  assert.deepEqual(JSON.parse(person("approvals", "--json")), []);
});

test("jobs take input, and are their session's alone", async () => {
  const { jobId } = await guard.exec({ command: "cat", background: true });
  await guard.jobs.send(jobId, { text: "--eof" });
  assert.equal((await guard.jobs.wait(jobId, { text: "--eof" })).status, "running");
  assert.equal((await guard.jobs.list())[0]?.id, jobId);
  await assert.rejects(new Guard({ session: "two" }).jobs.kill(jobId), /no job/);
  assert.equal((await guard.jobs.kill(jobId)).failure, "aborted");
  let output = "";
  for await (const page of guard.jobs.follow(jobId)) output += page.output;
  assert.equal(output, "--eof\n");
});
