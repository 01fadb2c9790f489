// Folds the rarely used widgets away on the classic canvas. One that is changed or wired stays in sight.
import { addButton, after } from "./hooks.js";

const LEAST = 2; // the button takes the room of one
const NO_ROOM = () => [0, -4]; // the editor adds 4 to each widget

export function addFold(node) {
  const declared = node.constructor.nodeData.input.optional ?? {};
  const rare = (node.widgets ?? []).filter((widget) => declared[widget.name]?.[1]?.advanced);
  if (rare.length < LEAST) return;

  function arrange() {
    for (const widget of rare) {
      const wired = node.inputs.some((input) => input.name === widget.name && input.link != null);
      widget.advanced = !wired && widget.value === declared[widget.name][1].default;
      widget.computeSize = widget.advanced && !node.showAdvanced ? NO_ROOM : undefined;
    }
    button.label = node.showAdvanced ? "Fewer settings" : "More settings";
  }

  function toggle() {
    const before = node.computeSize()[1];
    node.showAdvanced = !node.showAdvanced;
    arrange();
    node.setSize([node.size[0], node.size[1] + node.computeSize()[1] - before]);
    node.setDirtyCanvas(true, true);
  }

  const button = addButton(node, "wct_fold", toggle);
  button.options.canvasOnly = true;
  for (const event of ["onConfigure", "onConnectionsChange", "onWidgetChanged", "toggleAdvanced"]) {
    after(node, event, arrange);
  }
  arrange();
  node.setSize([node.size[0], node.computeSize()[1]]);
}
