// Held-out digits as points. Each class has a corner, and a digit sits at the mean of the corners, weighted by the
// probabilities that it gets. That projection is fixed, so whatever moves on the screen has moved in the network.
import { add } from "./panel.js";

const SIDE = 28;
const TINTS = ["#56b4e9", "#f0e442", "#ff8fc8", "#2fd6a3", "#ff8a3d", "#b9a0ff", "#e8ecf1", "#a6d854", "#ff6b6b", "#6fe7f0"];
const RADIUS = 0.335; // of the corners' circle, as a share of the picture's width
const SPREAD = 0.092; // each digit keeps a small offset of its own, or a class would be one dot
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

const polar = (radius, angle) => [radius * Math.sin(angle), -radius * Math.cos(angle)];
const corner = (label, radius = RADIUS) => polar(radius, (2 * Math.PI * label) / TINTS.length);

export function sized(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

// The digits' pictures, one beneath the other, each in its label's colour.
export async function tintedDigits({ pictures, labels }) {
  const image = Object.assign(new Image(), { src: `data:image/png;base64,${pictures}` });
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  const grey = context.getImageData(0, 0, image.width, image.height);
  for (let red = 0; red < grey.data.length; red += 4) grey.data[red + 3] = grey.data[red];
  context.putImageData(grey, 0, 0);
  context.globalCompositeOperation = "source-atop";
  labels.forEach((label, index) => {
    context.fillStyle = TINTS[label];
    context.fillRect(0, index * SIDE, SIDE, SIDE);
  });
  return createImageBitmap(context.canvas);
}

function placesAt(moment, labels) {
  const counts = TINTS.map((_, label) => labels.filter((other) => other === label).length);
  const seen = TINTS.map(() => 0);
  const corners = TINTS.map((_, label) => corner(label));
  const levels = Uint8Array.from(atob(moment.answers), (letter) => letter.charCodeAt(0));
  return labels.map((label, index) => {
    const probs = Array.from(levels.subarray(index * TINTS.length, (index + 1) * TINTS.length), (level) => level / 255);
    const rank = seen[label]++;
    const offset = polar(SPREAD * Math.sqrt((rank + 0.5) / counts[label]), rank * GOLDEN_ANGLE + label * 0.7);
    const place = offset.map((start, axis) => probs.reduce((sum, p, answer) => sum + p * corners[answer][axis], 0.5 + start));
    return { place, answer: probs.indexOf(Math.max(...probs)), confidence: Math.max(...probs) };
  });
}

// Returns a function that draws the run between two of its moments. `only` is a label whose digits stand out.
export function cloud(parent, title) {
  const figure = add(parent, "figure", "dl-cloud");
  const canvas = Object.assign(add(figure, "canvas"), { role: "img", ariaLabel: `${title}: held-out digits moving to their classes` });
  add(figure, "figcaption", "", title);
  const tip = Object.assign(add(figure, "div", "dl-tip"), { hidden: true });
  const [picture, words] = [Object.assign(add(tip, "canvas"), { width: SIDE, height: SIDE }), add(tip, "span")];
  let shown = { points: [] };

  canvas.onpointerleave = ({ pointerType }) => (tip.hidden = pointerType === "mouse" || tip.hidden);
  canvas.onpointerdown = canvas.onpointermove = ({ offsetX, offsetY }) => {
    const distances = shown.points.map(({ x, y }) => Math.hypot(x - offsetX, y - offsetY));
    const index = distances.indexOf(Math.min(...distances));
    if ((tip.hidden = !(distances[index] < 20))) return;
    picture.getContext("2d").clearRect(0, 0, SIDE, SIDE);
    picture.getContext("2d").drawImage(shown.run.digits, 0, -index * SIDE);
    const { answer, confidence } = shown.points[index];
    words.textContent = `Labelled ${shown.run.opening.labels[index]}\nRead as ${answer}, at ${Math.round(100 * confidence)}%`;
    const top = offsetY > 80 ? offsetY - 76 : offsetY + 18;
    Object.assign(tip.style, { left: `${Math.min(Math.max(offsetX - 90, 0), canvas.clientWidth - 180)}px`, top: `${top}px` });
  };

  return (run, [from, to, share], only) => {
    const { context, width } = sized(canvas);
    Object.assign(context, { font: `700 ${width / 22}px ${getComputedStyle(canvas).fontFamily}`, textAlign: "center", textBaseline: "middle" });
    TINTS.forEach((tint, label) => {
      Object.assign(context, { fillStyle: tint, globalAlpha: 0.09 });
      context.beginPath();
      context.arc(...corner(label).map((at) => (0.5 + at) * width), (SPREAD + 0.011) * width, 0, 2 * Math.PI);
      context.fill();
      context.globalAlpha = 1;
      context.fillText(label, ...corner(label, 0.468).map((at) => (0.5 + at) * width));
    });
    shown = { run, points: [] };
    if (!from?.answers || !run.digits) return;
    const [starts, ends] = [from, to].map((moment) => (moment.places ??= placesAt(moment, run.opening.labels)));
    const size = width / 23;
    shown.points = starts.map((start, index) => {
      const [x, y] = start.place.map((at, axis) => (at + share * (ends[index].place[axis] - at)) * width);
      context.globalAlpha = (only ?? run.opening.labels[index]) === run.opening.labels[index] ? 1 : 0.3;
      context.drawImage(run.digits, 0, index * SIDE, SIDE, SIDE, x - size / 2, y - size / 2, size, size);
      return { ...(share < 0.5 ? start : ends[index]), x, y };
    });
    context.globalAlpha = 1;
  };
}
