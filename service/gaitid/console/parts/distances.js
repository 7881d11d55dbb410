// The candidates' distances, drawn against the threshold.

import { given, h } from "../dom.js";
import { distance } from "../format.js";
import { card } from "./layout.js";

export function distancesCard({ candidates, threshold, decision }) {
  const end = 1.08 * Math.max(threshold, ...candidates.map((one) => one.distance)) || 1;

  function reaching(value, kind, ...content) {
    const node = h("span", { class: kind }, content);
    // Not as an attribute, which the Content-Security-Policy forbids.
    node.style.width = `${(100 * Math.max(value, 0)) / end}%`;
    return node;
  }

  const rows = candidates.map((candidate, rank) => {
    const side = candidate.distance <= threshold ? "within" : "beyond";
    return h(
      "li",
      { class: rank === 0 && decision === "match" && "matched" },
      h("span", { class: "who", title: candidate.subject_id }, given(candidate.subject_id)),
      h(
        "span",
        { class: "track" },
        reaching(threshold, "zone"),
        reaching(candidate.distance, "bar"),
      ),
      h(
        "span",
        { class: "value" },
        distance(candidate.distance),
        h("span", { class: "for-readers" }, `, ${side} the threshold`),
      ),
    );
  });
  return card("Distances", [
    h(
      "div",
      { class: "distances" },
      h("p", { class: "scale" }, reaching(threshold, "mark", `Threshold ${distance(threshold)}`)),
      h("ol", {}, rows),
    ),
    h(
      "p",
      { class: "muted" },
      "Shorter is more alike. The nearest is a match if it ends within the threshold.",
    ),
  ]);
}
