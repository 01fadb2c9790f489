// Shows the nodes' notes and errors at once. The editor hides an error's text behind a button.
const NOTE_LIFE = 12000;
const ERROR_LIFE = 30000; // a message covers the Run button

export function showMessages(app, api) {
  const { toast } = app.extensionManager;
  let errors = [];

  function showError(id, type, text) {
    if (!type?.startsWith("WCT")) return;
    const summary = `${app.graph.getNodeById(id)?.title ?? type} (node ${id})`;
    errors.push({ severity: "error", summary, detail: text.trim(), life: ERROR_LIFE });
    toast.add(errors.at(-1));
  }

  function showRefusals(reply) {
    for (const [id, node] of Object.entries(reply?.node_errors ?? {})) {
      for (const error of node.errors) showError(id, node.class_type, `${error.message}: ${error.details}`);
    }
  }

  api.addEventListener("wct.note", ({ detail }) => {
    toast.add({ severity: "warn", summary: "WCT", detail: detail.text, life: NOTE_LIFE });
  });
  api.addEventListener("execution_error", ({ detail }) => {
    showError(detail.node_id, detail.node_type, detail.exception_message);
  });

  // What is refused before the run comes as a reply, and not as an event.
  const queue = api.queuePrompt;
  api.queuePrompt = async function (...values) {
    for (const error of errors) toast.remove(error);
    errors = [];
    try {
      const reply = await queue.apply(this, values);
      showRefusals(reply);
      return reply;
    } catch (error) {
      showRefusals(error.response);
      throw error;
    }
  };
}
