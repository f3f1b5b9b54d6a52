// Keeps every tab told whether the console is alive and the queue has changed.
// One tab asks for all, since a browser has only six connections to a server.
import { call, heardAt, messageOf, token } from "./api.js";

/**
 * @typedef {object} Pulse
 * @property {number} version
 * @property {string} approver
 * @property {string} problem Why the queue is not live, or empty.
 * @property {boolean} connecting
 * @property {number} total
 * @property {import("./card.js").Summary | null} newest
 * @property {number} arrived
 */

/** The process answers within two seconds, or is taken to be away. */
const patienceMs = 6000;
/** How long a pulse may take while the page still loads, or other calls are answered. */
const busyMs = 30000;
const retryMs = 1000;

// A tab left over from an earlier start has another token, and must not speak for this one.
const name = `pulse ${token}`;
const otherTabs = new BroadcastChannel(name);
/** @type {((pulse: Pulse, leading: boolean) => void)[]} */
const listeners = [];
/** @type {Pulse} */
export let latest = { version: -1, approver: "", problem: "", connecting: true, total: 0, newest: null, arrived: 0 };
let leading = false;
let watchdog = 0;

/** @param {(pulse: Pulse, leading: boolean) => void} listener Leading is true in one tab only. */
export function onPulse(listener) {
  listeners.push(listener);
  listener(latest, leading);
}

/** @param {Pulse} pulse */
function tell(pulse) {
  latest = pulse;
  for (const listener of listeners) listener(pulse, leading);
  clearTimeout(watchdog);
  // The leading tab may hang.
  if (!leading) watchdog = window.setTimeout(async () => tell(await ask("")), patienceMs + 2 * retryMs);
}

/**
 * @param {number | ""} after
 * @returns {Promise<Pulse>}
 */
async function ask(after) {
  const control = new AbortController(), asked = performance.now();
  const watch = setInterval(() => {
    const now = performance.now(), silent = now - Math.max(asked, heardAt) > patienceMs;
    if (silent && !latest.connecting || now - asked > busyMs) control.abort();
  }, retryMs / 2);
  try {
    return await call(`pulse?after=${after}`, undefined, control.signal);
  } catch (error) {
    return { ...latest, version: -1, connecting: false, problem: messageOf(error) };
  } finally {
    clearInterval(watch);
  }
}

async function lead() {
  leading = true;
  for (;;) {
    tell(await ask(latest.version));
    otherTabs.postMessage(latest);
    if (latest.version < 0) await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
}

otherTabs.onmessage = (/** @type {MessageEvent<Pulse>} */ event) => tell(event.data);
ask("").then((pulse) => {
  tell(pulse);
  navigator.locks.request(name, lead);
});
