// A job's buffers and pipelines on the GPU, and the submissions that use them.

/** @import { Blobs, Gpu, Job, Kernel, Launch, Pattern, Range, Step } from "./types" */

const WRITE_BYTES = 1 << 22;
const PATIENCE_MILLISECONDS = 60_000;

/** The browser's compiler has refused a kernel. */
export class CompileError extends Error {
  /** @param {string} message @param {number} kernel @param {number} line */
  constructor(message, kernel, line) {
    super(message);
    this.kernel = kernel;
    this.line = line;
  }
}

export class Stage {
  /** @type {GPUBuffer[]} */ buffers = [];
  /** @type {GPUComputePipeline[]} */ pipelines = [];
  /** @type {WeakMap<Launch, GPUBindGroup[]>} */ bindGroups = new WeakMap();
  /** @type {{ queries: GPUQuerySet, range: Range } | undefined} */ stamps;

  /** @param {Gpu} gpu @param {Job} job */
  constructor(gpu, job) {
    this.gpu = gpu;
    this.device = gpu.device;
    this.job = job;
  }

  /** @param {Blobs} blobs */
  async setUp(blobs) {
    const compiling = this.job.kernels.map((kernel, index) => this.compile(kernel, index));
    Promise.allSettled(compiling); // Only the first failure is reported.
    for (const pipeline of compiling) this.pipelines.push(await this.waitFor(pipeline));
    for (const { size, pattern } of this.job.buffers) {
      this.fill(this.buffers[this.allocate(size).buffer], pattern, blobs);
    }
    if (this.device.features.has("timestamp-query")) {
      const queries = this.device.createQuerySet({ type: "timestamp", count: 2 });
      this.stamps = { queries, range: this.allocate(16, GPUBufferUsage.QUERY_RESOLVE) };
    }
    await this.waitFor(this.device.queue.onSubmittedWorkDone());
  }

  /** Gives the memory back now, rather than whenever the garbage is collected. */
  close() {
    for (const buffer of this.buffers) buffer.destroy();
    this.stamps?.queries.destroy();
  }

  /** @param {number} size @returns {Range} */
  allocate(size, usage = GPUBufferUsage.STORAGE | GPUBufferUsage.UNIFORM) {
    const copies = GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    this.buffers.push(this.device.createBuffer({ size, usage: usage | copies }));
    return { buffer: this.buffers.length - 1, offset: 0, size };
  }

  /** @param {GPUBuffer} buffer @param {Pattern} pattern @param {Blobs} blobs */
  fill(buffer, pattern, blobs) {
    let bytes = Array.isArray(pattern)
      ? new Uint8Array(Uint32Array.from(pattern).buffer)
      : blobNamed(blobs, pattern);
    while (bytes.length < Math.min(buffer.size, WRITE_BYTES)) {
      const twice = new Uint8Array(2 * bytes.length);
      twice.set(bytes);
      twice.set(bytes, bytes.length);
      bytes = twice;
    }
    for (let at = 0; at < buffer.size; at += bytes.length) {
      this.device.queue.writeBuffer(buffer, at, bytes, 0, Math.min(bytes.length, buffer.size - at));
    }
  }

  /** @param {Kernel} kernel @param {number} index */
  async compile({ code, entryPoint, constants, layout }, index) {
    const module = this.device.createShaderModule({ code });
    const { messages } = await module.getCompilationInfo();
    const error = messages.find(({ type }) => type === "error");
    if (error) throw new CompileError(error.message, index, error.lineNum);
    const bindGroupLayouts = groupsOf(layout).map((group) => {
      const entries = group.map((at) => ({
        binding: layout[at].binding,
        visibility: GPUShaderStage.COMPUTE,
        buffer: { type: layout[at].type },
      }));
      return this.device.createBindGroupLayout({ entries });
    });
    return this.device.createComputePipelineAsync({
      layout: this.device.createPipelineLayout({ bindGroupLayouts }),
      compute: { module, entryPoint, constants },
    });
  }

  /**
   * Runs the steps `calls` times in one submission, and waits. `gpu` is 0 without timestamps.
   * @param {Step[]} steps
   * @returns {Promise<{ wall: number, gpu: number }>} Seconds.
   */
  async run(steps, calls = 1, isStamped = false) {
    const encoder = this.device.createCommandEncoder();
    const stamps = isStamped ? this.stamps : undefined;
    /** @type {GPUComputePassEncoder | undefined} */
    let pass;
    let passes = 0;
    for (const step of Array.from({ length: calls }, () => steps).flat()) {
      if (step.kind === "launch") {
        // The first pass notes the start. Each notes the end, and the last note stays.
        pass ??= encoder.beginComputePass({
          timestampWrites: stamps && {
            querySet: stamps.queries,
            beginningOfPassWriteIndex: passes++ ? undefined : 0,
            endOfPassWriteIndex: 1,
          },
        });
        this.dispatch(pass, step);
        continue;
      }
      pass?.end();
      pass = undefined;
      const { buffer, offset, size } = step.target;
      if (step.kind === "clear") encoder.clearBuffer(this.buffers[buffer], offset, size);
      else this.copy(encoder, step.source, this.buffers[buffer], offset);
    }
    pass?.end();
    if (stamps && passes) {
      encoder.resolveQuerySet(stamps.queries, 0, 2, this.buffers[stamps.range.buffer], 0);
    }
    const commands = encoder.finish();
    const start = performance.now();
    this.device.queue.submit([commands]);
    await this.waitFor(this.device.queue.onSubmittedWorkDone());
    const wall = (performance.now() - start) / 1000;
    if (!stamps || !passes) return { wall, gpu: 0 };
    const [begin, end] = new BigInt64Array(await this.read(stamps.range));
    return { wall, gpu: Number(end - begin) / 1e9 };
  }

  /** @param {GPUComputePassEncoder} pass @param {Launch} launch */
  dispatch(pass, launch) {
    const pipeline = this.pipelines[launch.kernel];
    const { layout } = this.job.kernels[launch.kernel];
    const bindGroups =
      this.bindGroups.get(launch) ??
      groupsOf(layout).map((group, index) => {
        const entries = group.map((at) => ({
          binding: layout[at].binding,
          resource: { ...launch.ranges[at], buffer: this.buffers[launch.ranges[at].buffer] },
        }));
        return this.device.createBindGroup({ layout: pipeline.getBindGroupLayout(index), entries });
      });
    this.bindGroups.set(launch, bindGroups);
    pass.setPipeline(pipeline);
    for (const [index, bindGroup] of bindGroups.entries()) pass.setBindGroup(index, bindGroup);
    pass.dispatchWorkgroups(launch.grid[0], launch.grid[1], launch.grid[2]);
  }

  /** @param {GPUCommandEncoder} encoder @param {Range} source @param {GPUBuffer} target */
  copy(encoder, source, target, at = 0) {
    encoder.copyBufferToBuffer(this.buffers[source.buffer], source.offset, target, at, source.size);
  }

  /** @param {Range} range */
  async read(range) {
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const readable = this.device.createBuffer({ size: range.size, usage });
    try {
      const encoder = this.device.createCommandEncoder();
      this.copy(encoder, range, readable);
      this.device.queue.submit([encoder.finish()]);
      await this.waitFor(readable.mapAsync(GPUMapMode.READ));
      return readable.getMappedRange().slice(0);
    } finally {
      readable.destroy();
    }
  }

  /**
   * Fails if the device is lost meanwhile. A device that stays silent is given up for lost.
   * @template T @param {Promise<T>} promise
   */
  async waitFor(promise) {
    const timer = setTimeout(() => this.device.destroy(), PATIENCE_MILLISECONDS);
    try {
      return await Promise.race([this.gpu.lost, promise]);
    } finally {
      clearTimeout(timer);
    }
  }
}

/** @param {Blobs} blobs @param {string} name */
export function blobNamed(blobs, name) {
  const bytes = blobs.get(name);
  if (!bytes) throw new Error("Some of the data did not reach the page.");
  return bytes;
}

/** For each bind group, the positions of its entries. @param {Kernel["layout"]} layout */
function groupsOf(layout) {
  const length = Math.max(-1, ...layout.map(({ group }) => group)) + 1;
  return Array.from({ length }, (_, group) =>
    [...layout.keys()].filter((at) => layout[at].group === group),
  );
}
