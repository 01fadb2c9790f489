// Shows the text of Score, Refine and Save Style on the node. The widget is never saved, so workflows do not depend on it.
import { app } from "../../scripts/app.js";

const LINE_HEIGHT = 15;
const LINES = { WCTScore: 14, WCTRefine: 2, WCTSaveStyle: 1 };

app.registerExtension({
  name: "comfy-wct.text",
  nodeCreated(node) {
    const lines = LINES[node.comfyClass];
    if (!lines) return;
    const box = document.createElement("pre");
    box.className = "wct-text";
    box.style.cssText = `margin: 0; overflow: auto; font: 12px/${LINE_HEIGHT}px monospace; color: var(--input-text)`;
    const options = { serialize: false, getMinHeight: () => lines * LINE_HEIGHT + 24 };
    node.addDOMWidget("wct_text", "wct_text", box, options).serialize = false;
    node.setSize([Math.max(node.size[0], 280), node.computeSize()[1]]);
    const onExecuted = node.onExecuted;
    node.onExecuted = function (output) {
      onExecuted?.apply(this, arguments);
      box.textContent = (output.text ?? []).join("\n");
    };
  },
});
