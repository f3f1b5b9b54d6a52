// Building blocks. Text reaches the page only as text nodes, never as markup.

/** @typedef {{text: string, risky?: boolean, escaped?: boolean}} Segment */
/** @typedef {Node | string | false} Child */

/**
 * Makes an element from a description such as "span.chip.ask".
 * @param {string} description
 * @param {...Child} children Those that are false or empty are left out.
 * @returns {HTMLElement}
 */
export function el(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  fill(element, children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/**
 * Sets attributes, and removes those whose value is false.
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number | false>} attributes
 * @returns {E}
 */
export function attrs(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} style Classes, as in ".primary".
 * @param {() => void} onClick
 * @param {...Child} label
 * @returns {HTMLButtonElement}
 */
export function button(style, onClick, ...label) {
  const element = /** @type {HTMLButtonElement} */ (el(`button${style}`, ...label));
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

/**
 * @param {string} description
 * @param {Segment[]} segments
 * @returns {HTMLElement}
 */
export function code(description, segments) {
  const element = el(description);
  fill(element, segments.map(({ text, risky, escaped }) => {
    const inner = escaped ? el("span.escaped", text) : isolated(text);
    return risky ? el("mark", inner) : inner;
  }));
  return element;
}

const rightToLeft = String.raw`(?:(?=\p{L})[\p{scx=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}\p{sc=Nkoo}\p{sc=Adlm}][\p{M}\u200c]*)+`;
const word = new RegExp(`(${rightToLeft})`, "u");
/** Matches two or more right-to-left words in a row. */
export const phrase = new RegExp(`(${rightToLeft}(?:[ ,،؛]+${rightToLeft})+)`, "u");

/**
 * Lets each right-to-left word be read, and keeps the words in the order in which they run.
 * @param {string} text
 * @param {RegExp} [unit] What is turned as a whole.
 * @returns {Node | string}
 */
export function isolated(text, unit = word) {
  const parts = text.split(unit);
  if (parts.length === 1) return unit === word ? text : isolated(text);
  const fragment = new DocumentFragment();
  parts.forEach((part, at) => fragment.append(at % 2 ? el("bdi", part) : isolated(part)));
  return fragment;
}

/**
 * Draws what a grant covers, for an element of the class "scope".
 * @param {string[]} lines Those that belong to the line before are indented.
 */
export function scopeLines(lines) {
  return lines.map((line) => el(line.startsWith(" ") ? "code.muted" : "code", isolated(line.trimStart())));
}

/**
 * Leaves an element alone if it has the text, so that a screen reader does not say it again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {number} number
 * @param {string} noun
 * @returns {string} As in "5,000 requests".
 */
export function plural(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {string} title
 * @param {string} text
 * @returns {HTMLElement}
 */
export function emptyState(title, text) {
  return el("div.empty", el("h1", title), el("p", text));
}

/**
 * Makes an element that counts down to a moment; see updateCountdowns.
 * @param {string} moment
 * @returns {HTMLElement}
 */
export function countdown(moment) {
  const element = el("time.countdown.muted", timeLeft(moment));
  return attrs(element, { "data-until": moment, datetime: moment, title: `Until ${dateTime(moment)}` });
}

/**
 * @param {string} moment
 * @returns {string} As in "Mar 4, 2026, 17:05", in the reader's zone and language.
 */
export function dateTime(moment) {
  return new Date(moment).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function updateCountdowns() {
  for (const element of document.querySelectorAll("time.countdown")) {
    setText(element, timeLeft(element.getAttribute("data-until") ?? ""));
  }
}

/**
 * @param {string} moment
 * @returns {string}
 */
function timeLeft(moment) {
  const seconds = Math.round((Date.parse(moment) - Date.now()) / 1000);
  if (seconds <= 0) return "expired";
  if (seconds >= 2 * 86400) return `${Math.round(seconds / 86400)} days left`;
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 600) return `${Math.round(minutes / 60)} hours left`;
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
  return minutes >= 2 ? `${minutes} min left` : `${seconds} s left`;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const element = byId("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => { element.textContent = ""; }, Math.max(5000, 70 * text.length));
}
