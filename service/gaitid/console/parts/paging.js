// A list that the service gives a page at a time.

import { h } from "../dom.js";
import { button } from "./forms.js";
import { muted } from "./layout.js";
import { Region } from "./states.js";

export class Pages {
  #region;
  #list;
  /** Of each page up to the one shown, since a cursor leads only forwards. */
  #cursors = [null];

  /** `read(api, cursor)` gives a page, whose `member` holds what `draw(items, api)` shows. */
  constructor(api, { member, read, draw, whenEmpty }) {
    this.#region = new Region(api);
    this.#list = { member, read, draw, whenEmpty };
    this.node = this.#region.node;
  }

  first() {
    return this.#turnTo([null]);
  }

  reload() {
    return this.#turnTo(this.#cursors);
  }

  #turnTo(cursors) {
    const { member, read, draw, whenEmpty } = this.#list;
    this.#cursors = cursors;
    return this.#region.load(`Loading ${member}`, async (api) => {
      const page = await read(api, cursors.at(-1));
      if (page[member].length) return [draw(page[member], api), this.#pager(page.next_cursor)];
      // The last item of a later page was deleted.
      return cursors.length > 1 ? this.#turnTo(cursors.slice(0, -1)) : whenEmpty();
    });
  }

  #pager(next) {
    const cursors = this.#cursors;
    if (cursors.length === 1 && !next) return null;
    return h(
      "nav",
      { class: "pager", "aria-label": `Pages of ${this.#list.member}` },
      muted(`Page ${cursors.length}`),
      button("Previous", () => this.#turnTo(cursors.slice(0, -1)), {
        disabled: cursors.length < 2,
      }),
      button("Next", () => this.#turnTo([...cursors, next]), { disabled: !next }),
    );
  }
}
