// Which view is up, and keeping the list live. The address is `#`, `#ID`, `#ID/TAB`, `#paste` or `#paste/ID`.

import { followRunning, setUpDetail, showDetail } from "./detail.js";
import { byId } from "./dom.js";
import { ask, baseUrl, hasKey, setKey } from "./gateway.js";
import { chooseRow, isEmpty, setUpList, updateList } from "./list.js";
import { setUpPaste, showPaste } from "./paste.js";

const PAUSE = 1000; // Milliseconds between two looks at the list.
const VIEWS = ["locked", "refused", "empty", "requests", "paste"];

let barrier = "unasked"; // Or "locked" or "refused". It is null once the gateway has let us in.
let since = 0;
let isLive = false;

function address() {
  const [first, second] = location.hash.slice(1).split("/");
  return first === "paste" ? { isPaste: true, id: second || null } : { id: first || null, tab: second ?? "" };
}

function showView() {
  const { isPaste, id } = address();
  const view = barrier ?? (isPaste ? "paste" : isEmpty() && !id ? "empty" : "requests");
  for (const name of VIEWS) byId(name).hidden = name !== view;
  byId("requests").classList.toggle("has-choice", Boolean(id));
  byId("to-requests").setAttribute("aria-current", isPaste ? "false" : "page");
  byId("to-paste").setAttribute("aria-current", isPaste ? "page" : "false");
}

async function followAddress() {
  showView();
  if (barrier) return;
  const { isPaste, id, tab } = address();
  if (isPaste) {
    byId("paste-text").focus();
    return showPaste(id);
  }
  const cameFromList = byId("list").contains(document.activeElement);
  chooseRow(id, tab);
  await showDetail(id, tab);
  if (cameFromList && !byId("list").checkVisibility()) byId("verdict").focus();
}

async function look() {
  try {
    const listed = await (await ask(`requests?since=${since}`)).json();
    since = updateList(listed) ? listed.now : 0;
    showConnection("live", "Live");
    const wasLocked = barrier === "locked";
    const isBack = !isLive && (barrier || !address().isPaste); // What was typed into the form must stay.
    barrier = null;
    isLive = true;
    showView();
    if (isBack) await followAddress();
    else if (!address().isPaste) await followRunning();
    if (wasLocked && !address().isPaste) byId("to-requests").focus();
  } catch (error) {
    showTrouble(error);
  }
}

function showTrouble({ status, message }) {
  isLive = false;
  const wasBarred = barrier;
  if (status === 401) {
    barrier = "locked";
    byId("key-error").textContent = hasKey() ? "That is not the gateway's key." : "";
  } else if (status === 403) {
    barrier = "refused";
    byId("refusal").textContent = message;
  }
  showConnection("lost", status === 401 || status === 403 ? "Locked" : "Not connected");
  showView();
  if (barrier === "locked" && wasBarred !== "locked") byId("key").focus();
}

function showConnection(state, words) {
  const status = byId("connection");
  status.className = state;
  if (status.textContent !== words) status.textContent = words;
}

async function keepLooking() {
  for (;;) {
    if (barrier === "unasked" || (!document.hidden && barrier !== "locked")) await look();
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
}

function showFirstSteps() {
  const key = hasKey() ? ' \\\n  -H "x-api-key: $TOOLWIRE_API_KEY"' : "";
  const body = '{"messages": [{"role": "user", "content": "Hello"}]}';
  byId("agent-command").textContent = `toolwire connect claude --url ${baseUrl} -- claude`;
  byId("curl-command").textContent = `curl ${baseUrl}/v1/chat/completions${key} \\\n  -d '${body}'`;
}

byId("locked").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(byId("key").value);
  byId("key").value = "";
  showFirstSteps();
  look();
});
window.addEventListener("hashchange", followAddress);
setUpList();
setUpDetail();
setUpPaste();
showFirstSteps();
keepLooking();
