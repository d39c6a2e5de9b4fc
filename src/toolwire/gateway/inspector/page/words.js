// Figures and outcomes in words.

const NUMBER = new Intl.NumberFormat("en");

export const API_NAMES = { chat: "Chat Completions", responses: "Responses", messages: "Messages" };

export const number = (value) => NUMBER.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const cachedShare = ({ cached_tokens, prompt_tokens }) =>
  `${Math.floor((100 * cached_tokens) / prompt_tokens)}%`;
export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hourCycle: "h23" });

export function duration(seconds) {
  if (seconds < 0.00995) return `${(seconds * 1000).toFixed(1)} ms`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
}

export function callNames({ calls, more_calls }) {
  return calls.join(", ") + (more_calls ? ` and ${more_calls} more` : "");
}

/** "running", "failed", "troubled" or "sound". */
export function condition({ running, summary, troubles }) {
  if (running) return "running";
  if (summary.outcome !== "ok") return "failed";
  return troubles.length ? "troubled" : "sound";
}

// The first of these that a request has is the one to tell of. A failure brings its own reason.
const VERDICTS = {
  client_left: [
    "The client left before the end",
    "It closed the connection, as it does when it times out or is interrupted.",
  ],
  context_length_exceeded: ["The prompt is too long for the model"],
  unmet_demand: ["The model did not give what the request demanded"],
  upstream_error: ["The engine failed"],
  upstream_timeout: ["The engine was silent for too long"],
  upstream_busy: ["The engine was busy"],
  context_full: [
    "The context filled up during the turn",
    "The prompt and the output together reached the model's context length.",
  ],
  handed_back_call: [
    "A call could not be read, and was handed back",
    "The client got a call that cannot be run, so that the model reads an error and tries again.",
  ],
  length: [
    "The token limit cut the turn",
    "Many agents end their run here. Raise the request's limit, or have the model write less at once.",
  ],
  empty: ["The model gave no answer and no call", "To an agent, such a turn is the end of its task."],
  repeated_call: ["The model repeated one call, so the turn was ended", "The calls up to there were delivered."],
  resampled_call: ["A call could not be read, and was generated again", "The client saw nothing of the broken call."],
  undeclared_tool: [
    "The model called a tool that it was not given",
    "The call was passed on, so that the agent's own error teaches the model.",
  ],
  closed_reasoning: [
    "The thinking budget was spent",
    "The gateway closed the reasoning, and the model went on from there.",
  ],
  recovered_call: ["A damaged call was recovered", "It had exactly one reading that fits a declared tool."],
};

/** A headline, and a sentence under it. */
export function verdict(listing, error) {
  const { summary, troubles } = listing;
  if (listing.running)
    return [summary.first_token_seconds === null ? "Waiting for the first token" : "The model is writing"];
  const known = Object.keys(VERDICTS).find((code) =>
    summary.outcome === "ok" ? troubles.includes(code) : code === summary.outcome,
  );
  if (known) return [VERDICTS[known][0], error || VERDICTS[known][1]];
  if (summary.outcome !== "ok")
    return [summary.status < 500 && summary.status >= 400 ? "The request was refused" : "The request failed", error];
  const reported = troubles.length ? `It came with ${troubles.join(", ")}.` : "";
  if (summary.calls.length) return [`The model called ${callNames(summary)}`, reported];
  if (summary.finish === "length")
    return ["The prompt was only read", "A request for no tokens fills the engine's cache."];
  if (summary.finish)
    return ["The model answered in text", reported || "It made no call, so an agent ends its run here."];
  return [`${summary.method} ${summary.path}`];
}
