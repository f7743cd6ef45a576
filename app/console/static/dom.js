// Builds elements. A string only ever becomes a text node, so no name can become markup.

function build(element, parts) {
  for (const part of parts.flat(Infinity)) {
    if (part == null || part === false) continue;
    if (part instanceof Node || typeof part !== "object") element.append(part);
    else Object.entries(part).forEach(([name, value]) => set(element, name, value));
  }
  return element;
}

function set(element, name, value) {
  if (value == null || value === false) return;
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "style") Object.assign(element.style, value);
  else element.setAttribute(name, value === true ? "" : value);
}

const makers = (create) =>
  new Proxy(
    {},
    {
      get:
        (_, tag) =>
        (...parts) =>
          build(create(tag), parts),
    },
  );

/** `html.a({ href }, "text")`: an object sets attributes and handlers, and the rest are children. */
export const html = makers((tag) => document.createElement(tag));
export const svg = makers((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

export function fill(element, ...parts) {
  element.replaceChildren();
  return build(element, parts);
}
