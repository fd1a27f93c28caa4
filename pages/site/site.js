// The static page: the app's pen and panels, with onnxruntime-web in place of the server.
import { add, glancePanel, mapsPanel, readingPanel } from "./panel.js";
import { followPen, paintInk } from "./pen.js";

const byId = (id) => document.getElementById(id);
const HINT = "Draw one digit, any size, anywhere.";

// The form that panel.js draws, which core/ink/view.py makes for the app.
function packed({ data, dims: [, channels, side] }, most) {
  const values = data.subarray(0, Math.min(channels, most) * side * side);
  const peak = values.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0) || 1;
  return { shape: [channels, side, side], levels: new Int8Array(values.map((value) => Math.round((127 * value) / peak))) };
}

const shares = (values) => values.map((value) => value / (values.reduce((sum, other) => sum + other) || 1));
const softmax = (scores) => shares(scores.map((score) => Math.exp(score - Math.max(...scores))));

async function reader(site) {
  const ort = await import("./vendor/ort.js");
  const floats = (values, shape) => new ort.Tensor("float32", values, shape);
  ort.env.wasm.numThreads = 1; // more would need headers that a static host does not send
  const ink = await ort.InferenceSession.create("ink.onnx");
  const model = await ort.InferenceSession.create("model.onnx");

  async function drawn(strokes) {
    const points = strokes.flatMap((stroke) => stroke.flatMap(([x, y], index) => [x, y, index ? 1 : 0]));
    const feed = { points: floats(points, [points.length / 3, 3]), brush: floats([site.brush], [1]), fit: floats([1], [1]) };
    return (await ink.run(feed, ["image"])).image;
  }

  return async (strokes) => {
    const image = await drawn(strokes);
    const batch = new Float32Array(site.shape.reduce((size, side) => size * side));
    batch.set(image.data);
    const outputs = await model.run({ [site.input]: floats(batch, site.shape) });
    const maps = site.maps.map((name) => ({ name, ...packed(outputs[name], site.mapsShown) }));
    const scores = [...outputs[site.output].data.subarray(0, 10)];
    const probs = site.needsSoftmax ? softmax(scores) : shares(scores);
    const confidence = Math.max(...probs);
    const text = String(probs.indexOf(confidence));
    const status = confidence < site.unsureBelow ? "unsure" : "ok";
    return { status, text, confidence, digits: [{ text, probs, maps, image: packed(image, 1) }], pause: 0 };
  };
}

async function drawCharts(specs) {
  byId("training").hidden = false;
  for (const name of ["vega", "vega-lite", "vega-embed"]) {
    await new Promise((onload) => Object.assign(add(document.head, "script"), { onload, src: `vendor/${name}.js` }));
  }
  const [ink, faint] = ["currentColor", "#7d879440"];
  const words = { labelColor: ink, titleColor: ink, titleFontWeight: 400, labelFontSize: 12, titleFontSize: 12 };
  const config = {
    font: "system-ui",
    background: "transparent",
    view: { stroke: null },
    title: { color: ink, anchor: "start" },
    axis: { ...words, gridColor: faint, domain: false, ticks: false },
    legend: words,
  };
  const places = specs.map(() => add(byId("charts"), "div")); // all of them first, so that each has its final width
  for (const [index, spec] of specs.entries()) {
    await vegaEmbed(places[index], { ...spec, width: "container", height: 220 }, { actions: false, renderer: "svg", config });
  }
}

async function start() {
  const site = await (await fetch("site.json")).json();
  byId("name").textContent = site.name;
  byId("facts").textContent = site.facts;
  const [read, canvas] = [await reader(site), document.querySelector(".upper-canvas")];
  await read([[[0, 0], [1, 1]]]); // the first call is slow, so it is not left to the first stroke
  byId("state").remove();
  const panels = [readingPanel(byId("reading")), mapsPanel(byId("maps")), glancePanel(byId("ink"))];
  byId("ink").append(byId("clear"));

  function show(view, strokes) {
    for (const panel of panels) panel({ ...view, hint: HINT }, 0);
    dispatchEvent(new CustomEvent("digitlab:reading", { detail: { view, strokes } }));
  }

  const pen = followPen({ gestures: [], side: site.side, read, show, onInk: (strokes) => paintInk(canvas, strokes, site) });
  byId("undo").onclick = pen.undo;
  byId("clear").onclick = pen.clear;
  await pen.ask();
  if (site.charts.length) await drawCharts(site.charts);
}

start().catch((error) => {
  if (!byId("state")) return; // only the charts are missing
  byId("state").textContent = "The model could not be loaded, so nothing can be read. Check your connection, and reload the page.";
  console.error(error);
});
