// The devices, the model and the latency.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { button } from "../parts/forms.js";
import { badge, card, facts, heading, table } from "../parts/layout.js";
import { Region, empty } from "../parts/states.js";

const DEVICES = { cpu: "CPU", cuda: "GPU (CUDA)" };
const STAGES = {
  key: "Check the key",
  upload: "Receive the upload",
  decode: "Decode and normalise",
  embed: "Run the model",
  search: "Search the gallery",
  write: "Store the template",
  audit: "Write the audit entry",
};

export function statusScreen({ api, me }) {
  const status = new Region(api);

  function reload() {
    status.load("Loading the status", async (api) => {
      // Latency tells of every gallery's requests, so a tied key gets only what is open to all.
      const found = await api.get(me.gallery ? "readyz" : "status");
      return [
        card(
          "Service",
          facts(
            [
              ["Model", found.model],
              ["Model runs on", DEVICES[found.device]],
              ["Search runs on", DEVICES[found.index_device]],
              ...(found.version ? [["Version", found.version]] : []),
            ],
            "figures",
          ),
          badge("Ready", "good"),
        ),
        latency(found),
      ];
    });
  }

  reload();
  return [
    heading(
      "Status",
      "The replica that answered, and its latest requests.",
      h(
        "div",
        { class: "actions" },
        h("a", { class: "button", href: "docs", target: "_blank" }, "API docs"),
        button("Refresh", reload),
      ),
    ),
    status.node,
  ];
}

function latency({ routes, stages }) {
  if (!routes)
    return empty("lock", "Latency is not shown", "It needs a key that is not tied to a gallery.");
  if (!Object.keys(routes).length) {
    return empty("status", "No latency yet", "It appears after the first enrolment or search.");
  }
  return [
    times("Latency by route", routes, (route) => h("code", {}, `POST ${route}`)),
    times("Latency by stage", stages, (stage) => STAGES[stage] ?? stage),
  ];
}

function times(title, latencies, label) {
  return h(
    "div",
    { class: "latency" },
    table(
      title,
      {
        [title]: ([name]) => label(name),
        Median: ([, { median_ms }]) => duration(median_ms),
        "95th percentile": ([, { p95_ms }]) => duration(p95_ms),
        Samples: ([, { samples }]) => samples,
      },
      Object.entries(latencies),
    ),
  );
}
