// Load Style's grid of thumbnails: radio buttons that set its widget.
import { addElement, after } from "./hooks.js";

const FIRST_STYLE = "thick-oil";
const SIZE = [400, 400];
const LEAST_HEIGHT = 60; // a node that was stored smaller keeps its size, and shows the grid when it is enlarged
const CSS = `
.wct-grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(80px, 1fr)); grid-auto-rows: max-content;
  gap: 4px; overflow-y: auto; container-type: size; font: 11px/13px sans-serif; color: var(--input-text) }
.wct-grid label { position: relative; padding: 3px; border-radius: 6px; cursor: pointer; text-align: center;
  overflow-wrap: anywhere }
.wct-grid input { position: absolute; opacity: 0 }
.wct-grid img { display: block; width: 100%; aspect-ratio: 1; margin-bottom: 2px; border-radius: 4px; background: #0004 }
.wct-grid small { position: absolute; inset: 3px 3px auto; background: #000b; color: #fff; font-size: 10px }
.wct-grid label:has(:checked) { background: #1f6fd0; color: #fff }
.wct-grid label:has(:focus-visible) { outline: 2px solid var(--input-text); outline-offset: -2px }
@container (max-height: ${LEAST_HEIGHT}px) { .wct-grid label { display: none } }`;
let grids = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function cell({ name, picture }, group, api) {
  const src = api.apiURL(`/wct/thumbnail?${new URLSearchParams({ style: name })}`);
  return element(
    "label",
    { title: picture ? name : `${name} holds statistics only: it gives its palette and grain, and no motifs.` },
    element("input", { type: "radio", name: group, value: name }),
    element("img", { loading: "lazy", alt: "", draggable: false, src }),
    name.replace(/\.safetensors$/, ""),
    picture ? "" : element("small", {}, "statistics only"),
  );
}

export function addGrid(node, api) {
  if (!grids) document.head.append(element("style", {}, CSS));
  const [widget] = node.widgets;
  const group = `wct-style-${grids++}`;
  const grid = element("div", { className: "wct-grid", role: "radiogroup", ariaLabel: "Styles" });

  function mark() {
    for (const input of grid.querySelectorAll("input")) input.checked = input.value === widget.value;
  }

  async function fill() {
    const styles = await (await api.fetchApi("/wct/styles")).json();
    grid.replaceChildren(...styles.map((style) => cell(style, group, api)));
    mark();
  }

  grid.addEventListener("change", ({ target }) => {
    widget.value = target.value;
    widget.callback?.(target.value);
    node.setDirtyCanvas(true, true);
  });
  grid.addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow") || event.key === " ") event.stopPropagation(); // or the canvas takes them
  });
  after(widget, "callback", mark);
  after(node, "onConfigure", mark);
  after(node, "refreshComboInNode", fill);

  // A stored workflow sets both afterwards.
  widget.value = FIRST_STYLE;
  addElement(node, "wct_grid", grid, 0);
  node.setSize(SIZE);
  return fill();
}
