// Signing in and out.

import { Api, Problem } from "./api.js";
import { fill } from "./dom.js";
import { forget, recall, remember } from "./memory.js";
import { loading } from "./parts/states.js";
import { signInScreen } from "./screens/sign-in.js";
import { galleryNames, openShell } from "./shell.js";

let session = new AbortController();

async function signIn(key) {
  if (/[^ -~]/.test(key)) throw new Problem({ detail: "A key holds only ASCII characters." });
  session.abort();
  session = new AbortController();
  let inside = false;
  const refused = () => inside && signOut(new Error("The key is no longer valid. Sign in again."));
  const api = new Api({ key, signal: session.signal, refused });
  const me = await api.get("me");
  const galleries = await galleryNames(api, me);
  inside = true;
  remember("key", key);
  openShell({ api, me, galleries, signal: session.signal, signOut: () => signOut() });
}

function signOut(reason) {
  session.abort();
  forget();
  history.replaceState(null, "", location.pathname);
  signInScreen(signIn, reason);
}

// A file that is dropped beside a drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
// A page from the back-forward cache may be older than a sign-out.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const stored = recall("key");
if (stored) {
  fill(document.body, loading("Signing in"));
  signIn(stored).catch(signOut);
} else {
  signInScreen(signIn);
}
