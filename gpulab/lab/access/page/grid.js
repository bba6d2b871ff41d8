// A grid of squares on a canvas, for cells and for threads. There can be thousands of either.

import { element } from "./dom.js";

/** @import { Look } from "./types" */

// Grounds are translucent, and fills are light under black labels, so both suit any theme.
export const UNTOUCHED = "rgba(128, 128, 128, 0.14)";
export const TOUCHED = "rgba(128, 128, 128, 0.4)";
export const LOADED = "rgba(86, 180, 233, 0.55)";
export const STORED = "rgba(230, 159, 0, 0.55)";
export const FAULTY = "#f03800";
const SMALLEST_LABEL = 8;

/**
 * Colours run from violet to yellow, and from darker to lighter for colour-blind readers.
 * @param {number} thread
 * @param {number[]} range The first thread on show, and the one after the last.
 */
export function threadColour(thread, [first, end]) {
  const along = (thread - first) / Math.max(end - first - 1, 1);
  return `oklch(${0.65 + 0.2 * along} 0.16 ${300 - 200 * along})`;
}

export class Grid {
  canvas = element("canvas");
  columns = 1;
  side = 1;

  /** @param {(square: number | undefined) => void} point Told which square the pointer is on. */
  constructor(point) {
    this.canvas.addEventListener("pointermove", (event) => point(this.squareUnder(event)));
    this.canvas.addEventListener("pointerdown", (event) => point(this.squareUnder(event)));
    this.canvas.addEventListener("pointerleave", () => point(undefined));
  }

  /** @param {MouseEvent} event */
  squareUnder({ offsetX, offsetY }) {
    return Math.floor(offsetY / this.side) * this.columns + Math.floor(offsetX / this.side);
  }

  /**
   * @param {Look[]} looks Row by row.
   * @param {number} columns
   * @param {number} side In pixels.
   */
  draw(looks, columns, side) {
    Object.assign(this, { columns, side });
    const [width, height] = [columns * side, Math.ceil(looks.length / columns) * side];
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineWidth: 2 });
    const corner = (/** @type {number} */ n) => [
      (n % columns) * side,
      Math.floor(n / columns) * side,
    ];
    const inner = side > 3 ? side - 1 : side;
    for (const [n, look] of looks.entries()) paintSquare(pen, look, corner(n), inner);
    // Outlines come last, since they overlap the neighbours.
    looks.forEach(({ outline }, n) => {
      if (!outline) return;
      const [left, top] = corner(n);
      pen.strokeStyle = outline;
      pen.strokeRect(left, top, side - 1, side - 1);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Look} look
 * @param {number[]} corner
 * @param {number} side
 */
function paintSquare(pen, { ground, fill, round, label }, [left, top], side) {
  pen.fillStyle = ground ?? UNTOUCHED;
  pen.fillRect(left, top, side, side);
  if (!fill) return;
  pen.fillStyle = fill;
  pen.beginPath();
  pen.roundRect(left, top, side, side, round ? side / 2 : 0);
  pen.fill();
  const size = label ? Math.min(12, side - 2, (1.6 * side) / label.length) : 0;
  if (!label || size < SMALLEST_LABEL) return;
  pen.font = `${size}px sans-serif`;
  pen.fillStyle = "black";
  pen.fillText(label, left + side / 2, top + side / 2 + 1);
}
