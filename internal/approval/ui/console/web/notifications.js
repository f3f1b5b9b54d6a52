// Tells of new requests: to a screen reader, and through the system while the page is not in front.
import { byId, plural } from "./dom.js";
import { address } from "./pages.js";

/** @type {number | undefined} The turn of the newest request that has been told of. */
let told;

/**
 * @param {import("./pulse.js").Pulse} pulse
 * @param {boolean} leading Only one tab notifies.
 */
export function announce({ arrived, newest, total }, leading) {
  const fresh = arrived > (told ?? arrived);
  told = Math.max(told ?? 0, arrived);
  if (!fresh || !newest) return;
  // The system may store or mirror a notification, and a command can hold a token, so it is left out.
  const body = `${newest.asker}: ${newest.rules.join(", ")}`;
  byId("news").textContent = `New request ${newest.id} from ${body}. ${plural(total, "request")} pending.`;
  if (!leading || document.hasFocus() || window.Notification?.permission !== "granted") return;
  const title = total === 1 ? "A command needs approval" : `${plural(total, "command")} need approval`;
  const options = { body, icon: "icon.svg", tag: "guardexec", renotify: true };
  new Notification(title, options).addEventListener("click", () => {
    location.hash = address("queue", { id: newest.id });
    window.focus();
  });
}

function offerPermission() {
  byId("notify").hidden = window.Notification?.permission !== "default";
}

byId("notify").addEventListener("click", () => Notification.requestPermission().then(offerPermission));
offerPermission();
