// Chosen files as `{ file, path }`, from a drop or from a picker.

/** Call it within the event, after which the browser empties `transfer`. */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    // What is dragged out of another program may be a file that lies on no disk.
    return entry ? filesIn(entry) : pickedFiles([item.getAsFile()]);
  });
  return (await Promise.all(found)).flat();
}

export function pickedFiles(files) {
  return [...files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
}

/** The one folder that holds all the files, or null. */
export function sharedFolder(files) {
  const [top] = files[0].path.split("/");
  return files.every(({ path }) => path.startsWith(`${top}/`)) ? top : null;
}

async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = entry.createReader();
  const children = [];
  // A reader gives at most a hundred entries at a time.
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return (await Promise.all(children.map(filesIn))).flat();
    children.push(...batch);
  }
}
