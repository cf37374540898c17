// Signs a person in, switches between the views, and passes keys to the one on show.

import { context, get, patiently, pause, post, trouble } from "./api.js";
import { Asking } from "./asking.js";
import { flush } from "./outbox.js";
import { Results } from "./results.js";

const REPORT_MILLISECONDS = 1000;
const $ = (selector) => document.querySelector(selector);
let view = null;

function entered(form) {
  const input = form.querySelector("input");
  form.hidden = false;
  input.select();
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      input.blur();
      form.hidden = true;
      resolve(input.value.trim());
    };
  });
}

async function signIn() {
  context.secret = location.hash.slice(1) || (sessionStorage.getItem("keystate-token") ?? "");
  while (!context.survey) {
    try {
      context.survey = await patiently("survey", () => get("survey"), ["UNAUTHENTICATED"]);
    } catch (error) {
      trouble("token", context.secret ? `That is not right. ${error.message}` : error.message);
      // A header takes no other characters, and nor does a token.
      context.secret = (await entered($("#token"))).replace(/[^!-~]/g, "?");
      sessionStorage.setItem("keystate-token", context.secret);
    }
  }
  trouble("token");
  document.title = `${($("#survey").textContent = context.survey.name)} · keystate`;
  flush();
}

// Each window has its own person. The browser only suggests the last one.
async function askName() {
  Object.assign($("#name input"), { value: localStorage.getItem("keystate-person") ?? "", maxLength: context.survey.person_letters });
  context.person = sessionStorage.getItem("keystate-person");
  while (!context.person) {
    const name = (await entered($("#name"))).toWellFormed();
    try {
      await patiently("questions", () => post("questions", { annotator: name, count: 0, topic: "moments" }), ["INVALID_ARGUMENT"]);
      for (const storage of [sessionStorage, localStorage]) storage.setItem("keystate-person", (context.person = name));
    } catch (error) {
      trouble("name", error.message);
    }
  }
  trouble("name");
  $("#person bdi").textContent = context.person;
  $("#person").onclick = () => {
    sessionStorage.removeItem("keystate-person");
    location.reload();
  };
}

/** Keep a view that needs the full model up to date, for as long as it is on show. */
async function followModel(turn, show) {
  await flush();
  for (let asked = false; view === turn; ) {
    const began = performance.now();
    let report = await patiently("report", () => get("report"));
    if (!report.model && !report.training && !(asked && report.error)) {
      report = { ...report, ...(await patiently("report", () => post("model"))) };
    }
    asked = true;
    if (view === turn && show(report) === "done") return;
    // A report on very many answers is slow, and must leave the server time for those who are labelling.
    await pause(Math.min(REPORT_MILLISECONDS + 10 * (performance.now() - began), 30_000));
  }
}

function start() {
  const views = { pairs: new Asking("pairs"), moments: new Asking("moments"), results: new Results() };
  let checked = null;

  function offerMoments({ model, error }) {
    if (model?.digest !== checked) views.moments.clear(model ? "Drawing the clips…" : (error ?? "Training a model to check…"));
    if (!model) return;
    checked = model.digest;
    views.moments.enter();
    return "done";
  }

  function open(name) {
    view?.shown.leave();
    view = { shown: views[name] };
    sessionStorage.setItem("keystate-view", name);
    for (const button of document.querySelectorAll("nav button")) {
      button.ariaCurrent = button.dataset.view === name ? "page" : null;
      views[button.dataset.view].root.hidden = button.dataset.view !== name;
    }
    if (name === "moments") return followModel(view, offerMoments);
    view.shown.enter();
    if (name === "results") followModel(view, (report) => views.results.draw(report));
  }

  $("nav").onclick = ({ target }) => target.dataset.view && open(target.dataset.view);
  $("nav").hidden = $("#standing").hidden = false;
  open(sessionStorage.getItem("keystate-view") ?? "pairs");
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches("select, input:not([type=range])")) {
    if (key === "Enter" || key === "Escape") target.blur();
  } else if (!(key === " " && target.matches("button"))) {
    if (view.shown.press(key.length === 1 ? key.toLowerCase() : key, event.repeat)) event.preventDefault();
  }
});
// Otherwise the space bar would press a button again that the mouse has just used.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("hashchange", () => location.reload());

await signIn();
await askName();
start();
