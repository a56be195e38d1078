//! Moves scheduled and retrying jobs to their queues when they fall due, and carries on with the
//! work list.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::own_queues::OwnQueues;
use crate::error::Result;
use crate::job::{DEFAULT_QUEUE, Stored, unreadable};
use crate::runner::common::{Duty, jittered};
use crate::runner::session::Session;
use crate::store::fleet::FleetDuty;
use crate::store::queue::due::{self, Due, Promotion};
use crate::store::{Link, lifecycle};
use crate::text::Printable;

/// The longest that a newly scheduled job can go unnoticed.
const POLL: Duration = Duration::from_millis(800);
/// Jobs that fall due in a steady trickle are moved in batches of this length.
const SHORTEST_REST: Duration = Duration::from_millis(10);
/// Another node is moving the same jobs, and two are no faster than one.
const OUTRUN_REST: Duration = Duration::from_millis(150);

pub(in crate::runner) struct Scheduler {
    session: Arc<Session>,
    link: Link,
    /// Present if the node leaves other queues' jobs alone.
    own_queues: Option<[OwnQueues; 2]>,
    /// Whether its last step of the work list left more that is due.
    has_work: bool,
    /// Whether it has taken such a step, which migrates what an earlier release stored.
    is_migrated: bool,
}

impl Scheduler {
    pub fn new(session: &Arc<Session>) -> Self {
        let own_queues = session
            .runner
            .settings
            .schedule_own_queues
            .then(|| ["schedule", "retry"].map(OwnQueues::new));
        Self {
            session: Arc::clone(session),
            link: session.link(),
            own_queues,
            has_work: false,
            is_migrated: false,
        }
    }

    fn due(&mut self) -> Result<Due> {
        let session = &self.session;
        let Some(searches) = &mut self.own_queues else {
            return Ok(session.warnings.heed(Self::NAME, due::due(&mut self.link)?));
        };
        let mut next_in = None;
        let sets = searches.each_mut().map(|search| {
            match search.find(&session.runner.assignment, &mut self.link) {
                Ok(found) => {
                    next_in = next_in.into_iter().chain(found.next_in).min();
                    (search.set, found.jobs)
                }
                // One broken set must not hold up the other.
                Err(error) => {
                    session.warnings.report(Self::NAME, &error);
                    (search.set, Vec::new())
                }
            }
        });
        Ok(Due { sets, next_in })
    }

    fn carry_on(&mut self) -> Result<Duration> {
        let next_in = self.session.warnings.heed(Self::NAME, lifecycle::carry_on(&mut self.link)?);
        self.is_migrated = true;
        Ok(next_in.unwrap_or(POLL).min(POLL))
    }

    fn move_due_jobs(&mut self) -> Result<Duration> {
        let (due, session) = (self.due()?, &self.session);
        let (mut found, mut moved) = (0, 0);
        for (set, members) in due.sets.iter().filter(|(_, members)| !members.is_empty()) {
            let now = session.store.now();
            let jobs: Vec<_> =
                members.iter().map(|member| promotion(session, set, member, now)).collect();
            let answer = due::promote(&mut self.link, set, &jobs, session.runner.settings.dead)?;
            found += jobs.len();
            moved += if answer.complaint.is_some() { jobs.len() } else { answer.value };
            session.warnings.heed(Self::NAME, answer);
        }
        Ok(match found {
            0 if due.next_in == Some(Duration::ZERO) => Duration::ZERO,
            0 => due.next_in.unwrap_or(POLL).clamp(SHORTEST_REST, POLL),
            _ if moved * 2 < found => jittered(OUTRUN_REST),
            _ => Duration::ZERO,
        })
    }
}

impl Duty for Scheduler {
    const THREAD: &'static str = "schedule";
    const NAME: &'static str = "moving due jobs";

    fn tick(&mut self) -> Result<Duration> {
        let is_needed = self.own_queues.is_some()
            || self.has_work
            || self.session.is_on_duty(FleetDuty::DueJobs)
            || Instant::now() < *self.session.due_soon_until.lock();
        if !is_needed {
            // Whatever changes that wakes this thread.
            return Ok(Duration::from_secs(3600));
        }
        let backlog = due::backlog(&mut self.link, self.is_migrated)?;
        let jobs_in = if backlog.has_jobs { self.move_due_jobs() } else { Ok(POLL) };
        let work_in = if backlog.has_work { self.carry_on() } else { Ok(POLL) };
        self.has_work = matches!(work_in, Ok(Duration::ZERO));
        Ok(jobs_in?.min(work_in?))
    }
}

fn promotion<'a>(session: &Session, set: &str, member: &'a [u8], now: f64) -> Promotion<'a> {
    match Stored::parse(member).and_then(|job| Ok((job.home_queue()?.into_owned(), job))) {
        Ok((queue, job)) => {
            let features = job.features();
            Promotion { member, payload: job.into_promoted(now), queue: Some(queue), features }
        }
        Err(reason) => {
            session.warnings.warn("unreadable", || {
                format!("an unreadable job in {set} goes to dead: {}", Printable(&reason))
            });
            let payload = unreadable::wrap(
                member,
                DEFAULT_QUEUE,
                &reason,
                session.store.config().dialect,
                now,
            );
            Promotion { member, payload, queue: None, features: None }
        }
    }
}
