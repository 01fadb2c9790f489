// Load Folder's button, which copies a folder of photos into ComfyUI's input folder.
import { addButton, edit, element } from "./hooks.js";

const LABEL = "Upload a folder";

// The name of a folder that is not there yet, so that two shoots are never mixed.
function freeName(name, taken) {
  const fold = (text) => text.normalize().toLowerCase();
  const known = new Set(taken.map(fold));
  let free = name;
  for (let number = 2; known.has(fold(free)); number++) free = `${name}-${number}`;
  return free;
}

export async function upload(files, api, onProgress) {
  const declared = await (await api.fetchApi("/object_info/WCTLoadFolder")).json();
  const [taken, { suffixes }] = declared.WCTLoadFolder.input.required.folder;
  const partsOf = (file) => file.webkitRelativePath.split("/");
  const isHidden = (file) => partsOf(file).some((part, depth) => depth && part.startsWith("."));
  const photos = files.filter(
    (file) => !isHidden(file) && suffixes.some((end) => file.name.toLowerCase().endsWith(end)),
  );
  if (!photos.length)
    throw new Error(`That folder has no photos. Choose one with files that end in ${suffixes.join(" ")}`);
  const folder = freeName(
    partsOf(photos[0])[0].replace(/^\.+|[:\\]| \[(input|output|temp)\]$/g, "") || "photos",
    taken,
  );
  const failed = [];
  for (const [done, photo] of photos.entries()) {
    onProgress(done, photos.length);
    const body = new FormData();
    body.append("image", photo, photo.name);
    body.append("subfolder", [folder, ...partsOf(photo).slice(1, -1)].join("/"));
    const reply = await api.fetchApi("/upload/image", { method: "POST", body }).catch(() => null);
    if (!reply?.ok) failed.push(photo.name);
  }
  return { folder: failed.length < photos.length ? folder : null, failed };
}

export function addUpload(node, app, api) {
  const [widget] = node.widgets;
  const chooser = element("input", { type: "file", webkitdirectory: true });
  const button = addButton(node, "wct_upload", () => chooser.click());
  const complain = (detail) => app.extensionManager.toast.add({ severity: "error", summary: LABEL, detail });

  function show(label) {
    button.label = label;
    node.setDirtyCanvas(true, true);
  }

  chooser.addEventListener("change", async () => {
    const files = [...chooser.files];
    chooser.value = ""; // so that the same folder can be chosen again
    chooser.disabled = true;
    try {
      const { folder, failed } = await upload(files, api, (done, all) => show(`Uploading ${done + 1} of ${all}`));
      if (failed.length) complain(`ComfyUI did not take ${failed.join(", ")}. Copy them into its input folder.`);
      if (!folder) return;
      widget.options.values = [...widget.options.values, folder];
      edit(app, node, widget, folder);
    } catch (error) {
      complain(error.message);
    } finally {
      chooser.disabled = false;
      show(LABEL);
    }
  });
  button.label = LABEL;
}
