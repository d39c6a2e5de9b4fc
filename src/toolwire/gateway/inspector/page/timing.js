// Where the time went.

import { element } from "./dom.js";
import { duration, number } from "./words.js";

const PHASES = {
  receive: ["Receiving the request", "gateway"],
  read: ["Reading it", "gateway"],
  load: ["Waiting for the model to load", "gateway"],
  prompt: ["Rendering and tokenizing", "gateway"],
  wait: ["Waiting for the engine's first token", "waiting"],
  generate: ["Generating", "engine"],
  resample: ["Generating a call again", "again"],
  finish: ["Finishing", "gateway"],
};

export function timingPanel({ timeline, listing, choices }) {
  const total = Math.max(listing.summary.seconds, timeline.at(-1)?.end ?? 0);
  const row = ({ name, start, end }) => {
    const [label, kind] = PHASES[name];
    const bar = element(`div.span.${kind}`);
    bar.style.marginLeft = `min(${(100 * start) / total}%, 100% - 3px)`;
    bar.style.width = `${(100 * (end - start)) / total}%`;
    return element(
      "tr",
      element("th", { scope: "row" }, label),
      element("td.track", bar),
      element("td.size", duration(end - start)),
    );
  };
  const { completion_tokens, first_token_seconds } = listing.summary;
  const hasRate =
    choices.length === 1 && completion_tokens > 1 && first_token_seconds !== null && total > first_token_seconds;
  const rate = hasRate && number(Math.round((completion_tokens - 1) / (total - first_token_seconds)));
  return [
    element("table.timeline", element("tbody", timeline.map(row))),
    rate &&
      element("p.hint", `That is ${rate} tokens a second after the first. A client that reads slowly lowers that too.`),
  ];
}
