// The dialogs that confirm a vote. Only the person closes one: were it to close
// by itself, the rest of what they are typing would land on the page behind it.
import { byId, setText } from "./dom.js";

/** @returns {HTMLDialogElement | null} */
export function openDialog() {
  return document.querySelector("dialog[open]");
}

/**
 * @param {string} id
 * @param {(form: FormData) => void} onConfirm
 */
export function confirmIn(id, onConfirm) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  const form = /** @type {HTMLFormElement} */ (dialog.querySelector("form"));
  const submit = /** @type {HTMLButtonElement} */ (form.querySelector("[type=submit]"));
  form.reset();
  form.onreset = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    onConfirm(new FormData(form));
  };
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat) return;
    event.preventDefault();
    submit.click();
  };
  dialog.showModal();
  dialog.querySelector(".scope")?.scrollTo(0, 0);
}

/**
 * Says in dialogs why no vote can be cast, and keeps them from being confirmed.
 * @param {string[]} ids
 * @param {string} obstacle Empty if there is none.
 */
export function blockDialogs(ids, obstacle) {
  for (const dialog of ids.map(byId)) {
    const notice = /** @type {HTMLElement} */ (dialog.querySelector(".obstacle"));
    setText(notice, obstacle);
    notice.hidden = obstacle === "";
    /** @type {HTMLButtonElement} */ (dialog.querySelector("[type=submit]")).disabled = obstacle !== "";
  }
}
