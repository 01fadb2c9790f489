// The only script that imports the editor. Nothing that these scripts add is saved, so workflows do not depend on them.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addFold } from "./fold.js";
import { addGrid } from "./grid.js";
import { showMessages } from "./messages.js";
import { addText, showText } from "./text.js";
import { addUpload } from "./upload.js";
import { limitVary } from "./vary.js";

// Undo and a change of tab build the nodes anew; the editor keeps their outputs.
function restore(outputs) {
  for (const node of app.graph?.nodes ?? []) showText(node, outputs?.[node.id]);
}

app.registerExtension({
  name: "comfy-wct",
  setup: () => showMessages(app, api),
  afterConfigureGraph: () => restore(app.nodeOutputs),
  onNodeOutputsUpdated: restore,
  nodeCreated(node) {
    if (!node.comfyClass?.startsWith("WCT")) return;
    addFold(node);
    if (node.comfyClass === "WCTLoadFolder") addUpload(node, app, api);
    addText(node);
    if (node.comfyClass === "WCTLoadStyle") addGrid(node, app, api);
    if (node.comfyClass === "WCTSheet") limitVary(node);
  },
});
