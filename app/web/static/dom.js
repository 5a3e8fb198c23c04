// Build elements. Text only ever becomes text nodes, so no column name or category can turn into markup.

/** Attributes named on… are listeners. An attribute or a child that is null, undefined or false is left out. */
export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

export const note = (...text) => h("p", { class: "muted" }, text);

export const notices = (warnings) => h("ul", { class: "notice" }, warnings.map((text) => h("li", {}, text)));

export function title(text, subtitle, ...tools) {
  const heading = h("div", {}, h("h1", { tabindex: -1 }, text), note(subtitle));
  return h("header", { class: "title" }, heading, h("div", { class: "tools" }, tools));
}

export function card(heading, subtitle, ...children) {
  const header = h("header", {}, h("div", {}, h("h2", { tabindex: -1 }, heading), note(subtitle)));
  return h("section", { class: "card" }, header, children);
}

export function table(name, headers, rows) {
  const element = h("table", {}, h("thead", {}, h("tr", {}, headers)), h("tbody", {}, rows));
  return h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": name }, element);
}

let fieldCount = 0;

export function field(label, control, hint) {
  control.id = `field-${++fieldCount}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = hint ? h("small", { id: `${control.id}-hint` }, hint) : null;
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, help);
}

/** Options are [value, text] pairs. */
export function select(options, chosen, attributes = {}) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

/** A line that stays hidden until `guard(action)` makes a listener whose action fails. */
export function alertLine() {
  const element = h("p", { class: "alert", role: "alert" });
  const guard = (action) => async (event) => {
    event?.preventDefault();
    element.textContent = "";
    try {
      await action(event);
    } catch (error) {
      element.textContent = error.message;
      element.scrollIntoView({ block: "nearest" });
    }
  };
  return [element, guard];
}
