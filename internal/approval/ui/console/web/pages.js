// Moves between pages. The address keeps each page's state, as in #history?text=push.
import { byId, toast } from "./dom.js";

/**
 * @typedef {object} Page
 * @property {(params: URLSearchParams) => void} show Called on arrival, and when Back or a link changes the parameters.
 * @property {() => void | Promise<void>} [refresh] Called again and again while the page is in view.
 * @property {number} [refreshMs] The pause between two refreshes; 3 seconds by default.
 */

/** @type {Map<string, Page>} */
const pages = new Map();

/** @returns {{name: string, params: URLSearchParams}} What the address asks for. */
export function current() {
  const [, name, query] = /** @type {string[]} */ (location.hash.match(/^#?([^?]*)\??(.*)/));
  return { name: document.getElementById(`${name}-page`) ? name : "queue", params: new URLSearchParams(query) };
}

/**
 * @param {string} name
 * @param {Record<string, string> | URLSearchParams} [params] Empty ones are left out.
 * @returns {string} For a link's href, or for location.hash.
 */
export function address(name, params = {}) {
  const query = String(new URLSearchParams([...new URLSearchParams(params)].filter(([, value]) => value !== "")));
  return query ? `#${name}?${query}` : `#${name}`;
}

/**
 * Puts the current page's state into the address. It does not call show.
 * @param {Record<string, string> | URLSearchParams} params
 * @param {{push?: boolean}} [options] With push, Back returns to the state before.
 */
export function remember(params, { push = false } = {}) {
  const next = address(current().name, params);
  if (next !== location.hash) history[push ? "pushState" : "replaceState"](null, "", next);
}

/**
 * @param {string} name
 * @param {Page} page
 */
export function definePage(name, page) {
  pages.set(name, page);
  // The page's own module must run to its end first.
  queueMicrotask(() => current().name === name && route());
  const again = () => setTimeout(async () => {
    try {
      if (current().name === name && !document.hidden) await page.refresh?.();
    } finally {
      again();
    }
  }, page.refreshMs ?? 3000);
  if (page.refresh) again();
}

export function route() {
  const { name, params } = current();
  if (!pages.has(name)) {
    import(`./${name}.js`).catch(() => toast("That page could not be loaded. Reload once the console answers."));
    return;
  }
  for (const link of document.querySelectorAll(".top nav a")) {
    const target = /** @type {HTMLAnchorElement} */ (link).hash.slice(1);
    byId(`${target}-page`).hidden = target !== name;
    link.ariaCurrent = target === name ? "page" : null;
  }
  pages.get(name)?.show(params);
}

addEventListener("hashchange", route);
