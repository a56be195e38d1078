// BullMQ's worker and producer for the benchmark. `contenders.py` describes what they read and print.

import { FlowProducer, Queue, Worker } from "bullmq";

const { hostname: host, port } = new URL(process.env.REDIS_URL);
const connection = { host, port: Number(port) };

function work() {
  const expected = Number(process.env.BENCH_JOBS);
  let ran = 0;
  const perform = async () => {
    if (++ran === expected) console.log(`ran ${ran}`);
  };
  // Like the other contenders, keep nothing of a finished job.
  new Worker("default", perform, {
    connection,
    concurrency: Number(process.env.BENCH_THREADS),
    removeOnComplete: { count: 0 },
  });
}

async function fill(queue, jobs, bytes) {
  const job = { name: "Noop", data: "x".repeat(bytes) };
  const perCall = bytes > 100_000 ? 10 : 1000;
  for (let left = jobs; left > 0; left -= perCall) {
    await queue.addBulk(Array(Math.min(left, perCall)).fill(job));
  }
}

// One parent, in a queue that nobody serves, and its children.
async function flow(queue, jobs) {
  const producer = new FlowProducer({ connection });
  const children = Array(jobs).fill({ name: "Noop", queueName: queue.name, data: "" });
  await producer.add({ name: "Summary", queueName: "parents", children });
  await producer.close();
}

const [command, ...numbers] = process.argv.slice(2);
if (command === "work") {
  work();
} else {
  const queue = new Queue("default", { connection });
  await queue.waitUntilReady();
  await { fill, flow }[command](queue, ...numbers.map(Number));
  await queue.close();
}
