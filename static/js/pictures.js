// Attaches chosen, pasted or dropped pictures to a form that has a [data-attached] list. Each is sent as a data: URL.
import { toast } from "./toasts.js";

const MOST = 6;
const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
// The server shrinks pictures too. Doing so here first spares a phone's connection, and keeps six within a body's limit.
const MOST_BYTES = 1_000_000;
const LONGEST_SIDE = 2000;

const listOf = (element) => element.closest?.("form")?.querySelector("[data-attached]");
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

function say(list, message) {
  const place = list.closest("form")?.querySelector("[data-refusal]");
  if (place?.parentElement.checkVisibility()) place.textContent = message;
  else if (message) toast(message, { bad: true });
}

/** The browser turns a photo upright as it decodes it. One that cannot write WebP gives PNG, so JPEG comes last. */
async function smallEnough(file) {
  const bitmap = await createImageBitmap(file);
  if (file.size <= MOST_BYTES && TYPES.includes(file.type)) return file;
  for (let scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height)); ; scale *= 0.8) {
    const canvas = create("canvas", { width: Math.ceil(bitmap.width * scale), height: Math.ceil(bitmap.height * scale) });
    Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    for (const type of file.type === "image/jpeg" ? [file.type] : ["image/png", "image/webp", "image/jpeg"]) {
      const blob = await new Promise((resolve) => canvas.toBlob(resolve, type, 0.9));
      if (blob.size <= MOST_BYTES) return blob;
    }
  }
}

const asAddress = (blob) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(blob);
  });

async function attach(list, file) {
  if (list.children.length >= MOST) return say(list, `Attach at most ${MOST} pictures at once. ${file.name} was left out.`);
  const [item, image] = [create("li", { ariaBusy: "true" }), create("img", { alt: file.name })];
  item.append(image, create("button", { type: "button", className: "button quiet square", textContent: "✕", ariaLabel: `Remove ${file.name}` }));
  list.append(item);
  try {
    image.src = await asAddress(await smallEnough(file));
    item.append(create("input", { type: "hidden", name: "pictures", value: image.src }));
    item.ariaBusy = null;
  } catch {
    item.remove();
    say(list, `${file.name} is not a PNG, JPEG, GIF or WebP picture that can be read.`);
  }
}

function attachAll(list, files) {
  say(list, "");
  for (const file of files) attach(list, file);
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-attach]")) return;
  attachAll(listOf(target), [...target.files]);
  target.value = "";
  target.form.querySelector("textarea").focus();
});

// A spreadsheet or a word processor copies its text together with a picture of it, and then the text is meant.
document.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  const list = listOf(event.target);
  if (!list || !files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attachAll(list, [...files]);
});

for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    const list = listOf(event.target);
    if (!list || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") attachAll(list, [...event.dataTransfer.files]);
  });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-attached] button");
  button?.form.querySelector("textarea").focus();
  button?.parentElement.remove();
});

document.addEventListener("htmx:confirm", (event) => {
  const list = event.detail.elt.querySelector("[data-attached]:has([aria-busy])");
  if (!list) return;
  event.preventDefault();
  say(list, "A picture is still being read. Send it again in a moment.");
});

// A picture that was attached while the form was being sent stays for the next time.
const sent = new WeakMap();
document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  const list = elt.matches("form") && listOf(elt);
  if (!list) return;
  sent.set(list, [...list.children]);
  xhr.addEventListener("loadend", () => sent.delete(list));
});

document.addEventListener("reset", ({ target }) => {
  const list = listOf(target);
  for (const item of list ? (sent.get(list) ?? [...list.children]) : []) item.remove();
});
