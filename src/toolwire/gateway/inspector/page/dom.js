// Building elements. A string is always a text node: nothing here, or anywhere on the page, parses markup.

export const byId = (id) => document.getElementById(id);

/** `element("p.hint", { title }, ...children)`. The attributes are optional, and an empty child is skipped. */
export function element(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  return fill(made, rest);
}

export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  parent.replaceChildren(fragment);
  return parent;
}

/** A row that opens. Its body is built when it is first wanted, so a long list costs only its summaries. */
export function disclosure(summary, buildBody, isOpen = false) {
  const details = element("details.row", element("summary", summary));
  const build = () => details.childElementCount === 1 && details.append(buildBody());
  details.addEventListener("toggle", build);
  if (isOpen) {
    build();
    details.open = true;
  }
  return details;
}

export function openRow(details) {
  details.open = true;
  details.dispatchEvent(new Event("toggle")); // The browser's own comes later.
}

export function heading(title, ...aside) {
  return element("div.heading", element("h3", title), aside);
}
