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
    const inner = escaped ? el("span.escaped", text) : text;
    return risky ? el("mark", inner) : inner;
  }));
  return element;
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
  element.dataset.until = moment;
  return element;
}

export function updateCountdowns() {
  for (const element of document.querySelectorAll("time.countdown")) {
    element.textContent = timeLeft(element.getAttribute("data-until") ?? "");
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
  if (seconds >= 2 * 3600) return `${Math.round(seconds / 3600)} hours left`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const element = byId("toast");
  element.textContent = text;
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => { element.hidden = true; }, 5000);
}
