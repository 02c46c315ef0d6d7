import { Refusal, SignedOut, send } from "./server.js";

/** Sends the same request until it gets through; its token makes repeats harmless. A refusal is shown and gives nothing. */
export async function persist(url, body, status, loginUrl) {
  for (;;) {
    try {
      return await send(url, body);
    } catch (error) {
      status.className = "bad";
      status.textContent = error instanceof Refusal ? error.message : "Not saved yet: the server cannot be reached. Trying again…";
      if (error instanceof Refusal) return;
      if (error instanceof SignedOut) {
        const link = Object.assign(document.createElement("a"), { textContent: "Sign in in a new tab", href: loginUrl, target: "_blank" });
        status.replaceChildren("You are signed out. Your answer waits here. ", link);
      }
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}
