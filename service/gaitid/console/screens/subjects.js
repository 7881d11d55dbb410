// Browses and searches a gallery's subjects.

import { given, h } from "../dom.js";
import { moment } from "../format.js";
import { button, field } from "../parts/forms.js";
import { heading, table } from "../parts/layout.js";
import { Pages } from "../parts/paging.js";
import { empty } from "../parts/states.js";
import { openSubject } from "./subject.js";

const PAGE = 25;
const TYPING_MS = 250;

export function subjectsScreen(screen) {
  const { gallery } = screen;
  let typing;
  const search = h("input", {
    type: "search",
    maxlength: 256,
    placeholder: "Id or name",
    oninput() {
      clearTimeout(typing);
      // Each search is an entry in the audit log, so not one for each letter.
      typing = setTimeout(() => pages.first(), TYPING_MS);
    },
  });
  const pages = new Pages(screen.api, {
    member: "subjects",
    read: (api, cursor) =>
      api
        .get("subjects", { gallery, search: search.value.trim(), cursor, limit: PAGE })
        .catch(unborn),
    draw: (subjects) =>
      table(
        "Subjects",
        {
          "Subject id": (subject) =>
            button(given(subject.subject_id), (event) => open(subject, event.currentTarget), {
              class: "link",
            }),
          Name: ({ name }) => name && given(name),
          Walks: ({ templates }) => templates,
          "First enrolled": ({ created_at }) => moment(created_at),
        },
        subjects,
      ),
    whenEmpty: () =>
      search.value.trim()
        ? empty("identify", "No subject found", "No id or name in this gallery holds that text.")
        : empty(
            "subjects",
            "No subjects yet",
            "Enrol a walk, and its subject appears here.",
            h("a", { class: "button primary", href: "#enrol" }, "Enrol a walk"),
          ),
  });

  /** A tied key's gallery does not exist until its first enrolment. */
  function unborn(error) {
    if (error.code === "gallery_not_found" && screen.me.gallery) return { subjects: [] };
    throw error;
  }

  function open(subject, row) {
    const dialog = openSubject(screen, subject, () => pages.reload());
    // The focus cannot go back to a row that has been drawn again.
    dialog.addEventListener("close", () => row.isConnected || pages.node.focus());
  }

  pages.first();
  return [
    heading(
      "Subjects",
      ["The people in the gallery ", given(gallery), ", oldest first."],
      h("div", { class: "options", role: "search" }, field("Search", search)),
    ),
    pages.node,
  ];
}
