// What the client got.

import { disclosure, element, heading } from "./dom.js";
import { askAbout } from "./gateway.js";
import { shownParts } from "./output.js";
import { plainText, visible } from "./text.js";

export async function replyPanel({ listing, choices, notes }) {
  const { id, status, outcome } = listing.summary;
  const sent =
    status === null
      ? ""
      : await askAbout(id, "reply").then(
          (response) => response.text(),
          () => "",
        );
  // A reply that is not streamed has none of the parts if the request fails.
  const hasParts = choices.length && (outcome === "ok" ? !listing.running || sent : status === 200);
  const parts = (choice, index) => [
    heading(choices.length > 1 ? `Choice ${index}` : "The turn"),
    shownParts(choice.parts),
  ];
  const summary = [element("span.label", `Status ${status}`), element("span.preview", "The body, byte for byte")];
  return [
    hasParts && choices.map(parts),
    notes.length && [
      heading("Notes"),
      element(
        "ul.notes",
        notes.map((note) => element("li", visible(note))),
      ),
    ],
    heading("On the wire"),
    sent
      ? element(
          "div.rows",
          disclosure(summary, () => plainText(sent), !hasParts || outcome !== "ok"),
        )
      : element("p.hint", listing.running ? "Nothing has been sent yet." : "No body was sent."),
  ];
}
