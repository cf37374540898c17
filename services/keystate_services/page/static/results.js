// What the answers have taught the model. People's names and notes only ever become text nodes.

import { context, get, post, trouble } from "./api.js";
import { drawCurve, drawImportance } from "./charts.js";
import { loadVideo, Player, release } from "./player.js";

const $ = (selector) => document.querySelector(selector);
const percent = (share) => (share === null ? "" : `${Math.round(100 * share)}%`);

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

export class Results {
  #model = null;
  #part = null;
  #video = null;
  #latest = null;
  #drawn = "";

  constructor() {
    this.root = $("#results");
    this.player = new Player(this.root.querySelector(".player"));
    $("#episode").max = context.survey.episodes - 1;
    $("#episode").onchange = ({ target }) => target.value && target.reportValidity() && this.#open(target.valueAsNumber, 0);
    $("#earlier").onclick = () => this.#open(this.#part.clip.episode, this.#part.clip.start - 1);
    $("#later").onclick = () => this.#open(this.#part.clip.episode, this.#part.clip.start + this.#part.clip.length);
    $("#update").onclick = () => post("model").then(() => ($("#update").hidden = true), console.warn);
    addEventListener("resize", () => {
      this.#drawn = "";
      if (this.#part && !this.root.hidden) this.#drawPart();
    });
  }

  enter() {
    this.#drawn = "";
  }

  leave() {
    this.player.setPlaying(false);
  }

  press(key) {
    return this.player.press(key);
  }

  draw(report) {
    if (this.#drawn === (this.#drawn = JSON.stringify(report))) return;
    $("#summary").textContent = report.summary.join(" ");
    this.#drawCurve(report);
    this.#drawModel(report);
    const checks = report.checks.map(({ model, verdict }) =>
      make("p", model === report.model?.digest ? "" : `Another model (${model.slice(7, 15)}). `, verdict),
    );
    $("#checks").replaceChildren(...(checks.length ? checks : ["Nobody has judged a moment yet. Do so before you look at the top moments here."]));
    const cells = (each) => [make("bdi", each.annotator), each.labels, each.skips, percent(each.agreement)];
    $("#people").replaceChildren(...report.people.map((each) => make("tr", ...cells(each).map((cell) => make("td", cell)))));
    $("#notes-title").hidden = !report.notes.length;
    $("#notes").replaceChildren(...report.notes.toReversed().map(({ annotator, choice, note, question }) => {
      const clips = question.clips.map((clip) => `episode ${clip.episode} from step ${clip.start}`).join(" and ");
      return make("li", make("bdi", note), " (", make("bdi", annotator), `, “${choice}” on ${clips})`);
    }));
  }

  #drawCurve({ curve, refit }) {
    $("#curve").toggleAttribute("hidden", !curve.length);
    const words = [];
    if (curve.length) {
      drawCurve($("#curve"), curve);
      words.push("Accuracy by the number of labels, with its 95% interval, on random pairs that no fit has seen.");
    } else {
      words.push("It begins after about ten answers that have a winner.");
    }
    if (curve.at(-1)?.true_accuracy != null) words.push("Dashed: agreement with the dataset's own reward.");
    if (refit.running) words.push("Refitting now.");
    if (refit.error) words.push(`The last refit failed, so pairs may be random. ${refit.error}`);
    $("#curve-key").textContent = words.join(" ");
  }

  #drawModel({ model, training, error, labels }) {
    const origin = model?.labels == null ? "" : `, trained on ${model.labels} labels`;
    $("#model").textContent = training ? "Training…" : model ? `Model ${model.name ?? model.digest}${origin}.` : "";
    $("#update").hidden = training || (!error && (model?.labels ?? labels) === labels);
    $("#model-warning").hidden = !($("#model-warning").textContent = error ?? model?.warning ?? "");
    $("#viewer").hidden = !model;
    if (!model || model.digest === this.#model?.digest) return;
    this.#model = model;
    $("#top-moments").replaceChildren(...this.#jumps(model.moments, (each) => `Episode ${each.episode}, step ${each.step}`));
    this.#open(model.moments[0].episode, model.moments[0].step);
  }

  #jumps(moments, words) {
    return moments.map((moment) =>
      Object.assign(make("button", words(moment)), {
        className: moment.weight < 0 ? "bad" : "good",
        onclick: () => this.#open(moment.episode, moment.step),
      }),
    );
  }

  #drawPart() {
    const { weights, clip } = this.#part;
    const scale = Math.abs(this.#model.moments[0].weight);
    this.player.onStep = drawImportance($("#importance"), weights, clip.start, scale, (step) => this.player.seek(step));
  }

  async #open(episode, step) {
    const turn = (this.#latest = {});
    try {
      const part = await get("episode", { episode, start: step });
      if (turn !== this.#latest) return;
      const same = this.#video && JSON.stringify(part.clip) === JSON.stringify(this.#part.clip);
      this.#part = part;
      this.#drawPart();
      $("#episode").value = episode;
      $("#earlier").hidden = !part.clip.start;
      $("#later").hidden = part.clip.start + part.clip.length === part.steps;
      $("#episode-moments").replaceChildren(...this.#jumps(part.moments, (each) => `Step ${each.step}`));
      if (!same) {
        this.player.say("Drawing the episode…");
        if (this.#video) release(this.#video);
        this.#video = null;
        const video = await loadVideo(part.clip);
        if (turn !== this.#latest) return release(video);
        this.player.show([(this.#video = video)], part.clip.length, { first: part.clip.start, playing: false });
      }
      this.player.seek(step - part.clip.start);
      trouble("episode");
    } catch (error) {
      trouble("episode", error.message);
    }
  }
}
