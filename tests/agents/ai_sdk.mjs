// A small agent on the AI SDK with its defaults, which are the Responses API and stored items.
//
//   node ai_sdk.mjs NODE_MODULES [IMAGE] < TASK
//
// The SDK leaves an overflow and the token limit to the application, so this one meets them as any would.
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, image] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const { generateText, stepCountIs, streamText, tool } = load("ai");
const { openai } = load("@ai-sdk/openai");
const { z } = load("zod");

const model = openai(process.env.OPENAI_MODEL);
const picture = (path) => readFileSync(path).toString("base64");
const tools = {
  shell: tool({
    inputSchema: z.object({ command: z.string() }),
    execute: ({ command }) => execSync(command, { encoding: "utf8" }),
  }),
  view: tool({
    inputSchema: z.object({ path: z.string() }),
    execute: ({ path }) => picture(path),
    toModelOutput: ({ output }) => ({
      type: "content",
      value: [{ type: "file", mediaType: "image/png", data: { type: "data", data: output } }],
    }),
  }),
};

const task = { role: "user", content: [{ type: "text", text: readFileSync(0, "utf8") }] };
if (image) task.content.push({ type: "file", mediaType: "image/png", data: picture(image) });

let messages = [task];
for (let turn = 0; turn < 5; turn++) {
  let failure;
  const onError = ({ error }) => (failure ??= error);
  const result = streamText({ model, tools, messages, stopWhen: stepCountIs(50), onError });
  await result.consumeStream();
  if (failure) {
    if (!JSON.stringify(failure).includes("context_length_exceeded")) throw failure;
    const { text } = await generateText({ model, messages: [task, { role: "user", content: "Sum up." }] });
    messages = [task, { role: "user", content: text }];
  } else if ((await result.finishReason) === "length") {
    messages.push(...(await result.responseMessages), { role: "user", content: "That was cut. Go on." });
  } else {
    console.log(await result.text);
    break;
  }
}
