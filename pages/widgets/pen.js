// Follows the pen on streamlit-drawable-canvas, which itself reports only 200 ms after the pen lifts.

const RETRY_SECONDS = 0.5;

// `read(strokes)` gives a promise of a view, and `show(view, strokes)` displays it.
export function followPen(read, show) {
  let strokes = [];
  let pen = null; // { id, canvas } while it is down
  let asked = 0; // answers to questions before `shown` are out of date
  let shown = 0;
  let waiting = false;
  let moved = false;
  let pause = 0; // seconds between questions while the pen is down, as the latest view asks

  async function ask() {
    const number = ++asked;
    const sent = strokes.map((stroke) => [...stroke]);
    // If this fails, the page's own rerun still brings the reading once the pen is up.
    const view = await read(sent).catch(() => null);
    pause = view ? view.pause : RETRY_SECONDS;
    if (view && number > shown) {
      shown = number;
      show(view, sent);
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
    const point = [event.clientX - box.left, event.clientY - box.top].map((value) => Math.round(value * 10) / 10);
    strokes.at(-1).push(point);
  }

  function lift(event) {
    if (event.pointerId !== pen?.id) return;
    pen = null;
    ask();
  }

  const listeners = {
    pointerdown(event) {
      const canvas = event.composedPath()[0];
      if (!canvas.matches?.("canvas.upper-canvas") || !event.isPrimary || event.button !== 0) return;
      pen = { id: event.pointerId, canvas };
      strokes.push([]);
      extend(event);
    },
    pointermove(event) {
      if (event.pointerId !== pen?.id) return;
      extend(event);
      askWhileMoving();
    },
    pointerup: lift,
    pointercancel: lift,
  };
  const listening = new AbortController();
  for (const [type, listener] of Object.entries(listeners)) {
    document.addEventListener(type, listener, { capture: true, signal: listening.signal });
  }

  return {
    stop: () => listening.abort(),
    // Take the page's strokes and their view, unless the pen has got further since. `replace` is Undo or Clear.
    offer(theirs, view, replace) {
      if (!replace && (pen || theirs.length < strokes.length)) return ask();
      strokes = [...theirs, ...(pen ? strokes.slice(-1) : [])];
      shown = asked;
      show(view, theirs);
    },
  };
}
