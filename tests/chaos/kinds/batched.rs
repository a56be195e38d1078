//! Batches, with their callbacks and dependants. A follower that runs twice fails the checks of
//! repeats and counters. One that must never run is recorded as refused.
//!
//! In some families the last member dies. Its `on_death` job then retries it, as an operator would, and
//! all that was cancelled with it must come back.

use std::thread;
use std::time::Duration;

use reverk::admin::{Admin, Filter, Place};
use reverk::{Client, Context, JobResult, NewJob};

use super::failing::{RETRY_DELAY, fail_at_first, retried};
use super::{Expected, Kind, Share};
use crate::evidence::{Answer, Evidence};
use crate::ledger::{OpenRun, Run};
use crate::options::Options;
use crate::sender::{PRODUCERS, Sender};
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::{RETRY_LIMIT, Work};

/// Short, so that the run can wait for every key to go.
const RETENTION: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(2);

/// The places of the followers. The second is `on_success`, and the third comes after the batch.
const ON_COMPLETE: u32 = 0;
const ON_DEATH: u32 = 3;
const AFTER_LAST: u32 = 4;

pub struct Batched;

/// What `n` holds. A family's members have ids in a row, and its followers come right after them.
#[derive(Clone, Copy)]
enum Role {
    Member {
        failures: u32,
    },
    /// The `place`th follower, from 0, of so many members.
    Follower {
        place: u32,
        members: u32,
    },
}

impl Role {
    fn of(work: Work) -> Role {
        match work.n {
            failures @ ..100 => Role::Member { failures },
            n => Role::Follower { place: n / 100 - 1, members: n % 100 },
        }
    }
}

impl Kind for Batched {
    fn name(&self) -> &'static str {
        "batched"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(4)
    }

    fn send(&self, sender: &mut Sender) {
        let (size, shape) = (sender.rng.u32(0..12), sender.rng.u8(0..8));
        let is_doomed = size > 0 && sender.rng.u8(0..4) == 0;
        let members = Vec::from_iter((0..size).map(|index| {
            let failures = sender.rng.u32(0..4).saturating_sub(2);
            sender.new_work(if is_doomed && index + 1 == size { RETRY_LIMIT + 1 } else { failures })
        }));
        let followers = [ON_COMPLETE, 1, 2, ON_DEATH, AFTER_LAST]
            .map(|place| sender.new_work(100 * (place + 1) + size));
        let is_abandoned = shape == 0;
        let sent = send_family(&sender.client, &members, followers, shape % 2 == 1, is_abandoned);

        // After an error the batch is abandoned, or not, with whichever members it had got.
        let answer = if sent.is_ok() { Answer::Accepted } else { Answer::Unknown };
        let answer_if = |runs: bool| if runs { answer } else { Answer::Refused };
        sender.record(&members, answer);
        sender.record(&followers[..3], answer_if(!is_abandoned));
        sender.record(&followers[3..4], answer_if(is_doomed));
        sender.record(&followers[4..], answer_if(size > 0));
    }

    fn perform(&self, work: Work, context: &Context, run: &OpenRun) -> JobResult {
        match Role::of(work) {
            Role::Member { failures } => return fail_at_first(failures, work, context),
            Role::Follower { place: ON_DEATH, .. } => {
                retry_member(member_before(work, ON_DEATH + 1))
            }
            Role::Follower { .. } => {}
        }
        // Redis may be away, and a failure here would be one that the job is not meant to have.
        if let Some(id) = context.dependencies().first()
            && let Ok(Some(batch)) = context.client().batch_status(id)
        {
            run.note(batch.pending as i64);
        }
        Ok(())
    }

    fn expected(&self, work: Work) -> Expected {
        match Role::of(work) {
            Role::Member { failures } => retried(failures),
            Role::Follower { .. } => Expected::default(),
        }
    }

    /// None may remain, so one that outlives its retention is a leftover.
    fn waits_in(&self) -> &'static [&'static str] {
        &[
            "reverk:batch*",
            "reverk:awaits:*",
            "reverk:dependants:*",
            "reverk:blocked:*",
            "reverk:status:member-*",
            "reverk:todo",
        ]
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        timeline: &Timeline,
        verdict: &mut Verdict,
    ) {
        let jobs: std::collections::HashMap<u64, Work> = jobs.map(|work| (work.id, work)).collect();
        for work in jobs.values() {
            let Role::Follower { place, members } = Role::of(*work) else { continue };
            let Some(start) = evidence.runs_of(work.id).iter().map(|run| run.start).min() else {
                continue;
            };
            let furthest = if place >= ON_DEATH { place + 1 } else { place + members };
            let follows_failure = [ON_COMPLETE, ON_DEATH].contains(&place);
            let mut may_be_reopened = false;
            for back in place + 1..=furthest {
                let member = jobs[&member_before(*work, back)];
                let mut last = self.expected(member).last_attempt;
                if follows_failure && last > RETRY_LIMIT {
                    (last, may_be_reopened) = (RETRY_LIMIT, true);
                }
                let came_first = |run: &Run| {
                    u32::from(run.step.attempt) == last && run.end().is_some_and(|end| end <= start)
                };
                if !evidence.runs_of(member.id).iter().any(came_first) {
                    let instance =
                        format!("job {} began before job {} had ended", work.id, member.id);
                    verdict.flag("a callback or a dependant ran early", instance);
                }
            }
            for note in evidence.notes_of(work.id) {
                let reading = crate::clock::Span { from: work.at, until: note.at };
                if note.value > i64::from(may_be_reopened) && !timeline.may_forget(reading) {
                    let instance = format!("job {} saw {} pending", work.id, note.value);
                    verdict.flag("a callback or a dependant ran early", instance);
                }
            }
        }
    }
}

/// The id of the job that its producer made so many before this one.
fn member_before(work: Work, back: u32) -> u64 {
    work.id - u64::from(back) * PRODUCERS
}

fn member_id(id: u64) -> String {
    format!("member-{id}")
}

/// It keeps trying while Redis is away. The job is gone from `dead` if an earlier run retried it.
fn retry_member(id: u64) {
    let admin = Admin::from_env().expect("the settings are good");
    loop {
        thread::sleep(RETRY_DELAY);
        let dead =
            |home: Admin| home.entries(&Place::Dead).matching(Filter::new().id(member_id(id)));
        let found = admin.shard(0).and_then(|home| dead(home).next().transpose());
        if found.and_then(|job| job.map(|job| admin.retry_now(&job)).transpose()).is_ok() {
            return;
        }
    }
}

/// The dependant is enqueued while the batch is open, as are the members,
/// in two steps, the second of which may be a nested batch.
fn send_family(
    client: &Client,
    members: &[Work],
    [on_complete, on_success, dependant, on_death, after_last]: [Work; 5],
    is_nested: bool,
    is_abandoned: bool,
) -> reverk::Result<()> {
    let job = |work: &Work| work.job(work.options().track_for(RETENTION));
    let batch = || client.batch().track_for(RETENTION).abandon_after(PATIENCE);
    let receipt = batch().on_complete(job(&on_complete)).on_success(job(&on_success)).open()?;
    let id = receipt.id();
    let plain = |works: &[Work]| -> Vec<NewJob> {
        let member = |work: &Work| match members.last() {
            Some(last) if last.id == work.id => {
                job(work).id(member_id(work.id)).on_death(job(&on_death))
            }
            _ => work.job(work.options()),
        };
        works.iter().map(member).collect()
    };
    let add = |works| client.push_all(plain(works).into_iter().map(|job| job.in_batch(id)));
    let (first, second) = members.split_at(members.len() / 2);
    add(first)?;
    client.push(job(&dependant).after(id))?;
    if is_nested {
        batch().in_batch(id).push_all(plain(second))?;
    } else {
        add(second)?;
    }
    if let Some(last) = members.last() {
        client.push(job(&after_last).after(member_id(last.id)))?;
    }
    if is_abandoned { Ok(()) } else { client.close_batch(id) }
}
