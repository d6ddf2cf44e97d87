// Views build elements with h() and hand them to patch(). Text only ever becomes text nodes, so nothing that a
// user or a guest wrote is read as markup.

// Characters that would be invisible, or would reorder the text around them.
const UNSEEN = /[^\P{C}\n]/gu;

function toNode(child) {
  if (child instanceof Node) return child;
  return new Text(String(child).replace(UNSEEN, (character) => `\\u{${character.codePointAt(0).toString(16)}}`));
}

const toNodes = (children) => children.flat(Infinity).filter((child) => child || child === 0).map(toNode);

function setAttribute(element, name, value) {
  // The content security policy admits styles through the object model only.
  if (name === "style")
    element.style.cssText = value;
  else
    element.setAttribute(name, value);
}

// As in h("a.quiet", { href }, "text"). The attributes are optional; empty and false children are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ").trim();
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift()))
      if (value) setAttribute(element, name, value);
  }
  element.append(...toNodes(children));
  return element;
}

function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (!(old instanceof HTMLCanvasElement)) {
    for (const name of old.getAttributeNames())
      if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const {name, value} of fresh.attributes)
      if (old.getAttribute(name) !== value) setAttribute(old, name, value);
    patch(old, [...fresh.childNodes]);
  }
}

// Changes only what differs, so that the selection, the focus, scrolling and charts outlast an update.
export function patch(parent, ...children) {
  const old = [...parent.childNodes];
  const fresh = toNodes(children);
  fresh.forEach((node, index) => (old[index] ? update(old[index], node) : parent.append(node)));
  for (const node of old.slice(fresh.length)) node.remove();
}
