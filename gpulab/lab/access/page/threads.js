// The pane of threads, and under it the facts about whatever the pointer is on.

import { box, element } from "./dom.js";
import { FAULTY, Grid, threadColour } from "./grid.js";
import { chosenThreads, groupSize, touchesOf } from "./steps.js";
import { counted, describeCell, describeThread } from "./words.js";

/** @import { Cell, Scene, Trace } from "./types" */

// In pixels.
const THREADS_WIDTH = 224;
const THREADS_HEIGHT = 130;
const LARGEST_THREAD = 26;

const LEGEND = [
  "Point at a cell to see who touched it",
  "A disc is a load and a square a store, in its thread's colour.",
  "Pale blue was loaded since the last barrier, and pale orange stored.",
  "The stronger grey is touched at another time, or by other threads.",
];

export class ThreadPane {
  facts = box("facts");
  /** @type {number | undefined} */
  pointed;

  /**
   * @param {Trace} trace
   * @param {() => void} redraw
   * @param {(thread: number) => void} follow
   */
  constructor(trace, redraw, follow) {
    this.count = groupSize(trace);
    const [width, height] = trace.size;
    this.columns =
      height > 1 && width <= 32 ? width : Math.min(this.count, this.count > 128 ? 32 : 16);
    const rows = Math.ceil(this.count / this.columns);
    const fitting = Math.min(LARGEST_THREAD, THREADS_WIDTH / this.columns, THREADS_HEIGHT / rows);
    this.side = Math.max(Math.floor(fitting), 1);
    this.grid = new Grid((square) => {
      this.pointed = square !== undefined && square < this.count ? square : undefined;
      redraw();
    });
    this.grid.canvas.ariaLabel = "The threads of the workgroup";
    this.grid.canvas.addEventListener(
      "click",
      () => this.pointed !== undefined && follow(this.pointed),
    );
    const caption = box("caption", element("b", {}, counted(this.count, "thread")));
    this.root = box("threads", caption, this.grid.canvas, this.facts);
  }

  /**
   * The threads at work are coloured, or those that ever touch `cell` if there is one.
   * @param {Scene} scene
   * @param {Cell} [cell]
   */
  draw(scene, cell) {
    const { trace, position, finding } = scene;
    const chosen = cell ? [0, this.count] : chosenThreads(trace, position);
    const lit = cell ? threadsTouching(scene, cell) : threadsAtWork(scene);
    const parties = finding?.parties.filter(({ workgroup }) => workgroup === position.workgroup);
    const looks = Array.from({ length: this.count }, (_, thread) => {
      const isLit = lit.has(thread) && chosen[0] <= thread && thread < chosen[1];
      return {
        fill: isLit ? threadColour(thread, chosen) : undefined,
        label: `${thread}`,
        outline: parties?.some((party) => party.thread === thread) ? FAULTY : undefined,
      };
    });
    this.grid.draw(looks, this.columns, this.side);

    const otherwise = this.pointed === undefined ? LEGEND : describeThread(trace, this.pointed);
    const [heading, ...lines] = cell ? describeCell(scene, cell) : otherwise;
    this.facts.replaceChildren(element("b", {}, heading), ...lines.map((line) => box("", line)));
  }
}

/**
 * A thread that only waits at the barrier after some accesses is not at work.
 * @param {Scene} scene
 */
function threadsAtWork({ trace, current }) {
  const steps = current.length > 1 ? current.filter((step) => step.kind !== "barrier") : current;
  return new Set([...new Set(steps.map((step) => step.threads))].flatMap((n) => trace.lists[n]));
}

/**
 * @param {Scene} scene
 * @param {Cell} cell
 */
function threadsTouching(scene, cell) {
  const here = touchesOf(scene, cell).filter(
    (touch) => touch.workgroup === scene.position.workgroup,
  );
  return new Set(here.flatMap((touch) => touch.threads));
}
