// Builds and updates elements. Strings only ever become text nodes, so users' text stays text.

const HANDLERS = ["onclick", "oninput", "onchange"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.quiet", {href}, "text", child)`. Attributes are optional; falsy children but 0 drop out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.filter(Boolean).join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== false && value !== undefined) setAttribute(element, name, value);
  }
  element.append(...present(children));
  return element;
}

function setAttribute(element, name, value) {
  // The Content-Security-Policy forbids the attribute, and allows the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** Gives `parent` these children in place, so that focus, selection and scrolling survive. */
export function patch(parent, ...children) {
  const wanted = present(children).map((child) =>
    child instanceof Node ? child : new Text(child),
  );
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof Element) patchElement(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  // Once the reader has used a control, its attributes no longer decide what it shows.
  const { checked, selectedIndex } = fresh;
  patch(old, ...fresh.childNodes);
  if (old.checked !== checked) old.checked = checked;
  if (old.selectedIndex !== selectedIndex) old.selectedIndex = selectedIndex;
}
