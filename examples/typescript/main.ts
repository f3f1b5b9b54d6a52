// Usage: node dist/main.js 'COMMAND'
import { exec } from "./exec.js";

const result = await exec({ command: process.argv[2] ?? "" }, (event) => {
  if (event.type === "pending") console.log(`waiting for: guardexec approve ${event.approval.id}`);
  if (event.type === "output") process[event.stream].write(event.data);
});
console.log(result.status === "completed" ? `exit code ${result.exitCode}` : `${result.status}: ${result.reason}`);
