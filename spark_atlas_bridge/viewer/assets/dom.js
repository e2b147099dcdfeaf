// Making elements. Strings become text nodes, so nothing from the store is ever read as markup.

const byId = (id) => document.getElementById(id);

/** `spec` is "tag.class.class". Attributes that start with "on" are listeners; null is none. */
function el(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = ["svg", "g", "use", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value); // the policy bars the attribute
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const icon = (name) => el("svg.icon", { "aria-hidden": true }, el("use", { href: `#${name}` }));
const badge = (table) => el(`span.badge.${table.system}`, null, icon(table.system));
const chip = (tone, text) => el(`span.chip.${tone}`, null, text);
const when = (condition, name) => (condition ? `.${name}` : "");
const figure = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${figure(n)} ${noun}${n === 1 ? "" : "s"}`;
const timeOf = (at) => `${new Date(at).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const unique = (items) => [...new Set(items)];
const fill = (parent, ...children) => parent.replaceChildren(...children.flat(Infinity).filter(Boolean));

const withId = (parent, id) => [...parent.querySelectorAll("[data-id]")].find((each) => each.dataset.id === id);

/** `data-id` lets the keyboard's focus outlive a redraw. */
function keepingFocus(parent, redraw, otherwise) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  redraw();
  if (focused) (withId(parent, focused.dataset.id) ?? otherwise(focused))?.focus({ preventScroll: true });
}

/** Something to tell the user, as opposed to a fault of the page. */
class Problem extends Error {}
