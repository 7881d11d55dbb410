// Reads the audit log.

import { given, h } from "../dom.js";
import { moment, spelt } from "../format.js";
import { field, form, select, submit } from "../parts/forms.js";
import { heading, muted, table } from "../parts/layout.js";
import { Pages } from "../parts/paging.js";
import { empty } from "../parts/states.js";

const PAGE = 50;

export function auditScreen({ api, me, gallery }) {
  const inputs = {
    gallery: select([
      ["", "Whole service"],
      [gallery, "This gallery"],
    ]),
    action: select([["", "Any"]]),
    subject_id: h("input", { maxlength: 256 }),
    key_id: h("input", { maxlength: 256 }),
  };
  const [from, to] = [0, 1].map(() => h("input", { type: "date", max: "9000-01-01" }));
  let filters = {};
  const pages = new Pages(api, {
    member: "entries",
    read: (api, cursor) => api.get("audit", { ...filters, cursor, limit: PAGE }),
    draw: (entries) =>
      table(
        "Audit log",
        {
          Time: ({ created_at }) => moment(created_at, "medium"),
          Action: ({ action }) => h("span", { class: "unbroken" }, spelt(action)),
          Subject: ({ subject_id, subject_ref }) =>
            subject_id ? given(subject_id) : subject_ref && muted("Erased"),
          Gallery: (entry) => entry.gallery && given(entry.gallery),
          "Key id": ({ key_id }) => h("code", {}, key_id),
          Details: ({ details }) => Object.entries(details).map(detail),
        },
        entries,
      ),
    whenEmpty: () => empty("audit", "No entries", "Nothing in the log fits these filters."),
  });

  function apply() {
    const values = Object.entries(inputs).map(([name, input]) => [name, input.value]);
    filters = { ...Object.fromEntries(values), since: midnight(from, 0), until: midnight(to, 1) };
    pages.first();
  }

  // The service's own list, so that it is written once. Without it, the other filters still work.
  api.get("openapi.json").then(
    ({ components }) => {
      const actions = components.schemas.AuditEntry.properties.action.enum.toSorted();
      inputs.action.append(...actions.map((value) => h("option", { value }, spelt(value))));
    },
    () => (inputs.action.disabled = true),
  );
  pages.first();
  return [
    heading("Audit log", "Who did what, newest first. Reading the log is recorded too."),
    h(
      "div",
      { class: "filters" },
      form(
        [
          !me.gallery && field("Scope", inputs.gallery),
          field("Action", inputs.action),
          field("Subject id", inputs.subject_id),
          field("Key id", inputs.key_id),
          field("From", from),
          field("To", to),
        ],
        submit("Filter", ""),
        apply,
      ),
    ),
    pages.node,
  ];
}

/** A UUID is told from others by its start, and is whole in the tooltip. */
function detail([name, value]) {
  const text = value === true ? "yes" : value === false ? "no" : String(value);
  const short = text.replace(/^([0-9a-f]{8})-[0-9a-f-]{27}$/, "$1…");
  return h("span", { class: "detail", title: text }, muted(spelt(name)), " ", short);
}

/** The start of the chosen day, or of one `later` days on, in the browser's time zone. */
function midnight(input, later) {
  if (!input.value) return null;
  const day = new Date(`${input.value}T00:00`);
  day.setDate(day.getDate() + later);
  return day.toISOString();
}
