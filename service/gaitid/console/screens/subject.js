// One subject, over the list. It has no address, since the browser's history would keep the id.

import { path } from "../api.js";
import { fill, given, h } from "../dom.js";
import { count, moment } from "../format.js";
import { ask, openDialog } from "../parts/dialogs.js";
import { button, field } from "../parts/forms.js";
import { facts, muted } from "../parts/layout.js";
import { Pages } from "../parts/paging.js";
import { Player, tile } from "../parts/player.js";
import { empty } from "../parts/states.js";
import { may } from "../roles.js";

const PAGE = 10;

/** `changed` hears of each write. Returns the dialog. */
export function openSubject(screen, subject, changed) {
  const { gallery, me, toast } = screen;
  const { subject_id: id } = subject;
  const shown = new AbortController();
  const summary = h("div");
  const walks = new Pages(screen.api.until(shown.signal), {
    member: "templates",
    read: (api, cursor) =>
      api.get(path`subjects/${id}/templates`, { gallery, cursor, limit: PAGE }),
    draw(templates, api) {
      const player = new Player(api);
      const tiles = templates.map(({ template_id, created_at }) =>
        tile(player.stored(screen, id, template_id), [
          muted(moment(created_at)),
          may(me, "admin") &&
            button("Delete walk", () => eraseWalk(template_id), { class: "link bad" }),
        ]),
      );
      return [h("div", { class: "tiles" }, tiles), player.controls];
    },
    whenEmpty: () =>
      empty("enrol", "No walks", "This subject cannot be matched until one is enrolled."),
  });

  async function write(method, address, body) {
    const answer = await screen.api.write(method, address, { query: { gallery }, body });
    changed();
    return answer;
  }

  function describe() {
    const metadata = Object.entries(subject.metadata).map(([name, value]) => [
      given(name),
      given(typeof value === "string" ? value : JSON.stringify(value)),
    ]);
    fill(
      summary,
      facts([
        ["Name", subject.name && given(subject.name)],
        ["Walks", subject.templates],
        ["First enrolled", moment(subject.created_at)],
      ]),
      metadata.length > 0 && [h("h3", {}, "Metadata"), facts(metadata)],
    );
  }

  async function rename() {
    const name = h("input", { maxlength: 256, value: subject.name });
    const renamed = await ask({
      title: ["Rename ", given(id)],
      body: field("Name", name, "Leave it empty to remove the name. The id stays as it is."),
      action: "Save",
      work: () => write("PATCH", path`subjects/${id}`, { name: name.value.trim() || null }),
    });
    subject = renamed || subject;
    describe();
  }

  async function eraseWalk(templateId) {
    const erased = await ask({
      title: "Delete this walk?",
      body: h("p", {}, "Its silhouettes and embeddings are erased for good. The subject stays."),
      action: "Delete walk",
      danger: true,
      work: () => write("DELETE", path`subjects/${id}/templates/${templateId}`),
    });
    if (!erased) return;
    subject = { ...subject, templates: subject.templates - 1 };
    describe();
    walks.reload();
  }

  async function erase() {
    const erased = await ask({
      title: ["Delete ", given(id), "?"],
      body: h(
        "p",
        {},
        `The subject's name, metadata and ${count(subject.templates, "walk")} are erased for good.`,
      ),
      action: "Delete subject",
      danger: true,
      work: () => write("DELETE", path`subjects/${id}`),
    });
    if (!erased) return;
    dialog.close();
    toast("Deleted ", given(id), ".");
  }

  describe();
  walks.first();
  const dialog = openDialog(
    given(id),
    [
      h(
        "div",
        { class: "actions start" },
        button("Rename", rename),
        may(me, "admin") && button("Delete subject", erase, { class: "bad" }),
      ),
      summary,
      h("div", {}, h("h3", {}, "Stored walks"), walks.node),
    ],
    "wide",
  );
  dialog.addEventListener("close", () => shown.abort());
  return dialog;
}
