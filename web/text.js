// Shows the text of Score, Refine and Save Style on the node. The widget is never saved, so workflows do not depend on it.
import { app } from "../../scripts/app.js";

const LINE_HEIGHT = 15;
const LINES = { WCTScore: 16, WCTRefine: 2, WCTSaveStyle: 3, WCTColorLatent: 2 };

function show(node, output) {
  const box = node.widgets?.find((widget) => widget.name == "wct_text")?.element;
  if (box) box.textContent = (output?.text ?? []).join("\n");
}

// Undo and a change of tab build the nodes anew; the editor keeps their outputs.
function restore(outputs) {
  for (const node of app.graph?.nodes ?? []) show(node, outputs?.[node.id]);
}

app.registerExtension({
  name: "comfy-wct.text",
  afterConfigureGraph: () => restore(app.nodeOutputs),
  onNodeOutputsUpdated: restore,
  nodeCreated(node) {
    const lines = LINES[node.comfyClass];
    if (!lines) return;
    const box = document.createElement("pre");
    box.className = "wct-text";
    box.style.cssText = `margin: 0; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere;
      font: 12px/${LINE_HEIGHT}px monospace; color: var(--input-text)`;
    const options = { serialize: false, getMinHeight: () => lines * LINE_HEIGHT + 24 };
    node.addDOMWidget("wct_text", "wct_text", box, options).serialize = false;
    node.setSize([Math.max(node.size[0], 280), node.computeSize()[1]]);
    const onExecuted = node.onExecuted;
    node.onExecuted = function (output) {
      onExecuted?.apply(this, arguments);
      show(node, output);
    };
  },
});
