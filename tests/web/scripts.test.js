// The editor's scripts, in a DOM, on stand-ins for its objects. test_host.py runs them in the real editor.
import assert from "node:assert/strict";
import test from "node:test";
import { JSDOM } from "jsdom";
import { addFold } from "../../web/fold.js";
import { addGrid } from "../../web/grid.js";
import { showMessages } from "../../web/messages.js";
import { addText } from "../../web/text.js";
import { upload } from "../../web/upload.js";

globalThis.document = new JSDOM().window.document;
const MARKUP = '<img src=x> & "more"';

function nodeOf(comfyClass, optional) {
  const widgets = Object.entries(optional).map(([name, [, options]]) => ({ name, value: options.default }));
  const add = (widget) => widgets[widgets.push(widget) - 1];
  return {
    constructor: { nodeData: { input: { optional } } },
    comfyClass,
    widgets,
    inputs: [],
    size: [200, 0],
    addWidget: (_type, name, _value, callback, options) => add({ name, callback, options }),
    addDOMWidget: (name, _type, element, options) =>
      add({ name, element: document.body.appendChild(element), options }),
    computeSize: () => [200, widgets.reduce((sum, widget) => sum + (widget.computeSize?.()[1] ?? 20) + 4, 0)],
    setDirtyCanvas() {},
    setSize(size) {
      this.size = size;
    },
  };
}

async function loadStyle(styles) {
  const node = nodeOf("WCTLoadStyle", { style: [[], { default: "udnie" }] });
  const edits = [];
  const record = () => edits.push(node.widgets[0].value);
  const app = { canvas: { emitBeforeChange: record, emitAfterChange: record } };
  await addGrid(node, app, { apiURL: (path) => path, fetchApi: async () => Response.json(styles) });
  const grid = node.widgets[1].element;
  return { node, grid, edits, checked: () => grid.querySelector(":checked")?.value };
}

function painter() {
  const rare = ["INT", { default: 0, advanced: true }];
  const node = nodeOf("WCTBrush", { strength: ["FLOAT", { default: 1 }], seed: rare, frame: rare, feather: rare });
  addFold(node);
  return node;
}

function editor(queuePrompt) {
  const shown = new Set();
  const toast = { add: (message) => shown.add(message), remove: (message) => shown.delete(message) };
  const api = Object.assign(new EventTarget(), { queuePrompt });
  showMessages({ extensionManager: { toast }, graph: { getNodeById: () => ({ title: "Mine" }) } }, api);
  const send = (type, detail) => api.dispatchEvent(new CustomEvent(type, { detail }));
  return { api, send, texts: () => [...shown].map(({ summary, detail }) => `${summary}: ${detail}`) };
}

test("the grid and the widget follow each other, and a stored value wins", async () => {
  const styles = ["thick-oil", "udnie"].map((name) => ({ name, picture: name !== "udnie" }));
  const { node, grid, edits, checked } = await loadStyle(styles);
  assert.equal(checked(), "thick-oil");
  node.widgets[0].value = "udnie";
  node.onConfigure();
  assert.equal(checked(), "udnie");
  grid.querySelector("input").click();
  assert.deepEqual(edits, ["udnie", "thick-oil"]);
  assert.deepEqual(
    [...grid.children].map((cell) => cell.textContent),
    ["thick-oil", "udniestatistics only"],
  );
});

test("a style's name stays text, also in its thumbnail's address", async () => {
  const { grid } = await loadStyle([{ name: `${MARKUP}.safetensors`, picture: true }]);
  const [image, ...others] = grid.querySelectorAll("img");
  assert.deepEqual([grid.textContent, others], [MARKUP, []]);
  assert.equal(new URLSearchParams(image.src.split("?")[1]).get("style"), `${MARKUP}.safetensors`);
});

test("two grids choose apart", async () => {
  const styles = [{ name: "thick-oil" }, { name: "udnie" }];
  const [first, second] = [await loadStyle(styles), await loadStyle(styles)];
  second.grid.lastChild.click();
  assert.deepEqual([first.checked(), second.checked()], ["thick-oil", "udnie"]);
});

test("a folder's photos go to a new folder, and one that fails is named", async () => {
  const sent = [];
  const folder = [["Trip", "trip-2"], { suffixes: [".heic", ".jpg"] }];
  async function fetchApi(_path, { body } = {}) {
    if (!body) return Response.json({ WCTLoadFolder: { input: { required: { folder } } } });
    sent.push(`${body.get("subfolder")}/${body.get("image").name}`);
    return { ok: body.get("image").name !== "huge.jpg" };
  }
  const files = ["a.HEIC", "._a.HEIC", "notes.txt", "day 2/huge.jpg", ".cache/b.jpg"].map((path) =>
    Object.assign(new File([], path.split("/").at(-1)), { webkitRelativePath: `trip/${path}` }),
  );
  assert.deepEqual(await upload(files, { fetchApi }, () => {}), { folder: "trip-3", failed: ["huge.jpg"] });
  assert.deepEqual(sent, ["trip-3/a.HEIC", "trip-3/day 2/huge.jpg"]);
  await assert.rejects(upload(files.slice(1, 3), { fetchApi }), /no photos/);
});

test("rare widgets take no room until the button is pressed", () => {
  const node = painter();
  const heights = [0, 1, 2].map(() => [node.size[1], node.widgets.at(-1).callback()][0]);
  assert.deepEqual(heights, [48, 120, 48]);
});

test("a changed or wired widget stays in sight", () => {
  const node = painter();
  node.widgets[1].value = 7;
  node.inputs.push({ name: "feather", link: 0 });
  node.onConfigure();
  assert.deepEqual(
    node.widgets.filter((widget) => widget.advanced).map((widget) => widget.name),
    ["frame"],
  );
});

test("a node's text stays text, and nothing added is saved", async () => {
  const node = nodeOf("WCTLoadFolder", {});
  addText(node);
  node.onExecuted({ text: ["1 of 2 photos", MARKUP] });
  assert.equal(node.widgets[0].element.textContent, `1 of 2 photos\n${MARKUP}`);
  for (const each of [node, painter(), (await loadStyle([])).node]) {
    assert.deepEqual([each.widgets.at(-1).serialize, each.widgets.at(-1).options.serialize], [false, false]);
  }
});

test("our errors name their node, and go at the next run", async () => {
  const { api, send, texts } = editor(async () => ({ prompt_id: 1 }));
  send("execution_error", { node_id: 5, node_type: "WCTColor", exception_message: "Swap them.\n" });
  send("execution_error", { node_id: 6, node_type: "KSampler", exception_message: "Not ours." });
  send("wct.note", { text: "It is empty." });
  assert.deepEqual(texts(), ["Mine (node 5): Swap them.", "WCT: It is empty."]);
  assert.deepEqual(await api.queuePrompt(), { prompt_id: 1 });
  assert.deepEqual(texts(), ["WCT: It is empty."]);
});

test("a refusal before the run is shown, and still reaches the editor", async () => {
  const errors = [{ message: "Refused", details: "name" }];
  const response = { node_errors: { 2: { class_type: "WCTSaveStyle", errors } } };
  const { api, texts } = editor(() => Promise.reject(Object.assign(new Error("400"), { response })));
  await assert.rejects(api.queuePrompt(), /400/);
  assert.deepEqual(texts(), ["Mine (node 2): Refused: name"]);
});
