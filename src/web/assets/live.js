
// The live chart: samples the counters, and draws how fast they grow.

const PERIOD_MS = 2000;
const WINDOW_SECONDS = 120;
const SERIES = ["processed", "failed"];

const chart = document.getElementById("live");
const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

function showState(text, tone) {
  const badge = document.getElementById("live-state");
  Object.assign(badge, { textContent: text, className: `badge dot ${tone}`, hidden: false });
}

// Samples outlast a click on another page. Where storage is forbidden, the chart starts afresh.
function recall() {
  try {
    return JSON.parse(sessionStorage.getItem(chart.dataset.source)) ?? [];
  } catch {
    return [];
  }
}

function remember(samples) {
  try {
    sessionStorage.setItem(chart.dataset.source, JSON.stringify(samples));
  } catch {}
}

function axisTop(peak) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * magnitude).find((top) => top >= peak);
}

// Level at each peak and trough, so that the curve never overshoots a measured value.
function curve(points) {
  const slopes = points.slice(1).map(([x, y], index) => (y - points[index][1]) / (x - points[index][0]));
  const tangent = (index) => {
    const [before, after] = [slopes[index - 1], slopes[index]];
    return before * after > 0 ? (2 * before * after) / (before + after) : 0;
  };
  const steps = points.slice(1).map(([x, y], index) => {
    const [lastX, lastY] = points[index];
    const reach = (x - lastX) / 3;
    const leaving = [lastX + reach, lastY + reach * tangent(index)];
    const arriving = [x - reach, y - reach * tangent(index + 1)];
    return `C${leaving} ${arriving} ${x},${y}`;
  });
  return `M${points[0]}${steps.join("")}`;
}

function draw(samples) {
  if (samples.length < 2) return;
  const now = samples.at(-1).time;
  // A counter that was reset gives no negative rate.
  const rates = (name) => samples.slice(1).map((sample, index) =>
    Math.max(0, sample[name] - samples[index][name]) / (sample.time - samples[index].time));
  const top = axisTop(Math.max(...SERIES.flatMap(rates)));
  const [high, middle] = chart.querySelectorAll(".y-axis span");
  high.textContent = compact.format(top);
  middle.textContent = compact.format(top / 2);

  for (const name of SERIES) {
    const values = rates(name);
    const points = samples.map((sample, index) => [
      1000 * (1 - (now - sample.time) / WINDOW_SECONDS),
      100 * (1 - values[Math.max(0, index - 1)] / top),
    ]);
    const line = curve(points);
    chart.querySelector(`.line.${name}`).setAttribute("d", line);
    chart.querySelector(`.area.${name}`).setAttribute("d", `${line}V100H${points[0][0]}Z`);
    const rate = values.at(-1);
    const shown = rate < 10 ? compact.format(rate) : whole.format(Math.round(rate));
    document.getElementById(`rate-${name}`).textContent = `${shown}/s`;
  }
}

async function sample(earlier) {
  // From the origin, because fetch refuses a page address that has a password in it.
  const source = new URL(chart.dataset.source, location.origin);
  const rows = new Map([...document.querySelectorAll("[data-queue]")].map((row) => [row.dataset.queue, row]));
  for (const name of rows.keys()) source.searchParams.append("queue", name);
  const response = await fetch(source, { signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  const totals = await response.json();
  for (const figure of document.querySelectorAll("[data-total]")) {
    figure.textContent = whole.format(totals[figure.dataset.total]);
  }
  for (const [name, figures] of totals.queues) {
    rows.get(name).querySelectorAll(".number").forEach((cell, index) => (cell.textContent = figures[index]));
  }
  const { time, processed, failed } = totals;
  const kept = earlier.filter((old) => old.time < time - 0.5 && old.time >= time - WINDOW_SECONDS);
  return [...kept, { time, processed, failed }];
}

async function follow() {
  let samples = recall();
  for (;;) {
    if (!document.hidden) {
      try {
        samples = await sample(samples);
        remember(samples);
        draw(samples);
        showState("Live", "good");
      } catch {
        showState("No contact", "bad");
      }
    }
    await new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
  }
}

if (chart) follow();
