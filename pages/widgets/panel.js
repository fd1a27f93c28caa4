// Draws a reading (see core/view.py): the digit, ten bars, the model's input and its feature maps.

const WHITE = [255, 255, 255];
const ORANGE = [255, 184, 64];
const BLUE = [86, 180, 233];

export function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function levelsOf(packed) {
  return typeof packed.levels === "string"
    ? Int8Array.from(atob(packed.levels), (letter) => letter.charCodeAt(0))
    : packed.levels;
}

function paint(canvas, levels, side, positive) {
  canvas.width = canvas.height = side;
  const picture = new ImageData(side, side);
  levels.forEach((level, pixel) => {
    picture.data.set(level < 0 ? BLUE : positive, pixel * 4);
    picture.data[pixel * 4 + 3] = (Math.abs(level) * 255) / 127;
  });
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

function picture(parent, label) {
  return Object.assign(add(parent, "canvas"), { role: "img", ariaLabel: label });
}

const percent = (share) => `${(share * 100).toFixed(1)}%`;

export function readingPanel(root) {
  const head = add(root, "div", "dl-head");
  const answer = Object.assign(add(head, "div", "dl-answer"), { role: "status" });
  const text = add(answer, "div", "dl-text");
  text.setAttribute("aria-live", "polite");
  const note = add(answer, "div", "dl-note");
  const figure = add(head, "figure", "dl-input");
  const input = picture(figure, "The 28 by 28 image that the model gets");
  add(figure, "figcaption", "", "28 × 28 input");
  const list = Object.assign(add(root, "div", "dl-bars"), { role: "list", ariaLabel: "Probability of each digit" });
  const bars = [...Array(10).keys()].map((digit) => {
    const row = Object.assign(add(list, "div", "dl-bar"), { role: "listitem" });
    add(row, "span", "", digit);
    return { row, fill: add(add(row, "span", "dl-track"), "span", "dl-fill"), value: add(row, "span") };
  });

  return (view) => {
    text.dataset.reading = text.textContent = view.text ?? "";
    note.textContent = view.message ?? (view.text ? `${percent(view.confidence)} confident` : "Draw a digit, any size, anywhere.");
    paint(input, view.image ? levelsOf(view.image) : [], 28, WHITE);
    const best = view.probs?.indexOf(Math.max(...view.probs));
    bars.forEach(({ row, fill, value }, digit) => {
      row.classList.toggle("dl-top", digit === best);
      fill.style.width = percent(view.probs?.[digit] ?? 0);
      value.textContent = view.probs ? percent(view.probs[digit]) : "";
    });
  };
}

export function paintMaps(parent, maps, label) {
  const tiles = Object.assign(add(parent, "div", "dl-tiles"), { role: "img", ariaLabel: label });
  const levels = levelsOf(maps);
  const side = maps.shape[1];
  for (let start = 0; start < levels.length; start += side * side) {
    paint(add(tiles, "canvas"), levels.subarray(start, start + side * side), side, ORANGE);
  }
  return tiles;
}

export function mapsPanel(root) {
  root.classList.add("dl-maps");
  return (view) => {
    root.replaceChildren();
    for (const maps of view.maps ?? []) {
      const [channels, side] = maps.shape;
      const figure = add(root, "figure");
      const caption = add(figure, "figcaption", "", `${maps.name}: ${channels} maps of ${side} × ${side}`);
      const shown = paintMaps(figure, maps, `Feature maps of ${maps.name}`).childElementCount;
      if (shown < channels) caption.textContent += `, the first ${shown} shown`;
    }
  };
}
