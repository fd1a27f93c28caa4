// The Streamlit side of the reading panel and the feature maps.
import { add, mapsPanel, readingPanel } from "./panel.js";

const mounted = new WeakMap();

export default function ({ parentElement, data }) {
  if (!mounted.has(parentElement)) {
    const build = data.part === "maps" ? mapsPanel : readingPanel;
    mounted.set(parentElement, build(add(parentElement, "div", "dl-panel")));
  }
  mounted.get(parentElement)(data.view);
}
