//! Jobs that share a call of their handler, and among them one that crashes its process.

use std::sync::Arc;

use reverk::{Chunks, Context, Job, JobResult, NewJob, Runner};
use serde::{Deserialize, Serialize};

use super::failing::{fail_at_first, retried};
use super::poison::Poison;
use super::{Expected, Kind, Share, millis};
use crate::evidence::Evidence;
use crate::ledger::{Ledger, OpenRun, Step};
use crate::options::Options;
use crate::sender::Sender;
use crate::settings::CHUNK_JOBS;
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

/// It has the arguments that every job of the run has.
#[derive(Serialize, Deserialize)]
struct Member(Work, String);

impl Job for Member {
    const NAME: &'static str = "Chunk";
}

/// Every run of a call stays open until the call ends. Each notes the call's size.
pub fn register(runner: Runner, ledger: Arc<Ledger>) -> Runner {
    let chunks = Chunks::of(CHUNK_JOBS).max_wait(millis(50));
    runner.register_chunks(chunks, move |jobs: Vec<Member>, contexts| {
        let jobs = || jobs.iter().map(|Member(work, _)| *work).zip(contexts);
        let runs = Vec::from_iter(jobs().map(|(work, context)| {
            let step = Step { attempt: (context.attempt() - 1) as u16, snoozes: false };
            let run = ledger.start(work.id, step);
            run.note(contexts.len() as i64);
            run
        }));
        let runs = jobs().zip(&runs);
        Ok(runs.map(|((work, context), run)| super::of(work).perform(work, context, run)).collect())
    })
}

fn send_member(sender: &mut Sender, work: Work) {
    let job = NewJob::of(&Member(work, String::new())).expect("the job can be encoded");
    sender.add_to_burst(work, job.options(work.options().queue("default")));
}

/// Fails `n` times.
pub struct Chunked;

impl Kind for Chunked {
    fn name(&self) -> &'static str {
        "chunked"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(50)
    }

    fn send(&self, sender: &mut Sender) {
        let failures = u32::from(sender.rng.u32(..10) == 0);
        let work = sender.new_work(failures);
        send_member(sender, work);
    }

    fn perform(&self, work: Work, context: &Context, _: &OpenRun) -> JobResult {
        fail_at_first(work.n, work, context)
    }

    fn expected(&self, work: Work) -> Expected {
        retried(work.n)
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        _: &Timeline,
        verdict: &mut Verdict,
    ) {
        let sizes = jobs.flat_map(|work| evidence.notes_of(work.id)).map(|note| note.value);
        let largest = sizes.max().unwrap_or(0);
        if largest > CHUNK_JOBS as i64 {
            verdict.flag("a chunk was too large", format!("{largest} jobs"));
        }
        verdict.figures.push(("jobs in the largest chunk", largest.to_string()));
    }
}

/// Each comes with enough healthy jobs to share its chunk, and none of those may be buried.
pub struct PoisonInChunk;

impl Kind for PoisonInChunk {
    fn name(&self) -> &'static str {
        "poison in a chunk"
    }

    fn share(&self, options: &Options) -> Share {
        Share::Count(options.poison)
    }

    fn send(&self, sender: &mut Sender) {
        let healthy = super::ALL.iter().position(|kind| kind.name() == Chunked.name());
        for place in 0..2 * CHUNK_JOBS {
            let work = sender.new_work(0);
            let kind = healthy.filter(|_| place != CHUNK_JOBS).map_or(work.kind, |it| it as u8);
            send_member(sender, Work { kind, ..work });
        }
    }

    fn perform(&self, work: Work, context: &Context, run: &OpenRun) -> JobResult {
        Poison.perform(work, context, run)
    }

    fn expected(&self, work: Work) -> Expected {
        Poison.expected(work)
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        timeline: &Timeline,
        verdict: &mut Verdict,
    ) {
        let poison = Vec::from_iter(jobs);
        let notes = poison.iter().flat_map(|work| evidence.notes_of(work.id));
        let sizes = Vec::from_iter(notes.map(|note| note.value));
        verdict.figures.push(("poisoned chunks", format!("{sizes:?}")));
        Poison.check(&mut poison.into_iter(), evidence, timeline, verdict);
    }
}
