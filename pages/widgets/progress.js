// A run's progress. It asks the route, since each rerun would have the browser go through the whole page,
// on the cores that the run is waiting for.
import { add } from "./panel.js";

const RETRY_SECONDS = 2;

export default function ({ parentElement, data: [run], setTriggerValue }) {
  const root = parentElement.querySelector(".dl-progress") ?? add(parentElement, "div", "dl-panel dl-progress");
  root.replaceChildren();
  const words = add(root, "div");
  add(words, "strong", "", run.label);
  const state = words.appendChild(new Text());
  const track = Object.assign(add(root, "div", "dl-track"), { role: "progressbar", ariaLabel: run.label });
  const bar = add(track, "div");
  root.asking?.abort();
  const asking = (root.asking = new AbortController());

  async function follow(news) {
    while (!asking.signal.aborted) {
      const isStale = news && (news.pause == null || news.findings !== run.findings); // as is a deleted run's refusal
      if (isStale) setTriggerValue("news", Date.now());
      else if (news) {
        state.data = ` · ${news.text}`;
        bar.style.width = `${(track.ariaValueNow = Math.round(100 * news.share))}%`;
      }
      await new Promise((resume) => setTimeout(resume, 1000 * (news && !isStale ? news.pause : RETRY_SECONDS)));
      const response = await fetch(`api/runs/${run.id}/progress`, { signal: asking.signal }).catch(() => null);
      news = [200, 400, 404].includes(response?.status) ? await response.json().catch(() => null) : null;
    }
  }

  follow(run);
  return () => asking.abort();
}
