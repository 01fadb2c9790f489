// Load Style's grid of thumbnails: radio buttons that set its widget.
import { addElement, after, edit, element } from "./hooks.js";

const FIRST_STYLE = "morisot";
const SIZE = [400, 400];
// The smallest node leaves 12 pixels. With more margin, the height is negative, and newer editors use the window's.
const MARGIN = 5;
const LEAST_HEIGHT = 60; // a node that was stored smaller keeps its size, and shows the grid when it is enlarged
const CSS = `
.wct-styles { display: flex; flex-direction: column; gap: 4px; container-type: size; font: 11px/13px sans-serif;
  color: var(--input-text) }
.wct-styles > input { padding: 3px 8px; border: 1px solid #8886; border-radius: 6px; background: var(--comfy-input-bg);
  color: inherit; font: inherit }
.wct-grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(80px, 1fr)); grid-auto-rows: max-content;
  gap: 4px; overflow-y: auto; outline: none }
.wct-grid:empty::before { content: "No style matches." }
.wct-grid h4 { grid-column: 1 / -1; margin: 4px 3px 0; font: bold 12px sans-serif }
.wct-grid label { position: relative; padding: 3px; border-radius: 6px; cursor: pointer; text-align: center;
  overflow-wrap: anywhere }
.wct-grid input { position: absolute; opacity: 0 }
.wct-grid :is(img, i) { display: grid; place-content: center; width: 100%; aspect-ratio: 1; margin-bottom: 2px;
  overflow: hidden; border-radius: 4px; background: #0004 }
.wct-grid small { position: absolute; inset: 3px 3px auto; background: #000b; color: #fff; font-size: 10px }
.wct-grid label:has(:checked) { background: #1f6fd0; color: #fff }
.wct-grid:focus-visible label:has(:checked) { outline: 2px solid var(--input-text); outline-offset: -2px }
@container (max-height: ${LEAST_HEIGHT}px) { .wct-styles > * { display: none } }`;
let grids = 0;

// A work that has no tile yet shows its title.
function cell({ name, about, title, state, version }, group, api) {
  const src = api.apiURL(`/wct/thumbnail?${new URLSearchParams({ style: name, version })}`);
  return element(
    "label",
    { title: about || name },
    element("input", { type: "radio", name: group, value: name, tabIndex: -1 }),
    version ? element("img", { loading: "lazy", alt: "", draggable: false, src }) : element("i", {}, title),
    name.replace(/\.safetensors$/, ""),
    state ? element("small", {}, state) : "",
  );
}

// Where an arrow key leads. A heading ends a row early, so rows differ in length.
function neighbour(cells, chosen, key) {
  const ahead = key === "ArrowRight" || key === "ArrowDown" ? cells : [...cells].reverse();
  const rest = ahead.slice(ahead.indexOf(chosen) + 1);
  if (!chosen || key === "ArrowRight" || key === "ArrowLeft") return rest[0];
  const top = rest.find((each) => each.offsetTop !== chosen.offsetTop)?.offsetTop;
  const aside = (each) => Math.abs(each.offsetLeft - chosen.offsetLeft);
  return rest.filter((each) => each.offsetTop === top).sort((a, b) => aside(a) - aside(b))[0];
}

export function addGrid(node, app, api) {
  if (!grids) document.head.append(element("style", {}, CSS));
  const [widget] = node.widgets;
  const group = `wct-style-${grids++}`;
  const search = element("input", { type: "search", placeholder: "Search painters, media and works" });
  const grid = element("div", { className: "wct-grid", role: "radiogroup", ariaLabel: "Styles", tabIndex: 0 });
  let shown;

  function mark() {
    for (const input of grid.querySelectorAll("input")) input.checked = input.value === widget.value;
  }

  async function fill() {
    const words = search.value;
    const reply = await (await api.fetchApi(`/wct/styles?${new URLSearchParams({ search: words })}`)).text();
    if (words !== search.value || reply === shown) return;
    shown = reply;
    grid.replaceChildren(
      ...JSON.parse(reply).flatMap((style, n, all) => [
        ...(style.heading === all[n - 1]?.heading ? [] : [element("h4", {}, style.heading)]),
        cell(style, group, api),
      ]),
    );
    mark();
  }

  search.addEventListener("input", fill);
  grid.addEventListener("change", ({ target }) => edit(app, node, widget, target.value));
  // The editor ignores its shortcuts while an input has the focus, so the grid keeps that for itself.
  grid.addEventListener("focusin", () => grid.focus({ preventScroll: true }));
  grid.addEventListener("keydown", (event) => {
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    event.stopPropagation(); // or the canvas takes them
    const next = neighbour([...grid.querySelectorAll("label")], grid.querySelector(":checked")?.parentNode, event.key);
    next?.firstChild.click();
    next?.scrollIntoView({ block: "nearest" });
  });
  api.addEventListener("execution_success", fill); // a run may have downloaded a work
  after(node, "onRemoved", () => api.removeEventListener("execution_success", fill));
  after(widget, "callback", mark);
  after(node, "onConfigure", mark);
  after(node, "refreshComboInNode", fill);

  // A stored workflow sets both afterwards.
  widget.value = FIRST_STYLE;
  addElement(node, "wct_grid", element("div", { className: "wct-styles" }, search, grid), 0).options.margin = MARGIN;
  node.setSize(SIZE);
  return fill();
}
