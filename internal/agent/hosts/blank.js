import { closeSync, openSync, readSync } from "node:fs";

/**
 * Reports whether a file is empty or starts with a zero, as a full disk or a power cut can leave it.
 * spawn gives such a file to sh, which takes it for a script that succeeds.
 * @param {string} path
 */
function isBlank(path) {
  let file;
  try {
    const first = new Uint8Array(1);
    file = openSync(path, "r");
    readSync(file, first, 0, 1, 0);
    return first[0] === 0;
  } catch {
    return false; // sh cannot read it either
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
