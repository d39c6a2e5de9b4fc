// Other people's text, shown exactly: what has no shape of its own is spelled out, and what is long is folded.

import { element } from "./dom.js";
import { count } from "./words.js";

// Controls but tab and newline, what is invisible or reorders a line, and lone surrogates.
const UNSEEN =
  /([\0-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\p{Surrogate}\u{e0000}-\u{e007f}]+)/u;
const FOLD_FROM = 5000; // Characters.
const SHOWN_AT_EACH_END = 1500;
const PIECES_AT_EACH_END = 2000;

function escaped(character) {
  const code = character.codePointAt(0);
  if (character === "\r") return "\\r";
  return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`;
}

export function visible(text) {
  return text
    .split(UNSEEN)
    .map((part, index) => (index % 2 ? element("span.escape", Array.from(part, escaped).join("")) : part));
}

/** For a summary or a title. */
export const oneLine = (text, limit = 200) => visible(text.slice(0, limit).toWellFormed().replace(/\s+/g, " ").trim());

/** The two ends of a long text, with a button between them that shows the rest. */
export function folded(text) {
  if (text.length < FOLD_FROM) return visible(text);
  const outsidePair = (index) => index + (text.codePointAt(index - 1) > 0xffff ? 1 : 0);
  const start = outsidePair(SHOWN_AT_EACH_END);
  const end = outsidePair(text.length - SHOWN_AT_EACH_END);
  return [
    visible(text.slice(0, start)),
    fold(end - start, () => visible(text.slice(start, end))),
    visible(text.slice(end)),
  ];
}

function fold(characters, buildRest) {
  const button = element("button.fold", `Show ${count(characters, "more character")}`);
  button.addEventListener("click", () => {
    const rest = element("span.unfolded", { tabindex: -1 }, buildRest());
    const hadFocus = document.activeElement === button;
    button.replaceWith(rest);
    if (hadFocus) rest.focus({ preventScroll: true });
  });
  return button;
}

export function unfoldAll(parent) {
  for (let folds; (folds = parent.querySelectorAll("button.fold")).length;) for (const button of folds) button.click();
}

export const plainText = (text) => element("pre.text", folded(text));

/** A mark's label is drawn by the style sheet, so that what is selected and copied is the text alone. */
export function markedText(pieces) {
  const shown = ({ kind, text, label }) =>
    label
      ? element(`span.mark.${kind}`, { role: "note", "aria-label": label })
      : element(`span.${kind}`, { title: kind }, folded(text));
  if (pieces.length < 3 * PIECES_AT_EACH_END) return element("pre.text", pieces.map(shown));
  const middle = pieces.slice(PIECES_AT_EACH_END, -PIECES_AT_EACH_END);
  const rest = fold(
    middle.reduce((sum, piece) => sum + (piece.text?.length ?? 0), 0),
    () => middle.map(shown),
  );
  return element(
    "pre.text",
    pieces.slice(0, PIECES_AT_EACH_END).map(shown),
    rest,
    pieces.slice(-PIECES_AT_EACH_END).map(shown),
  );
}

/** From each kind of piece to its name. */
export function legend(names) {
  return element(
    "p.legend",
    Object.entries(names).map(([kind, name]) => element(`span.${kind}`, name)),
  );
}
