// What Python and the page tell each other. job.py writes a Job, and verdict.py reads a Result.

/** Some 32-bit words, or the name of a blob that holds them. They repeat to fill a buffer. */
export type Pattern = number[] | string;

export interface Range {
  buffer: number;
  offset: number;
  size: number;
}

export interface Kernel {
  name: string;
  code: string;
  entryPoint: string;
  constants: Record<string, number>;
  layout: { group: number; binding: number; type: GPUBufferBindingType }[];
}

export interface Launch {
  kind: "launch";
  kernel: number;
  grid: number[];
  /** One for each entry of the kernel's layout. */
  ranges: Range[];
  /** If the launch might take long: the kernel to try on a part of the grid first. */
  pilot: number | null;
}

export type Step =
  Launch | { kind: "copy"; source: Range; target: Range } | { kind: "clear"; target: Range };

export type Dtype = "float16" | "float32" | "float64" | "int32" | "uint32";

export interface Output {
  range: Range;
  dtype: Dtype;
  /** Its first element within the range. */
  first: number;
  count: number;
  rtol: number;
  atol: number;
  /** The elements in a block, and how many blocks go back to Python. */
  block: number;
  returned: number;
  /** The blob with the reference's block sums, unless every block goes back. */
  sums: string | null;
  /** In an exported page: the blob with the whole reference, and its type. */
  expected?: { blob: string; dtype: Dtype };
}

export interface Job {
  version: 1;
  seconds: number;
  buffers: { size: number; pattern: Pattern }[];
  kernels: Kernel[];
  steps: Step[];
  outputs: Output[];
  blobs: string[];
}

export type Blobs = Map<string, Uint8Array<ArrayBuffer>>;

export interface Gpu {
  device: GPUDevice;
  facts: {
    name: string;
    vendor: string;
    isSoftware: boolean;
    features: string[];
    limits: Record<string, number>;
  };
  /** Fails when the device is lost. */
  lost: Promise<never>;
}

export interface Timing {
  samples: number[];
  calls: number;
  clock: "gpu" | "wall";
}

/** What all the widgets of one page have in common. */
export interface Shared {
  id: string;
  gpu?: Promise<Gpu>;
  turn: Promise<unknown>;
  blobs: Blobs;
  views: number;
}

export type Message =
  | { kind: "roll call" }
  | { kind: "job"; page: string; id: number; job: Job }
  | { kind: "piece"; page: string; blob: string; offset: number; size: number };

export interface Model {
  send(content: object, callbacks?: undefined, buffers?: ArrayBuffer[]): void;
  on(event: "msg:custom", listener: (message: Message, buffers: DataView[]) => void): void;
  off(event: "msg:custom", listener: (message: Message, buffers: DataView[]) => void): void;
}
