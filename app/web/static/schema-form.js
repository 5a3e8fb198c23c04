// Make form fields from a JSON Schema. A field that is left empty sends nothing, so the service's default holds.

import { field, h, select } from "./dom.js";

/** For each property: its name, its element, and `values()`, which are several if they were listed with commas. */
export function schemaFields(schema, defaults = {}) {
  return Object.entries(schema.properties).map(([name, property]) => {
    const kinds = (property.anyOf ?? [property]).filter((kind) => kind.type !== "null");
    const fallback = shown(defaults[name] ?? property.default);
    const choices = choicesOf(kinds);
    const control = choices
      ? select([["", fallback || "automatic"], ...choices.map((each) => [each, each])], "", { name })
      : h("input", { name, placeholder: fallback, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
    if (choices?.includes(fallback)) control.options[choices.indexOf(fallback) + 1].remove();
    const element = field(name, control, property.description?.replaceAll("`", ""));
    return { name, element, values: () => (control.value === "" ? [] : parse(control.value, kinds)) };
  });
}

function choicesOf(kinds) {
  const choices = kinds.map((kind) => (kind.type === "boolean" ? [true, false] : kind.enum));
  return choices.every(Boolean) ? choices.flat().map(String) : null;
}

function shown(value) {
  if (value === null || value === undefined) return "";
  return value === "\t" ? "tab" : String(value);
}

function parse(text, kinds) {
  if (kinds.every((kind) => kind.type === "string")) return [text];
  if (kinds[0].items?.type === "string") return [text.split(",").map((item) => item.trim())];
  if (/^\s*[[{]/.test(text)) return [literal(text)];
  // A list needs a space after each comma, so that 0,5 is refused rather than read as 0 and 5.
  return text.trim().split(/,\s+/).map(literal);
}

/** JSON, in which a word needs no quotes. */
function literal(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
