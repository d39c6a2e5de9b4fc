// The messages, the tools and the other fields, as the client sent them. One view serves the three APIs.

import { disclosure, element, heading } from "./dom.js";
import { askAbout } from "./gateway.js";
import { folded, oneLine, plainText } from "./text.js";
import { number } from "./words.js";

const INSTRUCTIONS = ["system", "instructions"];
const SCHEMAS = ["parameters", "input_schema", "schema"];
const TEXTS = ["content", "text", "output", "thinking", "summary", "description", "tool_calls", "function", "name"];
const MAX_DEPTH = 4; // Of the tree. Anything deeper is shown as JSON.
const MAX_BRANCHES = 200;
const ALL_OPEN_UP_TO = 4; // Messages.

export async function requestPanel({ listing, refers_to_stored }) {
  const text = await (await askAbout(listing.summary.id, "body")).text();
  const body = parsed(text);
  if (!isObject(body)) return [heading("The body, which is no JSON object"), plainText(text)];

  const historyName = "messages" in body ? "messages" : "input";
  const { [historyName]: history, tools, ...others } = body;
  const instructions = INSTRUCTIONS.filter((name) => name in others).map((name) => row(name, others[name], false));
  for (const name of INSTRUCTIONS) delete others[name];
  const messages = listed(history);
  const isOpen = (index) => messages.length <= ALL_OPEN_UP_TO || index === messages.length - 1;
  const messageRow = (message, index) =>
    row(message?.role ?? message?.type ?? historyName, message, isOpen(index), index);
  const toolRow = (tool) => row(tool?.name ?? tool?.function?.name ?? tool?.custom?.name ?? tool?.type, tool, false);
  return [
    refers_to_stored &&
      element("p.card", "This refers to stored items. The prompt and the download have the whole conversation."),
    heading("Messages", element("span.hint", number(messages.length))),
    element("div.rows", instructions, messages.map(messageRow)),
    listed(tools).length && heading("Tools", element("span.hint", number(listed(tools).length))),
    element("div.rows.tools", listed(tools).map(toolRow)),
    Object.keys(others).length && [heading("Other fields"), tree(others, 0)],
    element(
      "div.rows",
      disclosure(element("span.label", "The body, byte for byte"), () => plainText(text)),
    ),
  ];
}

/** A number keeps its digits where the browser lets it. */
function parsed(text) {
  const exact = (key, value, context) => (typeof value === "number" ? JSON.rawJSON(context.source) : value);
  try {
    return JSON.parse(text, JSON.rawJSON && exact);
  } catch {
    return undefined;
  }
}

const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);
const listed = (value) => (Array.isArray(value) ? value : value === undefined || value === null ? [] : [value]);

function row(title, value, isOpen, index) {
  const summary = [
    element("span.label", oneLine(typeof title === "string" ? title : "?")),
    element("span.preview", oneLine(firstText(value))),
    index !== undefined && element("span.size", `#${index}`),
  ];
  return disclosure(summary, () => element("div.inset", tree(value, 0)), isOpen);
}

function firstText(value) {
  if (typeof value === "string") return value;
  const inner = Array.isArray(value) ? value : isObject(value) ? TEXTS.map((name) => value[name]) : [];
  for (const each of inner) {
    const text = firstText(each);
    if (text) return text;
  }
  return "";
}

/** Strings stand as text, with their own line breaks. */
function tree(value, depth) {
  if (typeof value === "string" && value) return element("pre.string", folded(value));
  const branches = Array.isArray(value) || isObject(value) ? Object.entries(value) : [];
  if (!branches.length || branches.length > MAX_BRANCHES || depth > MAX_DEPTH) return json(value);
  if (Array.isArray(value))
    return element(
      "ol.tree",
      value.map((item) => element("li", tree(item, depth + 1))),
    );
  const branch = ([name, inner]) => [
    element("dt", oneLine(name)),
    element("dd", SCHEMAS.includes(name) ? json(inner) : tree(inner, depth + 1)),
  ];
  return element("dl.tree", branches.map(branch));
}

const json = (value) => element("pre.json", folded(JSON.stringify(value, null, 2)));
