// The model's raw text by region, and the parts that it became.

import { element, heading } from "./dom.js";
import { legend, markedText, oneLine, plainText, visible } from "./text.js";
import { count } from "./words.js";

const MAX_PROBLEMS = 100;
const REGIONS = {
  reasoning: "reasoning",
  content: "content",
  markup: "markup",
  name: "name",
  value: "value",
  dropped: "dropped",
};

export const regionLegend = () => legend(REGIONS);

export function shownOutput({ pieces, problems }) {
  const problem = ({ kind, code, message }) =>
    element("li", element(`code.chip.${kind}`, code), element("span", visible(message)));
  return [
    pieces.length ? markedText(pieces) : element("p.hint", "There is no text."),
    problems.length && element("ul.problems", problems.slice(0, MAX_PROBLEMS).map(problem)),
    problems.length > MAX_PROBLEMS &&
      element("p.hint", `The text has marks for ${count(problems.length - MAX_PROBLEMS, "more problem")}.`),
  ];
}

export function shownParts(parts) {
  const label = ({ kind, name }) => (kind === "call" ? ["call ", element("code.name", oneLine(name))] : kind);
  const shown = (part) => element("li", element("p.label", label(part)), plainText(part.text));
  return parts.length ? element("ol.parts", parts.map(shown)) : element("p.hint", "No reasoning, no text and no call.");
}

export function outputPanel({ choices, format, listing }) {
  const edit = element("a", { href: `#paste/${listing.summary.id}` }, "Edit and read again");
  const attempts = choices.flatMap((choice, index) =>
    choice.attempts.map((attempt, number) => {
      const title = choice.attempts.length > 1 ? `Attempt ${number + 1} of ${choice.attempts.length}` : "Raw output";
      const asides = [choices.length > 1 && `choice ${index}`, attempt.has_grammar && "under a grammar"];
      return [heading(title, element("span.hint", asides.filter(Boolean).join(", "))), shownOutput(attempt)];
    }),
  );
  return [
    element("div.toolbar", regionLegend(), element("p.hint", "Read as ", element("code", format), " · ", edit)),
    attempts,
  ];
}
