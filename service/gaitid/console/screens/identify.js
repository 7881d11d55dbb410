// Whose walk is this?

import { formOf } from "../api.js";
import { given, h } from "../dom.js";
import { count, distance, duration } from "../format.js";
import { distancesCard } from "../parts/distances.js";
import { A_WALK, dropzone, rateField } from "../parts/dropzone.js";
import { field, select } from "../parts/forms.js";
import { badge, card, heading, muted } from "../parts/layout.js";
import { Player, tile } from "../parts/player.js";
import { qualityCard, refusal } from "../parts/quality.js";
import { Sheet } from "../parts/sheets.js";
import { notice, Region, verdict } from "../parts/states.js";

export function identifyScreen(screen) {
  const { gallery } = screen;
  const result = new Region(screen.api, refusal);
  const rate = rateField(identify);
  const wanted = select(
    [5, 10, 20].map((number) => [number, number]),
    { onchange: identify },
  );
  let files = null;

  function identify() {
    if (!files) return result.show(null);
    result.load("Identifying", async (api) => {
      const [walk, fps, top_k] = [files, rate.input.value, wanted.value];
      const { picture } = await api.ask("inspect", formOf(walk, { fps }));
      const start = performance.now();
      const answer = await api.ask("identify", formOf(walk, { fps, gallery, top_k }));
      const ms = performance.now() - start;
      return [
        decision(answer, ms),
        answer.unusable_templates > 0 && leftOut(answer.unusable_templates),
        walksCard(screen, answer, await Sheet.read(picture), new Player(api)),
        h(
          "div",
          { class: "columns" },
          answer.candidates.length > 0 && distancesCard(answer),
          qualityCard(answer.quality),
        ),
      ];
    });
  }

  return [
    heading(
      "Identify",
      ["Search the gallery ", given(gallery), ". The walk is not stored."],
      h("div", { class: "options" }, rate.node, field("Candidates", wanted)),
    ),
    dropzone(A_WALK, (chosen) => {
      files = chosen;
      identify();
    }).node,
    result.node,
  ];
}

function decision({ decision, candidates: [nearest], threshold }, ms) {
  const took = muted(`Answered in ${duration(ms)}`);
  if (!nearest) return verdict("neutral", "Unknown", "This gallery has no walk to search.", took);
  const [found, limit] = [nearest.distance, threshold].map(distance);
  if (decision !== "match") {
    const why = `Nobody enrolled is near enough. The nearest, at ${found}, is beyond the threshold of ${limit}.`;
    return verdict("neutral", "Unknown", why, took);
  }
  return verdict(
    "good",
    ["Match: ", given(nearest.subject_id), nearest.name && [" · ", given(nearest.name)]],
    `The distance, ${found}, is within the threshold of ${limit}. A match is a lead for a person to confirm.`,
    took,
  );
}

function leftOut(number) {
  const why = "This model needs a walk's frames. Enrol those, or serve the dcrm model.";
  return notice("warning", `${count(number, "gait energy image")} not searched`, why);
}

function walksCard(screen, { candidates, decision }, sheet, player) {
  const own = player.uploaded(sheet);
  const others = candidates.map(({ subject_id, template_id, name, distance: value }, rank) => {
    const matched = rank === 0 && decision === "match";
    return tile(
      player.stored(screen, subject_id, template_id),
      [
        h("strong", { title: subject_id }, given(subject_id)),
        name && h("span", { title: name }, given(name)),
        h("span", {}, muted(distance(value)), matched && badge("Match", "good")),
      ],
      matched ? "matched" : "",
    );
  });
  const title = others.length ? "This walk and the nearest candidates" : "This walk";
  return card(
    title,
    h(
      "div",
      { class: "lineup" },
      h("div", { class: "tiles probe" }, own),
      others.length > 0 && h("div", { class: "tiles candidates" }, others),
    ),
    player.controls,
  );
}
