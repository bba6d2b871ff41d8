// Running a job: once with care, for its results, and then many times, for its time.
//
// The same GPU draws the screen, and the system resets one that stays busy for two seconds. So no
// submission is much larger than one that has already been seen to finish quickly.

import { Stage } from "./stage.js";

/** @import { Blobs, Gpu, Job, Launch, Step, Timing } from "./types" */

// In seconds. A software adapter does not hold up the screen.
const LONGEST_LAUNCH = 0.5;
const LONGEST_SOFTWARE_LAUNCH = 10;
const LONGEST_BATCH = 0.1;
// Browsers round timestamps to 0.1 ms, and tell the page of a finished submission some ms late.
const SAMPLE_SECONDS = { gpu: 0.01, wall: 0.05 };
const GROWTH = 8;
const MOST_STEPS = 4096; // In one submission.
const FEWEST_SAMPLES = 3;

/**
 * @param {Gpu} gpu @param {Job} job @param {Blobs} blobs
 * @returns {Promise<{ outputs: ArrayBuffer[], timing: Timing }>}
 */
export async function play(gpu, job, blobs) {
  const stage = new Stage(gpu, job);
  try {
    await checked(stage, () => stage.setUp(blobs));
    const batches = await checked(stage, () => firstRun(stage));
    const reading = () => Promise.all(job.outputs.map(({ range }) => stage.read(range)));
    const outputs = await checked(stage, reading);
    return { outputs, timing: await checked(stage, () => time(stage, batches)) };
  } finally {
    stage.close();
  }
}

/**
 * WebGPU does not throw its errors. It skips the faulty work, which would then seem very fast.
 * @template T @param {Stage} stage @param {() => Promise<T>} action
 */
async function checked(stage, action) {
  stage.device.pushErrorScope("validation");
  stage.device.pushErrorScope("out-of-memory");
  const [outcome] = await Promise.allSettled([action()]);
  const scopes = [stage.device.popErrorScope(), stage.device.popErrorScope()];
  const [memory, validation] = await stage.waitFor(Promise.all(scopes));
  if (memory) throw new Error("The browser's GPU has no room for these tensors.");
  if (outcome.status === "rejected") throw outcome.reason;
  if (validation) throw new Error(`The browser refused the work. ${validation.message}`);
  return outcome.value;
}

/**
 * Runs every step once. Returns the steps in batches that are each short enough to submit.
 * @param {Stage} stage
 */
async function firstRun(stage) {
  /** @type {Step[][]} */ const batches = [[]];
  /** @type {Step[]} */ let waiting = [];
  let batchSeconds = 0;
  async function runWaiting() {
    if (!waiting.length) return;
    const { wall } = await stage.run(waiting);
    if (batchSeconds && batchSeconds + wall > LONGEST_BATCH) {
      batches.push([]);
      batchSeconds = 0;
    }
    batches[batches.length - 1].push(...waiting);
    batchSeconds += wall;
    waiting = [];
  }
  for (const step of stage.job.steps) {
    const pilot = step.kind === "launch" ? step.pilot : null;
    if (step.kind === "launch" && pilot !== null) {
      await runWaiting();
      await tryParts(stage, step, pilot);
    }
    if (waiting.push(step) >= GROWTH || pilot !== null) await runWaiting();
  }
  await runWaiting();
  return batches;
}

/**
 * Runs ever more of a launch's workgroups, and undoes their writes, until the whole launch is
 * known to be short enough. Throws if it is not.
 * @param {Stage} stage @param {Launch} launch @param {number} pilot
 */
async function tryParts(stage, launch, pilot) {
  const { name, layout } = stage.job.kernels[launch.kernel];
  const longest = stage.gpu.facts.isSoftware ? LONGEST_SOFTWARE_LAUNCH : LONGEST_LAUNCH;
  const written = launch.ranges.filter((_, at) => layout[at].type === "storage");
  const saved = written.map(({ size }) => stage.allocate(size));
  const copies = (/** @type {typeof saved} */ sources, /** @type {typeof saved} */ targets) =>
    stage.run(sources.map((source, at) => ({ kind: "copy", source, target: targets[at] })));
  const count = (/** @type {number[]} */ grid) => grid[0] * grid[1] * grid[2];
  const secondsFor = async (/** @type {number[]} */ grid) => {
    const { wall, gpu } = await stage.run([{ ...launch, kernel: pilot, grid }], 1, true);
    await copies(saved, written);
    return gpu > 0 ? Math.min(gpu, wall) : wall;
  };

  await copies(written, saved);
  for (let grid = [1, 1, 1]; ; ) {
    let seconds = await secondsFor(grid);
    // The first launch may have compiled, and other programs use this GPU too.
    if (seconds > longest / GROWTH && seconds < 2 * longest) {
      seconds = Math.min(seconds, await secondsFor(grid));
    }
    if ((seconds * count(launch.grid)) / count(grid) <= longest) break;
    const next = partOf(launch.grid, count(grid) * Math.min(GROWTH, longest / seconds));
    if (count(next) < 1.2 * count(grid)) {
      throw new Error(
        `${name} was not run in full, since it could freeze the screen: ${count(grid)} of its ` +
          `${count(launch.grid)} workgroups took ${seconds.toFixed(2)} s. Try a smaller input.`,
      );
    }
    grid = next;
  }
  for (const { buffer } of saved) stage.buffers[buffer].destroy();
}

/** A corner of the grid, with at most `most` workgroups. @param {number[]} grid @param {number} most */
function partOf(grid, most) {
  let room = most;
  return grid.map((side) => {
    const taken = Math.max(1, Math.min(side, Math.floor(room)));
    room /= taken;
    return taken;
  });
}

/**
 * Seconds for one call, by the GPU's timestamps if they agree with the clock.
 * @param {Stage} stage @param {Step[][]} batches
 * @returns {Promise<Timing>}
 */
async function time(stage, batches, isStamped = Boolean(stage.stamps)) {
  const clock = isStamped ? "gpu" : "wall";
  const deadline = performance.now() + 1000 * stage.job.seconds;
  const mostCalls = batches.length > 1 ? 1 : Math.ceil(MOST_STEPS / stage.job.steps.length);
  /** @type {number[]} */ const samples = [];
  let calls = 1;
  while (samples.length < FEWEST_SAMPLES || performance.now() < deadline) {
    const taken = { wall: 0, gpu: 0 };
    for (const batch of batches) {
      const { wall, gpu } = await stage.run(batch, calls, isStamped);
      taken.wall += wall;
      taken.gpu += gpu;
    }
    const seconds = taken[clock];
    const isShort = seconds < SAMPLE_SECONDS[clock] / 2 && taken.wall < 2 * LONGEST_BATCH;
    if (!samples.length && isShort && calls < mostCalls) {
      // The clock has a say too, in case the timestamps are wrong.
      const most = Math.min(GROWTH, (4 * LONGEST_BATCH) / taken.wall);
      const growth = Math.min(most, SAMPLE_SECONDS[clock] / Math.max(seconds, 1e-6));
      calls = Math.min(Math.ceil(calls * growth), mostCalls);
    } else if (isStamped && !(seconds > 0 && seconds < 1.05 * taken.wall + 0.002)) {
      return time(stage, batches, false);
    } else {
      samples.push(Math.max(seconds, 1e-6) / calls);
    }
  }
  return { samples, calls, clock };
}
