// Draws a reading (see core/ink/view.py): the digit, ten bars, the model's input and its feature maps.

export const WHITE = [255, 255, 255];
export const ORANGE = [255, 184, 64];
const BLUE = [86, 180, 233];

export function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

export function levelsOf(packed) {
  return typeof packed.levels === "string"
    ? Int8Array.from(atob(packed.levels), (letter) => letter.charCodeAt(0))
    : packed.levels;
}

export function paint(canvas, levels, side, positive, height = side) {
  if (canvas.width !== side || canvas.height !== height) Object.assign(canvas, { width: side, height });
  const picture = new ImageData(side, height);
  levels.forEach((level, pixel) => {
    picture.data.set(level < 0 ? BLUE : positive, pixel * 4);
    picture.data[pixel * 4 + 3] = (Math.abs(level) * 255) / 127;
  });
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

export function picture(parent, label) {
  return Object.assign(add(parent, "canvas"), { role: "img", ariaLabel: label });
}

const percent = (share) => `${(share * 100).toFixed(1)}%`;

function verdict(view) {
  if (view.message) return view.message;
  if (view.isExample && view.text) return `The example: ${percent(view.confidence)} confident`;
  if (view.reason) return `Not sure. ${view.reason}`;
  if (view.status === "unsure") return `Not sure. This is the best guess, at ${percent(view.confidence)}.`;
  return view.text ? `${percent(view.confidence)} confident` : (view.hint ?? "");
}

// Each panel returns a function that shows a view, and which of its digits is chosen.

export function readingPanel(root, choose) {
  const head = add(root, "div", "dl-head");
  const answer = Object.assign(add(head, "div", "dl-answer"), { role: "status" });
  const text = add(answer, "div", "dl-text");
  text.setAttribute("aria-live", "polite");
  const note = add(answer, "div", "dl-note");
  const figure = add(head, "figure", "dl-input");
  const input = picture(figure, "The 28 by 28 image that the model gets");
  add(figure, "figcaption", "", "28 × 28 input");
  const choices = Object.assign(add(root, "div", "dl-choices"), { role: "group", ariaLabel: "Digit shown" });
  const list = Object.assign(add(root, "div", "dl-bars"), { role: "list", ariaLabel: "Probability of each digit" });
  const bars = [...Array(10).keys()].map((digit) => {
    const row = Object.assign(add(list, "div", "dl-bar"), { role: "listitem" });
    add(row, "span", "", digit);
    return { row, fill: add(add(row, "span", "dl-track"), "span", "dl-fill"), value: add(row, "span") };
  });
  let listed;

  return (view, chosen) => {
    const digit = view.digits?.[chosen];
    const reading = view.text ?? "";
    if (text.textContent !== reading) text.textContent = reading;
    text.dataset.reading = view.isExample ? "" : reading; // of the canvas, which is then empty
    figure.style.visibility = digit ? "" : "hidden";
    text.dataset.status = view.status;
    text.style.fontSize = `${Math.max(5.5 / Math.max(reading.length / 2.5, 1) ** 0.7, 1.1)}rem`;
    note.textContent = verdict(view);
    paint(input, digit ? levelsOf(digit.image) : [], 28, WHITE);

    if (listed !== view) {
      choices.replaceChildren();
      if (view.digits?.length > 1) view.digits.forEach((one, index) => chooser(choices, one, index, choose));
      listed = view;
    }
    markChosen(choices, chosen);
    bars.forEach(({ row, fill, value }, index) => {
      row.classList.toggle("dl-top", digit?.text === String(index));
      fill.style.width = percent(digit?.probs[index] ?? 0);
      value.textContent = digit ? percent(digit.probs[index]) : "";
    });
  };
}

// The reading in brief, for a phone, where the whole panel is out of sight while drawing.
export function glancePanel(parent) {
  const glance = Object.assign(add(parent, "div", "dl-glance"), { ariaHidden: true });
  const [text, words] = [add(glance, "strong"), add(glance, "span")];
  return (view) => {
    text.textContent = view.text?.replaceAll("\n", " ") ?? "";
    words.textContent = view.text ? `${view.status === "unsure" ? "not sure, " : ""}${percent(view.confidence)}` : "";
  };
}

function chooser(parent, digit, index, choose) {
  const button = add(parent, "button", digit.unsure ? "dl-unsure" : "");
  add(button, "span", "", digit.text + (digit.unsure ? "?" : ""));
  return Object.assign(button, { ariaLabel: `Digit ${index + 1}, read as ${digit.text}`, onclick: () => choose(index) });
}

function markChosen(parent, chosen) {
  parent.querySelectorAll("button").forEach((button, index) => (button.ariaPressed = index === chosen));
}

export function photoPanel(root, choose) {
  root.classList.add("dl-photo");
  let listed;
  return (view, chosen) => {
    if (listed !== view) {
      root.replaceChildren();
      listed = view;
      if (!view.photo) return;
      const { url, width, height } = view.photo;
      root.style.maxWidth = `${(420 * width) / height}px`;
      Object.assign(add(root, "img"), { src: url, alt: "Your picture, with a box around each digit" });
      view.digits.forEach((digit, index) => {
        const [left, top, right, bottom] = digit.box.map((edge, side) => edge / (side % 2 ? height : width));
        const inset = [top, 1 - right, 1 - bottom, left].map((share) => `calc(${percent(share)} - 3px)`);
        chooser(root, digit, index, choose).style.inset = inset.join(" ");
      });
    }
    markChosen(root, chosen);
  };
}

export function stepsPanel(root) {
  root.classList.add("dl-steps");
  const captions = ["The ink, just shrunk", "Scaled to 20 pixels", "Centred by its mass"];
  const steps = captions.map((caption) => {
    const figure = add(root, "figure");
    const canvas = picture(figure, caption);
    add(figure, "figcaption", "", caption);
    return canvas;
  });
  return (view, chosen) => {
    root.style.visibility = view.plain ? "" : "hidden";
    const digit = view.centre === false ? undefined : view.digits?.[chosen];
    [view.plain, digit?.scaled, digit?.image].forEach((step, index) => {
      paint(steps[index], step ? levelsOf(step) : [], 28, WHITE);
      steps[index].classList.toggle("dl-skipped", index > 0 && view.centre === false);
    });
  };
}

function repaintMaps(tiles, maps, most = Infinity) {
  const levels = levelsOf(maps);
  const area = maps.shape[1] ** 2;
  for (let index = 0; index < Math.min(levels.length / area, most); index++) {
    paint(tiles.children[index] ?? add(tiles, "canvas"), levels.subarray(index * area, (index + 1) * area), maps.shape[1], ORANGE);
  }
  return tiles;
}

export function paintMaps(parent, maps, label, most) {
  return repaintMaps(Object.assign(add(parent, "div", "dl-tiles"), { role: "img", ariaLabel: label }), maps, most);
}

export function mapsPanel(root) {
  root.classList.add("dl-maps");
  let layout;
  return (view, chosen) => {
    const layers = view.digits?.[chosen]?.maps ?? [];
    const wanted = layers.map(({ name, shape }) => `${name} ${shape}`).join();
    // New canvases would cost more than the model does, so they are kept while the layers stay the same.
    if (wanted === layout) return root.querySelectorAll(".dl-tiles").forEach((tiles, index) => repaintMaps(tiles, layers[index]));
    layout = wanted;
    root.replaceChildren();
    for (const maps of layers) {
      const [channels, side] = maps.shape;
      const figure = add(root, "figure");
      const caption = add(figure, "figcaption", "", `${maps.name}: ${channels} maps of ${side} × ${side}`);
      const shown = paintMaps(figure, maps, `Feature maps of ${maps.name}`).childElementCount;
      if (shown < channels) caption.textContent += `, the first ${shown} shown`;
    }
    if (layers.length) add(root, "div", "dl-note", "Each tile is one filter's response across the image: orange is positive, blue negative.");
    if (layers.length && view.layersLeftOut) add(root, "div", "dl-note", `Inside shows the other ${view.layersLeftOut} layers.`);
  };
}
