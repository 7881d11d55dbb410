// Lists, creates and revokes keys.

import { path } from "../api.js";
import { given, h } from "../dom.js";
import { moment } from "../format.js";
import { ask, openDialog } from "../parts/dialogs.js";
import { button, field, select } from "../parts/forms.js";
import { badge, heading, muted, table } from "../parts/layout.js";
import { Region, empty } from "../parts/states.js";
import { ROLES } from "../roles.js";

export function keysScreen({ api, me, toast }) {
  const list = new Region(api);

  function reload() {
    list.load("Loading keys", async (api) => {
      const { keys } = await api.get("keys");
      if (!keys.length) {
        return empty("keys", "No stored keys", "Give each person and program a key of their own.");
      }
      return table(
        "Keys",
        {
          Name: (key) => [
            key.name ? given(key.name) : muted(key.generated ? "First key" : "Unnamed"),
            key.key_id === me.key_id && badge("Yours", "accent"),
          ],
          "Key id": ({ key_id }) => h("code", {}, key_id),
          Role: ({ role }) => badge(role),
          Gallery: ({ gallery }) => (gallery ? given(gallery) : muted("All")),
          "Rate limit": ({ rate_limit }) => rate_limit && `${rate_limit} a minute`,
          Created: ({ created_at }) => moment(created_at),
          Access: (key) =>
            key.revoked_at
              ? muted("Revoked")
              : button("Revoke", () => revoke(key), {
                  class: "link bad",
                  "aria-label": `Revoke ${titleOf(key)}`,
                }),
        },
        keys,
      );
    });
  }

  async function create() {
    const name = h("input", { maxlength: 256 });
    const role = select(Object.entries(ROLES).map(([role, does]) => [role, `${role} – ${does}`]));
    const gallery = h("input", { maxlength: 256, placeholder: "All galleries" });
    const limit = h("input", { type: "number", min: 1, placeholder: "The service's default" });
    role.value = "identify";
    const made = await ask({
      title: "New key",
      body: [
        field("Name", name, "What or whom it is for."),
        field("Role", role),
        field("Only for gallery", gallery),
        field("Requests a minute", limit),
      ],
      action: "Create key",
      work: () =>
        api.write("POST", "keys", {
          body: {
            name: name.value.trim() || null,
            role: role.value,
            gallery: gallery.value || null,
            rate_limit: limit.valueAsNumber || null,
          },
        }),
    });
    if (!made) return;
    reload();
    reveal(made.key);
  }

  async function revoke(key) {
    const own =
      key.key_id === me.key_id && " It is the key that you are using, so you will be signed out.";
    const revoked = await ask({
      title: ["Revoke ", given(titleOf(key)), "?"],
      body: h("p", {}, "Its next request is refused, and it cannot be restored.", own),
      action: "Revoke key",
      danger: true,
      work: () => api.write("DELETE", path`keys/${key.key_id}`),
    });
    if (!revoked) return;
    toast("Revoked ", given(titleOf(key)), ".");
    reload();
  }

  reload();
  return [
    heading(
      "Keys",
      "Who may use the service, and for what.",
      button("New key", create, { class: "primary" }),
    ),
    list.node,
  ];
}

function titleOf(key) {
  return key.name ?? key.key_id;
}

function reveal(secret) {
  const text = h("input", {
    class: "secret",
    readonly: true,
    value: secret,
    onfocus: () => text.select(),
  });
  const note = h("span", { class: "muted", role: "status" });

  async function copy() {
    try {
      await navigator.clipboard.writeText(secret);
      note.textContent = "Copied.";
    } catch {
      // There is no clipboard for a page that came over plain HTTP from another machine.
      text.focus();
      note.textContent = "Press Ctrl+C or ⌘C.";
    }
  }

  const dialog = openDialog("Copy the key now", [
    field("The new key", text, "Only its hash is stored, so it cannot be shown again."),
    h(
      "div",
      { class: "actions" },
      note,
      button("Copy", copy),
      button("Done", () => dialog.close(), { class: "primary" }),
    ),
  ]);
}
