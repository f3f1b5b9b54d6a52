// An approver in a terminal, written against the documented protocol alone.
//
//   node approver.js NATS_URL LOGIN_FILE KEY_FILE
//
// LOGIN_FILE is from `guardexec key nats`, and KEY_FILE an approver's key without a passphrase.
import { createHash, createPrivateKey, createPublicKey, sign, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { connect, nkeyAuthenticator, nkeys } from "@nats-io/transport-node";

/** @param {Buffer | string} data */
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

/**
 * Escapes what could hide or reorder text. All of a request is the requester's.
 * @param {string} text
 */
const visible = (text) => text.replace(/(?! )[\p{C}\p{Z}\p{DI}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * Reads an unencrypted OpenSSH Ed25519 key. Its private part is the seed and then the public key.
 * @param {string} path
 */
function readKey(path) {
  const file = Buffer.from(readFileSync(path, "utf8").replace(/-----.*-----/g, ""), "base64");
  const start = file.indexOf("\0\0\0\vssh-ed25519");
  const blob = file.subarray(start, start + 51);
  const x = blob.subarray(-32);
  const d = file.subarray(file.lastIndexOf(x) - 32, file.lastIndexOf(x));
  const jwk = { kty: "OKP", crv: "Ed25519", x: x.toString("base64url"), d: d.toString("base64url") };
  return { name: `ssh-ed25519 ${blob.toString("base64")}`, secret: createPrivateKey({ key: jwk, format: "jwk" }) };
}

/**
 * Reads a request, and checks that the key it names has signed it.
 * @param {Buffer} bytes
 * @param {string} signature In base64.
 */
function open(bytes, signature) {
  const request = JSON.parse(bytes.toString());
  const x = Buffer.from(request.requester.key.split(" ")[1], "base64").subarray(-32).toString("base64url");
  const signer = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
  const digest = sha256(bytes);
  const valid = verify(null, Buffer.from(`guardexec-request-v1\n${digest}\n`), signer, Buffer.from(signature, "base64"));
  return valid && /^[0-9a-f]{8}$/.test(request.id) ? { ...request, digest } : undefined;
}

/**
 * @param {{digest: string, expires: string}} request
 * @param {"allow-once" | "deny"} decision
 * @param {string} reason
 */
function vote({ digest, expires: end }, decision, reason) {
  const [time, expires] = [Date.now(), Date.parse(end)].map((ms) => Math.floor(ms / 1000));
  const bytes = `guardexec-vote-v1\ndigest:${digest}\ndecision:${decision}\ntime:${time}\nexpires:${expires}\n` +
    `person:\nreason:${sha256(reason)}\nscope:${sha256("")}\nuntil:0\nkey:${key.name}\n`;
  const signature = sign(null, Buffer.from(bytes), key.secret).toString("base64");
  return { v: 1, digest, decision, time, expires, reason, key: key.name, signature };
}

/**
 * @param {string} subject
 * @param {object} message
 */
async function call(subject, message) {
  const reply = (await nats.request(subject, JSON.stringify(message), { timeout: 10_000 })).json();
  if (!reply.ok) throw new Error(reply.error.message);
  return reply.result;
}

/** Yields what is pending and then what is new. Subscribing first leaves no gap. */
async function* requests() {
  const announcements = nats.subscribe("guardexec.approval.requested.*");
  let after = "";
  do {
    const page = await call("guardexec.approval.list", { after });
    for (const { request } of page.entries) yield open(Buffer.from(request.bytes, "base64"), request.signature);
    after = page.next;
  } while (after);
  for await (const message of announcements) {
    yield open(Buffer.from(message.data), message.headers?.get("Guardexec-Signature") ?? "");
  }
}

const [url, loginFile, keyFile] = process.argv.slice(2);
const key = readKey(keyFile);
const seed = Buffer.from(readFileSync(loginFile, "utf8").trim());
const nats = await connect({
  servers: url, authenticator: nkeyAuthenticator(seed), inboxPrefix: `_INBOX.${nkeys.fromSeed(seed).getPublicKey()}`,
});
const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const seen = new Set();

for await (const request of requests()) {
  if (!request || seen.has(request.digest)) continue;
  seen.add(request.digest);
  console.log(`${request.id} in ${visible(request.cwd)}: ${visible(request.command)}`);
  console.log("Type yes to approve it once, or a reason to deny it.");
  const { value: answer, done } = await answers.next();
  if (done) break;
  const signed = answer === "yes" ? vote(request, "allow-once", "") : vote(request, "deny", answer);
  await call(`guardexec.approval.vote.${request.id}`, signed).then(
    (status) => console.log(`${request.id} is ${visible(status.state)}`),
    (error) => console.log(`the vote was refused: ${visible(error.message)}`));
}
await nats.close();
