// Fills a folder field's list of suggestions as its path is typed.

let latest;

async function suggest(field) {
  latest?.abort();
  latest = new AbortController();
  const address = `${field.list.dataset.foldersUrl}?${new URLSearchParams({ workspace: field.value })}`;
  try {
    const { folders } = await (await fetch(address, { signal: latest.signal })).json();
    field.list.replaceChildren(...folders.map((folder) => new Option("", folder)));
  } catch {
    // The path can still be typed in full, and the page says by itself when the server is away.
  }
}

for (const name of ["input", "focusin"]) {
  document.addEventListener(name, ({ target }) => target.list?.dataset.foldersUrl && suggest(target));
}
