// Questions about a trace: which steps are on show, and which cells they touch.

/** @import { Cell, Finding, Position, Scene, Step, Trace } from "./types" */

export const WARP = 32;

/** @param {Trace} trace */
export function groupSize(trace) {
  return trace.size[0] * trace.size[1] * trace.size[2];
}

/**
 * The first of the chosen threads, and the one after the last.
 * @param {Trace} trace
 * @param {Position} position
 */
export function chosenThreads(trace, { who, number }) {
  if (who === "workgroup") return [0, groupSize(trace)];
  const count = who === "warp" ? WARP : 1;
  return [number * count, Math.min((number + 1) * count, groupSize(trace))];
}

/**
 * @param {Trace} trace
 * @param {Position} position
 * @param {Finding} [finding]
 * @returns {Scene}
 */
export function sceneAt(trace, position, finding) {
  const [first, end] = chosenThreads(trace, position);
  const isChosen = trace.lists.map((list) => list.some((n) => first <= n && n < end));
  const all = trace.workgroups[position.workgroup]?.steps ?? [];
  // A barrier concerns every thread, even one that fails to reach it.
  const steps = all.filter((step) => step.kind === "barrier" || isChosen[step.threads]);
  const byAccess = position.by === "access";
  const stops = steps.filter((step, n) => byAccess || step.phase !== steps[n + 1]?.phase);
  const stop = stops.find((step) => step.event >= position.event) ?? stops.at(-1);
  if (position.event < 0 || !stop) {
    return { trace, position: { ...position, event: -1 }, steps, stops, current: steps, finding };
  }
  const current = byAccess ? [stop] : steps.filter((step) => step.phase === stop.phase);
  return { trace, position: { ...position, event: stop.event }, steps, stops, current, finding };
}

/**
 * Which stop the scene is at, or -1 if it shows them all.
 * @param {Scene} scene
 */
export function stopNumber({ stops, position }) {
  return stops.findIndex((step) => step.event === position.event);
}

/**
 * Call `visit` for each cell that a step touches, with the thread that touches it.
 * @param {Trace} trace
 * @param {Step} step
 * @param {(cell: number, thread: number) => void} visit
 */
export function eachTouch({ lists }, { threads, access }, visit) {
  if (!access) return;
  lists[access.offsets].forEach((offset, n) => {
    for (let part = 0; part < access.width; part++) {
      visit(access.base + offset + part, lists[threads][n]);
    }
  });
}

/**
 * Every step that touches a cell, with the threads that do. Each workgroup has its own workgroup
 * memory, but storage is shared, so the other workgroups are searched too.
 * @param {Scene} scene
 * @param {Cell} cell
 */
export function touchesOf({ trace, position }, { variable, index }) {
  const others = variable.space === "storage" ? Object.keys(trace.workgroups).map(Number) : [];
  const touches = [];
  for (const workgroup of new Set([position.workgroup, ...others])) {
    for (const step of trace.workgroups[workgroup]?.steps ?? []) {
      if (step.access?.variable !== variable.name) continue;
      /** @type {number[]} */
      const threads = [];
      eachTouch(trace, step, (cell, thread) => cell === index && threads.push(thread));
      if (threads.length) touches.push({ workgroup, step, threads });
    }
  }
  return touches;
}
