//! The Rust side of `scripts/bench`: reverk's producers and worker, and the baselines that use no
//! job runner. The server comes from `REDIS_URL`; results are `name value` lines.

mod backlog;
mod bare;
mod jobs;
mod producer;
mod steps;
mod worker;

use std::env;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let args = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["enqueue", kind, threads, jobs] => {
            producer::one_by_one(kind, threads.parse()?, jobs.parse()?)
        }
        ["enqueue-all", jobs] => producer::in_bulk(jobs.parse()?),
        ["fill", kind, jobs, keys] => backlog::fill(kind, jobs.parse()?, keys.parse()?),
        ["fill-sized", class, jobs, bytes, when] => {
            backlog::fill_sized(class, jobs.parse()?, bytes.parse()?, when == "later")
        }
        ["work"] => worker::run(),
        ["steps", callers, steps, seconds] => {
            steps::in_turns(callers.parse()?, steps.parse()?, seconds.parse()?)
        }
        ["wake", jobs] => steps::wake(jobs.parse()?),
        ["nap", jobs] => steps::put_to_sleep(jobs.parse()?),
        ["lpush", jobs] => bare::push_loop(jobs.parse()?),
        ["trickle", jobs, gap_us] => bare::trickle(jobs.parse()?, gap_us.parse()?),
        ["blmove"] => bare::move_loop(),
        _ => Err(format!("cannot understand {args:?}").into()),
    }
}
