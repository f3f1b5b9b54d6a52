// Plays the model's part: node main.js '{"command": "cd src"}' '{"command": "make", "background": true}'
import { execTool } from "./exec.js";

const exec = execTool({ session: "example", show: (text) => process.stderr.write(text), resume: console.log });
for (const input of process.argv.slice(2)) console.log(await exec(JSON.parse(input)));
