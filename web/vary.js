// Sheet's `vary` offers only the settings that change the picture in its `way`.
import { after } from "./hooks.js";

export function limitVary(node) {
  const [every, { by_way: byWay, need_mask: needMask }] = node.constructor.nodeData.input.optional.vary;
  const [vary, way] = ["vary", "way"].map((name) => node.widgets.find((widget) => widget.name === name));
  const wired = (name) => node.inputs.some((input) => input.name === name && input.link != null);
  const ofWay = () => (wired("way") ? every : (byWay[way.value] ?? every));

  function limit() {
    vary.options.values = ofWay().filter((name) => wired("mask") || name === vary.value || !needMask.includes(name));
  }

  after(way, "callback", () => {
    if (!ofWay().includes(vary.value)) vary.value = every[0];
    limit();
  });
  for (const event of ["onConfigure", "onConnectionsChange"]) after(node, event, limit);
  after(node, "refreshComboInNode", () => queueMicrotask(limit)); // the editor refills the list after that call
  limit();
}
