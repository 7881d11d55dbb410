// Modal dialogs. They lie within the screen, so they go when it does.

import { h, newId } from "../dom.js";
import { button, form, submit } from "./forms.js";
import { icon } from "./icons.js";

/** Show `content`. Returns the element, which removes itself once it is closed. */
export function openDialog(title, content, kind = "") {
  const id = newId();
  const dialog = h(
    "dialog",
    { class: kind, "aria-labelledby": id, onclose: () => dialog.remove() },
    h("h2", { id }, title),
    content,
    // Last, so that the focus starts on the content.
    button(icon("close"), () => dialog.close(), { class: "square quiet", "aria-label": "Close" }),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Ask before doing `work`. Resolves to its result, or true if it has none; or to false if the user
 * declines. A failure is shown in the dialog, which stays open.
 */
export function ask({ title, body, action, danger = false, work }) {
  return new Promise((resolve) => {
    let outcome = false;
    const cancel = button("Cancel", () => dialog.close());
    const node = form(body, [cancel, submit(action, danger ? "danger" : "primary")], () => {
      outcome = work().then((result) => result ?? true);
      return outcome.then(() => dialog.close());
    });
    const dialog = openDialog(title, node);
    // Closing cannot call back a request that is on its way, so the caller still hears of it.
    dialog.addEventListener("close", () => resolve(outcome && outcome.catch(() => false)));
  });
}
