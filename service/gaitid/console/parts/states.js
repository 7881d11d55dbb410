// Loading, empty and failed, and the region that goes through them.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";

const ICONS = { good: "check", warning: "warning", bad: "error", neutral: "unknown" };

export function loading(label) {
  return h(
    "p",
    { class: "state loading", role: "status" },
    h("span", { class: "spinner" }),
    h("span", {}, `${label}…`),
  );
}

export function empty(iconName, title, advice, action) {
  return h(
    "div",
    { class: "state" },
    icon(iconName),
    h("h2", {}, title),
    h("p", {}, advice),
    action,
  );
}

export function notice(tone, title, text, action) {
  return h(
    "div",
    { class: `notice ${tone}` },
    icon(ICONS[tone]),
    h("div", {}, title && h("strong", {}, title), h("p", {}, text)),
    action,
  );
}

/** An outcome, large, and read out by a screen reader. */
export function verdict(...parts) {
  const node = notice(...parts);
  node.classList.add("verdict");
  node.role = "status";
  return node;
}

/** `retry` is offered only where the same request could succeed later. */
export function failure(error, title, retry) {
  const passing = !error.status || error.status >= 500 || [408, 429].includes(error.status);
  const again = retry && passing && h("button", { type: "button", onclick: retry }, "Try again");
  const node = notice("bad", title, error.message, again);
  node.role = "alert";
  return node;
}

/** A part of a screen that shows the latest thing asked of it, in whatever order answers come. */
export class Region {
  node = h("div", { class: "region", tabindex: -1 });
  #api;
  #failed;
  #latest = new AbortController();

  constructor(api, failed = (error, retry) => failure(error, "Could not load this", retry)) {
    this.#api = api;
    this.#failed = failed;
  }

  show(content) {
    this.#latest.abort();
    this.#replace(content);
  }

  /** Show what `work` gives. It gets an API that goes silent once something else is shown. */
  async load(label, work) {
    this.show(loading(label));
    this.#latest = new AbortController();
    const api = this.#api.until(this.#latest.signal);
    const content = await work(api).catch((error) =>
      this.#failed(error, () => this.load(label, work)),
    );
    if (!api.abandoned) this.#replace(content);
  }

  #replace(content) {
    // The keyboard would otherwise be sent back to the top of the page.
    if (this.node.contains(document.activeElement)) this.node.focus({ preventScroll: true });
    fill(this.node, content);
  }
}
