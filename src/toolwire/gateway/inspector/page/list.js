// The list of requests, the newest first. A row's element lasts, so an update moves neither the focus nor the view.

import { byId, element, fill } from "./dom.js";
import { oneLine } from "./text.js";
import { cachedShare, callNames, clock, condition, count, duration, number, verdict } from "./words.js";

const MAX_ROWS = 500;

const rows = new Map(); // By id: its listing, the words that a search finds, and its element once it is shown.
let onlyTroubled = false;
let chosen = { id: null, tab: "" };

export const isEmpty = () => rows.size === 0;

export function setUpList() {
  byId("search").addEventListener("input", draw);
  byId("show-all").addEventListener("click", () => filterByTrouble(false));
  byId("show-troubled").addEventListener("click", () => filterByTrouble(true));
  document.addEventListener("keydown", onKey);
}

/** Whether every id now has its row. */
export function updateList({ ids, changed }) {
  const kept = new Set(ids);
  const gone = [...rows.keys()].filter((id) => !kept.has(id));
  for (const id of gone) rows.delete(id);
  for (const listing of changed) {
    const link = rows.get(listing.summary.id)?.link;
    rows.set(listing.summary.id, { listing, words: searchable(listing), link: link && fillRow(link, listing) });
  }
  if (gone.length || changed.length) draw();
  return rows.size === kept.size;
}

/** The other rows lead to the same tab, so that one part can be compared from request to request. */
export function chooseRow(id, tab) {
  const left = chosen.id;
  chosen = { id, tab };
  draw();
  if (id !== left) rows.get(id)?.link?.scrollIntoView({ block: "nearest" });
  if (!id && left) rows.get(left)?.link?.focus();
}

function filterByTrouble(isOn) {
  onlyTroubled = isOn;
  byId("show-all").setAttribute("aria-pressed", !isOn);
  byId("show-troubled").setAttribute("aria-pressed", isOn);
  draw();
}

function searchable({ summary, troubles, question, answer }) {
  const { id, path, api, model, status, calls } = summary;
  return [id, path, api, model, status, ...calls, ...troubles, question, answer].join(" ").toLowerCase();
}

function draw() {
  const all = [...rows.values()].sort((one, other) => other.listing.time - one.listing.time);
  const troubled = all.filter((row) => row.listing.troubles.length);
  const terms = byId("search").value.toLowerCase().split(/\s+/);
  const matching = (onlyTroubled ? troubled : all).filter((row) => terms.every((term) => row.words.includes(term)));
  const shown = matching.slice(0, MAX_ROWS);

  const tabStop = shown.find((row) => row.listing.summary.id === chosen.id) ?? shown[0];
  for (const row of shown) {
    const { id } = row.listing.summary;
    row.link ??= fillRow(element("li", element("a")).firstChild, row.listing);
    row.link.href = chosen.tab ? `#${id}/${chosen.tab}` : `#${id}`;
    row.link.tabIndex = row === tabStop ? 0 : -1;
    row.link.setAttribute("aria-current", id === chosen.id);
  }
  arrange(
    byId("list"),
    shown.map((row) => row.link.parentElement),
  );

  fill(byId("all-count"), number(all.length));
  fill(byId("troubled-count"), number(troubled.length));
  byId("list-note").textContent = listNote(matching.length, terms.some(Boolean));
}

function listNote(matches, isSearching) {
  if (matches > MAX_ROWS) return `Filter to find the ${count(matches - MAX_ROWS, "older request")}.`;
  if (matches) return "";
  if (isSearching) return "No request matches.";
  return isEmpty() ? "No requests yet." : "No request has had any trouble.";
}

/** It moves no child that is in its place already. */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

function fillRow(link, listing) {
  const { summary, troubles, question } = listing;
  const state = condition(listing);
  const tokens = summary.prompt_tokens !== null && count(summary.prompt_tokens, "token");
  const cached = summary.cached_tokens !== null && `${cachedShare(summary)} cached`;
  const facts = [duration(summary.seconds), tokens, cached, summary.api, summary.model].filter(Boolean).join(" · ");
  link.className = state;
  return fill(
    link,
    element("span.title", title(listing)),
    element("time", clock(listing.time)),
    question && element("span.question", element("span.hint", "to "), element("q", oneLine(question))),
    element("span.facts", oneLine(facts)),
    troubles.length &&
      element(
        "span.chips",
        troubles.map((code) => element(`code.chip.${state}`, code)),
      ),
  );
}

function title(listing) {
  const { summary, answer, running } = listing;
  if (summary.api && condition(listing) === "failed") return verdict(listing)[0];
  if (summary.calls.length) return element("code", oneLine(callNames(summary)));
  if (answer.trim()) return oneLine(answer);
  if (running) return "Running";
  return summary.finish ? "No answer" : oneLine(`${summary.method} ${summary.path}`);
}

function onKey(event) {
  if (byId("requests").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target === byId("search");
  const isInList = isTyping || byId("list").contains(event.target);
  const step = (isInList && { ArrowDown: 1, ArrowUp: -1 }[event.key]) || (!isTyping && { j: 1, k: -1 }[event.key]);
  if (step) move(step);
  else if (event.key === "Enter" && isTyping) byId("list").querySelector("a")?.click();
  else if (event.key === "/" && !isTyping) byId("search").focus();
  else return;
  event.preventDefault();
}

/** Where the list and a request cannot stand side by side, this moves the focus alone, and Enter opens it. */
function move(step) {
  const links = [...byId("list").querySelectorAll("a")];
  const current = links.includes(document.activeElement) ? document.activeElement : rows.get(chosen.id)?.link;
  const link = links[Math.max(links.indexOf(current) + step, 0)];
  link?.focus();
  if (link && byId("detail-pane").checkVisibility()) location.replace(link.href);
}
