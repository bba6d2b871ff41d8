// What trace.py sends to the page, and where in it the reader stands.

export interface Variable {
  name: string;
  space: "storage" | "workgroup";
  itemsize: number;
  /** A cell is one scalar. `columns` of them are drawn to a row. */
  cells: number;
  columns: number;
  /** The lengths of its nested arrays, outermost first, and the cells in one of their elements. */
  lengths: number[];
  cellsPerElement: number;
}

/** One thing that some threads of a workgroup do together. */
export interface Step {
  /** Its place among all the events of the launch. */
  event: number;
  kind: "load" | "store" | "barrier" | "fault";
  /** Its row of the listing, and that line in words. */
  row: number;
  place: string;
  /** The barriers passed before it. */
  phase: number;
  /** An index into `Trace.lists`, as `offsets` and `costs` are. */
  threads: number;
  access?: Access;
}

/** The nth thread of a step touches `width` cells, from `base` plus the nth offset. */
export interface Access {
  variable: string;
  base: number;
  offsets: number;
  width: number;
  /** For each warp, its sectors or its bank conflicts. */
  costs: number;
}

export interface Workgroup {
  steps: Step[];
  /** How many more there were, past the limit. */
  omitted: number;
}

/** One thread's part in a finding. */
export interface Party {
  workgroup: number;
  thread: number;
  event: number;
  row: number;
  text: string;
}

export interface Finding {
  key: string;
  title: string;
  message: string;
  parties: Party[];
  variable: string | null;
  cell: number | null;
}

export interface Trace {
  name: string;
  groups: number;
  /** Whether Python sends a workgroup that is missing, once the reader goes to it. */
  canFetch: boolean;
  size: number[];
  /** HTML with a `pre` for each row. Python has escaped it. */
  listing: string;
  variables: Variable[];
  /** Steps repeat the same lists of numbers, so each list is sent once. */
  lists: number[][];
  workgroups: Record<number, Workgroup>;
  findings: Finding[];
}

export interface Position {
  workgroup: number;
  who: "workgroup" | "warp" | "thread";
  /** Which warp or thread. */
  number: number;
  by: "access" | "barrier";
  /** The current step's event, or -1 to show them all. */
  event: number;
}

export interface Cell {
  variable: Variable;
  index: number;
}

/** All that a pane needs to draw itself. */
export interface Scene {
  trace: Trace;
  position: Position;
  /** The steps of the chosen threads, those at which stepping stops, and those on show. */
  steps: Step[];
  stops: Step[];
  current: Step[];
  finding?: Finding;
}

/** How one square of a grid is drawn. */
export interface Look {
  ground?: string;
  fill?: string;
  round?: boolean;
  label?: string;
  outline?: string;
}

interface State {
  traces: Trace[];
  position: Position;
  folded: boolean;
  token: string;
}

/** The part of anywidget's model that is used here. */
export interface Model {
  get<Name extends keyof State>(name: Name): State[Name];
  set<Name extends keyof State>(name: Name, value: State[Name]): void;
  on(event: string, listener: () => void): void;
  off(event: string, listener: () => void): void;
  save_changes(): void;
}
