//! Random programs that mix every feature must do the same on Redis as in the harness, whose model
//! is the specification. A program that fails is shrunk, and printed.
//!
//! `REVERK_SEEDS=0..5000` chooses other seeds.

mod actor;
mod durable;
mod generate;
mod on_redis;
mod program;
mod promises;
mod trial;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{thread, vec};

use parking_lot::Mutex;

use self::generate::generate;
use self::program::Program;
use self::trial::{Trial, Verdict};
use crate::kit::*;
use crate::support::RedisServer;

const SEEDS: Range<u64> = 0..200;
/// Later seeds that have each found a fault.
const RARE_SEEDS: [u64; 9] = [1439, 1906, 2606, 2729, 3059, 3305, 3590, 3713, 4376];
/// A trial mostly waits.
const THREADS: usize = 8;

/// Each thread shrinks the first failure that it meets, and then stops.
#[test]
fn random_programs_do_the_same_on_redis_as_in_the_harness() {
    let (redis, seeds) = (Arc::new(RedisServer::start()), Mutex::new(seeds()));
    let failed = Log::new();
    let next_seed = || seeds.lock().next();
    let work = || {
        let fails = |seed| Some((seed, try_program(&redis, &generate(seed)).err()?));
        if let Some((seed, fault)) = std::iter::from_fn(next_seed).find_map(fails) {
            eprintln!("seed {seed} fails, and is being shrunk: {}{fault}", generate(seed));
            let (program, fault) = shrink(&redis, generate(seed), fault);
            eprintln!("seed {seed}, {program}{fault}\n");
            failed.push(seed);
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(failed.all(), [0; 0], "these seeds fail");
}

fn seeds() -> vec::IntoIter<u64> {
    let Ok(text) = std::env::var("REVERK_SEEDS") else {
        return Vec::from_iter(SEEDS.chain(RARE_SEEDS)).into_iter();
    };
    let bounds = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    let range: Range<u64> = bounds.expect("REVERK_SEEDS is a range, such as 0..5000");
    Vec::from_iter(range).into_iter()
}

fn try_program(redis: &Arc<RedisServer>, program: &Program) -> Verdict {
    catch_unwind(AssertUnwindSafe(|| Trial::hold(redis, program))).unwrap_or_else(|panic| {
        Err(format!("it panics: {}", panic.downcast_ref::<String>().map_or("see above", |it| it)))
    })
}

/// Takes parts away for as long as the program still fails in the same way.
fn shrink(redis: &Arc<RedisServer>, mut program: Program, mut fault: String) -> (Program, String) {
    let (mut index, mut has_shrunk) = (0, false);
    let is_difference = |fault: &str| fault.contains("harness") || fault.contains("Redis");
    loop {
        match program.simpler().into_iter().nth(index) {
            Some(simpler) => match try_program(redis, &simpler) {
                Err(its_fault) if is_difference(&its_fault) == is_difference(&fault) => {
                    (program, fault, has_shrunk) = (simpler, its_fault, true);
                }
                _ => index += 1,
            },
            None if has_shrunk => (index, has_shrunk) = (0, false),
            None => return (program, fault),
        }
    }
}
