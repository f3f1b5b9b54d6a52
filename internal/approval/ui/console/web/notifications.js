// Tells the approver of new requests while the page is not in front.
import { byId } from "./dom.js";

/** @type {Set<string> | undefined} */
let seen;

/** @param {import("./card.js").Summary[]} requests */
export function announce(requests) {
  const fresh = requests.filter(({ id }) => seen && !seen.has(id));
  seen = new Set(requests.map(({ id }) => id));
  if (fresh.length === 0 || document.hasFocus() || window.Notification?.permission !== "granted") return;
  // The system may store or mirror a notification, and a command can hold a token, so it is left out.
  const { asker, rules } = fresh[0];
  const title = fresh.length === 1 ? "A command needs approval" : `${fresh.length} commands need approval`;
  const notification = new Notification(title, { body: `${asker}: ${rules.join(", ")}`, icon: "icon.svg", tag: "guardexec" });
  notification.addEventListener("click", () => {
    location.hash = "queue";
    window.focus();
  });
}

function offerPermission() {
  byId("notify").hidden = window.Notification?.permission !== "default";
}

byId("notify").addEventListener("click", () => Notification.requestPermission().then(offerPermission));
offerPermission();
