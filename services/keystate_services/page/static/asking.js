// One person's run of questions on one topic: pairs to compare, or moments to judge.

import { context, patiently, pause, post, trouble } from "./api.js";
import { flush, send, waiting } from "./outbox.js";
import { loadVideo, Player, release } from "./player.js";

const LOADED_AHEAD = 4;
const KEPT_FOR_UNDO = 3;
const NONE_LEFT = { pairs: "You have answered every pair.", moments: "You have judged every moment." };

const idOf = ({ clips, step, scores }) => JSON.stringify([clips.map((clip) => Object.values(clip)).sort(), step, scores]);
const revised = (question) => ({ ...question, revision: question.revision + 1 });

export class Asking {
  // Each entry has a question, and its videos once they are loaded. The first of the queue is on show.
  #queue = [];
  #history = [];
  #shown = null;
  #answered = 0;
  #started = false;
  #filling = false;
  #waitingFor = "Drawing the clips…";

  constructor(topic) {
    this.topic = topic;
    this.root = document.getElementById(topic);
    this.root.querySelector(".others").append(document.querySelector("#others").content.cloneNode(true));
    this.player = new Player(this.root.querySelector(".player"));
    this.note = this.root.querySelector(".note");
    this.note.maxLength = context.survey.note_letters;
    this.buttons = [...this.root.querySelectorAll("[data-choice]")];
    for (const button of this.buttons) button.onclick = () => this.#choose(button.dataset.choice);
  }

  enter() {
    this.#show();
    this.#fill();
  }

  leave() {
    this.#shown = null;
    this.player.say("");
  }

  /** Drop the questions that are waiting, and show these words until there are others. */
  clear(words) {
    for (const entry of this.#queue.splice(0)) entry.videos?.forEach(release);
    this.#waitingFor = words;
    this.#show();
  }

  press(key, repeated) {
    const button = this.buttons.find((each) => each.dataset.keys.split(" ").includes(key));
    // A key that is held down must not answer questions that nobody has seen.
    if (button && !repeated) button.click();
    return Boolean(button) || this.player.press(key);
  }

  #choose(choice) {
    const undoing = choice === "undo";
    const entry = undoing ? this.#history.at(-1) : this.#queue[0];
    if (undoing) entry.question = revised(entry.question);
    else entry.note = this.note.value.trim().toWellFormed();
    send({ annotator: context.person, question: entry.question, choice, note: undoing ? "" : entry.note });
    if (undoing) {
      entry.question = revised(entry.question);
      this.#queue.unshift(this.#history.pop());
    } else {
      this.#history.push(this.#queue.shift());
    }
    this.#answered += undoing ? -1 : 1;
    this.#show();
    const old = this.#history.at(-1 - KEPT_FOR_UNDO);
    old?.videos?.forEach(release);
    delete old?.videos;
    this.#fill();
  }

  #show() {
    const entry = this.#queue[0]?.videos && !this.root.hidden ? this.#queue[0] : null;
    for (const button of this.buttons) {
      button.disabled = button.dataset.choice === "undo" ? !this.#history.length : !entry;
    }
    this.root.querySelector(".count").textContent = `${this.#answered} answered`;
    if (!entry) this.player.say(this.#queue.length ? "Drawing the clips…" : this.#waitingFor);
    else if (entry !== this.#shown) {
      const { clips, step } = entry.question;
      const steps = Math.max(...clips.map((clip) => clip.length));
      this.player.show(entry.videos, steps, { mark: step === undefined ? null : step - clips[0].start });
      this.note.value = entry.note ?? "";
    }
    this.#shown = entry;
  }

  /** Whether there were any more. */
  async #askForMore() {
    // Earlier visits' answers first, or their questions would come again.
    if (!this.#started) await flush();
    const reply = await patiently("questions", () =>
      post("questions", {
        annotator: context.person,
        topic: this.topic,
        count: Math.max(1, LOADED_AHEAD - this.#queue.length),
        held: [...this.#queue, ...waiting().filter((each) => each.annotator === context.person)]
          .map((each) => each.question)
          .slice(0, 1000),
        recent: !this.#started,
      }),
    );
    if (!this.#started) [this.#started, this.#history, this.#answered] = [true, reply.recent, reply.answered];
    const known = new Set([...this.#queue, ...this.#history].map((entry) => idOf(entry.question)));
    const fresh = reply.questions.filter((question) => !known.has(idOf(question)));
    this.#queue.push(...fresh.map((question) => ({ question })));
    this.#waitingFor = reply.questions.length ? "Drawing the clips…" : NONE_LEFT[this.topic];
    return fresh.length > 0;
  }

  // One question's clips at a time, so that the next comes first and answers always find a free connection.
  async #fill() {
    if (this.#filling) return;
    this.#filling = true;
    try {
      for (;;) {
        const entry = this.#queue.slice(0, LOADED_AHEAD).find((each) => !each.videos);
        if (entry) entry.videos = await Promise.all(entry.question.clips.map(loadVideo));
        else if (this.#queue.length >= LOADED_AHEAD || this.root.hidden) break;
        else if (!(await this.#askForMore()) && this.#queue.every((each) => each.videos)) {
          pause(3000).then(() => this.#fill());
          break;
        }
        this.#show();
      }
    } catch (error) {
      trouble("video", error.message);
    }
    this.#filling = false;
    this.#show();
  }
}
