// The whole viewer: controls, a sentence, the source beside memory and threads, and the findings.

import { Controls } from "./controls.js";
import { box, button, element } from "./dom.js";
import { MemoryPane } from "./memory.js";
import { sceneAt } from "./steps.js";
import { ThreadPane } from "./threads.js";
import { counted, describeScene } from "./words.js";

/** @import { Cell, Finding, Party, Position, Trace } from "./types" */

export class Viewer {
  sentence = element("div", { className: "sentence", role: "status" });
  source = box("source");
  choices = box("choices");
  fault = box("fault");
  /** @type {Cell | undefined} */
  pointed;

  /**
   * @param {Trace} trace
   * @param {Position} position
   * @param {(position: Position) => void} report Told of each move that the reader makes.
   */
  constructor(trace, position, report) {
    this.scene = sceneAt(trace, position);
    this.report = report;
    this.source.innerHTML = trace.listing;
    this.controls = new Controls(
      () => this.scene,
      (change) => this.move(change),
    );
    const drawThreads = () => this.threads.draw(this.scene, this.pointed);
    /** @type {ThreadPane} */
    this.threads = new ThreadPane(trace, drawThreads, (thread) => this.follow(thread));
    this.memory = new MemoryPane(trace.variables, (cell) => {
      this.pointed = cell;
      drawThreads();
    });
    this.choices.append(
      ...trace.findings.map((finding) =>
        button(finding.title, "Step to this finding", () => this.open(finding)),
      ),
    );
    const panes = box("panes", this.source, this.memory.root, this.threads.root);
    this.root = box(
      "gpulab-access",
      this.controls.root,
      this.sentence,
      panes,
      this.choices,
      this.fault,
    );
    this.root.tabIndex = 0;
    // The first keeps JupyterLab's own keys away, and the second its typesetting of $ signs.
    this.root.dataset.lmSuppressShortcuts = "true";
    this.root.classList.add("tex2jax_ignore", "mathjax_ignore");
    this.root.addEventListener("keydown", (event) => this.controls.press(event));
    this.resizing = new ResizeObserver(() => this.draw());
    this.resizing.observe(this.memory.root);
  }

  close() {
    this.controls.pause();
    this.resizing.disconnect();
    this.root.remove();
  }

  /**
   * @param {Trace} trace
   * @param {Position} position
   */
  show(trace, position) {
    const finding = trace.findings.find(({ key }) => key === this.scene.finding?.key);
    this.scene = sceneAt(trace, position, finding);
    this.draw();
  }

  /** @param {Partial<Position>} change */
  move(change) {
    const position = { ...this.scene.position, ...change };
    this.show(this.scene.trace, position);
    this.report(position);
  }

  /** @param {number} thread */
  follow(thread) {
    const { who, number } = this.scene.position;
    const isFollowed = who === "thread" && number === thread;
    this.move(isFollowed ? { who: "workgroup", number: 0 } : { who: "thread", number: thread });
  }

  /**
   * Explain a finding, and go to the step at which it shows.
   * @param {Finding} finding
   */
  open(finding) {
    this.scene.finding = finding;
    const parties = finding.parties.map((party) =>
      button(party.text, "Step to it", () => this.visit(party)),
    );
    this.fault.replaceChildren(box("parties", ...parties), box("", finding.message));
    this.visit(finding.parties[finding.parties.length - 1]);
  }

  /** @param {Party} party */
  visit({ workgroup, event }) {
    this.controls.pause();
    this.move({ workgroup, event, who: "workgroup", number: 0, by: "access" });
  }

  draw() {
    const { trace, position, finding } = this.scene;
    const omitted = trace.workgroups[position.workgroup]?.omitted;
    const limit = omitted ? ` Too long to show whole: ${counted(omitted, "step")} left out.` : "";
    this.sentence.textContent = describeScene(this.scene) + limit;
    this.choices.querySelectorAll("button").forEach((choice, n) => {
      choice.ariaPressed = String(trace.findings[n] === finding);
    });
    this.fault.querySelectorAll("button").forEach((choice, n) => {
      const party = finding?.parties[n];
      const isHere = party?.workgroup === position.workgroup && party.event === position.event;
      choice.ariaPressed = String(isHere);
    });
    this.controls.draw();
    this.markSource();
    this.memory.draw(this.scene);
    this.threads.draw(this.scene, this.pointed);
  }

  markSource() {
    const { current, finding } = this.scene;
    const rows = [...this.source.querySelectorAll("pre")];
    const running = new Set(current.map((step) => step.row));
    rows.forEach((row, n) => {
      row.classList.toggle("current", running.has(n));
      row.classList.toggle("faulty", finding?.parties.some((party) => party.row === n) ?? false);
    });
    // scrollIntoView would move the notebook too.
    const row = rows[current.at(-1)?.row ?? 0];
    const { scrollTop, clientHeight } = this.source;
    if (row.offsetTop < scrollTop || row.offsetTop + row.offsetHeight > scrollTop + clientHeight) {
      this.source.scrollTop = row.offsetTop - (2 * clientHeight) / 3;
    }
  }
}
