// Calls `listener` after a method, which the editor or another pack may have set already.
export function after(owner, name, listener) {
  const method = owner[name];
  owner[name] = function (...values) {
    const result = method?.apply(this, values);
    listener(...values);
    return result;
  };
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Shows an element on a node, below its widgets.
export function addElement(node, name, element, leastHeight) {
  const widget = node.addDOMWidget(name, name, element, { serialize: false, getMinHeight: () => leastHeight });
  widget.serialize = false;
  return widget;
}

export function addButton(node, name, onClick) {
  const button = node.addWidget("button", name, null, onClick, { serialize: false });
  button.serialize = false;
  return button;
}

// Sets a widget as the user would, so that the editor keeps the change and can undo it.
export function edit(app, node, widget, value) {
  app.canvas.emitBeforeChange();
  widget.value = value;
  widget.callback?.(value);
  app.canvas.emitAfterChange();
  node.setDirtyCanvas(true, true);
}
