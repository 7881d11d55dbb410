// Line drawings on a grid of 20 by 20.

import { h } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";
const RING = "M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 0 0 0-15";
const PERSON = "M8 3.5a3 3 0 1 0 0 6a3 3 0 0 0 0-6M2.5 17c0-3 2.5-4.5 5.5-4.5s5.5 1.5 5.5 4.5";
const PATHS = {
  identify: "M9 3a6 6 0 1 0 0 12a6 6 0 0 0 0-12M13.5 13.5l4 4",
  enrol: `${PERSON}M16 6v5M13.5 8.5h5`,
  subjects: `${PERSON}M13.5 4c3 .8 3 4.2 0 5M15.5 13c1.5.8 2.2 2.2 2.2 4`,
  keys: "M6.5 10a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7M9 11l7.5-7.5M14.5 5.5l2.5 2.5M12 8l2 2",
  audit: "M4.5 2.5h11v15h-11zM7.5 6.5h5M7.5 10h5M7.5 13.5h3",
  status: "M2 10.5h3.5l2.5-6.5 4 12 2.5-5.5h3.5",
  upload: "M10 13V3.5M6.5 7L10 3.5 13.5 7M3.5 12.5v4h13v-4",
  plus: "M10 4.5v11M4.5 10h11",
  close: "M5 5l10 10M15 5L5 15",
  play: "M6.5 4l9 6-9 6z",
  pause: "M7 4.5v11M13 4.5v11",
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3",
  check: `${RING}M6.8 10.2l2.2 2.3 4.2-4.8`,
  unknown: `${RING}M7.8 8c.3-2.6 4.4-2.4 4.4 0 0 1.6-2.2 1.5-2.2 3.2M10 13.8v.1`,
  warning: "M10 3l8 13.5H2zM10 8.2v3.6M10 14.2v.1",
  error: `${RING}M10 6.2v4.6M10 13.6v.1`,
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

export function brand() {
  return h("p", { class: "brand" }, h("img", { src: "console/icon.svg", alt: "" }), "gaitid");
}
