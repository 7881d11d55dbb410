// Enrols a folder for each subject.

import { formOf } from "../api.js";
import { fill, given, h } from "../dom.js";
import { count } from "../format.js";
import { doubts } from "../parts/doubts.js";
import { dropzone, rateField } from "../parts/dropzone.js";
import { sharedFolder } from "../parts/files.js";
import { field, form, submit } from "../parts/forms.js";
import { badge, card, muted, table } from "../parts/layout.js";
import { Region, loading, verdict } from "../parts/states.js";

const A_TREE = {
  title: "Drop a folder or zip of subjects here",
  hint: "It holds a folder for each subject, named by their id, with their walks inside.",
};
const NAMED = 8;

export function manyWalks({ api, gallery }) {
  const outcome = new Region(api);
  const plan = h("p", { class: "muted", role: "status" });
  const root = h("input", { maxlength: 256, oninput: foretell });
  const rate = rateField();
  let files = [];
  const zone = dropzone(A_TREE, (chosen) => {
    files = chosen;
    root.value = sharedFolder(files) ?? "";
    outcome.show(null);
    foretell();
  });

  /** One person's folder looks just like a folder of people, so show how it will be read. */
  function foretell() {
    const top = root.value.split("/").filter((part) => part && part !== ".");
    const paths = files.map(({ path }) => path.split("/"));
    const below = paths.filter(
      (p) => p.length > top.length + 1 && top.every((t, at) => p[at] === t),
    );
    const ids = [...new Set(below.map((parts) => parts[top.length]))].sort();
    const some = ids.slice(0, NAMED).join(", ") + (ids.length > NAMED ? ", …" : "");
    fill(
      plan,
      ids.length > 0 && [`${count(ids.length, "folder")} will be read as subjects: `, given(some)],
    );
  }

  async function enrol() {
    if (!files.length) throw new Error("Choose a folder or a zip first.");
    const body = formOf(files, { gallery, root: root.value, fps: rate.input.value });
    let answer = null;
    outcome.show(loading("Enrolling. The answer comes after the last walk"));
    try {
      answer = await api.write("POST", "enroll/bulk", { body });
    } finally {
      outcome.show(answer && report(answer));
    }
  }

  return [
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack" }, zone.node, plan),
      card(
        "Subjects",
        form(
          [
            field(
              "Top folder",
              root,
              "The one that holds the subjects' folders. For a single subject's folder, enter a dot.",
            ),
            rate.node,
          ],
          submit("Enrol all"),
          enrol,
        ),
      ),
    ),
    outcome.node,
  ];
}

function report({ enrolled, duplicates, failed, results, skipped }) {
  const rest = [
    failed > 0 && `${count(failed, "walk")} refused. `,
    duplicates > 0 && `${count(duplicates, "walk")} stored already. `,
    skipped.length > 0 && `${count(skipped.length, "file")} skipped, being in no walk.`,
  ];
  return [
    verdict(failed ? "warning" : "good", `Enrolled ${count(enrolled, "walk")}`, rest),
    table(
      "Walks",
      {
        Walk: ({ path }) => given(path),
        Subject: ({ subject_id }) => given(subject_id),
        Outcome: ({ problem, enrolment }) =>
          problem
            ? badge("Refused", "bad")
            : enrolment.duplicate
              ? badge("Stored already")
              : badge("Enrolled", "good"),
        Notes: ({ problem, enrolment }) =>
          problem ? muted(problem.detail) : doubts(enrolment).map(([title]) => muted(title, ". ")),
      },
      results.toSorted((a, b) => Boolean(b.problem) - Boolean(a.problem)),
    ),
  ];
}
