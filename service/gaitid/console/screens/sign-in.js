// Asks for a key.

import { fill, h } from "../dom.js";
import { field, form, showProblem, submit } from "../parts/forms.js";
import { brand } from "../parts/icons.js";

/** Replaces the whole page. `reason` is the error that ended the last session, if one did. */
export function signInScreen(signIn, reason) {
  const key = h("input", { type: "password", required: true });
  const node = form(field("API key", key), submit("Sign in"), () => signIn(key.value.trim()));
  showProblem(node, reason);
  document.title = "Sign in · gaitid";
  fill(
    document.body,
    h(
      "main",
      { class: "gate" },
      brand(),
      h(
        "section",
        { class: "card" },
        h(
          "div",
          {},
          h("h1", {}, "Sign in"),
          h("p", { class: "muted" }, "Identify people by their walk."),
        ),
        node,
      ),
      h(
        "p",
        { class: "muted" },
        "The first key is in the file ",
        h("code", {}, "api-key"),
        " in the service's data folder. The key stays in this tab until you sign out.",
      ),
    ),
  );
  key.focus();
}
