// Numbers and times as people read them.

import { h } from "./dom.js";

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function moment(time, timeStyle = "short") {
  const text = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
  return h("time", { datetime: time, title: time }, text);
}

export function distance(value) {
  return value.toFixed(Math.abs(value) < 1 ? 3 : 2);
}

export function duration(ms) {
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;
}

export function size(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A code such as `delete_subject` as "Delete subject". */
export function spelt(code) {
  return code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
}
