// The pen. The browser owns the strokes: they are painted and read from one list, which no answer can change.

const RETRY_SECONDS = 0.5;
// A 3 in two arcs, which shows what to do until the first touch.
const arc = (middle, from, to) => [...Array(14).keys()].map((n) => from + ((to - from) * n) / 13).map((angle) => [152 + 60 * Math.cos(angle), middle + 52 * Math.sin(angle)]);
const EXAMPLE = [[...arc(96, -2.6, 1.7), ...arc(200, -1.6, 2.6)]];
const tenths = (value) => Math.round(value * 10) / 10;

// The part of the line from a to b that lies on the canvas, as its two ends, or null.
function clipped(a, b, side) {
  let [enters, leaves] = [0, 1];
  for (const axis of [0, 1]) {
    const edges = [0, side].map((edge) => (edge - a[axis]) / (b[axis] - a[axis]));
    if (a[axis] !== b[axis]) [enters, leaves] = [Math.max(enters, Math.min(...edges)), Math.min(leaves, Math.max(...edges))];
    else if (a[axis] < 0 || a[axis] > side) return null;
  }
  return enters > leaves ? null : [enters, leaves].map((share) => a.map((from, axis) => tenths(from + share * (b[axis] - from))));
}

// A gesture runs from pen-down to pen-up. Where it leaves the canvas it makes no ink, and so splits into strokes.
function strokesOf(gesture, side) {
  const strokes = [];
  gesture.forEach((point, index) => {
    const [from, to] = clipped(gesture[index - 1] ?? point, point, side) ?? [];
    if (!from) return;
    if (String(strokes.at(-1)?.at(-1)) !== String(from)) strokes.push([from]);
    if (String(from) !== String(to)) strokes.at(-1).push(to);
  });
  return strokes;
}

// With no strokes given, it paints the example.
export function paintInk(canvas, strokes, { side, pen }) {
  canvas.width = canvas.height = side * devicePixelRatio; // which also wipes it
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { strokeStyle: strokes ? "#fff" : "#8d97a4", lineWidth: pen, lineCap: "round", lineJoin: "round" });
  if (!strokes) {
    Object.assign(context, { fillStyle: "#fff", textAlign: "center", font: `16px ${getComputedStyle(canvas).fontFamily}` });
    context.fillText("An example. Draw your own here.", side / 2, side - 24);
  }
  for (const stroke of strokes ?? EXAMPLE) {
    context.moveTo(stroke[0][0] + 0.01, stroke[0][1]); // so that a dot shows too
    for (const point of stroke) context.lineTo(...point);
  }
  context.stroke();
}

// `gestures` is the drawing, which the pen changes in place. `read(strokes)` gives a promise of a view, and
// `show(view, strokes)` displays it. `onInk(strokes, isLifted)` hears of every change at once, and gets null for the example.
export function followPen({ gestures, side, read, show, onInk }) {
  const strokes = () => gestures.flatMap((gesture) => strokesOf(gesture, side));
  const showsExample = () => !gestures.length && !gestures.wereTouched;
  let pen = null; // { id, canvas } while it is down
  let asked = 0; // answers to questions up to `shown` are out of date
  let shown = 0;
  let waiting = false;
  let moved = false;
  let pause = 0; // seconds between questions while the pen is down, as the latest view asks

  async function ask() {
    const [number, sent] = [++asked, strokes()];
    // If this fails, the page's own rerun still brings the reading once the pen is up.
    const isExample = showsExample();
    const blank = { status: "blank", text: "", digits: [], pause };
    const view = sent.length || isExample ? await read(isExample ? EXAMPLE : sent).catch(() => (isExample ? blank : null)) : blank;
    pause = view ? view.pause : RETRY_SECONDS;
    if (view && number > shown) {
      shown = number;
      show({ ...view, isExample }, sent);
    }
  }

  async function askWhileMoving() {
    moved = true;
    if (waiting) return;
    waiting = true;
    while (moved && pen) {
      moved = false;
      const start = performance.now();
      await ask();
      await new Promise((resume) => setTimeout(resume, start + 1000 * pause - performance.now()));
    }
    waiting = false;
  }

  function extend(event) {
    const box = pen.canvas.getBoundingClientRect();
    gestures.at(-1).push([event.clientX - box.left, event.clientY - box.top].map(tenths));
    onInk(strokes(), false);
  }

  function finish() {
    pen = null;
    onInk(strokes(), true);
    ask();
  }

  function keepFirst(count) {
    gestures.splice(count);
    gestures.wereTouched = true;
    shown = asked;
    finish();
  }

  const listeners = {
    pointerdown(event) {
      const canvas = event.composedPath()[0];
      if (!canvas.matches?.("canvas.upper-canvas") || !event.isPrimary || event.button !== 0) return;
      pen = { id: event.pointerId, canvas };
      gestures.push([]);
      gestures.wereTouched = true;
      extend(event);
    },
    pointermove(event) {
      if (event.pointerId !== pen?.id) return;
      extend(event);
      askWhileMoving();
    },
    pointerup: (event) => event.pointerId === pen?.id && finish(),
    pointercancel: (event) => event.pointerId === pen?.id && finish(),
  };
  const listening = new AbortController();
  for (const [type, listener] of Object.entries(listeners)) {
    document.addEventListener(type, listener, { capture: true, signal: listening.signal });
  }

  onInk(showsExample() ? null : strokes(), false);
  return {
    strokes,
    ask,
    undo: () => keepFirst(-1),
    clear: () => keepFirst(0),
    stop() {
      listening.abort();
      shown = Infinity;
    },
    // A view that came from elsewhere is shown only if it is of the ink as it is now.
    offer(view, theirs) {
      if (showsExample() || JSON.stringify(theirs) !== JSON.stringify(strokes())) return ask();
      shown = asked;
      show(view, theirs);
    },
  };
}
