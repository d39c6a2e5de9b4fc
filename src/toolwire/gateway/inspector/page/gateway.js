// Asking the gateway.

const DATA = new URL("data/", import.meta.url);
const KEY = "toolwire-api-key";

export const baseUrl = new URL("..", import.meta.url).href.replace(/\/$/, "");

/** Its status is 0 if the gateway did not answer. */
export class GatewayError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

/** A header holds bytes, so the key is kept as its UTF-8. */
export function setKey(key) {
  sessionStorage.setItem(KEY, String.fromCharCode(...new TextEncoder().encode(key.trim())));
}

/** With a body, it is a POST. */
export async function ask(path, body) {
  const headers = hasKey() ? { "x-api-key": sessionStorage.getItem(KEY) } : {};
  const request = body
    ? { method: "POST", headers: { ...headers, "content-type": "application/json" }, body: JSON.stringify(body) }
    : { headers };
  const response = await fetch(new URL(path, DATA), request).catch(() => {
    throw new GatewayError(0, "The gateway does not answer.");
  });
  if (!response.ok) throw new GatewayError(response.status, await response.text());
  return response;
}

export const askAbout = (id, view) => ask(`requests/${encodeURIComponent(id)}/${view}`);
