// Keeps the connection that feeds the queue.
import { follow, messageOf } from "./api.js";
import { byId, updateCountdowns } from "./dom.js";
import { announce } from "./notifications.js";
import { showQueue } from "./queue.js";

/**
 * @typedef {object} Queue
 * @property {string} approver
 * @property {string} problem Why the queue is not live, or empty.
 * @property {number} total
 * @property {import("./card.js").Summary[]} requests The oldest ones.
 */

/** @param {Queue} queue */
function update(queue) {
  byId("banner").hidden = !queue.problem;
  byId("banner").textContent = `Disconnected. ${queue.problem}`;
  byId("status").classList.toggle("live", !queue.problem);
  byId("status").textContent = queue.problem ? "Disconnected" : `Voting as ${queue.approver}`;
  byId("count").hidden = queue.total === 0;
  byId("count").textContent = String(queue.total);
  document.title = queue.total ? `(${queue.total}) guardexec` : "guardexec";
  showQueue(queue);
  if (!queue.problem) announce(queue.requests);
}

async function stayConnected() {
  for (;;) {
    let problem = "The console process has stopped.";
    try {
      await follow("queue", update);
    } catch (error) {
      problem = messageOf(error);
    }
    update({ approver: "", problem, total: 0, requests: [] });
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

setInterval(updateCountdowns, 1000);
stayConnected();
