// Calls `listener` after a method, which the editor or another pack may have set already.
export function after(owner, name, listener) {
  const method = owner[name];
  owner[name] = function (...values) {
    const result = method?.apply(this, values);
    listener(...values);
    return result;
  };
}

// Shows an element on a node, below its widgets.
export function addElement(node, name, element, leastHeight) {
  const widget = node.addDOMWidget(name, name, element, { serialize: false, getMinHeight: () => leastHeight });
  widget.serialize = false;
  return widget;
}
