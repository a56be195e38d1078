//! A model of what the scripts do to one node's lists, with bugs that can be switched on.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::job::Outcome;
use crate::store::queue::messages::{
    Ack, ExpectedList, Fence, Opened, QueueReply, Reply, Request, Supply, Watch, Watched,
};

pub const QUEUES: [&str; 2] = ["a", "b"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    IgnoresEpoch,
    IgnoresLastStep,
    IgnoresLength,
    IgnoresDigests,
    DoesNotRecordStep,
    RecordsStepWhenRefusing,
    KeepsTheWrongJobs,
    IgnoresWaits,
    /// Goes by the list's length, and by the digests of the jobs that watchers took.
    ChecksOnlyWatchersJobs,
    RegistersOnlyWithVerk,
}

/// A job is one byte, so that there are twins.
#[derive(Clone, Default)]
pub struct Server {
    pub bug: Option<Bug>,
    /// Next job first.
    pub queues: [VecDeque<u8>; 2],
    /// Oldest first.
    pub lists: [Vec<u8>; 2],
    pub pushed: Vec<u8>,
    /// The jobs that have left for good.
    pub ended: Vec<u8>,
    pub is_alive: bool,
    pub epoch: Option<String>,
    pub step: u64,
    pub taken: [u64; 2],
    pub waits: [i64; 2],
    /// Whether Verk's keys lead to the lists, and whether `reverk:nodes` does.
    pub is_known_to_verk: bool,
    pub is_known_to_reverk: bool,
    /// Whether the key has ever been missing, after which Verk's reaper may act at any time.
    pub has_lapsed: bool,
    pub taken_by_watchers: Vec<u8>,
}

pub fn index(queue: &str) -> usize {
    QUEUES.iter().position(|name| *name == queue).unwrap()
}

impl Server {
    pub fn run(&mut self, request: &Request) -> Reply {
        match request {
            Request::Open { epoch, queues } => {
                let previous_epoch = self.epoch.replace(epoch.to_string());
                let lists = queues.iter().map(|queue| index(queue));
                let lists = lists
                    .map(|at| (self.lists[at].len(), std::mem::take(&mut self.taken[at])))
                    .collect();
                Reply::Opened(Opened {
                    previous_epoch,
                    step: self.step,
                    lists,
                    former_queues: Vec::new(),
                })
            }
            Request::Read { fence, queue, skip } if self.admits(fence, []) => {
                let part = self.lists[index(queue)].iter().skip(*skip).take(2);
                Reply::Read(part.map(|job| vec![*job]).collect())
            }
            Request::Exchange(exchange)
                if self.admits(
                    &exchange.fence,
                    exchange.queues.iter().map(|asked| &asked.expected),
                ) =>
            {
                let mut jobs_left = exchange.jobs;
                let replies = exchange.queues.iter().map(|asked| {
                    let at = index(&asked.expected.queue);
                    self.acknowledge(at, asked.ack.as_ref());
                    let wanted = asked.take.unwrap_or(0).min(jobs_left).min(self.queues[at].len());
                    let jobs: Vec<_> =
                        self.queues[at].drain(..if self.is_alive { wanted } else { 0 }).collect();
                    jobs_left -= jobs.len();
                    self.taken[at] += jobs.len() as u64;
                    self.lists[at].extend(&jobs);
                    self.is_known_to_verk |= !jobs.is_empty();
                    let supply = asked.take.map(|_| match self.queues[at].is_empty() {
                        _ if !self.is_alive => Supply::Lapsed,
                        true => Supply::Empty,
                        false => Supply::More,
                    });
                    let jobs =
                        jobs.into_iter().map(|job| (vec![job], Default::default())).collect();
                    // The second queue stands for one with a limit, whose watcher only looks.
                    QueueReply {
                        groups: None,
                        waits: Some(self.waits[at]).filter(|_| !asked.expected.is_watched),
                        is_acknowledged: true,
                        supply,
                        is_plain: at == 0,
                        jobs,
                    }
                });
                Reply::Exchanged(replies.collect())
            }
            Request::Settle(settle) if self.admits(&settle.fence, [&settle.expected]) => {
                let at = index(&settle.expected.queue);
                for planned in &settle.moves {
                    let Some(job) = self.remove(at, planned.position) else { continue };
                    match planned.ending.outcome {
                        Outcome::HandedBack => self.queues[at].push_front(job),
                        _ => self.ended.push(job),
                    }
                }
                Reply::Settled { refused: Vec::new(), has_work: false }
            }
            Request::Poll(queues) => Reply::Polled(
                queues.iter().map(|queue| !self.queues[index(queue)].is_empty()).collect(),
            ),
            _ => Reply::Void,
        }
    }

    /// What a wait does on each side of its `BLMOVE`.
    pub fn register_wait(&mut self, watch: &Watch) {
        if watch.takes {
            self.waits[index(&watch.queue)] += i64::from(watch.token);
            self.register();
        }
    }

    pub fn register(&mut self) {
        self.is_known_to_verk = true;
        self.is_known_to_reverk = !self.has(Bug::RegistersOnlyWithVerk);
    }

    /// One step of Verk's reaper, which ends no epoch and takes no second look at the node's key.
    pub fn reap_as_verk(&mut self) {
        let at = usize::from(fastrand::u8(..4) == 0);
        let (list, queue) = (&mut self.lists[at], &mut self.queues[at]);
        match fastrand::u8(..8) {
            0..3 => list.drain(..).rev().for_each(|job| queue.push_front(job)),
            3..5 => list.pop().into_iter().for_each(|job| queue.push_front(job)),
            5..7 => queue.extend(list.drain(..list.len().min(1))),
            _ => self.is_known_to_verk = false,
        }
    }

    /// One step of ours, on a node that is dead.
    pub fn reap(&mut self) {
        self.epoch = None;
        match (0..2).find_map(|at| Some((at, self.lists[at].pop()?))) {
            Some((at, job)) => self.queues[at].push_front(job),
            None => {
                (self.is_known_to_verk, self.is_known_to_reverk) = (false, false);
                self.waits = [0; 2];
            }
        }
    }

    pub fn has_orphans(&self) -> bool {
        let holds_jobs = self.lists.iter().any(|list| !list.is_empty());
        holds_jobs && !self.is_known_to_verk && !self.is_known_to_reverk
    }

    /// The `BLMOVE` itself: whether a job came, and the job if it was taken.
    pub fn end_wait(&mut self, watch: &Watch) -> (bool, Option<u8>) {
        let at = index(&watch.queue);
        let was_woken = !self.queues[at].is_empty();
        let taken = if watch.takes { self.queues[at].pop_front() } else { None };
        self.lists[at].extend(taken);
        self.taken_by_watchers.extend(taken);
        // A wait registers the node as it ends, unless its sender hangs up in that very moment.
        if taken.is_some() {
            self.register();
        }
        (was_woken, taken)
    }

    /// What follows it. Other requests may run between the two.
    pub fn look(&mut self, watch: &Watch, (was_woken, taken): (bool, Option<u8>)) -> Watched {
        self.register_wait(watch);
        let at = index(&watch.queue);
        Watched {
            was_woken,
            taken: taken.map(|job| vec![job]),
            has_more: !self.queues[at].is_empty(),
            is_plain: at == 0,
            epoch: self.epoch.clone(),
            step: self.step,
            length: self.lists[at].len(),
        }
    }

    fn admits<'a>(
        &mut self,
        fence: &Fence,
        expected_lists: impl IntoIterator<Item = &'a ExpectedList>,
    ) -> bool {
        let is_current = (self.epoch.as_deref() == Some(&*fence.epoch)
            || self.has(Bug::IgnoresEpoch))
            && (self.step == fence.last_step || self.has(Bug::IgnoresLastStep));
        let is_admitted =
            is_current && expected_lists.into_iter().all(|expected| self.trusts(expected));
        if (is_admitted || self.has(Bug::RecordsStepWhenRefusing))
            && !self.has(Bug::DoesNotRecordStep)
        {
            self.step = fence.step.unwrap_or(self.step);
        }
        is_admitted
    }

    fn trusts(&self, expected: &ExpectedList) -> bool {
        let at = index(&expected.queue);
        let list = &self.lists[at];
        let is_lax = self.has(Bug::ChecksOnlyWatchersJobs);
        let is_there = |(position, job): &(usize, Arc<Vec<u8>>)| {
            list.get(position - 1) == job.first()
                || (is_lax && !self.taken_by_watchers.contains(&job[0]))
        };
        (list.len() == expected.length
            || (list.len() > expected.length && expected.is_watched)
            || self.has(Bug::IgnoresLength))
            && self.taken[at] >= expected.taken
            && (expected.waits.is_none_or(|sum| sum == self.waits[at])
                || is_lax
                || self.has(Bug::IgnoresWaits))
            && (expected.unvouched.iter().all(is_there) || self.has(Bug::IgnoresDigests))
    }

    fn acknowledge(&mut self, at: usize, ack: Option<&Ack>) {
        let positions = match ack {
            None => Vec::new(),
            Some(Ack::Only { drop }) => drop.clone(),
            Some(Ack::AllBut { span, keep }) if self.has(Bug::KeepsTheWrongJobs) => {
                (1..=span - keep.len()).collect()
            }
            Some(Ack::AllBut { span, keep }) => {
                (1..=*span).filter(|position| !keep.contains(position)).collect()
            }
        };
        for position in positions.into_iter().rev() {
            let job = self.remove(at, position);
            self.ended.extend(job);
        }
    }

    fn remove(&mut self, at: usize, position: usize) -> Option<u8> {
        (position <= self.lists[at].len()).then(|| self.lists[at].remove(position - 1))
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }
}
