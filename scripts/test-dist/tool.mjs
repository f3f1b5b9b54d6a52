// The smallest tool on the packed client. It stands in for `guardexec check -c TEXT` and `guardexec run --wait 0 -c TEXT`.
import { Guard } from "@guardexec/client";

const guard = new Guard();
const command = process.argv.at(-1);
if (process.argv[2] === "check") {
  const decision = await guard.check({ command });
  console.log(JSON.stringify(decision));
  process.exitCode = { allow: 0, ask: 75, deny: 77 }[decision.verdict];
} else {
  const result = await guard.exec({ command, waitMs: 0 });
  console.log(result.stdout, result.stderr, result.reason);
  process.exitCode = { completed: result.exitCode, pending: 75, denied: 77 }[result.status] ?? 125;
}
