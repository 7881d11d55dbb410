// Where files are dropped or picked.

import { fill, given, h } from "../dom.js";
import { count, size } from "../format.js";
import { droppedFiles, pickedFiles, sharedFolder } from "./files.js";
import { button, field } from "./forms.js";
import { icon } from "./icons.js";
import { failure } from "./states.js";

export const A_WALK = {
  title: "Drop a walk here",
  hint: "Silhouettes of one person: a zip, a folder, loose frames or a video of masks.",
};

/**
 * `chosen(files)` hears of each choice, with null for one that cannot be read. Returns the `node`,
 * and `clear` to forget the choice.
 */
export function dropzone({ title, hint }, chosen) {
  const words = h("div", { class: "words" });
  const problem = h("div", { class: "problem" });
  const zone = h(
    "div",
    {
      class: "dropzone",
      role: "group",
      "aria-label": title,
      ondrop,
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
    },
    icon("upload"),
    words,
    h(
      "div",
      { class: "actions" },
      picker("Choose files", { multiple: true }),
      picker("Choose a folder", { webkitdirectory: true }),
    ),
  );
  let choices = 0;

  function picker(label, attributes) {
    const input = h("input", {
      type: "file",
      hidden: true,
      ...attributes,
      onchange() {
        take(pickedFiles(input.files));
        // Or choosing the same file again would be no change.
        input.value = "";
      },
    });
    return [button(label, () => input.click()), input];
  }

  function ondrop(event) {
    event.preventDefault();
    zone.classList.remove("over");
    take(droppedFiles(event.dataTransfer));
  }

  async function take(reading) {
    const choice = ++choices;
    const [{ value: files, reason }] = await Promise.allSettled([reading]);
    // A large folder takes long enough to list for another choice to overtake it.
    if (choice !== choices || !zone.isConnected) return;
    if (!files?.length) {
      clear();
      chosen(null);
      fill(problem, failure(reason ?? new Error("It holds no files."), "Could not read that"));
      return;
    }
    const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
    const name = sharedFolder(files) ?? files[0].path + (files.length > 1 ? ", …" : "");
    describe(given(name), `${count(files.length, "file")}, ${size(bytes)}`, true);
    chosen(files);
  }

  function describe(name, note, filled) {
    fill(problem);
    fill(words, h("strong", {}, name), h("p", {}, note));
    zone.classList.toggle("filled", filled);
  }

  const clear = () => describe(title, hint, false);
  clear();
  return { node: [zone, problem], clear };
}

/** The frame rate of an upload. `changed` hears of each valid value. */
export function rateField(changed = () => {}) {
  const input = h("input", {
    type: "number",
    min: 5,
    max: 240,
    step: "any",
    placeholder: "A video's own, or 25",
    onchange: () => input.reportValidity() && changed(),
  });
  return { input, node: field("Frames a second", input) };
}
