// Shows the nodes' notes, such as that a mask is empty.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";

api.addEventListener("wct.note", ({ detail }) => {
  app.extensionManager.toast.add({ severity: "warn", summary: "WCT", detail: detail.text, life: 12000 });
});
