// The pane of memory: a grid of cells for each variable, as large as they can be and still fit.

import { box, element } from "./dom.js";
import { FAULTY, Grid, LOADED, STORED, TOUCHED, threadColour } from "./grid.js";
import { chosenThreads, eachTouch } from "./steps.js";
import { runs } from "./words.js";

/** @import { Cell, Look, Scene, Variable } from "./types" */

const MOST_ROWS = 64;
const MOST_COLUMNS = 64;
// In pixels, as viewer.css lays the panels out.
const LARGEST_CELL = 26;
const SMALLEST_CELL = 2;
const CAPTION_HEIGHT = 18;
const CAPTION_LETTER = 6.5;
const PANEL_GAP = 10;

class Panel {
  caption = box("caption");
  /** @type {number[]} */
  rows = [];
  /** @type {number[]} */
  columns = [];
  /** @type {Map<number, Look>} */
  looks = new Map();

  /**
   * @param {Variable} variable
   * @param {(cell: Cell | undefined) => void} point
   */
  constructor(variable, point) {
    this.variable = variable;
    this.grid = new Grid((square) => {
      const index = square === undefined ? undefined : this.cells()[square];
      point(index === undefined ? undefined : { variable, index });
    });
    this.grid.canvas.ariaLabel = `The cells of ${variable.name}`;
    this.root = box("panel", this.caption, this.grid.canvas);
  }

  /** The cells on show, row by row. */
  cells() {
    const { columns: width, cells } = this.variable;
    const all = this.rows.flatMap((row) => this.columns.map((column) => row * width + column));
    return all.filter((cell) => cell < cells);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { name, space, cells, columns: width } = this.variable;
    const height = Math.ceil(cells / width);
    this.looks = cellLooks(scene, name);
    const touched = [...this.looks.keys()];
    const faulty = scene.finding?.variable === name ? scene.finding.cell : null;
    const focus = faulty ?? touched.find((cell) => this.looks.get(cell)?.fill) ?? touched[0] ?? 0;
    this.rows = crop(height, MOST_ROWS, touched, focus, (cell) => Math.floor(cell / width));
    this.columns = crop(width, MOST_COLUMNS, touched, focus, (cell) => cell % width);
    const rows = this.rows.length < height ? `, rows ${runs(this.rows)}` : "";
    const columns = this.columns.length < width ? `, columns ${runs(this.columns)}` : "";
    this.caption.replaceChildren(element("b", {}, name), ` ${space}${rows}${columns}`);
  }

  /** @param {number} side */
  draw(side) {
    const looks = this.cells().map((cell) => this.looks.get(cell) ?? {});
    this.grid.draw(looks, this.columns.length, side);
  }
}

/**
 * The rows or the columns to draw. If there are too many, these are the touched ones, and if there
 * are still too many, those around the cell in `focus`.
 * @param {number} count
 * @param {number} most
 * @param {number[]} touched
 * @param {number} focus
 * @param {(cell: number) => number} lineOf
 */
function crop(count, most, touched, focus, lineOf) {
  if (count <= most / 2) return Array.from({ length: count }, (_, n) => n);
  const lines = [...new Set([focus, ...touched].map(lineOf))].toSorted((a, b) => a - b);
  const start = most * Math.floor(lines.indexOf(lineOf(focus)) / most);
  return lines.slice(start, start + most);
}

/**
 * How to draw each cell of a variable that the workgroup ever touches.
 * @param {Scene} scene
 * @param {string} name
 */
function cellLooks({ trace, position, current, finding }, name) {
  /** @type {Map<number, Look>} */
  const looks = new Map();
  const chosen = chosenThreads(trace, position);
  const onShow = new Set(current);
  const phase = current[0]?.phase;
  for (const step of trace.workgroups[position.workgroup]?.steps ?? []) {
    if (step.access?.variable !== name) continue;
    const isRecent = step.phase === phase && step.event < position.event;
    const isStore = step.kind === "store";
    eachTouch(trace, step, (cell, thread) => {
      const look = looks.get(cell) ?? { ground: TOUCHED };
      looks.set(cell, look);
      if (onShow.has(step) && chosen[0] <= thread && thread < chosen[1]) {
        addThread(look, thread, isStore, chosen);
      } else if (isRecent && look.ground !== STORED) {
        look.ground = isStore ? STORED : LOADED;
      }
    });
  }
  if (finding?.variable === name && finding.cell !== null) {
    looks.set(finding.cell, { ...looks.get(finding.cell), outline: FAULTY });
  }
  return looks;
}

/**
 * A cell is coloured as the first thread to touch it. A + says that others do too.
 * @param {Look} look
 * @param {number} thread
 * @param {boolean} isStore
 * @param {number[]} chosen
 */
function addThread(look, thread, isStore, chosen) {
  if (!look.label) {
    Object.assign(look, { fill: threadColour(thread, chosen), label: `${thread}`, round: true });
  } else if (look.label !== `${thread}` && !look.label.endsWith("+")) {
    look.label += "+";
  }
  look.round &&= !isStore;
}

export class MemoryPane {
  root = box("memory");

  /**
   * @param {Variable[]} variables
   * @param {(cell: Cell | undefined) => void} point
   */
  constructor(variables, point) {
    this.panels = variables.map((variable) => new Panel(variable, point));
    this.root.append(...this.panels.map((panel) => panel.root));
  }

  /** @param {Scene} scene */
  draw(scene) {
    for (const panel of this.panels) panel.update(scene);
    let side = LARGEST_CELL;
    while (side > SMALLEST_CELL && !this.fits({ storage: side, workgroup: side })) side--;
    // Any room that is left goes to workgroup memory, whose cells a reader points at most.
    const sides = { storage: side, workgroup: side };
    for (let larger = side + 1; larger <= LARGEST_CELL; larger++) {
      if (this.fits({ storage: side, workgroup: larger })) sides.workgroup = larger;
    }
    for (const panel of this.panels) panel.draw(sides[panel.variable.space]);
  }

  /**
   * Whether the panels fit with cells of these sizes, wrapping as words do.
   * @param {Record<Variable["space"], number>} sides
   */
  fits(sides) {
    const room = this.root.getBoundingClientRect();
    let [left, top, bottom] = [0, 0, 0];
    for (const { rows, columns, caption, variable } of this.panels) {
      const side = sides[variable.space];
      if (columns.length * side > room.width) return false;
      const width = Math.max(columns.length * side, caption.textContent.length * CAPTION_LETTER);
      if (left && left + width > room.width) [left, top] = [0, bottom + PANEL_GAP];
      left += width + PANEL_GAP;
      const captions = Math.ceil(width / room.width);
      bottom = Math.max(bottom, top + captions * CAPTION_HEIGHT + rows.length * side);
    }
    return bottom <= room.height;
  }
}
