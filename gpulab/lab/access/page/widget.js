// What anywidget runs. It joins a Viewer to the Python object, and to the buttons of a report.

import { element } from "./dom.js";
import { Viewer } from "./viewer.js";

/** @import { Model } from "./types" */

const PAUSE_MILLISECONDS = 500;

/** @param {{ model: Model, el: HTMLElement }} context */
function renderViewer({ model, el }) {
  /** @type {Viewer | undefined} */
  let viewer;
  let launch = 0;
  let saving = 0;

  function start() {
    viewer?.close();
    viewer = new Viewer(model.get("traces")[launch], model.get("position"), (position) => {
      model.set("position", position);
      // Python hears only once the reader pauses, so that scrubbing does not keep it busy.
      clearTimeout(saving);
      saving = setTimeout(() => model.save_changes(), PAUSE_MILLISECONDS);
    });
    el.append(viewer.root);
    return viewer;
  }

  function update() {
    viewer?.show(model.get("traces")[launch], model.get("position"));
  }

  /** @param {MouseEvent} event */
  function openFinding({ target }) {
    if (!(target instanceof HTMLElement) || target.dataset.viewer !== model.get("token")) return;
    model.get("traces").forEach((trace, n) => {
      const finding = trace.findings.find(({ key }) => key === target.dataset.finding);
      if (!finding) return;
      launch = n;
      const opened = start();
      opened.open(finding);
      opened.root.scrollIntoView({ block: "center" });
      opened.root.focus({ preventScroll: true });
    });
  }

  if (model.get("folded")) {
    // The buttons are in another output. They are hidden unless this widget is here to answer.
    const rule = `[data-viewer="${model.get("token")}"] { display: inline-block !important; }`;
    el.append(element("style", {}, rule));
    document.addEventListener("click", openFinding, true);
  } else {
    start();
  }
  model.on("change:position change:traces", update);

  return () => {
    document.removeEventListener("click", openFinding, true);
    model.off("change:position change:traces", update);
    viewer?.close();
  };
}

export default { render: renderViewer };
