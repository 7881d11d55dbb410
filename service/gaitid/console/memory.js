// What outlasts a reload: the key and the gallery's name, for the life of the tab.

export function recall(name) {
  return withStorage((storage) => storage.getItem(`gaitid-${name}`));
}

export function remember(name, value) {
  withStorage((storage) => storage.setItem(`gaitid-${name}`, value));
}

export function forget() {
  withStorage((storage) =>
    ["key", "gallery"].forEach((name) => storage.removeItem(`gaitid-${name}`)),
  );
}

/** A browser may forbid storage, and then a reload signs out. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
