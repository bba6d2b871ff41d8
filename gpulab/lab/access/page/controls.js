// The bar of controls, and the keys that do the same.

import { box, button, element } from "./dom.js";
import { groupSize, stopNumber, WARP } from "./steps.js";

/** @import { Position, Scene } from "./types" */

const PLAY_MILLISECONDS = 450;

export class Controls {
  workgroup = element("input", { type: "number", min: "0", ariaLabel: "Workgroup" });
  who = menu("Whom to follow", { workgroup: "all threads", warp: "warp", thread: "thread" });
  number = element("input", { type: "number", min: "0", ariaLabel: "Which warp or thread" });
  by = menu("Step by", { access: "by access", barrier: "by barrier" });
  play = button("Play", "Play or pause (Space)", () => this.toggle());
  scrubber = element("input", { type: "range", min: "-1", ariaLabel: "Step" });
  readout = box("readout");
  /** @type {number | undefined} */
  timer;

  /**
   * @param {() => Scene} scene
   * @param {(change: Partial<Position>) => void} move
   */
  constructor(scene, move) {
    this.scene = scene;
    this.move = move;
    const { workgroup, who, number, by, scrubber } = this;
    onNumber(workgroup, (value) => move({ workgroup: value }));
    who.addEventListener("change", () =>
      move({ who: /** @type {Position["who"]} */ (who.value), number: 0 }),
    );
    onNumber(number, (value) => move({ number: value }));
    by.addEventListener("change", () => move({ by: /** @type {Position["by"]} */ (by.value) }));
    scrubber.addEventListener("input", () => this.goTo(scrubber.valueAsNumber));
    this.root = box(
      "controls",
      button("Back", "One step back (←)", () => this.step(-1)),
      this.play,
      button("Next", "One step on (→)", () => this.step(1)),
      by,
      scrubber,
      this.readout,
      element("label", {}, "workgroup ", workgroup),
      who,
      number,
    );
  }

  draw() {
    const scene = this.scene();
    const { trace, position, stops } = scene;
    const choices = Math.ceil(groupSize(trace) / (position.who === "warp" ? WARP : 1));
    const stop = stopNumber(scene);
    Object.assign(this.workgroup, { max: trace.groups - 1, value: position.workgroup });
    Object.assign(this.number, { max: choices - 1, value: position.number });
    Object.assign(this.scrubber, { max: stops.length - 1, value: stop });
    this.workgroup.disabled = !trace.canFetch;
    this.number.hidden = position.who === "workgroup";
    this.who.value = position.who;
    this.by.value = position.by;
    this.readout.textContent = `${stop < 0 ? "all" : stop + 1} of ${stops.length}`;
  }

  /** @param {number} stop Before the first stop comes the view of them all. */
  goTo(stop) {
    const { stops } = this.scene();
    this.move({ event: stops[Math.min(stop, stops.length - 1)]?.event ?? -1 });
  }

  /**
   * @param {number} distance
   * @param {Position["by"]} [by]
   */
  step(distance, by) {
    const isChange = by !== undefined && by !== this.scene().position.by;
    if (isChange) this.move({ by });
    // A change to barriers has already moved on, to the end of the current stretch.
    if (isChange && by === "barrier" && distance > 0 && stopNumber(this.scene()) >= 0) return;
    this.goTo(stopNumber(this.scene()) + distance);
  }

  toggle() {
    if (this.timer !== undefined) return this.pause();
    const isAtEnd = () => stopNumber(this.scene()) >= this.scene().stops.length - 1;
    this.goTo(isAtEnd() ? 0 : stopNumber(this.scene()) + 1);
    this.timer = setInterval(() => (isAtEnd() ? this.pause() : this.step(1)), PLAY_MILLISECONDS);
    this.play.textContent = "Pause";
  }

  pause() {
    clearInterval(this.timer);
    this.timer = undefined;
    this.play.textContent = "Play";
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.step(-1, "access"),
      ArrowRight: () => this.step(1, "access"),
      ArrowUp: () => this.step(-1, "barrier"),
      ArrowDown: () => this.step(1, "barrier"),
      Home: () => this.goTo(-1),
      End: () => this.goTo(Infinity),
      " ": () => this.toggle(),
    };
    const { target, key } = event;
    const isField = [this.workgroup, this.who, this.number, this.by].some((one) => one === target);
    const isClick = key === " " && target instanceof HTMLButtonElement;
    if (isField || isClick || !(key in actions)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[key]();
  }
}

/**
 * @param {string} ariaLabel
 * @param {Record<string, string>} choices The words for each value.
 */
function menu(ariaLabel, choices) {
  const options = Object.entries(choices).map(([value, words]) => new Option(words, value));
  return element("select", { ariaLabel }, ...options);
}

/**
 * Apply a number as it is typed, made whole and brought within the field's range.
 * @param {HTMLInputElement} field
 * @param {(value: number) => void} apply
 */
function onNumber(field, apply) {
  field.addEventListener("input", () => {
    const typed = Math.round(field.valueAsNumber);
    if (!Number.isNaN(typed)) apply(Math.max(0, Math.min(typed, Number(field.max))));
  });
}
