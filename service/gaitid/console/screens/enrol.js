// Adds one walk to a subject, after showing what the model would see of it.

import { formOf } from "../api.js";
import { fill, given, h } from "../dom.js";
import { doubts } from "../parts/doubts.js";
import { A_WALK, dropzone, rateField } from "../parts/dropzone.js";
import { button, field, form, showProblem, submit } from "../parts/forms.js";
import { card, heading } from "../parts/layout.js";
import { Player } from "../parts/player.js";
import { qualityCard, refusal } from "../parts/quality.js";
import { Sheet } from "../parts/sheets.js";
import { Region, notice, verdict } from "../parts/states.js";
import { manyWalks } from "./enrol-many.js";

export function enrolScreen(screen) {
  const panels = [oneWalk, manyWalks].map((build) => h("div", { class: "stack" }, build(screen)));
  const modes = ["One walk", "Many subjects"].map((label, at) => button(label, () => choose(at)));

  function choose(chosen) {
    modes.forEach((mode, at) => (mode.ariaPressed = String(at === chosen)));
    panels.forEach((panel, at) => (panel.hidden = at !== chosen));
  }

  choose(0);
  return [
    heading(
      "Enrol",
      ["Store walks in the gallery ", given(screen.gallery), "."],
      h("div", { class: "switch", role: "group", "aria-label": "What to enrol" }, modes),
    ),
    panels,
  ];
}

function oneWalk({ api, gallery }) {
  const preview = new Region(api, refusal);
  const outcome = h("div", { class: "region" });
  const rate = rateField(inspect);
  const inputs = {
    subject_id: h("input", { required: true, maxlength: 256 }),
    name: h("input", { maxlength: 256 }),
    metadata: h("textarea", { rows: 2, placeholder: '{"site": "north"}' }),
  };
  const subject = form(
    [
      field(
        "Subject id",
        inputs.subject_id,
        "A new id creates the subject. A known one gains a walk.",
      ),
      field("Name", inputs.name, "Optional. It replaces the subject's name."),
      field("Metadata", inputs.metadata, "Optional. A JSON object, which replaces the subject's."),
      rate.node,
    ],
    submit("Enrol walk"),
    enrol,
  );
  let files = null;
  const zone = dropzone(A_WALK, (chosen) => {
    files = chosen;
    fill(outcome);
    showProblem(subject, null);
    inspect();
  });

  function inspect() {
    if (!files) return preview.show(null);
    preview.load("Reading the walk", async (api) => {
      const { picture, quality } = await api.ask(
        "inspect",
        formOf(files, { fps: rate.input.value }),
      );
      const [sheet, player] = [await Sheet.read(picture), new Player(api)];
      const tiles = h("div", { class: "tiles" }, player.uploaded(sheet));
      return [card("What the model sees", tiles, player.controls), qualityCard(quality)];
    });
  }

  async function enrol() {
    if (!files) throw new Error("Choose a walk first.");
    fill(outcome);
    const sent = files;
    const fields = Object.entries({ ...inputs, fps: rate.input }).map(([n, i]) => [n, i.value]);
    const body = formOf(sent, { ...Object.fromEntries(fields), gallery });
    const answer = await api.write("POST", "enroll", { body });
    fill(
      outcome,
      enrolled(answer),
      doubts(answer).map((words) => notice("warning", ...words)),
    );
    outcome.scrollIntoView({ block: "nearest" });
    // The id stays for the person's next walk, but their name must not pass to the next person.
    inputs.name.value = inputs.metadata.value = "";
    if (files !== sent) return;
    files = null;
    zone.clear();
    preview.show(null);
  }

  return [
    outcome,
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack" }, zone.node, preview.node),
      card("Subject", subject),
    ),
  ];
}

function enrolled({ subject_id, duplicate }) {
  return duplicate
    ? verdict("neutral", [given(subject_id), " has this walk already"], "It was not stored again.")
    : verdict(
        "good",
        ["Enrolled ", given(subject_id)],
        "Add more walks of this person, from the angles at which they will be seen.",
      );
}
