// A walk's quality report, and a refusal, in plain words.

import { h } from "../dom.js";
import { count, spelt } from "../format.js";
import { card, facts } from "./layout.js";
import { failure, notice } from "./states.js";

const WARNINGS = {
  short_sequence: ["Short walk", "It is less than one full stride, so expect more misses."],
  long_sequence: ["Long walk", "Only its middle was used. Cut it up to use all of it."],
  gaps: ["Frames are missing", "Over a tenth of the walk was dropped or never sent."],
  jumps: ["The figure jumps", "This may be several walks, or several people in turn."],
  jerky: [
    "Jerky movement",
    "The frames seem to be taken at a lower rate. Check the frames a second.",
  ],
  frozen: ["Frozen frames", "One frame repeats for over half a second."],
  low_resolution: ["Small figure", "The person has too few pixels to show much detail."],
  at_edge: ["At the picture's edge", "The head or the legs may be cut off."],
};
const DROPPED = {
  blank: "with nobody in view",
  cut_off: "with the person cut off at the edge",
  no_figure: "with no human figure",
  several_people: "with a second person",
  not_a_mask: "with a photograph, not a mask",
};

export function qualityCard(quality, refused = false) {
  const dropped = Object.entries(quality.frames_dropped).map(
    ([reason, frames]) => `${count(frames, "frame")} ${DROPPED[reason] ?? `as ${reason}`}`,
  );
  const warnings = quality.warnings.map((code) =>
    notice("warning", ...(WARNINGS[code] ?? [spelt(code), "This may lower the accuracy."])),
  );
  return card("Quality", [
    facts(
      [
        ["Frames sent", quality.frames_received],
        ["Frames used", quality.frames_used],
        ["Frames a second", quality.fps],
      ],
      "figures",
    ),
    dropped.length > 0 && h("p", { class: "muted" }, `Left out: ${dropped.join("; ")}.`),
    warnings.length || refused ? warnings : notice("good", null, "No problems found in this walk."),
  ]);
}

/** What a region shows when an upload fails. */
export function refusal(error, retry) {
  const title = [413, 415, 422].includes(error.status) ? "The upload was refused" : "That failed";
  return [failure(error, title, retry), error.quality && qualityCard(error.quality, true)];
}
