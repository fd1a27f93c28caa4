// "Copy link". Inside a Space's iframe, `location` is the app's own address, which works outside it too.
import { add } from "./panel.js";

export default function ({ parentElement, data: [{ names, shared }] }) {
  parentElement.shared = shared; // the tunnel's address, which may come after the page
  if (parentElement.querySelector(".dl-link")) return;
  const root = add(parentElement, "div", "dl-panel dl-link");
  const button = Object.assign(add(root, "button", "", "Copy link"), { ariaLive: "polite" });

  button.onclick = async () => {
    const link = new URL(location.pathname, parentElement.shared || location.origin);
    link.search = new URLSearchParams([...new URLSearchParams(location.search)].filter(([name]) => names.includes(name)));
    try {
      await navigator.clipboard.writeText(link.href);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy link"), 2000);
    } catch {
      // Plain HTTP has no clipboard, and an iframe may be denied it.
      const box = root.querySelector("input") ?? add(root, "input");
      Object.assign(box, { value: link.href, readOnly: true, ariaLabel: "The link, to copy", onblur: () => box.remove() });
      box.focus();
      box.select();
    }
  };
}
