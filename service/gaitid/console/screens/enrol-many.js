// Enrols a folder for each subject.

import { formOf } from "../api.js";
import { fill, given, h } from "../dom.js";
import { count } from "../format.js";
import { ask } from "../parts/dialogs.js";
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
const ONE_FOLDER =
  "Everything lies in one folder, which could be one subject or hold many. Enter the root folder.";

export function manyWalks({ api, gallery }) {
  const outcome = new Region(api);
  const plan = h("p", { class: "muted", role: "status" });
  const root = h("input", { maxlength: 256, oninput: foretell });
  const rate = rateField();
  let files = [];
  const zone = dropzone(A_TREE, (chosen) => {
    files = chosen ?? [];
    const top = chosen && sharedFolder(files);
    // A single folder in it may be a second wrapper, and a guess would merge everyone in that.
    root.value = top && subjectsIn(files, top).size > 1 ? top : "";
    outcome.show(null);
    foretell();
  });

  /** One person's folder looks just like a folder of people, so show how it will be read. */
  function foretell() {
    const ids = [...subjectsIn(files, root.value).keys()];
    const some = ids.slice(0, NAMED).join(", ") + (ids.length > NAMED ? ", …" : "");
    if (lacksRoot()) fill(plan, ONE_FOLDER);
    else fill(plan, ids.length > 0 && [`${count(ids.length, "subject")}: `, given(some)]);
  }

  function lacksRoot() {
    return !root.value && subjectsIn(files, "").size === 1;
  }

  async function enrol() {
    if (!files.length) throw new Error("Choose a folder or a zip first.");
    if (lacksRoot()) throw new Error(ONE_FOLDER);
    const body = formOf(files, { gallery, root: root.value, fps: rate.input.value });
    if (!(await confirmed(subjectsIn(files, root.value)))) return;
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
              "Root folder",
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

/** The name of each folder in `root`, with the path of a file in it. An archive shows none. */
function subjectsIn(files, root) {
  const top = root.split("/").filter((part) => part && part !== ".");
  const isHidden = (part) => part.startsWith(".") || part === "__MACOSX";
  const below = files
    .map(({ path }) => path.split("/"))
    .filter((p) => p.length > top.length + 1 && top.every((t, at) => p[at] === t))
    .filter((parts) => !parts.some(isHidden));
  return new Map(below.map((parts) => [parts[top.length], parts.join("/")]).sort());
}

function confirmed(subjects) {
  const rule = "All the walks in a folder are stored as one person's, with its name as their id.";
  const archive = "These are the folders at the top of the archive, or in the root folder.";
  return ask({
    title: "Is each folder a different person?",
    body: [
      h("p", {}, rule),
      subjects.size === 0
        ? h("p", {}, archive)
        : table(
            "Subjects to enrol",
            { "Subject id": ([id]) => given(id), "A file": ([, path]) => given(path) },
            [...subjects].slice(0, NAMED),
          ),
      subjects.size > NAMED && muted(`And ${count(subjects.size - NAMED, "other")}.`),
    ],
    action: "Yes, enrol them",
    work: async () => true,
  });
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
