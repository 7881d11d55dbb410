// The frame around the screens: navigation, the gallery in use, and who is signed in.

import { fill, given, h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { ask } from "./parts/dialogs.js";
import { button, field } from "./parts/forms.js";
import { brand, icon } from "./parts/icons.js";
import { may } from "./roles.js";
import { auditScreen } from "./screens/audit.js";
import { enrolScreen } from "./screens/enrol.js";
import { identifyScreen } from "./screens/identify.js";
import { keysScreen } from "./screens/keys.js";
import { statusScreen } from "./screens/status.js";
import { subjectsScreen } from "./screens/subjects.js";

const SCREENS = [
  { name: "identify", title: "Identify", role: "identify", build: identifyScreen },
  { name: "enrol", title: "Enrol", role: "enroll", build: enrolScreen },
  { name: "subjects", title: "Subjects", role: "enroll", build: subjectsScreen },
  { name: "keys", title: "Keys", role: "admin", wholeService: true, build: keysScreen },
  { name: "audit", title: "Audit log", role: "admin", build: auditScreen },
  { name: "status", title: "Status", role: "monitor", build: statusScreen },
];
const TOAST_MS = 6000;

export async function galleryNames(api, me) {
  if (!may(me, "identify")) return [];
  // A tied key's gallery is not listed until its first enrolment.
  return me.gallery ? [me.gallery] : (await api.get("galleries")).galleries.map(({ name }) => name);
}

/** Each screen is built afresh for one gallery, with an `api` that goes silent when it is left. */
export function openShell({ api, me, galleries, signal, signOut }) {
  const screens = SCREENS.filter((s) => may(me, s.role) && !(s.wholeService && me.gallery));
  const links = screens.map(({ name, title }) => h("a", { href: `#${name}` }, icon(name), title));
  const main = h("main");
  const toasts = h("div", { class: "toasts", role: "status" });
  const picker = h("select", { disabled: Boolean(me.gallery), onchange: show });
  let visit = new AbortController();
  let visitApi;

  function show() {
    const screen = screens.find(({ name }) => `#${name}` === location.hash) ?? screens[0];
    history.replaceState(null, "", `#${screen.name}`);
    document.title = `${screen.title} · gaitid`;
    links.forEach((link) => (link.ariaCurrent = link.hash === location.hash ? "page" : null));
    visit.abort();
    visit = new AbortController();
    visitApi = api.until(visit.signal);
    remember("gallery", picker.value);
    fill(toasts);
    fill(main, screen.build({ api: visitApi, me, gallery: picker.value, toast }));
  }

  function focusHeading() {
    main.querySelector("h1").focus();
  }

  function go() {
    show();
    focusHeading();
  }

  function toast(...message) {
    const note = h("p", { class: "toast" }, icon("check"), h("span", {}, message));
    fill(toasts, note);
    setTimeout(() => note.remove(), TOAST_MS);
  }

  function offer(chosen) {
    fill(
      picker,
      galleries.toSorted().map((name) => h("option", { value: name }, name)),
    );
    picker.value = chosen;
  }

  async function createGallery() {
    const name = h("input", { required: true, maxlength: 256 });
    const made = await ask({
      title: "New gallery",
      body: field("Name", name, "Galleries are searched apart. Do not name one after a person."),
      action: "Create gallery",
      work: () => visitApi.write("POST", "galleries", { body: { name: name.value } }),
    });
    if (!made) return;
    galleries = [...new Set([...galleries, made.name])];
    offer(made.name);
    show();
    toast("Created the gallery ", given(made.name), ".");
  }

  const mayCreate = may(me, "admin") && !me.gallery;
  offer([recall("gallery"), "default", me.gallery].find((name) => galleries.includes(name)));
  fill(
    document.body,
    button("Skip to content", focusHeading, { class: "skip" }),
    h(
      "div",
      { class: "shell" },
      h(
        "header",
        { class: "side" },
        brand(),
        galleries.length > 0 &&
          h(
            "div",
            { class: "picker" },
            field("Gallery", picker),
            mayCreate &&
              button(icon("plus"), createGallery, {
                class: "square",
                title: "New gallery",
                "aria-label": "New gallery",
              }),
          ),
        h("nav", { "aria-label": "Screens" }, links),
        h(
          "div",
          { class: "account" },
          h("p", {}, h("strong", {}, given(me.name ?? me.key_id)), h("span", {}, `${me.role} key`)),
          button("Sign out", signOut),
        ),
      ),
      main,
    ),
    toasts,
  );
  addEventListener("hashchange", go, { signal });
  go();
}
