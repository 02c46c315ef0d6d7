export class Refusal extends Error {}
export class SignedOut extends Error {}

/** Signing in again in another tab changes the token, so the cookie comes before the page's own. */
function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.body.dataset.csrf;
}

/** POSTs `body`, or GETs without one. Any error but a Refusal may pass, and the request can be sent again. */
export async function send(url, body) {
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(20_000),
  });
  if (response.ok) return response.json();
  if (response.status === 401 || response.status === 403) throw new SignedOut();
  if (response.status === 400) throw new Refusal((await response.json()).error);
  if (response.status === 404) throw new Refusal("That is no longer there. Reload the page.");
  throw new Error(`HTTP ${response.status}`);
}

export function newToken() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
