// Runs as they learn, on one timeline. It fetches their moments by itself, so neither playing nor training needs a rerun.
import { add, levelsOf, ORANGE, paint } from "./panel.js";
import { cloud, tintedDigits } from "./cloud.js";
import { placeOf, traces } from "./traces.js";

const PLAY_SECONDS = 9;
const CATCH_UP_SECONDS = 1.5; // the least time in which a live run crosses the timeline
const RETRY_SECONDS = 2;
// While a run trains, it may need this machine's cores more than the picture does.
const LIVE_FRAME_MS = navigator.hardwareConcurrency > 2 ? 30 : 200;
const calm = matchMedia("(prefers-reduced-motion)");

// Keep `run` up to date with its files for as long as it trains.
async function follow(run, signal, onChange) {
  while (!signal.aborted) {
    const known = new URLSearchParams({ lines: run.moments.length + (run.opening ? 1 : 0), losses: run.losses.length });
    const response = await fetch(`api/runs/${run.id}/moments?${known}`, { signal }).catch(() => null);
    if ([400, 404].includes(response?.status)) return; // it is damaged or deleted, which the page says
    const news = response?.ok ? await response.json().catch(() => null) : null;
    if (news?.restarted) Object.assign(run, { opening: null, moments: [], losses: [] });
    else if (news) {
      if (!run.opening && (run.opening = news.lines.shift())?.pictures) run.digits = await tintedDigits(run.opening);
      run.moments.push(...news.lines);
      run.losses.push(...news.losses);
      run.active = news.pause != null;
      onChange();
      if (!run.active) return;
    }
    const pause = Math.max(1000 * (news?.pause ?? RETRY_SECONDS), run.moments.length ? 2 * LIVE_FRAME_MS : 0);
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

// The moments on either side of a step, and how far it is from the first to the second.
function around({ moments }, step) {
  const index = Math.max(moments.findLastIndex((moment) => moment.step <= step + 0.01), 0);
  const [from, to] = [moments[index], moments[index + 1] ?? moments[index]];
  if (from === to || calm.matches) return [from, from, 0];
  return [from, to, Math.max(Math.log((1 + step) / (1 + from.step)) / Math.log((1 + to.step) / (1 + from.step)), 0)];
}

// On one scale for the whole run, so that the filters can be seen to grow.
function filters(parent) {
  const figure = add(parent, "figure", "dl-filters");
  const tiles = Object.assign(add(figure, "div"), { role: "img", ariaLabel: "The first filters" });
  const caption = add(figure, "figcaption");
  return (run, [from, to, share]) => {
    if ((figure.hidden = !from?.filters)) return;
    const peak = Math.max(...run.moments.map((moment) => moment.filters.peak)) || 1;
    const [start, end] = [from, to].map((moment) => (moment.levels ??= Array.from(levelsOf(moment.filters), (level) => level * moment.filters.peak)));
    const levels = start.map((level, index) => (level + share * (end[index] - level)) / peak);
    const [total, side] = from.filters.shape;
    tiles.style.setProperty("--across", Math.max(total, 8));
    for (let index = 0; index < total; index++) {
      paint(tiles.children[index] ?? add(tiles, "canvas"), levels.slice(index * side * side, (index + 1) * side * side), side, ORANGE);
    }
    caption.textContent = `The first ${total} filters of ${run.opening.layers[0]}: orange is positive, blue negative`;
  };
}

function timeline(root, data) {
  const runs = data.runs.map((run) => ({ ...run, moments: [], losses: [] }));
  const isPair = runs.length > 1;
  const stage = add(root, "div", isPair ? "dl-stage dl-pair" : "dl-stage");
  const sides = runs.map(() => add(stage, "div"));
  const clouds = runs.map((run, index) => cloud(sides[index], isPair ? run.label : ""));
  const drawFilters = isPair ? null : filters(sides[0]);
  const drawTraces = traces(stage, isPair ? ["loss", "accuracy", "gradient"] : ["loss", "accuracy", "health"].filter((kind) => kind !== "accuracy" || runs[0].hasDigits));
  stage.classList.toggle("dl-no-digits", !isPair && !runs[0].hasDigits);
  const controls = add(root, "div", "dl-timeline");
  const play = add(controls, "button");
  const slider = Object.assign(add(controls, "input"), { type: "range", min: 0, max: 1000, ariaLabel: "Moment of training" });
  const when = add(controls, "span");

  const reached = () => Math.max(...runs.map((run) => Math.max(run.moments.at(-1)?.step ?? 0, run.opening ? 0 : (run.losses.at(-1)?.[0] ?? 0))));
  const steps = () => Math.max(...runs.map((run) => Math.max(run.opening?.steps ?? 0, run.losses.at(-1)?.[0] ?? 0)), reached(), 1);
  let place = runs.some((run) => run.active) ? 0 : 1; // on the timeline, from 0 to 1
  let mode = "following"; // or "playing", or "paused"
  let [frame, isDue, before] = [null, false, null];

  function draw(now) {
    if (fetching.signal.aborted) return;
    const end = placeOf(reached(), steps());
    const seconds = { following: calm.matches ? 1e-9 : CATCH_UP_SECONDS, playing: PLAY_SECONDS, paused: Infinity }[mode];
    const moved = Math.min(place + (now - (before ?? now - 16)) / 1000 / seconds, end);
    if (reached()) place = moved;
    if (moved === end) mode = "following";
    const step = Math.expm1(moved * Math.log1p(steps()));
    runs.forEach((run, index) => clouds[index](run, around(run, step), data.only));
    drawFilters?.(runs[0], around(runs[0], step));
    drawTraces(runs, step, steps());
    slider.value = 1000 * moved;
    root.dataset.step = Math.round(step);
    const [done, all] = [Math.round(step), steps()].map((count) => count.toLocaleString("en"));
    slider.ariaValueText = when.textContent = reached() ? `step ${done} of ${all}` : "";
    play.textContent = mode === "playing" ? "Pause" : "Play";
    [frame, isDue, before] = [null, false, mode !== "paused" && moved < end ? now : null];
    if (mode === "following" && runs.some((run) => run.active && (run.moments.length || run.losses.length))) frame = setTimeout(rested, LIVE_FRAME_MS);
    if (before) redraw();
  }

  function redraw() {
    isDue = Boolean(frame);
    frame ??= requestAnimationFrame(draw);
  }

  function rested() {
    frame = null;
    if (isDue) redraw();
  }

  play.onclick = () => {
    if (mode === "following") place = 0;
    mode = mode === "playing" ? "paused" : "playing";
    redraw();
  };
  slider.oninput = () => {
    [place, mode] = [slider.value / 1000, "paused"];
    redraw();
  };
  const [fetching, resizing, theme] = [new AbortController(), new ResizeObserver(redraw), new MutationObserver(redraw)];
  resizing.observe(stage);
  theme.observe(document.querySelector(".stApp"), { attributeFilter: ["class"] });
  for (const run of runs) follow(run, fetching.signal, redraw);
  return () => {
    fetching.abort();
    resizing.disconnect();
    theme.disconnect();
    root.remove();
  };
}

export default function ({ parentElement, data: [data] }) {
  const ids = data.runs.map((run) => run.id).join();
  if (parentElement.learning?.ids !== ids) {
    parentElement.learning?.stop();
    parentElement.learning = { ids, data, stop: timeline(add(parentElement, "div", "dl-panel dl-learning"), data) };
  }
  parentElement.learning.data.only = data.only;
  if (data.justStarted) parentElement.closest(".st-key-live")?.scrollIntoView({ block: "nearest", behavior: calm.matches ? "auto" : "smooth" });
  return () => {
    parentElement.learning?.stop();
    parentElement.learning = null;
  };
}
