// Plays one clip, or two in step, with scrubbing and speed control.

import { context, getClip, patiently } from "./api.js";

const REST_MILLISECONDS = 500;

/** A video that is wholly in memory, with its first frame decoded. */
export async function loadVideo(span) {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, preload: "auto" });
  video.src = URL.createObjectURL(await patiently("clips", () => getClip(span)));
  await new Promise((resolve, reject) => {
    // Phones decode no frame before they play, so there the size has to do.
    video.onloadedmetadata = () => setTimeout(resolve, 200);
    video.onloadeddata = resolve;
    video.onerror = () => reject(new Error("This browser cannot play H.264 video. Use another."));
    video.load();
  });
  return video;
}

/** Browsers allow a page only so many videos. */
export function release(video) {
  URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
}

export class Player {
  #videos = [];
  #steps = 1;
  #first = 0;
  #mark = null;
  #playing = false;
  #restUntil = 0;
  #marked = false;
  #frame = 0;
  onStep = () => {};

  constructor(root) {
    root.append(document.querySelector("#player").content.cloneNode(true));
    const parts = { stage: ".stage", button: ".play", slider: "input", pin: "i", output: "output", speed: "select" };
    for (const [name, selector] of Object.entries(parts)) this[name] = root.querySelector(selector);
    this.speed.value = localStorage.getItem("keystate-speed") ?? "1";
    this.button.onclick = this.stage.onclick = () => this.setPlaying(!this.#playing);
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    this.speed.onchange = () => {
      this.#applySpeed();
      this.speed.blur();
    };
  }

  get step() {
    const shown = Math.floor((this.#videos[0]?.currentTime ?? 0) * context.survey.steps_a_second + 1e-3);
    return Math.min(shown, this.#steps - 1);
  }

  /** `first` is the number to show for the first step. Play rests for a moment at `mark`. */
  show(videos, steps, { first = 1, mark = null, playing = true } = {}) {
    this.say("");
    [this.#videos, this.#steps, this.#first, this.#mark] = [videos, steps, first, mark];
    this.stage.replaceChildren(...videos);
    this.slider.max = steps - 1;
    this.pin.hidden = mark === null;
    this.pin.style.setProperty("--at", mark / Math.max(1, steps - 1));
    this.#applySpeed();
    if (videos.some((video) => video.currentTime)) this.#goTo(0);
    this.setPlaying(playing);
    this.#follow();
  }

  /** Put words in the videos' place. */
  say(words) {
    this.setPlaying(false);
    cancelAnimationFrame(this.#frame);
    [this.#videos, this.#marked] = [[], false];
    this.stage.replaceChildren(words);
  }

  setPlaying(playing) {
    if (playing && this.#videos[0]?.ended) this.#goTo(0);
    [this.#playing, this.#restUntil] = [playing, 0];
    this.button.textContent = playing ? "Pause" : "Play";
    // A pause that comes before play has begun rejects its promise.
    for (const video of this.#videos) playing ? video.play().catch(() => {}) : video.pause();
    if (!playing && this.#videos.length) this.#goTo(this.step);
  }

  seek(step) {
    this.setPlaying(false);
    this.#goTo(Math.max(0, Math.min(step, this.#steps - 1)));
  }

  /** Whether the key was one of the player's. */
  press(key) {
    const faster = { "-": -1, "+": 1, "=": 1 }[key];
    if (key === " ") this.setPlaying(!this.#playing);
    else if (key === "," || key === ".") this.seek(this.step + (key === "," ? -1 : 1));
    else if (faster) {
      this.speed.selectedIndex = Math.max(0, Math.min(this.speed.selectedIndex + faster, this.speed.length - 1));
      this.#applySpeed();
    } else return false;
    return true;
  }

  #applySpeed() {
    localStorage.setItem("keystate-speed", this.speed.value);
    for (const video of this.#videos) video.playbackRate = Number(this.speed.value);
  }

  #goTo(step) {
    // The middle of the frame, so that rounding cannot show the one before.
    for (const video of this.#videos) video.currentTime = (step + 0.5) / context.survey.steps_a_second;
  }

  #keepInStep() {
    const [leader, ...others] = this.#videos;
    for (const video of others.filter((each) => !each.ended)) {
      // Seeking would stall it, so one that has drifted catches up by its speed.
      const behind = (leader.currentTime - video.currentTime) * context.survey.steps_a_second;
      const rate = leader.playbackRate * (Math.abs(behind) < 0.3 ? 1 : behind > 0 ? 1.3 : 0.7);
      if (video.playbackRate !== rate) video.playbackRate = rate;
    }
  }

  #advance(now) {
    if (this.#restUntil) {
      if (now >= this.#restUntil) this.setPlaying(true);
    } else if (this.#mark !== null && !this.#marked && this.step >= this.#mark) {
      for (const video of this.#videos) video.pause();
      this.#goTo(this.#mark);
      [this.#marked, this.#restUntil] = [true, now + 2 * REST_MILLISECONDS];
    } else if (this.#videos.every((video) => video.ended)) {
      [this.#marked, this.#restUntil] = [false, now + REST_MILLISECONDS];
    } else {
      this.#keepInStep();
    }
  }

  #follow() {
    if (this.#playing) this.#advance(performance.now());
    const step = this.step;
    const shown = `${this.#first + step} / ${this.#first + this.#steps - 1}`;
    if (this.output.value !== shown) [this.slider.value, this.output.value] = [step, shown];
    this.stage.classList.toggle("marked", step === this.#mark);
    this.onStep(step);
    this.#frame = requestAnimationFrame(() => this.#follow());
  }
}
