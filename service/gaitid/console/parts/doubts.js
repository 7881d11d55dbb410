// An enrolment's signs that the walk is filed under the wrong person, in plain words.

import { given } from "../dom.js";

/** A `[title, explanation]` for each. */
export function doubts({ warnings, other_subject: other }) {
  const words = {
    matches_other_subject: [
      ["Also matches ", given(other?.subject_id)],
      "The two ids may be one person, or the walk may be filed under the wrong one.",
    ],
    unlike_own_subject: [
      "Unlike this subject's other walks",
      "Check the id. A new coat or another camera does this too.",
    ],
  };
  return warnings.map((code) => words[code]);
}
