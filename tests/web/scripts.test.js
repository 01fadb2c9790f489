// The editor's scripts, in a DOM, on stand-ins for its objects. test_host.py runs them in the real editor.
import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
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
  const matching = (path) =>
    styles.filter(({ name }) => name.includes(new URLSearchParams(path.split("?")[1]).get("search")));
  const api = Object.assign(new EventTarget(), {
    apiURL: (path) => path,
    fetchApi: async (path) => Response.json(matching(path)),
  });
  await addGrid(node, app, api);
  const [search, grid] = node.widgets[1].element.children;
  const texts = async () => setTimeout(20).then(() => [...grid.children].map((each) => each.textContent));
  return { node, api, search, grid, texts, edits, checked: () => grid.querySelector(":checked")?.value };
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
  const { node, grid, edits, checked } = await loadStyle([{ name: "morisot" }, { name: "udnie" }]);
  assert.equal(checked(), "morisot");
  node.widgets[0].value = "udnie";
  node.onConfigure();
  assert.equal(checked(), "udnie");
  grid.querySelector("input").click();
  assert.deepEqual(edits, ["udnie", "morisot"]);
});

test("the grid has headings, can be searched, and follows what a run downloads", async () => {
  const sloop = { name: "sloop", heading: "Works", title: "Nassau", state: "absent", version: null };
  const styles = [{ name: "morisot", heading: "Ready", version: "1" }, { ...sloop, name: "hare", version: "2" }, sloop];
  const { node, api, search, texts } = await loadStyle(styles);
  assert.deepEqual(await texts(), ["Ready", "morisot", "Works", "hareabsent", "Nassausloopabsent"]);
  search.value = "slo";
  search.dispatchEvent(new document.defaultView.Event("input"));
  assert.deepEqual(await texts(), ["Works", "Nassausloopabsent"]);
  Object.assign(sloop, { state: "", version: "3" });
  api.dispatchEvent(new Event("execution_success"));
  assert.deepEqual(await texts(), ["Works", "sloop"]);
  node.onRemoved();
  styles.pop();
  api.dispatchEvent(new Event("execution_success"));
  assert.deepEqual(await texts(), ["Works", "sloop"]);
});

test("a style's name stays text, also in its thumbnail's address", async () => {
  const { grid } = await loadStyle([{ name: `${MARKUP}.safetensors`, version: "1" }]);
  const [image, ...others] = grid.querySelectorAll("img");
  assert.deepEqual([grid.textContent, others], [MARKUP, []]);
  assert.equal(new URLSearchParams(image.src.split("?")[1]).get("style"), `${MARKUP}.safetensors`);
});

test("two grids choose apart", async () => {
  const styles = [{ name: "morisot" }, { name: "udnie" }];
  const [first, second] = [await loadStyle(styles), await loadStyle(styles)];
  second.grid.lastChild.click();
  assert.deepEqual([first.checked(), second.checked()], ["morisot", "udnie"]);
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
