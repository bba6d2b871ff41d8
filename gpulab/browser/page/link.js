// What anywidget runs: it takes jobs from Python, asks for the data that it lacks, and answers.
// Python's messages reach every tab that shows the notebook, so each job names its page.

import { worstBlocks } from "./check.js";
import { openGpu } from "./gpu.js";
import { play } from "./player.js";
import { CompileError } from "./stage.js";

/** @import { Job, Message, Model, Shared } from "./types" */

const KEPT_BYTES = 256 << 20;
const HEARTBEAT_MILLISECONDS = 3000;
const SILENCE_MILLISECONDS = 15_000;

// Each widget loads a copy of this module. They share a device, and take turns with it.
const everywhere = /** @type {{ gpulabPage1?: Shared }} */ (globalThis);
everywhere.gpulabPage1 ??= {
  id: Math.random().toString(36).slice(2),
  turn: Promise.resolve(),
  blobs: new Map(),
  views: 0,
};
const shared = everywhere.gpulabPage1;

/** The page's device. One that is lost, or cannot be had, is asked for again next time. */
function sharedGpu() {
  if (!shared.gpu) {
    const opening = openGpu();
    shared.gpu = opening;
    opening
      .then(({ lost }) => lost)
      .catch(() => {
        if (shared.gpu === opening) shared.gpu = undefined;
      });
  }
  return shared.gpu;
}

/** Drops the blobs that were used longest ago, or all of them once no widget is left. */
function tidy() {
  let bytes = [...shared.blobs.values()].reduce((sum, blob) => sum + blob.length, 0);
  for (const [name, blob] of shared.blobs) {
    if (shared.views && bytes <= KEPT_BYTES) break;
    shared.blobs.delete(name);
    bytes -= blob.length;
  }
}

class Link {
  /** @type {Map<string, Uint8Array<ArrayBuffer>>} */ arriving = new Map();
  onPiece = () => {};
  views = 0;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
  }

  /** @param {object} content @param {ArrayBuffer[]} buffers */
  send(content, buffers = []) {
    this.model.send({ ...content, page: shared.id }, undefined, buffers);
  }

  sayHello = async () => {
    if (!this.views) return;
    try {
      this.send({ kind: "hello", gpu: (await sharedGpu()).facts });
    } catch (error) {
      this.send({ kind: "hello", obstacle: /** @type {Error} */ (error).message });
    }
  };

  /** @param {Message} message @param {DataView[]} buffers */
  receive = (message, buffers) => {
    if (message.kind === "roll call") return this.sayHello();
    if (message.page !== shared.id) return;
    if (message.kind === "job") return this.take(message.id, message.job);
    const bytes = this.arriving.get(message.blob) ?? new Uint8Array(message.size);
    const [{ buffer, byteOffset, byteLength }] = buffers;
    // A blob whose first piece went missing is never completed.
    if (message.offset && !this.arriving.has(message.blob)) return;
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), message.offset);
    this.arriving.set(message.blob, bytes);
    if (message.offset + byteLength === message.size) {
      shared.blobs.set(message.blob, bytes);
      this.arriving.delete(message.blob);
    }
    this.onPiece();
  };

  /** @param {number} id @param {Job} job */
  async take(id, job) {
    const heartbeat = setInterval(() => this.send({ kind: "busy" }), HEARTBEAT_MILLISECONDS);
    const working = shared.turn.then(() => this.work(id, job));
    shared.turn = working.catch(() => {}).then(tidy);
    try {
      await working;
    } catch (error) {
      const place = error instanceof CompileError ? { kernel: error.kernel, line: error.line } : {};
      this.send({ kind: "failure", id, message: /** @type {Error} */ (error).message, ...place });
    } finally {
      clearInterval(heartbeat);
    }
  }

  /** @param {number} id @param {Job} job */
  async work(id, job) {
    await this.fetch(id, job.blobs);
    const { outputs, timing } = await play(await sharedGpu(), job, shared.blobs);
    const worst = job.outputs.map((output, at) => worstBlocks(output, outputs[at], shared.blobs));
    const joining = worst.map(({ parts }) => new Blob(parts).arrayBuffer());
    const blocks = worst.map(({ chosen }) => chosen);
    this.send({ kind: "result", id, timing, blocks }, await Promise.all(joining));
  }

  /** Waits until the page has these blobs. @param {number} id @param {string[]} names */
  async fetch(id, names) {
    const missing = () => names.filter((name) => !shared.blobs.has(name));
    if (missing().length) this.send({ kind: "need", id, blobs: missing() });
    try {
      while (missing().length) {
        await new Promise((resolve, reject) => {
          const silence = new Error("The data stopped on its way to the page.");
          const timer = setTimeout(reject, SILENCE_MILLISECONDS, silence);
          this.onPiece = () => resolve(clearTimeout(timer));
        });
      }
    } finally {
      this.arriving.clear();
    }
    for (const name of names) {
      const bytes = shared.blobs.get(name);
      if (bytes && shared.blobs.delete(name)) shared.blobs.set(name, bytes); // Now the newest.
    }
  }
}

export default () => {
  /** @type {Link} */
  let link;
  return {
    /** @param {{ model: Model }} context */
    initialize({ model }) {
      link = new Link(model);
      model.on("msg:custom", link.receive);
      return () => model.off("msg:custom", link.receive);
    },
    render() {
      link.views++;
      shared.views++;
      link.sayHello();
      // Of several tabs, the one that the reader has turned to takes the work.
      const onFocus = () => link.sayHello();
      addEventListener("focus", onFocus);
      return () => {
        removeEventListener("focus", onFocus);
        link.views--;
        shared.views--;
        shared.turn = shared.turn.then(tidy);
      };
    },
  };
};
