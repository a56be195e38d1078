// What makes the forms safe and handy. They all work without it. It runs before the page is drawn,
// so that no click comes sooner.

// Within this time of a page's coming, a click where the last one was is the rest of a double click.
const DOUBLE_CLICK_MS = 600;
const DOUBLE_CLICK_PIXELS = 8;
// A form whose answer has not come by now, perhaps because loading was stopped, may be sent again.
const PATIENCE_MS = 10_000;
const NOTICE_FIELDS = ["done", "count", "following", "missed", "unreadable", "unmet", "left", "was", "was_id", "subject"];

const cameAt = performance.now();
let sentAt = -Infinity;
let click = null;

// Each page hands the next what it was left by. Where storage is forbidden, that knows nothing.
function handOn(exit) {
  try {
    sessionStorage.setItem("reverk-exit", JSON.stringify(exit));
  } catch {}
}

function takeOver() {
  try {
    return JSON.parse(sessionStorage.getItem("reverk-exit")) ?? {};
  } catch {
    return {};
  } finally {
    handOn({});
  }
}

const entry = takeOver();
const isSending = () => performance.now() - sentAt < PATIENCE_MS;

function isSecondClick(event, control) {
  // After a link, only a button is a danger; quick clicks on "Next" are meant.
  if (!entry.click || !event.detail || !(entry.isChange || control.matches("button"))) return false;
  const distance = Math.hypot(event.clientX - entry.click.x, event.clientY - entry.click.y);
  return distance <= DOUBLE_CLICK_PIXELS && event.timeStamp - cameAt < DOUBLE_CLICK_MS;
}

addEventListener("click", (event) => {
  const control = event.target.closest("a, button, input, label");
  if (!control) return;
  if (isSecondClick(event, control) || (isSending() && control.matches("button"))) {
    event.preventDefault();
    return event.stopPropagation();
  }
  click = event.detail ? { x: event.clientX, y: event.clientY } : null;
  if (control.matches("a")) handOn({ click });
}, true);

document.addEventListener("submit", (event) => {
  if ((event.submitter?.formMethod || event.target.method) !== "post") return;
  const [form, button] = [event.target, event.submitter];
  const ticked = form.querySelectorAll("[name=ticked]:checked").length;
  const question = button?.dataset.confirm?.replace("{count}", ticked === 1 ? "1 job" : `${ticked} jobs`);
  if (isSending() || (question && !confirm(question))) return event.preventDefault();
  // With this field, the server asks the question.
  if (form.elements.ask) form.elements.ask.disabled = Boolean(question);
  sentAt = performance.now();
  const row = button?.closest("tbody tr") ?? form.querySelector("tbody tr:has(:checked)");
  const [key, isSwitch] = [button?.closest("[data-key]")?.dataset.key, button?.matches("[data-switch]")];
  handOn({ click, isChange: true, key, isSwitch, row: row?.sectionRowIndex, action: form.getAttribute("action") });
});

// Puts the focus back where it was. In a list of jobs that is the tick box of the row that has moved
// up: on its button, one more Enter would change a job that nobody chose.
function restoreFocus() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const boxes = all("[name=ticked]");
  const notice = document.querySelector(".notice");
  // Pause and Resume take each other's place, and have different actions.
  const scope = entry.key ? all("[data-key]").find((row) => row.dataset.key === entry.key) : document;
  const target = (entry.isSwitch && scope?.querySelector("[data-switch]"))
    || (!entry.key && boxes[Math.min(entry.row, boxes.length - 1)])
    || all("form:not(#jobs)").find((form) => form.getAttribute("action") === entry.action)?.querySelector("button")
    || notice;
  if (notice) notice.tabIndex = -1;
  target?.focus();
}

// Sends the form of a long change again and again, until it is done or stopped.
async function carryOn(form) {
  const [stop, more] = [form.querySelector("a"), form.querySelector("button")];
  const note = document.getElementById("bulk-note");
  let isStopping = false;
  stop.onclick = (event) => {
    // The step under way is waited for, so that the count is true.
    event.preventDefault();
    isStopping = true;
    note.textContent = "Stopping…";
  };
  more.hidden = true;
  try {
    while (!isStopping) {
      const body = new URLSearchParams(new FormData(form));
      // From the origin, because fetch refuses a page address that has a password in it.
      const response = await fetch(new URL(form.getAttribute("action"), location.origin), { method: "POST", body });
      if (response.redirected) return location.replace(response.url);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      form.setAttribute("action", page.getElementById("bulk").getAttribute("action"));
      stop.setAttribute("href", page.querySelector("#bulk a").getAttribute("href"));
      for (const part of document.querySelectorAll("#bulk-state, #selection, aside [data-live]")) {
        part.replaceWith(page.getElementById(part.id));
      }
    }
    location.replace(stop.href);
  } catch {
    note.textContent = "A step failed, and may or may not have been made. It is safe to continue.";
    [more.hidden, stop.onclick] = [false, null];
  }
}

document.addEventListener("change", (event) => {
  const [all, boxes] = [document.getElementById("tick-all"), [...document.getElementsByName("ticked")]];
  if (event.target === all) for (const box of boxes) box.checked = all.checked;
  else if (all) all.checked = boxes.every((box) => box.checked);
});

document.addEventListener("DOMContentLoaded", () => {
  document.getElementById("tick-all")?.parentElement.removeAttribute("hidden");
  if (entry.isChange) restoreFocus();
  const bulk = document.getElementById("bulk");
  if (bulk) carryOn(bulk);
});

// Back may bring a page as it was left, with its ticks and with rows that have since gone.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  sentAt = -Infinity;
  document.getElementById("jobs")?.reset();
  if (!document.getElementById("bulk")) location.reload();
});

// Word of a change is shown once, not again on reloading.
const address = new URL(location);
if (address.searchParams.has("done")) {
  for (const name of NOTICE_FIELDS) address.searchParams.delete(name);
  history.replaceState(null, "", address.pathname + address.search);
}
