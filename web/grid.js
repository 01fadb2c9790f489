// Load Style's grid of thumbnails: radio buttons that set its widget.
import { addElement, after, edit, element } from "./hooks.js";

const FIRST_STYLE = "thick-oil";
const SIZE = [400, 400];
// The smallest node leaves 12 pixels. With more margin, the height is negative, and newer editors use the window's.
const MARGIN = 5;
const LEAST_HEIGHT = 60; // a node that was stored smaller keeps its size, and shows the grid when it is enlarged
const CSS = `
.wct-grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(80px, 1fr)); grid-auto-rows: max-content;
  gap: 4px; overflow-y: auto; container-type: size; outline: none; font: 11px/13px sans-serif; color: var(--input-text) }
.wct-grid label { position: relative; padding: 3px; border-radius: 6px; cursor: pointer; text-align: center;
  overflow-wrap: anywhere }
.wct-grid input { position: absolute; opacity: 0 }
.wct-grid img { display: block; width: 100%; aspect-ratio: 1; margin-bottom: 2px; border-radius: 4px; background: #0004 }
.wct-grid small { position: absolute; inset: 3px 3px auto; background: #000b; color: #fff; font-size: 10px }
.wct-grid label:has(:checked) { background: #1f6fd0; color: #fff }
.wct-grid:focus-visible label:has(:checked) { outline: 2px solid var(--input-text); outline-offset: -2px }
@container (max-height: ${LEAST_HEIGHT}px) { .wct-grid label { display: none } }`;
let grids = 0;

function cell({ name, picture, version }, group, api) {
  const src = api.apiURL(`/wct/thumbnail?${new URLSearchParams({ style: name, version })}`);
  return element(
    "label",
    { title: picture ? name : `${name} holds statistics only: it gives its palette and grain, and no motifs.` },
    element("input", { type: "radio", name: group, value: name, tabIndex: -1 }),
    element("img", { loading: "lazy", alt: "", draggable: false, src }),
    name.replace(/\.safetensors$/, ""),
    picture ? "" : element("small", {}, "statistics only"),
  );
}

export function addGrid(node, app, api) {
  if (!grids) document.head.append(element("style", {}, CSS));
  const [widget] = node.widgets;
  const group = `wct-style-${grids++}`;
  const grid = element("div", { className: "wct-grid", role: "radiogroup", ariaLabel: "Styles", tabIndex: 0 });

  function mark() {
    for (const input of grid.querySelectorAll("input")) input.checked = input.value === widget.value;
  }

  async function fill() {
    const styles = await (await api.fetchApi("/wct/styles")).json();
    grid.replaceChildren(...styles.map((style) => cell(style, group, api)));
    mark();
  }

  grid.addEventListener("change", ({ target }) => edit(app, node, widget, target.value));
  // The editor ignores its shortcuts while an input has the focus, so the grid keeps that for itself.
  grid.addEventListener("focusin", () => grid.focus({ preventScroll: true }));
  grid.addEventListener("keydown", (event) => {
    const inputs = [...grid.querySelectorAll("input")];
    const across = inputs.filter((input) => input.parentNode.offsetTop === grid.firstChild.offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation(); // or the canvas takes them
    const next = inputs[inputs.findIndex((input) => input.checked) + step];
    next?.click();
    next?.parentNode.scrollIntoView({ block: "nearest" });
  });
  after(widget, "callback", mark);
  after(node, "onConfigure", mark);
  after(node, "refreshComboInNode", fill);

  // A stored workflow sets both afterwards.
  widget.value = FIRST_STYLE;
  addElement(node, "wct_grid", grid, 0).options.margin = MARGIN;
  node.setSize(SIZE);
  return fill();
}
