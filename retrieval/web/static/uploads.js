// Files that were searched with. The browser keeps the latest, since the server stores none.

const KEPT = 20;
const held = new Map();

const outcome = (request) =>
  new Promise((done, fail) => {
    request.onsuccess = () => done(request.result);
    request.onerror = () => fail(request.error);
  });

let database = null;

async function store(mode) {
  if (!database) {
    const opening = indexedDB.open("shapemover");
    opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
    database = outcome(opening);
  }
  return (await database).transaction("uploads", mode).objectStore("uploads");
}

async function save(name, upload) {
  const uploads = await store("readwrite");
  uploads.put(upload, name);
  for (const old of (await outcome(uploads.getAllKeys())).slice(0, -KEPT)) uploads.delete(old);
}

/** Keep a file, without its content if that is beyond `limit`. Returns its name for an address. */
export async function keepUpload(file, limit) {
  const name = Date.now().toString(36) + Math.random().toString(36).slice(2, 6); // sorts by age
  const content = file.size <= limit ? await file.arrayBuffer().catch(() => null) : null;
  const upload = { caption: file.name || "Image", size: file.size, content };
  held.set(name, upload);
  if (held.size > KEPT) held.delete(held.keys().next().value);
  save(name, upload).catch(() => {}); // without storage, it lasts until a reload
  return name;
}

/** The caption, size and content of a kept file; undefined if it is not kept. */
export async function keptUpload(name) {
  const stored = () => store("readonly").then((uploads) => outcome(uploads.get(name)));
  return held.get(name) ?? stored().catch(() => undefined);
}
