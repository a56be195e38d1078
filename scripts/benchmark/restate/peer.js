// Restate's server, a service of empty steps, and callers that each start a run as their last one ends.
// Arguments: a data directory, callers, steps, seconds. It prints `steps_per_s N`.
//
// The server looks for updates as it starts, so `steps.py` runs this in a network of its own.

import { spawn } from "node:child_process";
import http from "node:http";
import http2 from "node:http2";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

// The SDK needs this, and Node.js has it only from version 22.
Promise.withResolvers ??= () => {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};
const restate = await import("@restatedev/restate-sdk");

const [directory, ...numbers] = process.argv.slice(2);
const [callers, steps, seconds] = numbers.map(Number);
const agent = new http.Agent({ keepAlive: true });

function post(port, path, body) {
  const options = { host: "127.0.0.1", port, path, method: "POST", agent, headers: { "content-type": "application/json" } };
  return new Promise((resolve, reject) => {
    const answer = async (reply) => (reply.statusCode < 300 ? resolve : reject)(await text(reply));
    http.request(options, answer).on("error", reject).end(JSON.stringify(body));
  });
}

async function patiently(attempt) {
  while (!(await attempt().then(() => true, () => false))) await sleep(100);
}

async function stepsPerSecond() {
  const started = performance.now();
  let done = 0;
  const call = async () => {
    while (performance.now() < started + seconds * 1000) {
      const ran = await post(8080, "/stages/run", steps);
      done += Number(ran);
    }
  };
  await Promise.all(Array.from({ length: callers }, call));
  return (done * 1000) / (performance.now() - started);
}

async function run(context, count) {
  for (let step = 0; step < count; step++) await context.run("stage", () => null);
  return count;
}

const server = new URL(`node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`, import.meta.url);
const options = ["--bind-ip", "127.0.0.1", "--listen-mode", "tcp", "--base-dir", directory, "--log-filter", "error"];
const env = { ...process.env, RESTATE_DISABLE_TELEMETRY: "true" };
spawn(server.pathname, options, { env, stdio: "inherit" }).on("exit", () => process.exit(1));

const services = [restate.service({ name: "stages", handlers: { run } })];
http2.createServer(restate.createEndpointHandler({ services })).listen(9080, "127.0.0.1");
await patiently(() => post(9070, "/deployments", { uri: "http://127.0.0.1:9080" }));
await patiently(() => post(8080, "/stages/run", steps));

// The first spell warms both processes up.
await stepsPerSecond();
console.log(`steps_per_s ${await stepsPerSecond()}`);
process.exit(0);
