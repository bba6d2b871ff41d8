// What an exported page runs: its job once, and again whenever the button is pressed.

import { complaint } from "./check.js";
import { openGpu } from "./gpu.js";
import { play } from "./player.js";
import { CompileError } from "./stage.js";

/** @import { Blobs, Job } from "./types" */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} verdict @param {string} detail */
function show(verdict, detail) {
  byId("verdict").textContent = verdict;
  byId("detail").textContent = detail;
  byId("outcome").dataset.verdict = verdict;
}

/** @param {number} seconds */
function formatTime(seconds) {
  const [size, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  return `${+(seconds / Number(size)).toPrecision(3)} ${unit}`;
}

/** @param {string} text */
function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

/** @param {Job} job @param {Blobs} blobs */
async function runAndShow(job, blobs) {
  const gpu = await openGpu();
  const { outputs, timing } = await play(gpu, job, blobs).finally(() => gpu.device.destroy());
  const where = gpu.facts.name + (gpu.facts.isSoftware ? ", a software adapter" : "");
  for (const [at, output] of job.outputs.entries()) {
    const problem = complaint(output, outputs[at], blobs);
    const which = job.outputs.length > 1 ? `Output ${at}: ` : "";
    if (problem) return show("Wrong", `${which}${problem} It ran on ${where}.`);
  }
  const median = timing.samples.sort((a, b) => a - b)[timing.samples.length >> 1];
  const clock = timing.clock === "gpu" ? "GPU timestamps" : "wall clock";
  show(
    job.outputs.length ? "Right" : "Not checked",
    `${formatTime(median)} (${clock}) on ${where}`,
  );
}

async function runPage() {
  /** @type {Job} */
  const job = JSON.parse(byId("job").textContent);
  /** @type {Record<string, string>} */
  const data = JSON.parse(byId("blobs").textContent);
  byId("again").hidden = true;
  show("Running…", "");
  try {
    await runAndShow(job, new Map(job.blobs.map((name) => [name, fromBase64(data[name])])));
  } catch (error) {
    let place = "";
    if (error instanceof CompileError) {
      const { name, code } = job.kernels[error.kernel];
      place = `\n\n${name}, line ${error.line}: ${code.split("\n")[error.line - 1] ?? ""}`;
    }
    show("Not run", /** @type {Error} */ (error).message + place);
  }
  byId("again").hidden = false;
}

byId("again").addEventListener("click", runPage);
runPage();
