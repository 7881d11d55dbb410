// Elements from values. A string only ever becomes a text node, never markup.

/** `onclick` and the like are listeners. An attribute that is false or null is left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace the children. Lists are flattened, and false and null are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

/** Text that a user chose. It keeps its spaces, and cannot turn the text around it backwards. */
export function given(text) {
  return h("bdi", {}, text);
}

let ids = 0;

export function newId() {
  return `id-${++ids}`;
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
