// One request: what happened in a sentence, its figures, and a tab for each part of it.

import { requestPanel } from "./body.js";
import { byId, element, fill, openRow } from "./dom.js";
import { askAbout } from "./gateway.js";
import { outputPanel } from "./output.js";
import { promptPanel } from "./prompt.js";
import { replyPanel } from "./reply.js";
import { oneLine, unfoldAll, visible } from "./text.js";
import { timingPanel } from "./timing.js";
import { API_NAMES, cachedShare, clock, condition, duration, number, verdict } from "./words.js";

// `grows` says that it changes while the request runs. `lacks` gives the reason why there is nothing to show.
const TABS = {
  output: {
    title: "Output",
    build: outputPanel,
    grows: true,
    lacks: (shown) => !shown.choices.length && "The model was not asked.",
  },
  prompt: { title: "Prompt", build: promptPanel, lacks: (shown) => !shown.format && "No prompt was made." },
  request: { title: "Request", build: requestPanel, lacks: (shown) => !shown.has_body && "No body was read." },
  reply: { title: "Reply", build: replyPanel, grows: true },
  timing: { title: "Timing", build: timingPanel, grows: true },
};
const FOCUSABLE = "a, button, summary, .unfolded";
const TOO_LARGE = "This request was too large to keep. Raise --inspect-size.";

let wanted = null; // The id and the tab in the address.
let overview = null;
let panel = {}; // The one that is up: its request and tab as a key, and whether it can still change.
let turn = 0; // An answer to an earlier question is dropped.

export function setUpDetail() {
  const tab = ([name, { title }]) =>
    element(
      "button",
      { id: `tab-${name}`, role: "tab", "aria-controls": "panel", onclick: () => chooseTab(name) },
      title,
    );
  fill(byId("tabs"), Object.entries(TABS).map(tab));
  byId("tabs").addEventListener("keydown", moveAmongTabs);
  byId("download").addEventListener("click", download);
}

export async function showDetail(id, tab) {
  wanted = id ? { id, tab } : null;
  const mine = ++turn;
  if (!id) return showNote(element("h2", "Choose a request"), keyboardHelp());
  try {
    if (overview?.listing.summary.id !== id || overview.listing.running) {
      const answer = await (await askAbout(id, "overview")).json();
      if (mine !== turn) return;
      if (overview?.listing.summary.id !== id) byId("detail-pane").scrollTop = 0;
      overview = answer;
    }
    showHeader();
    await showPanel(Object.hasOwn(TABS, tab) ? tab : firstTab(), mine);
  } catch (error) {
    if (mine === turn) showNote(element("h2", "This cannot be shown"), element("p", error.message));
  }
}

/** Called after each look at the list. */
export async function followRunning() {
  if (wanted && overview?.listing.summary.id === wanted.id && overview.listing.running)
    await showDetail(wanted.id, wanted.tab);
}

function showNote(...children) {
  overview = null;
  panel = {};
  fill(byId("detail-note"), children).hidden = false;
  byId("detail").hidden = true;
}

function keyboardHelp() {
  const key = (name) => element("kbd", name);
  return element("p", key("j"), " and ", key("k"), " go through the list, and ", key("/"), " filters it.");
}

function showHeader() {
  const { listing, error, user_agent, engine } = overview;
  const { summary } = listing;
  const [headline, reason] = verdict(listing, error);
  fill(byId("verdict"), oneLine(headline)).className = condition(listing);
  fill(byId("reason"), visible(reason ?? ""));
  const route = API_NAMES[summary.api] ?? `${summary.method} ${summary.path}`;
  const facts = [clock(listing.time), route, summary.model, engine, user_agent].filter(Boolean);
  fill(
    byId("identity"),
    element("code", summary.id),
    facts.map((fact) => [" · ", oneLine(fact)]),
  );
  fill(byId("figures"), figures(summary));
  byId("download").hidden = !overview.can_be_saved;
  byId("detail-note").hidden = true;
  byId("detail").hidden = false;
}

function figures(summary) {
  const figure = (name, value, spell) =>
    value !== null && element("div", element("dt", name), element("dd", spell(value)));
  return [
    figure("Status", summary.status, String),
    figure("Prompt tokens", summary.prompt_tokens, number),
    figure("Cached", summary.cached_tokens, () => cachedShare(summary)),
    figure("Output tokens", summary.completion_tokens, number),
    figure("First token", summary.first_token_seconds, duration),
    figure("In all", summary.seconds, duration),
  ];
}

function firstTab() {
  if (overview.listing.running && overview.listing.summary.api) return "output";
  return ["output", "request"].find((name) => !TABS[name].lacks(overview)) ?? "reply";
}

async function showPanel(name, mine) {
  for (const button of byId("tabs").children) {
    const isChosen = button.id === `tab-${name}`;
    button.setAttribute("aria-selected", isChosen);
    button.tabIndex = isChosen ? 0 : -1;
  }
  const { build, grows, lacks } = TABS[name];
  const { running, summary } = overview.listing;
  const key = `${summary.id}/${name}`;
  const isSelecting = !getSelection().isCollapsed && byId("panel").contains(getSelection().anchorNode);
  if (key === panel.key && (panel.isFinal || (running && isSelecting))) return;
  const lack = overview.is_whole || name === "timing" ? lacks?.(overview) : TOO_LARGE;
  const content = lack ? element("p.hint", running ? "It has not got so far yet." : lack) : await build(overview);
  if (mine !== turn) return;
  if (key === panel.key) refill(byId("panel"), content);
  else fill(byId("panel"), content).setAttribute("aria-labelledby", `tab-${name}`);
  panel = { key, isFinal: !(running && (grows || lack)) };
}

/** What the reader has opened stays open, and the focus stays where it is. */
function refill(parent, content) {
  const all = (selector) => [...parent.querySelectorAll(selector)];
  const opened = all("details").map((details) => details.open);
  const isUnfolded = all(".unfolded").length > 0;
  const focused = all(FOCUSABLE).indexOf(document.activeElement);
  fill(parent, content);
  all("details")
    .filter((_, index) => opened[index])
    .forEach(openRow);
  if (isUnfolded) unfoldAll(parent);
  all(FOCUSABLE)[focused]?.focus({ preventScroll: true });
}

function chooseTab(name) {
  const pane = byId("detail-pane");
  const headerBottom =
    byId("detail").firstElementChild.getBoundingClientRect().bottom - pane.getBoundingClientRect().top;
  pane.scrollTop += Math.min(headerBottom, 0); // The new panel starts at its top.
  location.replace(`#${wanted.id}/${name}`);
}

function moveAmongTabs(event) {
  const buttons = [...byId("tabs").children];
  const at = buttons.indexOf(document.activeElement);
  const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % buttons.length, Home: 0, End: -1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  buttons.at(to).focus();
  buttons.at(to).click();
}

/** Not a plain link, which could not carry the key. */
async function download() {
  const { id } = overview.listing.summary;
  try {
    const file = await (await askAbout(id, "file")).blob();
    const href = URL.createObjectURL(new Blob([file], { type: "application/json" }));
    element("a", { href, download: `${id}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showNote(element("h2", "This cannot be downloaded"), element("p", error.message));
  }
}
