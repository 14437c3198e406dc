// The site's search. Its entries come from .ci/website/search.py, and are fetched when the search is first opened.
import MiniSearch from "./minisearch/index.js";
import { stemmer } from "./stemmer/index.js";

const WEIGHTS = { Guide: 3, Tutorials: 1.6, Course: 1.3 };
const FILLERS = new Set("a an and are can do does for how i in is it my need of on or should the to use what when which why with".split(" "));
const SHOWN = 12;
const SNIPPET = 170; // characters

const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
const american = (word) => word.replace(/is(e|ed|es|ing|ation)$/, "iz$1").replace(/(?<=\w{3})our/, "or").replace(/tre(s?)$/, "ter$1");
const stem = (word) => (word.includes("_") ? word.replace(/_$/, "") : stemmer(american(word))); // a name stays whole
const keywords = (text) => words(text).filter((word) => !FILLERS.has(word));
const terms = (text) => keywords(text).map(stem);

async function load() {
  const entries = await (await fetch(new URL("search.json", import.meta.url))).json();
  const index = new MiniSearch({
    fields: ["heading", "page", "text"],
    tokenize: keywords,
    processTerm: (word) => [...new Set([stem(word), word])], // a half-typed word can be longer than its stem
    searchOptions: { boost: { heading: 4 }, processTerm: (term) => term },
  });
  index.addAll(entries.map((entry, id) => ({ id, ...entry })));
  return { entries, index };
}

// Internals come last. Before them, a heading that is the query beats one that holds it, which beats the text.
function ranked({ entries, index }, query) {
  const asked = terms(query);
  if (!asked.length) return [];
  const typing = keywords(query).at(-1);
  const last = { combineWith: "OR", queries: [asked.at(-1), { queries: [typing], prefix: true }] };
  let found = index.search({ combineWith: "AND", queries: [...asked.slice(0, -1), last] });
  if (!found.length) found = index.search(asked.join(" "), { fuzzy: (term) => term.length > 3 && 0.2 });
  const hits = found.map(({ id, score }) => {
    const entry = entries[id];
    const heading = terms(entry.heading);
    const begun = keywords(entry.heading).some((word) => word.startsWith(typing));
    const holds = asked.every((term, place) => heading.includes(term) || (begun && place === asked.length - 1));
    const isQuery = words(entry.heading).join() === words(query).join();
    const fit = holds ? 1 + (heading.length === asked.length) + isQuery : 0;
    const keys = [entry.part === "Internals", -fit, fit && entry.member ? id : -score * (WEIGHTS[entry.part] ?? 1)];
    return { entry, keys };
  });
  hits.sort((a, b) => a.keys.map((key, place) => key - b.keys[place]).find(Boolean) ?? 0);
  const seen = new Set(); // many classes share a parameter, and one of them will do
  const isNew = ({ member, text }) => !(member && text && seen.has(text)) && seen.add(text);
  return hits.map((hit) => hit.entry).filter(isNew).slice(0, SHOWN);
}

function snippet(text, query) {
  const asked = terms(query);
  const sentences = text.split(/(?<=[.?]) /);
  const first = Math.max(0, sentences.findIndex((sentence) => terms(sentence).some((term) => asked.includes(term))));
  const rest = sentences.slice(first).join(" ");
  return rest.length > SNIPPET ? `${rest.slice(0, SNIPPET).replace(/ \S*$/, "")} …` : rest;
}

function item(entry, query) {
  const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const link = Object.assign(make("a"), { href: new URL(entry.href, import.meta.url) });
  const place = entry.page === entry.heading ? entry.part : `${entry.part} › ${entry.page}`;
  link.append(make("strong", entry.heading), make("small", place), make("span", snippet(entry.text, query)));
  const row = make("li");
  row.append(link);
  return row;
}

const dialog = document.querySelector("dialog.search");
const [input, status, list] = ["input", "[role=status]", "ol"].map((selector) => dialog.querySelector(selector));
let loaded;

async function show() {
  const site = await loaded;
  if (!site) return;
  const hits = ranked(site, input.value);
  list.replaceChildren(...hits.map((entry) => item(entry, input.value)));
  status.textContent = hits.length || !terms(input.value).length ? "" : "Nothing found.";
}

function open() {
  loaded ??= load().catch(() => {
    loaded = undefined;
    status.textContent = "The search could not be loaded. Close it, and try again.";
  });
  dialog.showModal();
  input.select();
}

document.querySelectorAll("button.search").forEach((button) => button.addEventListener("click", open));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open) return;
  event.preventDefault();
  open();
});
input.addEventListener("input", show);
dialog.addEventListener("click", (event) => (event.target === dialog || event.target.closest("a, button")) && dialog.close());
dialog.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    const stops = [input, ...list.querySelectorAll("a")];
    stops[stops.indexOf(document.activeElement) + step]?.focus();
  } else if (event.key === "Enter" && event.target === input) {
    await show();
    list.querySelector("a")?.click();
  }
});
