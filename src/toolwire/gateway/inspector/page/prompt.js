// The exact prompt by message, and where it parts from the conversation's previous one.

import { disclosure, element, fill, openRow } from "./dom.js";
import { askAbout } from "./gateway.js";
import { legend, markedText, oneLine, unfoldAll, visible } from "./text.js";
import { count, number } from "./words.js";

const ALL_OPEN_BELOW = 12_000; // Characters.
const OPEN_AT_THE_END = 3; // Sections.

export async function promptPanel({ listing, choices }) {
  const { sections, divergence, is_defused } = await (await askAbout(listing.summary.id, "prompt")).json();
  const characters = sections.reduce((sum, section) => sum + section.characters, 0);
  const startsOpen = (section, index) =>
    characters < ALL_OPEN_BELOW ||
    index >= sections.length - OPEN_AT_THE_END ||
    section.pieces.some((piece) => piece.label);
  const rows = element(
    "div.rows",
    sections.map((section, index) => sectionRow(section, startsOpen(section, index))),
  );

  const kinds = { control: "control token", template: "template", input: "from the request" };
  if (sections.some((section) => section.pieces.some((piece) => piece.kind === "quoted"))) {
    kinds.quoted = is_defused ? "quoted token, sent with a zero-width space in it" : "quoted token, sent as plain text";
  }
  const actions = element(
    "p.actions",
    element("span.hint", count(characters, "character")),
    expandButton(rows),
    copyButton(sections),
  );
  return [
    choices.length && cacheReport(divergence, listing.summary, rows),
    element("div.toolbar", legend(kinds), actions),
    rows,
  ];
}

function sectionRow({ title, preview, characters, pieces }, isOpen) {
  const summary = [
    element("span.label", title),
    element("span.preview", oneLine(preview)),
    element("span.size", number(characters)),
  ];
  return disclosure(summary, () => markedText(pieces), isOpen);
}

/** After this the browser's own search finds anything. */
function expandButton(rows) {
  const expand = () => {
    for (const row of rows.children) openRow(row);
    unfoldAll(rows);
  };
  return element("button", { onclick: expand }, "Expand all");
}

/** A browser has a clipboard only for HTTPS and loopback. */
function copyButton(sections) {
  const copy = async ({ currentTarget: button }) => {
    const text = sections.flatMap((section) => section.pieces.map((piece) => piece.text ?? "")).join("");
    fill(
      button,
      await navigator.clipboard.writeText(text).then(
        () => "Copied",
        () => "Not allowed",
      ),
    );
    setTimeout(() => fill(button, "Copy"), 1500);
  };
  return navigator.clipboard && element("button", { onclick: copy }, "Copy");
}

function cacheReport(divergence, { cached_tokens }, rows) {
  const told = cached_tokens === null ? "" : ` The engine says that it had ${count(cached_tokens, "token")} cached.`;
  if (!divergence)
    return element(
      "p.card",
      `No earlier request of this conversation was found, so there is nothing to compare with.${told}`,
    );

  const { previous_tokens, shared_tokens, is_estimate } = divergence;
  const about = is_estimate ? "about " : "";
  const previous = element("a", { href: `#${divergence.previous}/prompt` }, "the previous prompt");
  const jump = () => {
    if (!rows.querySelector(".mark")) unfoldAll(rows);
    rows.querySelector(".mark").scrollIntoView({ block: "center" });
  };
  const jumpButton = element("button", { onclick: jump }, "Go to the place");
  if (divergence.extends) {
    const sentence = [
      "This starts with all of ",
      previous,
      `, so the engine can use ${about}${count(shared_tokens, "token")} again.${told}`,
    ];
    return element("div.card.title-row", element("p", sentence), jumpButton);
  }
  const cost = element("strong", `${about}${count(previous_tokens - shared_tokens, "token")}`);
  const sentence = [
    "This stops matching ",
    previous,
    ` after ${about}${count(shared_tokens, "token")}, which costs `,
    cost,
    ` of the engine's cache.${told}`,
  ];
  const side = (label, kind, text) => [
    element("dt", label),
    element(
      "dd",
      element(
        "pre.text",
        element("span.template", visible(divergence.shared_text)),
        element(`span.${kind}`, visible(text)),
      ),
    ),
  ];
  return element(
    "div.card.warning",
    element("div.title-row", element("p", sentence), jumpButton),
    element("dl.sides", side("Before", "removed", divergence.previous_text), side("Now", "added", divergence.new_text)),
  );
}
