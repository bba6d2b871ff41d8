// The viewer's sentences.

import { chosenThreads, groupSize, touchesOf, WARP } from "./steps.js";

/** @import { Access, Cell, Scene, Step, Trace } from "./types" */

const MOST_TOUCHES = 5;
const MOST_RUNS = 3;
const SECTOR_BYTES = 32;
const BANKS = 32;
const BANK_BYTES = 4;

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Ascending numbers in short, as in "0–15, 32".
 * @param {number[]} numbers
 */
export function runs(numbers) {
  const firsts = numbers.filter((number, n) => numbers[n - 1] !== number - 1);
  const lasts = numbers.filter((number, n) => numbers[n + 1] !== number + 1);
  const all = firsts.map((first, n) => (first === lasts[n] ? first : `${first}–${lasts[n]}`));
  return (all.length > MOST_RUNS ? [all[0], all[1], "…", all.at(-1)] : all).join(", ");
}

/** @param {number[]} threads */
function nameThreads(threads) {
  return `thread${threads.length === 1 ? "" : "s"} ${runs(threads)}`;
}

/** @param {number} phase */
function namePhase(phase) {
  return phase ? `after barrier ${phase}` : "before any barrier";
}

/**
 * A cell as WGSL would name it.
 * @param {Cell} cell
 */
export function nameCell({ variable, index }) {
  let rest = Math.floor(index / variable.cellsPerElement);
  let indices = "";
  for (const length of variable.lengths.toReversed()) {
    indices = `[${rest % length}]${indices}`;
    rest = Math.floor(rest / length);
  }
  const part = variable.cellsPerElement > 1 ? `, scalar ${index % variable.cellsPerElement}` : "";
  return variable.name + indices + part;
}

/**
 * What the steps on show do.
 * @param {Scene} scene
 */
export function describeScene(scene) {
  const { trace, position, current } = scene;
  const last = current.at(-1);
  if (!(position.workgroup in trace.workgroups)) {
    return `Fetching workgroup ${position.workgroup} from Python, which must be running and idle.`;
  }
  if (!last) return "These threads touch no memory.";
  if (position.event >= 0 && position.by === "access") return describeStep(scene, last);
  const [loads, stores, barriers] = ["load", "store", "barrier"].map((kind) =>
    counted(current.filter((step) => step.kind === kind).length, kind),
  );
  if (position.event < 0) return `All of ${trace.name} at once: ${loads}, ${stores}, ${barriers}.`;
  const until = last.kind === "barrier" ? `the barrier on ${last.place}` : "the end";
  return `From ${last.phase ? `barrier ${last.phase}` : "the start"} to ${until}: ${loads}, ${stores}.`;
}

/**
 * @param {Scene} scene
 * @param {Step} step
 */
function describeStep(scene, step) {
  const { trace, position } = scene;
  const everyone = trace.lists[step.threads];
  if (step.kind === "barrier") {
    const arrived = `${everyone.length} of ${counted(groupSize(trace), "thread")}`;
    return `On ${step.place}: barrier ${step.phase + 1}, reached by ${arrived}.`;
  }
  const [first, end] = chosenThreads(trace, position);
  const threads = everyone.filter((thread) => first <= thread && thread < end);
  const where = `On ${step.place}, ${namePhase(step.phase)}:`;
  if (!step.access) return `${where} a fault in ${nameThreads(threads)}.`;
  const what = `${step.kind === "load" ? "a load from" : "a store to"} ${step.access.variable}`;
  return `${where} ${what} by ${nameThreads(threads)}. ${describeCost(trace, step.access, threads)}`;
}

/**
 * @param {Trace} trace
 * @param {Access} access
 * @param {number[]} threads
 */
function describeCost(trace, access, threads) {
  const warps = [...new Set(threads.map((thread) => Math.floor(thread / WARP)))];
  const cost = warps.reduce((sum, warp) => sum + trace.lists[access.costs][warp], 0);
  const space = trace.variables.find(({ name }) => name === access.variable)?.space;
  const amount = counted(cost, space === "storage" ? "sector" : "bank conflict");
  return `${amount} in ${warps.length === 1 ? `warp ${warps[0]}` : `${warps.length} warps`}.`;
}

/**
 * A heading for a cell, and a line for each access to it, of those nearest the current step.
 * @param {Scene} scene
 * @param {Cell} cell
 */
export function describeCell(scene, cell) {
  const { trace, position } = scene;
  const byte = cell.index * cell.variable.itemsize;
  const inStorage = cell.variable.space === "storage";
  const home = inStorage
    ? `sector ${Math.floor(byte / SECTOR_BYTES)}`
    : `bank ${Math.floor(byte / BANK_BYTES) % BANKS}`;
  const touches = touchesOf(scene, cell);
  const past = touches.findLastIndex(
    ({ workgroup, step }) => workgroup === position.workgroup && step.event < position.event,
  );
  const start = Math.max(0, Math.min(past - 1, touches.length - MOST_TOUCHES));
  const lines = touches.slice(start, start + MOST_TOUCHES).map(({ workgroup, step, threads }) => {
    const whose = workgroup === position.workgroup ? "" : ` of workgroup ${workgroup}`;
    const did = step.kind === "load" ? "Loaded" : "Stored";
    return `${did} by ${nameThreads(threads)}${whose} on ${step.place}, ${namePhase(step.phase)}.`;
  });
  if (!touches.length) lines.push("No thread touches it.");
  if (touches.length > MOST_TOUCHES)
    lines.push(`${touches.length - MOST_TOUCHES} more not listed.`);
  const held = Object.keys(trace.workgroups).length;
  if (inStorage && held < trace.groups) {
    lines.push(`${held} of ${counted(trace.groups, "workgroup")} searched.`);
  }
  return [`${nameCell(cell)}, in ${home}`, ...lines];
}

/**
 * @param {Trace} trace
 * @param {number} thread
 */
export function describeThread({ size: [width, height] }, thread) {
  const row = Math.floor(thread / width);
  return [
    `Thread ${thread}`,
    `local_invocation_id (${thread % width}, ${row % height}, ${Math.floor(row / height)}).`,
    `Lane ${thread % WARP} of warp ${Math.floor(thread / WARP)}.`,
    "Click to follow it alone, and again to stop.",
  ];
}
