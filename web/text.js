// Shows on a node the text that it gives, such as Score's table.
import { addElement, after, element } from "./hooks.js";

const LINE_HEIGHT = 15;
const LINES = { WCTScore: 16, WCTRefine: 2, WCTSaveStyle: 3, WCTColorLatent: 2, WCTLoadFolder: 3, WCTSaveFolder: 3 };

export function showText(node, output) {
  const box = node.widgets?.find((widget) => widget.name === "wct_text")?.element;
  if (box) box.textContent = (output?.text ?? []).join("\n");
}

export function addText(node) {
  const lines = LINES[node.comfyClass];
  if (!lines) return;
  const box = element("pre");
  box.style.cssText = `margin: 0; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere;
    font: 12px/${LINE_HEIGHT}px monospace; color: var(--input-text)`;
  const height = lines * LINE_HEIGHT + 24;
  const widget = addElement(node, "wct_text", box, height);
  if (node.comfyClass === "WCTSaveFolder") widget.options.getMaxHeight = () => height; // its pictures get the rest
  node.setSize([Math.max(node.size[0], 280), node.computeSize()[1]]);
  after(node, "onExecuted", (output) => showText(node, output));
}
