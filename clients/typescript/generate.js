// Writes src/generated from the JSON Schemas.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { compile } from "json-schema-to-typescript";

await mkdir("src/generated", { recursive: true });
for (const name of ["request", "decision", "result", "event", "job", "log"]) {
  const schema = JSON.parse(await readFile(`../../schemas/${name}.schema.json`, "utf8"));
  // These say which fields go together, and would come out as "any object". src/types.ts says it instead.
  for (const key of ["title", "oneOf", "anyOf"]) delete schema[key];
  await writeFile(`src/generated/${name}.ts`, await compile(schema, name, { additionalProperties: false, format: false, bannerComment: "" }));
}
