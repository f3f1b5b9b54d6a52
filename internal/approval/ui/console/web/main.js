// The parts of the frame that tell of the queue and the connection, on every page.
import { attrs, byId, el, setText, updateCountdowns } from "./dom.js";
import { announce } from "./notifications.js";
import { route } from "./pages.js";
import { onPulse } from "./pulse.js";

const count = attrs(el("span.count"), { id: "count" });
document.querySelector('nav a[href="#queue"]')?.append(" ", count);

onPulse((pulse, leading) => {
  const { problem, connecting, approver, total } = pulse;
  byId("banner").hidden = !problem;
  setText(byId("banner"), problem && `Disconnected. ${problem} Trying again; what you see may be out of date.`);
  byId("status").classList.toggle("live", !problem && !connecting);
  setText(byId("status"), connecting ? "Connecting" : problem ? "Disconnected" : `Voting as ${approver}`);
  count.hidden = total === 0;
  setText(count, total.toLocaleString("en"));
  document.title = `${problem ? "(disconnected) " : total ? `(${total}) ` : ""}guardexec`;
  if (!problem && !connecting) announce(pulse, leading);
});
route();
setInterval(updateCountdowns, 1000);
