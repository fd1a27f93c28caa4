// The Streamlit side of the Draw page. It is mounted once for each part, and the parts share one view.
import { add, glancePanel, mapsPanel, photoPanel, readingPanel, stepsPanel } from "./panel.js";
import { correctionsPanel } from "./corrections.js";
import { followPen, paintInk } from "./pen.js";

const PARTS = { reading: readingPanel, maps: mapsPanel, photo: photoPanel, steps: stepsPanel, corrections: correctionsPanel };
// On the window, so that the gestures outlast a visit to another page, and a restart of the server.
const shared = (window.digitlab ??= { view: { digits: [] }, chosen: 0, parts: new Map(), asked: {} });

function choose(index) {
  shared.chosen = index;
  for (const part of shared.parts.values()) part.show?.(shared.view, index);
}

function display(view) {
  // Follow the digit that is being written; in a picture, start at the first.
  const latest = view.strokes ? view.digits.findIndex((digit) => digit.pieces.includes(view.strokes.length - 1)) : 0;
  const same = view.text === shared.view.text && view.strokes?.length === shared.view.strokes?.length;
  shared.view = view;
  choose(same ? shared.chosen : Math.max(latest, 0));
}

async function read(strokes) {
  const { model, view } = shared.asked;
  const response = await fetch("api/read", { method: "POST", body: JSON.stringify({ strokes, model, centre: view.centre, detail: true }) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// streamlit-drawable-canvas takes the pointer and draws the stroke under way. Its own copy of the finished strokes can
// be changed only through the server, so that is hidden, with its toolbar, and ours shows through from beneath.
function drawableCanvas() {
  const root = document.querySelector(".st-key-canvas [data-testid=stBidiComponentIsolated]")?.shadowRoot;
  if (root && !root.getElementById("hidden-parts")) {
    // The hidden canvas keeps its place, from which the library measures the pointer.
    add(root, "style", "", ".dc-toolbar { display: none !important; } .lower-canvas { visibility: hidden; }").id = "hidden-parts";
  }
  return root;
}

function pad(root, data, report) {
  root.classList.add("dl-pad");
  const ink = Object.assign(add(root, "canvas"), { role: "img", ariaLabel: "Your drawing" });
  ink.style.width = ink.style.height = `${data.side}px`;
  shared.gestures ??= data.strokes; // from a link

  function onInk(strokes, isLifted) {
    drawableCanvas();
    paintInk(ink, strokes, data);
    if (isLifted) report(strokes);
  }

  const show = (view, strokes) => display({ ...view, strokes, hint: shared.asked.view?.hint, centre: shared.asked.view?.centre });
  const pen = (shared.pen = followPen({ gestures: shared.gestures, side: data.side, read, show, onInk }));
  add(root, "button", "", "Undo").onclick = pen.undo;
  const glance = glancePanel(root);
  add(root, "button", "", "Clear").onclick = () => {
    pen.clear();
    drawableCanvas()?.querySelector("[aria-label^=Reset]").click(); // or its hidden copy would grow without end
  };
  if (JSON.stringify(pen.strokes()) !== JSON.stringify(data.strokes)) report(pen.strokes());
  if (shared.asked.strokes) pen.offer(shared.asked.view, shared.asked.strokes);
  function stop() {
    pen.stop();
    if (shared.pen === pen) shared.pen = null;
  }
  return { show: glance, stop };
}

function mount(parent, data, setStateValue) {
  const root = add(parent, "div", "dl-panel");
  if (data.part !== "pad") return { root, show: PARTS[data.part](root, choose) };
  return { root, ...pad(root, data, (strokes) => setStateValue("strokes", strokes)) };
}

export default function ({ parentElement, data: [data], setStateValue }) {
  if (!shared.parts.has(parentElement)) shared.parts.set(parentElement, mount(parentElement, data, setStateValue));
  const part = shared.parts.get(parentElement);
  drawableCanvas();

  if (data.view) shared.asked = data;
  if (data.view && !data.strokes) display(data.view);
  else if (data.view && shared.pen) shared.pen.offer(data.view, data.strokes);
  else part.show?.(shared.view, shared.chosen);

  return () => {
    part.stop?.();
    part.root.remove();
    if (shared.parts.get(parentElement) === part) shared.parts.delete(parentElement);
  };
}
