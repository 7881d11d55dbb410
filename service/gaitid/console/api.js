// Requests to the service. Addresses are relative, so a proxy may serve it all under a prefix.

/** A refusal by the service, or a failure to reach it. */
export class Problem extends Error {
  constructor({ detail, status = 0, code = "", quality = null }) {
    super(detail);
    Object.assign(this, { status, code, quality });
  }
}

/** A tag for paths, in which each value is one segment whatever it holds. */
export function path(pieces, ...values) {
  // A browser resolves these two even when they are percent-encoded, and would ask for another path.
  if (values.some((value) => value === "." || value === "..")) {
    throw new Problem({ detail: "A browser cannot address an id that is '.' or '..'." });
  }
  return String.raw(pieces, ...values.map(encodeURIComponent));
}

export class Api {
  #session;
  #signal;

  /** `session` has the `key`, a `signal` for signing out, and `refused`, called after a 401. */
  constructor(session, signal = session.signal) {
    this.#session = session;
    this.#signal = signal;
  }

  /** The same, but once `signal` aborts, no answer is handed over any more. */
  until(signal) {
    return new Api(this.#session, AbortSignal.any([this.#signal, signal]));
  }

  get abandoned() {
    return this.#signal.aborted;
  }

  get(address, query) {
    return this.#request("GET", address, { query });
  }

  /** Ask about a walk, which stores nothing. */
  ask(address, body) {
    return this.#request("POST", address, { body });
  }

  /** A write that was cut off might or might not happen, so only signing out cuts one off. */
  write(method, address, { query, body } = {}) {
    return this.#request(method, address, { query, body, signal: this.#session.signal });
  }

  async #request(method, address, { query = {}, body, signal = this.#signal }) {
    const headers = { Authorization: `Bearer ${this.#session.key}` };
    if (body && !(body instanceof FormData)) {
      headers["Content-Type"] = "application/json";
      body = JSON.stringify(body);
    }
    const url = new URL(address, document.baseURI);
    url.search = new URLSearchParams(filled(query));
    let response, content;
    try {
      response = await fetch(url, { method, headers, body, signal });
      content = await contentOf(response);
    } catch {
      this.#signal.throwIfAborted();
      throw new Problem({ detail: body instanceof FormData ? UPLOAD_FAILED : UNREACHABLE });
    }
    if (response.status === 401 && !this.#session.signal.aborted) this.#session.refused();
    this.#signal.throwIfAborted();
    if (response.ok) return content;
    // A proxy's own error page is no problem document.
    const detail = `The request failed with status ${response.status}. Try again.`;
    throw new Problem({ detail, ...(content?.code && content), status: response.status });
  }
}

const UNREACHABLE = "The service did not answer. Check that it is running, and try again.";
const UPLOAD_FAILED =
  "The upload broke off. The service may be down, the files may be past its size limit, or they " +
  "may have changed since you chose them.";

/** A multipart form. Each file is named by its path, which tells the service its folder. */
export function formOf(files, fields) {
  const form = new FormData();
  for (const [name, value] of filled(fields)) form.append(name, value);
  for (const { file, path } of files) form.append("sequence", file, path);
  return form;
}

function filled(fields) {
  return Object.entries(fields).filter(([, value]) => (value ?? "") !== "");
}

async function contentOf(response) {
  const type = response.headers.get("Content-Type") ?? "";
  if (response.status === 204) return null;
  return type.includes("json") ? JSON.parse(await response.text(), exactly) : response.blob();
}

/** Metadata may hold a whole number that a double would round, such as a long badge number. */
function exactly(_, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? JSON.rawJSON(context.source) : value;
}
