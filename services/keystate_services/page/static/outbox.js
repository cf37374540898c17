// Answers wait here, in the browser's storage, until the server has stored them. So the page need not wait
// for it, and a reload or an outage loses none.

import { context, patiently, post, trouble } from "./api.js";

const status = document.querySelector("#saved");
let sending = Promise.resolve();
let count = 0;

const prefix = () => `keystate/${context.survey.digest}/`;
const keys = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix())).sort();

export const waiting = () => keys().map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean);

function showStatus() {
  const left = keys().length;
  status.textContent = left ? `Saving ${left}…` : "All saved";
}

async function sendAll() {
  for (const key of keys()) {
    // Another window may have sent it meanwhile. Sending it twice would do no harm.
    const answer = JSON.parse(localStorage.getItem(key));
    try {
      if (answer) await patiently("answers", () => post("answers", answer), ["ALREADY_EXISTS", "INVALID_ARGUMENT"]);
    } catch (error) {
      trouble("refused", `An answer was not stored. ${error.message}`);
    }
    localStorage.removeItem(key);
    showStatus();
  }
}

export function flush() {
  showStatus();
  return (sending = sending.then(sendAll));
}

export function send(answer) {
  const order = `${Date.now()}-${String(count++).padStart(9, "0")}-${Math.random()}`;
  localStorage.setItem(prefix() + order, JSON.stringify(answer));
  trouble("refused");
  flush();
}

addEventListener("beforeunload", (event) => {
  if (context.survey && keys().length) event.preventDefault();
});
