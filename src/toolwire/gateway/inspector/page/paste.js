// Paste an output, and see it read as you type.

import { byId, element, fill, heading } from "./dom.js";
import { ask, askAbout } from "./gateway.js";
import { regionLegend, shownOutput, shownParts } from "./output.js";

const PAUSE = 200; // Milliseconds after the last key.

let request = null; // The id of the one whose output is being edited.
let timer = 0;
let turn = 0; // An answer to an earlier text is dropped.

export function setUpPaste() {
  byId("paste-form").addEventListener("submit", (event) => event.preventDefault());
  byId("paste-form").addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(read, PAUSE);
  });
}

export async function showPaste(id) {
  request = id;
  byId("paste-settings").hidden = Boolean(id);
  const source = id && element("a", { href: `#${id}` }, id);
  fill(
    byId("paste-context"),
    id
      ? ["It is read with the format, the tools and the prompt of ", source, "."]
      : "It is read as the gateway would read it. The model is not asked.",
  );
  try {
    await (id ? takeOutput(id) : listModels());
  } catch (error) {
    return showError(error);
  }
  await read();
}

/** The first attempt, which is the one that went wrong if there are several. */
async function takeOutput(id) {
  const [output] = (await (await askAbout(id, "file")).json()).outputs;
  byId("paste-text").value = output?.text ?? "";
  byId("paste-cut").checked = output?.finish === "length";
}

async function listModels() {
  const select = byId("paste-model");
  const chosen = select.value;
  const names = await (await ask("models")).json();
  fill(
    select,
    names.map((name) => new Option(name, name, false, name === chosen)),
  );
}

async function read() {
  const mine = ++turn;
  const text = byId("paste-text").value;
  if (!text)
    return fill(
      byId("paste-result"),
      element("p.hint.placeholder", "Its regions, calls and problems will appear here."),
    );
  const finish = byId("paste-cut").checked ? "length" : "stop";
  const context = request ? { request } : { model: byId("paste-model").value, tools: byId("paste-tools").value };
  try {
    const reading = await (await ask("parse", { text, finish, ...context })).json();
    if (mine === turn) showReading(reading);
  } catch (error) {
    if (mine === turn) showError(error);
  }
}

function showReading({ format, finish, output, parts }) {
  fill(
    byId("paste-result"),
    element("div.toolbar", regionLegend(), element("p.hint", "Read as ", element("code", format))),
    shownOutput(output),
    heading("The turn", element("span.hint", "finishes as ", element("code", finish))),
    shownParts(parts),
  );
}

function showError(error) {
  fill(byId("paste-result"), element("p.card.warning", error.message));
}
