// Conveniences only: every page works without this script.
"use strict";

const PAUSE = 2000;

// Applying a large plan takes seconds, and a second click would only be refused.
document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (!button?.dataset.busy) return;
  if (button.ariaDisabled === "true") return event.preventDefault();
  const label = button.textContent;
  button.ariaDisabled = "true";
  button.textContent = button.dataset.busy;
  // The browser's Back button can bring this very page back.
  const restore = () => Object.assign(button, { ariaDisabled: null, textContent: label });
  window.addEventListener("pageshow", restore, { once: true });
});

// Reloading would take the keyboard's focus and a screen reader's place away.
async function follow() {
  if (!document.querySelector("[data-unfinished]")) return;
  await new Promise((resolve) => setTimeout(resolve, PAUSE));
  const text = await fetch(location.href).then((answer) => answer.text()).catch(() => null);
  if (text !== null) {
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      // An error, or the sign-in form.
      if (!fresh) return location.reload();
      part.className = fresh.className;
      part.toggleAttribute("data-unfinished", fresh.hasAttribute("data-unfinished"));
      if (fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
    }
  }
  follow();
}

follow();
