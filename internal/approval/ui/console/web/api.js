// Calls to the process that serves this page. Only pulse.js may hold a call open: a browser
// has six connections for all tabs together. A page asks again instead (refresh in pages.js).
import { el, fill } from "./dom.js";

export const token = new URLSearchParams(location.search).get("token");

/** When the process last answered any call, by performance.now. */
export let heardAt = 0;

/** The process answered, and said no. After any other error, it may have done what was asked. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {object} [body] Makes it a POST.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
async function send(path, body, signal) {
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
    signal,
  });
  heardAt = performance.now();
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function call(path, body, signal) {
  return (await send(path, body, signal)).json();
}

/** @type {WeakMap<Element, AbortController>} */
const loading = new WeakMap();

/**
 * Fills an element from a call, or with its error. A later load of the same element wins.
 * @template T
 * @param {Element} element
 * @param {string} path
 * @param {object | undefined} body
 * @param {(reply: T) => import("./dom.js").Child[]} render
 */
export async function load(element, path, body, render) {
  loading.get(element)?.abort();
  const controller = new AbortController();
  loading.set(element, controller);
  try {
    fill(element, render(await call(path, body, controller.signal)));
  } catch (error) {
    if (!controller.signal.aborted) fill(element, [el("p.notice.deny", messageOf(error))]);
  }
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  if (error instanceof TypeError || error instanceof DOMException) return "The console process does not answer.";
  return error instanceof Error ? error.message : String(error);
}
