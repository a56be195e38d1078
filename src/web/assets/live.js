
// Keeps an open page current, or has it say how old it is. `Upkeep` in frame.rs names the modes.

const PERIOD_MS = 2000;
const TIMEOUT_MS = 15_000;
// A page that has not been patched for this long says so.
const OLD_MS = 8000;

const mode = document.body.dataset.upkeep;
const source = (document.querySelector("main [data-source]") ?? document.body).dataset.source;
const state = document.getElementById("live-state");
const age = document.getElementById("age");

let readAt = Date.now();
let isHeld = false;
// After a tap, an element seems to be hovered over until the next.
let isTouch = false;
let failure = null;

const keyOf = (node) => node.getAttribute?.("id") ?? node.dataset?.key ?? null;

// Makes `shown` like `fresh` and keeps its nodes, and with them focus, scrolling and typed text.
function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  if (shown.hasAttribute("data-keep") || shown.isEqualNode(fresh)) return;
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const unused = [...shown.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((old) => old.nodeName === child.nodeName && keyOf(old) === keyOf(child));
    if (at < 0) return child;
    const [old] = unused.splice(at, 1);
    patch(old, child);
    return old;
  });
  for (const old of unused) old.remove();
  children.forEach((child, at) => {
    if (shown.childNodes[at] !== child) shown.insertBefore(child, shown.childNodes[at] ?? null);
  });
}

// Where a row or a control is, and what clicking on it would do.
function meaning(target) {
  const controls = [target.closest("form") ?? target, ...target.querySelectorAll("a, form")];
  const aims = controls.map((control) => control.getAttribute("href") ?? control.getAttribute("action"));
  return JSON.stringify([target.isConnected, Math.round(target.getBoundingClientRect().top), aims]);
}

// A reading that would move or change what is under the pointer is taken back before it is drawn.
function apply(page) {
  const focused = document.activeElement;
  const target = !isTouch && document.querySelector("main :is(tbody tr, li, a, button):hover");
  const meant = target && meaning(target);
  isHeld = false;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh) continue;
    const before = target && part.closest("main") && part.cloneNode(true);
    patch(part, fresh);
    if (before && meaning(target) !== meant) {
      patch(part, before);
      isHeld = true;
    }
  }
  // Moving a row takes the focus from it.
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (mode === "live" && !isHeld) readAt = Date.now();
}

const hasSelection = () => getSelection().type === "Range";

async function read() {
  // From the origin, because fetch refuses a page address that has a password in it.
  const response = await fetch(new URL(source, location.origin), { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const isOurs = "upkeep" in page.body.dataset;
  // The failure has passed, or what the page was about has gone.
  if (mode !== "snapshot" && isOurs && response.status < 500 && page.body.dataset.upkeep !== mode) {
    return location.reload();
  }
  if (!page.getElementById("live-state") || response.status >= 500) {
    failure = isOurs ? page.querySelector(".problem h2").textContent : `The dashboard answers ${response.status}`;
    return;
  }
  failure = null;
  document.dispatchEvent(new CustomEvent("reading", { detail: page }));
  if (!hasSelection()) apply(page);
}

function spoken(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
}

function showAge() {
  const elapsed = Date.now() - readAt;
  const isOld = elapsed > OLD_MS;
  const [word, tone] = failure ? ["No contact", "bad"] : mode === "snapshot" ? ["Snapshot", ""] : isHeld ? ["Held still", ""] : isOld ? ["Behind", "warn"] : ["Live", "good"];
  if (state.textContent !== word) Object.assign(state, { textContent: word, className: `badge dot ${tone}`, hidden: false });
  const subject = mode === "snapshot" && document.querySelector("main [data-live]") ? "The list" : "This page";
  age.firstChild.textContent = `${failure ? `${failure}. This page` : subject} is ${spoken(elapsed)} old.${isHeld ? " It holds still under the pointer." : ""}`;
  Object.assign(age, { className: `age ${tone}`, hidden: !failure && !isOld });
  document.body.classList.toggle("outdated", Boolean(failure) || (mode === "live" && isOld && !isHeld && !hasSelection()));
}

async function follow() {
  for (let spent = 0; ; ) {
    await new Promise((resolve) => {
      // A page that is costly to make is asked for less often.
      setTimeout(resolve, failure ? PERIOD_MS : Math.min(Math.max(PERIOD_MS, 3 * spent), 5000));
      document.onvisibilitychange = resolve;
    });
    if (document.hidden) continue;
    const start = Date.now();
    await read().catch(() => (failure = "The dashboard does not answer"));
    spent = Date.now() - start;
    if (age) showAge();
  }
}

function button(className, textContent, onclick) {
  return Object.assign(document.createElement("button"), { className, textContent, onclick });
}

document.body.prepend(button("skip", "Skip to the content", () => document.querySelector("main").focus()));
if (age) {
  addEventListener("pointerover", (event) => (isTouch = event.pointerType === "touch"));
  age.append(button("small", "Reload", () => location.reload()));
  setInterval(showAge, 1000);
  showAge();
}
if (source) follow();

// A workflow may be wider than its card.
const viewed = document.querySelector(".workflow [aria-current]");
if (viewed) {
  const card = viewed.closest(".workflow");
  const [inner, outer] = [viewed, card].map((it) => it.getBoundingClientRect());
  card.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - (outer.height - inner.height) / 2);
}
