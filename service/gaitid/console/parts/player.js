// Plays walks side by side, under one set of controls.

import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { may } from "../roles.js";
import { button } from "./forms.js";
import { icon } from "./icons.js";
import { HEIGHT, Sheet, WIDTH } from "./sheets.js";
import { Region } from "./states.js";

// The service resamples every walk to 25 frames a second.
const FRAME_MS = 40;

export class Player {
  #api;
  #walks = [];
  #frame = 0;
  #frames = 1;
  #timer = null;
  #toggle = button("", () => this.#play(!this.#timer), { class: "square" });
  #position = h("span", { class: "position" });
  #slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Frame",
    oninput: () => {
      this.#play(false);
      this.#seek(this.#slider.valueAsNumber);
    },
  });
  /** Hidden until there is a walk of more than one frame. */
  controls = h(
    "div",
    { class: "player", hidden: true },
    this.#toggle,
    this.#slider,
    this.#position,
  );

  /** It stops for good once `api` is abandoned. */
  constructor(api) {
    this.#api = api;
    this.#play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  /** The uploaded walk as two tiles: playing, and its mean frame. One frame is its own mean. */
  uploaded(sheet) {
    const mean = canvas("The mean frame of this walk");
    sheet.drawMean(mean.getContext("2d"));
    return [
      tile(stage(this.#add(sheet, "This walk")), h("strong", {}, "This walk")),
      sheet.frames > 1 && tile(stage(mean), h("span", { class: "muted" }, "Mean frame")),
    ];
  }

  /** A template's walk, which is fetched if the key may see it. */
  stored({ me, gallery }, subjectId, templateId) {
    if (!may(me, "admin")) return stage(unseen("lock", "Needs an admin key"));
    const region = new Region(this.#api, (error, retry) =>
      unseen("error", error.status === 404 ? "Deleted" : button("Try again", retry), error.message),
    );
    region.load("Loading", async (api) => {
      const address = path`subjects/${subjectId}/templates/${templateId}/picture`;
      const sheet = await Sheet.read(await api.get(address, { gallery }));
      return this.#add(sheet, `A stored walk of ${subjectId}`);
    });
    return stage(region.node);
  }

  #add(sheet, label) {
    const node = canvas(label);
    this.#walks.push({ sheet, context: node.getContext("2d") });
    this.#frames = Math.max(this.#frames, sheet.frames);
    this.#slider.max = this.#frames - 1;
    this.controls.hidden = this.#frames === 1;
    this.#seek(this.#frame);
    return node;
  }

  #play(playing) {
    clearInterval(this.#timer);
    this.#timer = playing ? setInterval(() => this.#step(), FRAME_MS) : null;
    this.#toggle.ariaLabel = playing ? "Pause" : "Play";
    fill(this.#toggle, icon(playing ? "pause" : "play"));
  }

  #step() {
    if (this.#api.abandoned) this.#play(false);
    else if (this.#frames > 1) this.#seek((this.#frame + 1) % this.#frames);
  }

  #seek(frame) {
    this.#slider.value = this.#frame = frame;
    this.#position.textContent = `${frame + 1} / ${this.#frames}`;
    for (const { sheet, context } of this.#walks) sheet.drawFrame(context, frame);
  }
}

export function tile(picture, caption, kind = "") {
  return h("figure", { class: `tile ${kind}` }, picture, h("figcaption", {}, caption));
}

function stage(content) {
  return h("div", { class: "stage" }, content);
}

function canvas(label) {
  return h("canvas", { width: WIDTH, height: HEIGHT, role: "img", "aria-label": label });
}

function unseen(iconName, text, title) {
  return h("div", { class: "unseen", title }, icon(iconName), text);
}
