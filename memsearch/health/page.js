"use strict";
// Users' text reaches the page only through textContent and text nodes, never as markup.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const counted = (count, noun, plural) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

const search = one("#search");
const projectMenu = one("#project");
const kindMenu = one("#kind");

// What the reader has chosen. Browsers share one storage between all local files, so each page has its own key.

const STORAGE_KEY = `memsearch ${location.pathname}`;

function remember() {
  const answers = Object.fromEntries(chosenAnswers().map((input) => [input.name, input.value]));
  const chosen = { answers, project: projectMenu.value, theme: document.documentElement.dataset.theme };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(chosen));
  } catch {
    // Where storage is switched off, the choices last until the page is closed.
  }
}

function restore() {
  let chosen;
  try {
    chosen = JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    return;
  }
  for (const input of all(".question input")) input.checked ||= chosen?.answers?.[input.name] === input.value;
  if ([...projectMenu.options].some((option) => option.value === chosen?.project)) projectMenu.value = chosen.project;
  if (chosen?.theme) document.documentElement.dataset.theme = chosen.theme;
}

// Parts of the page

function showPart(name) {
  const sections = all("main > section");
  const shown = sections.find((section) => section.id === name) ?? sections[0];
  for (const section of sections) section.hidden = section !== shown;
  for (const link of all("nav a")) link.ariaCurrent = link.hash === `#${shown.id}` ? "page" : null;
  if (shown.id === "entries") filterEntries();
  if (shown.id === "review") all(".text, .text mark", shown).forEach(emboldenLabels);
  scrollTo(0, 0);
}

const isOfChosenProject = (card) => !projectMenu.value || JSON.parse(card.dataset.projects).includes(projectMenu.value);

function filterCards() {
  const wantedKind = one("#kinds :checked")?.value;
  for (const card of all("[data-projects]")) {
    const isOtherKind = wantedKind && card.dataset.kind && card.dataset.kind !== wantedKind;
    card.hidden = Boolean(!isOfChosenProject(card) || isOtherKind);
  }
  for (const part of all("[data-only]")) part.hidden = part.dataset.only !== projectMenu.value;
  for (const tally of all("[data-count]")) {
    const cards = all(tally.dataset.count).filter(isOfChosenProject);
    const count = cards.reduce((sum, card) => sum + Number(card.dataset.weight ?? 1), 0);
    tally.firstElementChild.textContent = count.toLocaleString("en");
    tally.lastElementChild.textContent = count === 1 ? tally.dataset.one : tally.dataset.many;
    tally.classList.toggle("none", count === 0);
  }
  for (const remark of all("[data-if-none]")) {
    remark.hidden = Boolean(one(":scope > [data-projects]:not([hidden])", remark.parentElement));
  }
}

// Entries

const PAGE_SIZE = 50;
let entries;
let matches = [];
let words = [];

function readEntries() {
  const { files, rows } = JSON.parse(one("#data").textContent);
  return rows.map(([id, file, line, date, kind, state, title, text]) => {
    const [project, path] = files[file];
    const searched = [title, text, project, path, date, id].join("\n").toLowerCase();
    return { id, project, path, line, date, kind, state, title, text, searched };
  });
}

function filterEntries() {
  entries ??= readEntries();
  words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  matches = entries.filter(
    (entry) =>
      (!projectMenu.value || entry.project === projectMenu.value) &&
      (!kindMenu.value || entry.kind === kindMenu.value || entry.state === kindMenu.value) &&
      words.every((word) => entry.searched.includes(word)),
  );
  const total = counted(entries.length, "entry", "entries");
  const some = matches.length < entries.length ? `${matches.length.toLocaleString("en")} of ${total}` : total;
  const none = entries.length ? "No entry matches. Try fewer words, or all projects." : "No entries yet.";
  one("#matches").textContent = matches.length ? `${some}, newest first` : none;
  one("#rows").replaceChildren();
  showMoreEntries();
}

function showMoreEntries() {
  const list = one("#rows");
  list.append(...matches.slice(list.children.length, list.children.length + PAGE_SIZE).map(rowOf));
  one("#more").hidden = list.children.length === matches.length;
}

function rowOf(entry) {
  const row = one("#row").content.cloneNode(true);
  one("h3", row).append(...highlighted(entry.title));
  one(".text", row).append(...highlighted(entry.text));
  emboldenLabels(one(".text", row));
  one(".kind", row).textContent = entry.kind;
  one(".state", row).textContent = entry.state;
  one("time", row).textContent = entry.date;
  one(".where b", row).textContent = entry.project;
  one(".where span", row).textContent = `${entry.path}:${entry.line}`;
  one("code", row).textContent = entry.id;
  one("button", row).dataset.copy = entry.id;
  one("button", row).title = "Copy this id";
  return row;
}

// Of all Markdown, only a short bold span, such as **Action:**, is drawn. Other stars may be a glob or a power.
function emboldenLabels(element) {
  for (const node of [...element.childNodes].filter((child) => child instanceof Text)) {
    const pieces = node.data.split(/(?<!\S)\*\*(\p{L}[^*\n]{0,40})(?<!\s)\*\*/u);
    if (pieces.length > 1) node.replaceWith(...everyOtherIn("b", pieces));
  }
}

function highlighted(text) {
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return everyOtherIn("mark", pattern ? text.split(new RegExp(`(${pattern})`, "i")) : [text]);
}

function everyOtherIn(tag, pieces) {
  const wrapped = (piece) => Object.assign(document.createElement(tag), { textContent: piece });
  return pieces.map((piece, place) => (place % 2 ? wrapped(piece) : piece)).filter(Boolean);
}

// Answers to review items

function chosenAnswers() {
  return all(".question :checked").filter((input) => input.value);
}

function buildCommand() {
  const chosen = chosenAnswers();
  const together = (verb) => {
    const ids = chosen.filter((input) => input.value === verb).map((input) => input.name);
    return ids.length ? [`${verb} ${ids.join(" ")}`] : [];
  };
  const withOptions = chosen.map((input) => input.value).filter((value) => value.includes(" "));
  // Rejections go first, since they change no entry that another item needs. PowerShell reads ";" as a shell does.
  const commands = [...together("reject"), ...together("accept"), ...withOptions];
  one("#answer-line").value = commands.map((command) => `memsearch review ${command}`).join("; ");
  one("#answer-count").textContent = counted(chosen.length, "answer", "answers");
  one("#answers").hidden = !chosen.length;
}

async function copy(text, holder) {
  const toast = one("#toast");
  try {
    await navigator.clipboard.writeText(text);
    toast.textContent = "Copied";
  } catch {
    if (holder.select) holder.select();
    else getSelection().selectAllChildren(holder);
    toast.textContent = "Selected: copy it with your keyboard";
  }
  setTimeout(() => toast.replaceChildren(), 2000);
}

// Events

addEventListener("hashchange", () => showPart(location.hash.slice(1)));
search.addEventListener("input", () => {
  // Going to the anchor would take the focus out of the field.
  if (location.hash !== "#entries") history.pushState(null, "", "#entries");
  showPart("entries");
});
projectMenu.addEventListener("change", () => {
  filterCards();
  // What the reader came for must not be folded away behind a run of another project.
  one(".run:not([hidden])")?.setAttribute("open", "");
  if (!one("#entries").hidden) filterEntries();
});
kindMenu.addEventListener("change", filterEntries);
one("#more").addEventListener("click", showMoreEntries);
one("#review").addEventListener("change", (event) => (event.target.closest("#kinds") ? filterCards() : buildCommand()));
one("#answer-copy")?.addEventListener("click", () => copy(one("#answer-line").value, one("#answer-line")));
one("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  remember();
});
addEventListener("change", remember);
addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) copy(button.dataset.copy, button);
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === search) return;
  if (event.key === "/") {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key.toLowerCase() === "c" && !event.target.matches("select") && one("#answers")?.checkVisibility()) {
    one("#answer-copy").click();
  }
});

restore();
filterCards();
if (one("#answers")) buildCommand();
showPart(location.hash.slice(1));
