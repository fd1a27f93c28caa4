// Draws the figures of core/inside/figures.py. Each part fills `root` from `data`, and reports a click to `pick`.
import { add, levelsOf, ORANGE, paint, paintMaps, picture, WHITE } from "./panel.js";

const short = (value) => (Math.abs(value) >= 100 ? value.toFixed(0) : value.toFixed(2)).replace(/^-0.00$/, "0.00").replace("-", "−");
const tint = (value, peak) => `rgb(${value < 0 ? "86 180 233" : "230 159 0"} / ${(0.55 * Math.abs(value)) / (peak || 1)})`;
const peakOf = (values) => Math.max(...values.map(Math.abs));

function paintPacked(parent, packed, label, colour) {
  const canvas = picture(parent, label);
  paint(canvas, levelsOf(packed), packed.shape[1], colour);
  return canvas;
}

function scoreBars(parent, scores, withNumbers) {
  const bars = add(parent, "div", "dl-scores");
  const [low, high] = [Math.min(0, ...scores), Math.max(0, ...scores)];
  const share = (value) => `${(100 * value) / (high - low || 1)}%`;
  scores.forEach((score, digit) => {
    const row = add(bars, "div", score === Math.max(...scores) ? "dl-top" : "");
    add(row, "span", "", digit);
    const fill = add(add(row, "span"), "span", "dl-fill");
    Object.assign(fill.style, { width: share(Math.abs(score)), marginLeft: share(Math.min(score, 0) - low) });
    if (withNumbers) add(row, "span", "", short(score));
  });
}

function activations(parent, step, large) {
  const label = `The output of ${step.name}`;
  if (step.scores) return scoreBars(parent, step.scores, large);
  if (step.maps) {
    const tiles = paintMaps(parent, step.maps, label, large ? Infinity : 9);
    return tiles.style.setProperty("--across", Math.ceil(Math.sqrt(tiles.childElementCount)));
  }
  const levels = levelsOf(step.row);
  const across = Math.ceil(Math.sqrt(levels.length) * (large ? 2 : 1));
  const canvas = Object.assign(picture(parent, label), { className: "dl-flat" });
  paint(canvas, levels, across, ORANGE, Math.ceil(levels.length / across));
}

function network(root, { steps }) {
  const cards = Object.assign(add(root, "div", "dl-flow"), { role: "group", ariaLabel: "The layers, in order" });
  const detail = Object.assign(add(root, "div", "dl-detail"), { ariaLive: "polite" });

  function open(index) {
    const step = steps[(root.chosen = index)];
    [...cards.children].forEach((card, other) => (card.ariaPressed = other === index));
    detail.replaceChildren();
    const words = add(detail, "div");
    add(words, "strong", "", `${step.name}: ${index ? `${steps[index - 1].shape} → ` : ""}${step.shape}`);
    add(words, "p", "", step.text);
    const shown = step.scores ? 10 : levelsOf(step.maps ?? step.row).length;
    const part = shown < step.count ? `, of which the first ${shown.toLocaleString("en")} are shown` : "";
    const numbers = `${step.count.toLocaleString("en")} numbers from ${step.range.map(short).join(" to ")}${part}.`;
    add(words, "p", "dl-note", step.scores ? numbers : `${numbers} Orange is positive, blue negative.`);
    activations(add(detail, "div"), step, true);
  }

  steps.forEach((step, index) => {
    const card = Object.assign(add(cards, "button"), { onclick: () => open(index) });
    activations(Object.assign(add(card, "div", "dl-thumb"), { ariaHidden: true }), step, false);
    add(card, "strong", "", step.name.replace(/ \+ batch_norm\d+/, " + norm").replace("global_avg_pool", "average"));
    add(card, "span", "", step.shape);
  });
  open(Math.min(root.chosen ?? Math.max(steps.findIndex((step) => /conv|edges|linear/.test(step.name)), 0), steps.length - 1));
}

function pictures(root, data, pick) {
  const list = add(root, "div", "dl-pictures");
  list.style.setProperty("--size", `${data.size}px`);
  const heat = data.heat && levelsOf(data.heat);
  data.items.forEach(({ image, caption }, index) => {
    const item = add(list, data.pickable ? "button" : "div");
    const frame = add(item, "div", "dl-frame");
    const canvas = paintPacked(frame, image, data.noun ?? "Digit", data.signed ? ORANGE : WHITE);
    if (heat) {
      const side = data.heat.shape[1];
      paint(picture(frame, "Heat map"), heat.subarray(index * side * side, (index + 1) * side * side), side, ORANGE);
      canvas.className = "dl-under";
    }
    if (caption) add(item, "span", "", caption);
    if (data.pickable) item.onclick = () => pick(data.indices[index]);
    if ("chosen" in data) item.ariaPressed = data.chosen === data.indices[index];
  });
}

function outlined(parent, packed, caption, [top, left, size]) {
  const figure = add(parent, "figure");
  const frame = add(figure, "div", "dl-frame");
  paintPacked(frame, packed, caption, ORANGE);
  const share = (cells) => `${(100 * cells) / packed.shape[1]}%`;
  Object.assign(add(frame, "span", "dl-window").style, { top: share(top), left: share(left), width: share(size), height: share(size) });
  add(figure, "figcaption", "", caption);
  return frame;
}

function cell(root, data, pick) {
  const row = add(root, "div", "dl-cell");
  const side = data.output.shape[1];
  const within = (place) => place.map((at) => Math.min(Math.max(at, 0), side - 1));
  outlined(row, data.source, "The input", data.window);
  const output = outlined(row, data.output, "The output: pick a cell", [...data.place, 1]);
  Object.assign(output, { tabIndex: 0, role: "application", ariaLabel: "The output map. The arrow keys move the cell." });
  // The server's answers lag behind quick moves, so the next move starts from the last one, not from `data`.
  if (root.moved?.key !== data.key) root.moved = null;
  const moveTo = (place) => pick((root.moved = { key: data.key, place: within(place) }).place);
  output.onclick = ({ clientX, clientY }) => {
    const box = output.getBoundingClientRect();
    moveTo([(clientY - box.top) / box.height, (clientX - box.left) / box.width].map((at) => Math.floor(at * side)));
  };
  output.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    moveTo((root.moved ?? data).place.map((at, axis) => at + move[axis]));
  };
  ["The patch", "× the filter", "= the products"].forEach((caption, index) => {
    const figure = add(row, "figure");
    const table = Object.assign(add(figure, "table", "dl-numbers"), { ariaLabel: caption });
    const peak = peakOf(data.grids[index].flat());
    for (const values of data.grids[index]) {
      const line = add(table, "tr");
      for (const value of values) add(line, "td", "", short(value)).style.background = tint(value, peak);
    }
    add(figure, "figcaption", "", caption);
  });
}

function confusion(root, { counts, chosen }, pick) {
  const table = add(root, "table", "dl-confusion");
  add(table, "caption", "dl-note", "A row for each label, a column for each answer");
  const head = add(table, "tr");
  add(head, "td");
  counts.forEach((_, digit) => (add(head, "th", "", digit).scope = "col"));
  const worst = peakOf(counts.flatMap((row, label) => row.filter((_, answer) => answer !== label)));
  counts.forEach((row, label) => {
    const line = add(table, "tr");
    add(line, "th", "", label).scope = "row";
    row.forEach((count, answer) => {
      const place = add(line, "td");
      if (!count) return;
      const button = add(place, "button", "", count);
      button.style.background = label === answer ? tint(-0.3, 1) : tint(count, worst);
      button.ariaLabel = `${count} labelled ${label} and read as ${answer}`;
      button.ariaPressed = chosen?.[0] === label && chosen?.[1] === answer;
      button.onclick = () => pick([label, answer]);
    });
  });
}

function layers(root, { rows, chosen, broken }, pick) {
  const list = Object.assign(add(root, "div", "dl-layers"), { role: "group", ariaLabel: "Layers" });
  const head = add(list, "div", "dl-note");
  for (const title of ["", "Pick a layer", "Output", "Parameters"]) add(head, "span", "", title);
  rows.forEach((cells, index) => {
    const row = add(list, "button", index === broken ? "dl-broken" : "");
    for (const text of [index + 1, ...cells]) add(row, "span", "", text);
    Object.assign(row, { ariaPressed: index === chosen, onclick: () => pick(index) });
  });
}

function answers(root, { rows, chosen }) {
  const figure = add(root, "figure");
  const list = Object.assign(add(figure, "div", "dl-answers"), { role: "list" });
  for (const { step, probs } of rows) {
    const confidence = Math.max(...probs);
    const item = Object.assign(add(list, "div", step === chosen ? "dl-chosen" : ""), { role: "listitem" });
    add(item, "strong", "", probs.indexOf(confidence)).style.background = tint(-confidence, 1);
    add(item, "span", "", `${Math.round(100 * confidence)}%`);
    add(item, "span", "", step);
  }
  add(figure, "figcaption", "", "Its answer to this digit, and how sure, after so many steps");
}

const FIGURES = { answers, network, pictures, cell, confusion, layers };

export default function ({ parentElement, data: [data], setTriggerValue }) {
  const root = parentElement.querySelector(".dl-panel") ?? add(parentElement, "div", "dl-panel");
  const focusable = () => [...root.querySelectorAll("button, [tabindex]")];
  const focused = focusable().indexOf(document.activeElement);
  root.replaceChildren();
  FIGURES[data.part](root, data, (value) => setTriggerValue("pick", { value }));
  root.querySelector(".dl-layers [aria-pressed=true]")?.scrollIntoView({ block: "nearest", container: "nearest" });
  focusable()[focused]?.focus({ preventScroll: true });
}
