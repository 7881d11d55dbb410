// Buttons, labelled fields and forms.

import { fill, h, newId } from "../dom.js";
import { failure } from "./states.js";

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export function submit(label, kind = "primary") {
  return h("button", { type: "submit", class: kind }, label);
}

export function field(label, control, hint) {
  control.id = newId();
  // A browser's own suggestions would keep people's names after a sign-out.
  control.autocomplete = "off";
  control.spellcheck = false;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** `options` are `[value, label]` pairs. */
export function select(options, attributes = {}) {
  return h(
    "select",
    attributes,
    options.map(([value, label]) => h("option", { value }, label)),
  );
}

/** A form that runs `work` once at a time, and shows what that throws below its fields. */
export function form(fields, actions, work) {
  const node = h(
    "form",
    { onsubmit },
    fields,
    h("div", { class: "problem" }),
    h("div", { class: "actions" }, actions),
  );

  async function onsubmit(event) {
    event.preventDefault();
    // Not by disabling the button, which would drop the focus.
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    showProblem(node, null);
    try {
      await work();
    } catch (error) {
      showProblem(node, error);
    } finally {
      node.ariaBusy = null;
    }
  }

  return node;
}

export function showProblem(form, error) {
  fill(form.querySelector(".problem"), error && failure(error));
}
