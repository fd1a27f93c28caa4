// The Streamlit side of the Draw page. It is mounted once for each part, and the parts share one view.
import { add, mapsPanel, photoPanel, readingPanel, stepsPanel } from "./panel.js";
import { correctionsPanel } from "./corrections.js";
import { followPen } from "./pen.js";

const PARTS = { reading: readingPanel, maps: mapsPanel, photo: photoPanel, steps: stepsPanel, corrections: correctionsPanel };
const shared = (window.digitlab ??= { view: { digits: [] }, chosen: 0, parts: new Map() });

function choose(index) {
  shared.chosen = index;
  for (const part of shared.parts.values()) part.show(shared.view, index);
}

function display(view) {
  // Follow the digit that is being written; in a picture, start at the first.
  const latest = view.strokes ? view.digits.findIndex((digit) => digit.pieces.includes(view.strokes.length - 1)) : 0;
  const same = view.text === shared.view.text && view.strokes?.length === shared.view.strokes?.length;
  shared.view = view;
  choose(same ? shared.chosen : Math.max(latest, 0));
}

function startPen(part) {
  async function read(strokes) {
    const body = JSON.stringify({ strokes, model: part.data.model, centre: part.data.view.centre, detail: true });
    const response = await fetch("api/read", { method: "POST", body });
    return response.ok ? response.json() : null;
  }
  const show = (view, strokes) => {
    const { hint, centre } = part.data.view;
    if (part.pen) display({ ...view, strokes, hint, centre });
  };
  return followPen(read, show);
}

function hideCanvasToolbar() {
  // Its own Undo would fall out of step with ours, and it never shows on a touch screen anyway.
  const root = document.querySelector(".st-key-canvas [data-testid=stBidiComponentIsolated]")?.shadowRoot;
  if (root && !root.getElementById("no-toolbar")) {
    add(root, "style", "", ".dc-toolbar { display: none !important; }").id = "no-toolbar";
  }
}

export default function ({ parentElement, data: [data] }) {
  if (!shared.parts.has(parentElement)) {
    shared.parts.set(parentElement, { show: PARTS[data.part](add(parentElement, "div", "dl-panel"), choose) });
  }
  const part = shared.parts.get(parentElement);
  const before = part.data;
  part.data = data;

  if (data.strokes) {
    hideCanvasToolbar();
    part.pen ??= startPen(part);
    part.pen.offer(data.strokes, data.view, before?.version !== data.version);
  } else if (data.view) {
    part.pen?.stop();
    part.pen = null;
    display(data.view);
  } else {
    part.show(shared.view, shared.chosen);
  }
  return () => {
    part.pen?.stop();
    shared.parts.delete(parentElement);
  };
}
