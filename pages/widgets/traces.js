// Curves and layer health, one above the other on one axis of steps. The axis is logarithmic, since the start matters most.
import { add } from "./panel.js";
import { sized } from "./cloud.js";

const [LEFT, RIGHT, TITLE, TICKS, GAP] = [54, 8, 21, 18, 13]; // pixels
const GREY = "#7d8794";
const HEALTHY = "#2bbf9180";
const FAULTS = { "tiny gradient": "#1f83c4", "step too long": "#d55e00", "dead units": "#474f5c" };

export const placeOf = (step, steps) => Math.log1p(step) / Math.log1p(steps);
const ramp = (value, from, to) => Math.min(Math.max(Math.log(value / from) / Math.log(to / from), 0), 1) || 0;
const roughPercent = (share) => `${+(100 * share).toFixed(1)}%`;
const number = (value) => (value && !(Math.abs(value) >= 0.001 && Math.abs(value) < 1e5) ? value.toExponential(0) : String(+value.toPrecision(3))).replace("-", "−");
const measured = (run, read) => run.moments.filter((moment) => read(moment) != null).map((moment) => [moment.step, read(moment)]);

const CURVES = {
  loss: { title: () => "Training loss", points: (run) => run.losses, text: number },
  accuracy: {
    title: (run) => ["Accuracy on", run.opening?.labels?.length, run.heldOut, "digits"].filter(Boolean).join(" "),
    points: (run) => measured(run, (moment) => moment.accuracy),
    text: roughPercent,
  },
  gradient: {
    title: () => "Size of the gradient, over all layers",
    points: (run) => measured(run, ({ health }) => (health?.length ? Math.hypot(...health.map((layer) => layer.gradient)) : null)),
    text: number,
  },
};

// From zero, so that no axis makes a bad run look good; logarithmic where the values span too much for that.
function scaleFor(kind, values) {
  if (kind === "accuracy") return { share: (value) => value, ticks: [0.5, 1] };
  const [low, high] = [Math.min(...values, 1), Math.max(...values, 0)];
  if (low > 0 && high > 12 * low && (kind === "gradient" || high > 8)) {
    const [bottom, top] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
    const ticks = [...new Set([bottom, Math.round((bottom + top) / 2), top])].map((power) => 10 ** power);
    return { share: (value) => (Math.log10(value) - bottom) / (top - bottom), ticks, note: ", log scale" };
  }
  const [bottom, top] = [Math.min(low, 0), high * 1.05 || 1];
  return { share: (value) => (value - bottom) / (top - bottom), ticks: [0, +(-bottom > top ? bottom * 0.8 : top * 0.8).toPrecision(1)] };
}

function write(context, text, x, y, textAlign, fillStyle, weight = 400) {
  Object.assign(context, { textAlign, fillStyle, font: `${weight} ${weight > 400 ? 13 : 12}px ${context.family}` });
  context.fillText(text, x, y);
  return context.measureText(text).width;
}

function line(context, points, strokeStyle, lineWidth, dash = []) {
  Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
  context.setLineDash(dash);
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  context.stroke();
}

function drawCurves(context, kind, runs, { x, top, bottom, right, step, ink }) {
  const curves = runs.map(CURVES[kind].points);
  const levels = { loss: runs.flatMap((run) => run.lossLevels), accuracy: [[0.1, "chance"]], gradient: [] }[kind];
  const scale = scaleFor(kind, [...curves.flat().map(([, value]) => value), ...levels.map(([level]) => level)]);
  const y = (value) => bottom - scale.share(value) * (bottom - top - TITLE);
  write(context, CURVES[kind].title(runs[0]) + (scale.note ?? ""), 0, top + 7, "left", ink, 650);
  for (const tick of scale.ticks) {
    line(context, [[LEFT, y(tick)], [right, y(tick)]], `${GREY}40`, 1);
    write(context, CURVES[kind].text(tick), LEFT - 6, y(tick), "right", ink);
  }
  for (const [level, label] of levels) {
    line(context, [[LEFT, y(level)], [right, y(level)]], GREY, 1, [3, 3]);
    const [place, align] = label === "chance" ? [right - 4, "right"] : [LEFT + 4, "left"];
    write(context, label, place, y(level) + (scale.share(level) < 0.25 ? -9 : 9), align, GREY);
  }
  let end = right;
  for (const [index, run] of [...runs.entries()].reverse()) {
    const past = curves[index].filter(([at]) => at <= step + 0.01);
    const placed = (points) => points.map(([at, value]) => [x(at), y(value)]);
    line(context, placed(curves[index]), `${run.colour}40`, 1.5);
    line(context, placed(past), run.colour, 2);
    if (past.length) end -= 12 + write(context, CURVES[kind].text(past.at(-1)[1]), end, top + 7, "right", runs.length > 1 ? run.colour : ink, 650);
  }
}

function drawHealth(context, run, { x, top, bottom, right, ink }) {
  write(context, "Layer health", 0, top + 7, "left", ink, 650);
  const layers = run.opening?.layers ?? [];
  const height = (bottom - top - TITLE) / layers.length;
  const gap = height > 9 ? 2 : 0.5;
  layers.forEach((name, row) => {
    const y = top + TITLE + row * height;
    if (row % Math.ceil(12 / height) === 0) write(context, name.length > 9 ? `…${name.slice(-7)}` : name, LEFT - 6, y + height / 2, "right", ink);
    let from = LEFT;
    for (const { step, health } of run.moments.filter((moment) => moment.health?.length)) {
      const { gradient, update, stuck = 0 } = health[row];
      const to = Math.min(Math.round(x(step)), right);
      const fill = (fillStyle, globalAlpha, share = 1) => {
        Object.assign(context, { fillStyle, globalAlpha });
        context.fillRect(from, y + (height - gap) * (1 - share), to - from, (height - gap) * share);
      };
      const later = Math.max(...health.slice(row).map((layer) => layer.gradient));
      fill(HEALTHY, 1);
      fill(FAULTS["tiny gradient"], gradient ? ramp(later / gradient, 10, 200) : 1);
      fill(FAULTS["dead units"], 1, stuck);
      fill(FAULTS["step too long"], ramp(update, 0.15, 0.6));
      from = to;
    }
    context.globalAlpha = 1;
  });
}

function healthAt(run, step, row) {
  const moment = run.moments.find((one) => one.health?.length && one.step >= step);
  const layer = moment?.health[row];
  if (!layer) return "";
  const stuck = layer.stuck == null ? "" : `\n${roughPercent(layer.stuck)} of its units dead or saturated`;
  return `${run.opening.layers[row]}, step ${moment.step}\ngradient ${number(layer.gradient)}\nupdate ${number(layer.update)} of its weights${stuck}`;
}

// `kinds` has the rows, each "health" or one of CURVES. Returns a function that draws the runs up to a step.
export function traces(parent, kinds) {
  const figure = add(parent, "figure", "dl-traces");
  const canvas = Object.assign(add(figure, "canvas"), { role: "img", ariaLabel: `Over the steps of training: ${kinds.join(", ")}` });
  const tip = Object.assign(add(figure, "div", "dl-tip"), { hidden: true });
  if (kinds.includes("health")) {
    const key = add(figure, "figcaption", "dl-key");
    for (const [words, colour] of Object.entries({ learning: HEALTHY, ...FAULTS })) {
      add(key, "span", "", words).style.setProperty("--swatch", colour);
    }
  }
  let explain = () => "";
  canvas.onpointerleave = () => (tip.hidden = true);
  canvas.onpointerdown = canvas.onpointermove = ({ offsetX, offsetY }) => {
    tip.hidden = !(tip.textContent = explain(offsetX, offsetY));
    Object.assign(tip.style, { left: `${Math.min(Math.max(offsetX - 110, 0), canvas.clientWidth - 220)}px`, top: `${offsetY - 96}px` });
  };

  return (runs, step, steps) => {
    const { context, width, height } = sized(canvas);
    const { color: ink, fontFamily } = getComputedStyle(canvas);
    Object.assign(context, { family: fontFamily, textBaseline: "middle" });
    const [right, floor] = [width - RIGHT, height - TICKS];
    const x = (at) => LEFT + placeOf(at, steps) * (right - LEFT);
    const weights = kinds.map((kind) => (kind === "health" ? 1.1 + Math.min(runs[0].opening?.layers.length ?? 0, 14) / 16 : 1));
    let bottom = -GAP;
    kinds.forEach((kind, index) => {
      const top = bottom + GAP;
      bottom = top + ((floor + GAP) * weights[index]) / weights.reduce((sum, other) => sum + other) - GAP;
      const frame = { x, top, bottom, right, step, ink };
      if (kind === "health") drawHealth(context, runs[0], frame);
      else drawCurves(context, kind, runs, frame);
      line(context, [[x(step), top + TITLE], [x(step), bottom]], ink, 1);
      if (kind !== "health") return;
      const rowAt = (y) => Math.floor(((y - top - TITLE) / (frame.bottom - top - TITLE)) * runs[0].opening?.layers.length);
      explain = (left, y) => healthAt(runs[0], Math.expm1(((left - LEFT) / (right - LEFT)) * Math.log1p(steps)), rowAt(y));
    });
    write(context, "step", LEFT - 6, floor + 11, "right", ink);
    for (let tick = 1; tick <= steps; tick *= 10) write(context, tick.toLocaleString("en"), Math.min(x(tick), right - 12), floor + 11, "center", ink);
  };
}
