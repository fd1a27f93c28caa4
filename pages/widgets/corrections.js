// "That was a ...": corrections stay in this browser until they are downloaded as training data.
import { add, levelsOf, paint, WHITE } from "./panel.js";
import { paintInk } from "./pen.js";

const STORED_AS = "digitlab-corrections";
let unsaved = null; // stands in where the browser gives no storage, or has no more

function corrections() {
  try {
    return unsaved ?? JSON.parse(localStorage.getItem(STORED_AS) ?? "[]");
  } catch {
    return [];
  }
}

function keep(list) {
  try {
    localStorage.setItem(STORED_AS, JSON.stringify(list));
    unsaved = null;
  } catch {
    unsaved = list;
  }
}

function inkOf(view, digit) {
  if (view.strokes) return { strokes: digit.pieces.map((piece) => view.strokes[piece]) };
  return { pixels: Array.from(levelsOf(digit.image), (level) => Math.round((level * digit.image.peak * 255) / 127)) };
}

function download() {
  const lines = corrections().map((entry) => `${JSON.stringify(entry)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: "corrections.jsonl" }).click();
}

function thumbnail(parent, { strokes, pixels }) {
  const canvas = add(parent, "canvas");
  if (pixels) return paint(canvas, pixels.map((value) => value / 2), 28, WHITE);
  const [xs, ys] = [0, 1].map((axis) => strokes.flat().map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  const scale = 34 / (Math.max(Math.max(...xs) - left, Math.max(...ys) - top) || 1);
  paintInk(canvas, strokes.map((stroke) => stroke.map(([x, y]) => [5 + (x - left) * scale, 5 + (y - top) * scale])), { side: 44, pen: 3 });
}

export function correctionsPanel(root) {
  const question = Object.assign(add(root, "div"), { role: "group", ariaLabel: "Correct the reading" });
  add(question, "div", "dl-note", "Misread? That was a …");
  const answers = add(question, "div", "dl-row");
  const saved = add(root, "div", "dl-row");
  const get = Object.assign(add(saved, "button"), { onclick: download });
  const forget = add(saved, "button", "", "Forget them");
  const warning = add(saved, "span", "dl-note", "This browser cannot keep them, so download them before you leave.");
  const browser = Object.assign(add(root, "details"), { ontoggle: () => refresh() });
  add(browser, "summary", "", "Look through them");
  const kept = add(browser, "div", "dl-kept");
  let ink;

  function list() {
    kept.replaceChildren();
    for (const entry of browser.open ? corrections() : []) {
      const button = Object.assign(add(kept, "button"), { ariaLabel: `Remove this ${entry.label}` });
      thumbnail(button, entry);
      add(button, "span", "", `${entry.label.length > 1 ? "none" : entry.label} ✕`);
      button.onclick = () => {
        keep(corrections().filter((other) => JSON.stringify(other) !== JSON.stringify(entry))); // another tab may have added some
        refresh();
      };
    }
  }

  function refresh(label) {
    const count = corrections().length;
    saved.hidden = browser.hidden = !count;
    list();
    warning.hidden = !unsaved;
    get.textContent = `Download ${count} correction${count === 1 ? "" : "s"}`;
    for (const button of answers.children) button.ariaPressed = button.textContent === label;
  }

  for (const label of [..."0123456789", "not a digit"]) {
    add(answers, "button", "", label).onclick = () => {
      const others = corrections().filter(({ label, ...theirs }) => JSON.stringify(theirs) !== JSON.stringify(ink()));
      keep([...others, { label, ...ink() }]);
      refresh(label);
    };
  }
  forget.onclick = () => {
    if (confirm("Forget all your corrections?")) keep([]);
    refresh();
  };
  refresh();

  return (view, chosen) => {
    const digit = view.digits?.[chosen];
    question.hidden = !digit || view.isExample || !view.plain || view.centre === false;
    ink = () => inkOf(view, digit);
    for (const button of answers.children) button.ariaPressed = false;
  };
}
