//! Makes the fetchers of a node's shards take no more, and no smaller batches, than one would.
//!
//! The node's room is counted over all of them, and one at a time has the *turn* to fill it, from
//! one queue. A shard that is slow to answer first stops holding up the next turn, and then loses
//! the room that it was given.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::load::Load;
use super::machine::Fetcher;
use super::prefetch::Prefetch;
use super::queue::{QueueId, QueueState};
use super::queues::Share;
use super::suspects::Elsewhere;

/// Beyond three round trips, an answer is waited for this long before the next turn begins.
const PATIENCE: Duration = Duration::from_millis(5);
/// After this much more, the room that was kept for its jobs goes to other shards.
const ROOM_KEPT: Duration = Duration::from_millis(50);
/// In strict order, a lower queue waits this long for the answer of a shard that has a higher one's jobs.
const STRICT_PATIENCE: Duration = Duration::from_millis(500);
const LINGER: Duration = Duration::from_millis(1);
/// A shard that has jobs to acknowledge may get this many ahead, as its turn costs no extra request.
const LEAD: u64 = 16;

pub(in crate::runner::session) struct Turns {
    /// The speed of the node's jobs, whichever shard they came from.
    prefetch: Prefetch,
    shards: Vec<ShardState>,
    queues: HashMap<Arc<str>, Served>,
    /// The progress of the queue furthest behind. One that was idle catches up only to here.
    progress: f64,
    linger_until: Option<Instant>,
}

/// A shard's fetcher, as it is lent for one decision.
pub(in crate::runner::session) struct Member<'a> {
    pub fetcher: &'a mut Fetcher,
    pub has_lease: bool,
    /// Its thread has to look at it again.
    pub needs_waking: bool,
}

#[derive(Default)]
struct ShardState {
    asking_since: Option<Instant>,
    turn: Option<Turn>,
    could_watch: bool,
}

struct Turn {
    queue: QueueId,
    jobs: usize,
    since: Instant,
    taken_before: u64,
}

/// What a queue has been given: divided by its weight, and in jobs from each shard.
struct Served {
    progress: f64,
    jobs: Vec<u64>,
    /// As `Turns::progress`, for shards.
    fewest: u64,
}

impl Turns {
    pub fn new(shards: usize) -> Self {
        Self {
            prefetch: Prefetch::default(),
            shards: (0..shards).map(|_| ShardState::default()).collect(),
            queues: HashMap::new(),
            progress: 0.0,
            linger_until: None,
        }
    }

    pub fn note_finish(&mut self, took: Duration, now: Instant) {
        self.prefetch.note_finish(took, now);
    }

    pub fn note_recall(&mut self) {
        self.prefetch.forget();
    }

    /// To be called after any change to a fetcher, with the number of jobs that wait for a worker.
    /// Gives a time if nothing but a reply can start a turn before then.
    pub fn decide(
        &mut self,
        members: &mut [Member<'_>],
        waiting: usize,
        now: Instant,
    ) -> Option<Instant> {
        let patience = PATIENCE + 3 * self.prefetch.round_trip();
        share_thread_caps(members);
        share_suspects(members, now);
        for (shard, member) in members.iter_mut().enumerate() {
            self.follow(shard, member.fetcher, waiting, patience, now);
        }
        share_limits(members, now);

        let is_ready = |(member, shard): (&Member<'_>, &ShardState)| {
            let is_prompt = shard.asking_since.is_none_or(|since| now < since + patience);
            member.has_lease && is_prompt && member.fetcher.is_ready_to_take()
        };
        let ready: Vec<_> = members.iter().zip(&self.shards).map(is_ready).collect();
        let mut load = Load::default();
        for (member, is_ready) in members.iter().zip(&ready) {
            load.add(member.fetcher.load(), *is_ready);
        }
        let capacity = ready
            .iter()
            .position(|is_ready| *is_ready)
            .map_or(0, |shard| members[shard].fetcher.capacity_under(&load, &self.prefetch, now));
        let has_backlog = (members.iter().zip(&ready))
            .any(|(member, is_ready)| *is_ready && member.fetcher.queues.has_own_backlog(now));

        let ends = |extra| self.turns().map(move |turn| turn.since + patience + extra);
        let mut busy_until =
            ends(Duration::ZERO).chain(self.linger_until).filter(|at| *at > now).min();
        if busy_until.is_none() && has_backlog {
            let kept = self.turns().filter(|turn| now < turn.since + patience + ROOM_KEPT);
            let room = capacity.saturating_sub(kept.map(|turn| turn.jobs).sum());
            busy_until = if room > 0 && self.begin_turn(members, &ready, room, now) {
                Some(now + patience)
            } else {
                // A late answer is in the way, and will not be for long.
                (capacity > 0).then(|| now + LINGER)
            };
        }

        for (member, shard) in members.iter_mut().zip(&mut self.shards) {
            let own = member.fetcher.load();
            let share = member.fetcher.queues.share.get_or_insert_default();
            let busy_elsewhere = load.busy() - own.busy();
            *share = Share {
                capacity,
                has_backlog,
                is_heavy: load.is_heavy(),
                busy_elsewhere,
                turn: share.turn,
            };
            let can_watch = member.fetcher.would_watch(now);
            member.needs_waking |= can_watch && !shard.could_watch;
            shard.could_watch = can_watch;
        }
        busy_until
    }

    fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.shards.iter().filter_map(|shard| shard.turn.as_ref())
    }

    /// Ends the shard's turn if it has been answered, or has not been used and will not be.
    fn follow(
        &mut self,
        shard: usize,
        fetcher: &mut Fetcher,
        waiting: usize,
        patience: Duration,
        now: Instant,
    ) {
        let (state, is_asking) = (&mut self.shards[shard], fetcher.is_asking());
        state.asking_since = is_asking.then(|| state.asking_since.unwrap_or(now));
        let Some(turn) = &state.turn else { return };
        let (threads, age) = (fetcher.queues.threads, now.saturating_duration_since(turn.since));
        let is_unused = fetcher.queues.share.is_some_and(|share| share.turn.is_some());
        let queue = fetcher.queues.get(&turn.queue);
        if is_unused {
            let is_of_use = queue.is_some_and(|queue| queue.has_backlog(threads, now));
            if is_of_use && fetcher.is_ready_to_take() && age < patience + ROOM_KEPT {
                return;
            }
            fetcher.queues.share.get_or_insert_default().turn = None;
        } else if is_asking {
            return;
        } else {
            if let Some((queue, served)) =
                queue.and_then(|queue| Some((queue, self.queues.get_mut(&queue.name)?)))
            {
                // A shard that a limit has turned away keeps its place for the next free slot.
                let least = u64::from(!queue.has_met_limit);
                let jobs = queue.taken.saturating_sub(turn.taken_before).max(least);
                served.jobs[shard] += jobs;
                served.progress += jobs as f64 / f64::from(queue.weight);
            }
            self.prefetch.note_round_trip(age.min(patience));
            self.linger_until = self.prefetch.can_linger(waiting, threads).then(|| now + LINGER);
        }
        state.turn = None;
    }

    /// Chooses a queue as one fetcher would, and then the shard that has given it least.
    fn begin_turn(
        &mut self,
        members: &mut [Member<'_>],
        ready: &[bool],
        room: usize,
        now: Instant,
    ) -> bool {
        let mut backlogs: Vec<(usize, QueueId, &QueueState)> = Vec::new();
        for (shard, member) in members.iter().enumerate() {
            if ready[shard] && self.shards[shard].turn.is_none() {
                let queues = &member.fetcher.queues;
                let open =
                    queues.iter().filter(|(_, queue)| queue.has_backlog(queues.threads, now));
                backlogs.extend(open.map(|(id, queue)| (shard, *id, queue)));
            }
        }
        let Some((any, ..)) = backlogs.first() else { return false };
        let queues = &members[*any].fetcher.queues;
        let rank = |(_, id, queue): &(usize, QueueId, &QueueState)| match queues.is_strict {
            true => f64::from(*id),
            false => self.queues.get(&queue.name).map_or(0.0, |served| served.progress),
        };
        let ranked = backlogs.iter().map(|backlog| (rank(backlog), &backlog.2.name));
        let Some((first, name)) = ranked.min_by(|a, b| a.0.total_cmp(&b.0)) else { return false };
        let may_outrank = |(member, shard): (&Member<'_>, &ShardState)| {
            let mut higher = member.fetcher.queues.range(..first as QueueId);
            shard
                .asking_since
                .or(shard.turn.as_ref().map(|turn| turn.since))
                .is_some_and(|since| now < since + STRICT_PATIENCE)
                && higher.any(|(_, queue)| queue.has_backlog(queues.threads, now))
                && member.fetcher.is_ready_to_take()
        };
        if queues.is_strict && members.iter().zip(&self.shards).any(may_outrank) {
            return false;
        }
        let name = Arc::clone(name);
        backlogs.retain(|(.., queue)| queue.name == name);

        if self.queues.len() > 2 * queues.len() {
            self.queues.retain(|name, _| queues.values().any(|queue| queue.name == *name));
        }
        let unserved = || Served { progress: 0.0, jobs: vec![0; ready.len()], fewest: 0 };
        let served = self.queues.entry(name).or_insert_with(unserved);
        served.progress = served.progress.max(self.progress);
        self.progress = served.progress;
        served.jobs.iter_mut().for_each(|jobs| *jobs = served.fewest.max(*jobs));
        served.fewest = backlogs.iter().map(|(shard, ..)| served.jobs[*shard]).min().unwrap_or(0);
        let cost = |(shard, _, queue): &&(usize, QueueId, &QueueState)| {
            let jobs = served.jobs[*shard];
            (!(jobs < served.fewest + LEAD && queue.mirror.has_successes()), jobs)
        };
        let Some(&(shard, id, queue)) = backlogs.iter().min_by_key(cost) else { return false };

        let jobs = room.min(queue.room(queues.threads, now));
        self.shards[shard].turn =
            Some(Turn { queue: id, jobs, since: now, taken_before: queue.taken });
        members[shard].fetcher.queues.share.get_or_insert_default().turn = Some((id, jobs));
        members[shard].needs_waking = true;
        true
    }
}

fn share_thread_caps(members: &mut [Member<'_>]) {
    let mut totals = HashMap::<Arc<str>, usize>::new();
    for queue in members.iter().flat_map(|member| member.fetcher.queues.values()) {
        if queue.thread_cap.is_some() && queue.outstanding > 0 {
            *totals.entry(Arc::clone(&queue.name)).or_default() += queue.outstanding;
        }
    }
    for queue in members.iter_mut().flat_map(|member| member.fetcher.queues.values_mut()) {
        let total = queue.thread_cap.and_then(|_| totals.get(&queue.name));
        queue.outstanding_elsewhere = total.map_or(0, |total| total - queue.outstanding);
    }
}

/// A limit is the same for all shards, so they wait for it together. Otherwise the shard whose job
/// has just ended would always be the one to get the slot.
fn share_limits(members: &mut [Member<'_>], now: Instant) {
    let (mut rests, mut freed) = (HashMap::new(), Vec::new());
    for queue in members.iter_mut().flat_map(|member| member.fetcher.queues.values_mut()) {
        if std::mem::take(&mut queue.has_met_limit) {
            rests.insert(Arc::clone(&queue.name), queue.rest());
        }
        if std::mem::take(&mut queue.has_freed_slot) {
            freed.push(Arc::clone(&queue.name));
        }
    }
    if rests.is_empty() && freed.is_empty() {
        return;
    }
    for queue in members.iter_mut().flat_map(|member| member.fetcher.queues.values_mut()) {
        if let Some(rest) = rests.get(&queue.name) {
            queue.set_rest(*rest);
        }
        if freed.contains(&queue.name) {
            queue.note_free_slot(now);
        }
    }
}

/// A crash has to point at one of all the node's suspects, so they start one after another.
fn share_suspects(members: &mut [Member<'_>], now: Instant) {
    let (mut running, mut waiting) = (Vec::new(), Vec::new());
    for (shard, member) in members.iter().enumerate() {
        running.extend(member.fetcher.suspects.started().map(|suspect| (shard, suspect)));
        waiting.extend((member.fetcher.suspects.waiting() > 0).then_some(shard));
    }
    for (shard, member) in members.iter_mut().enumerate() {
        let others = running.iter().filter(|(other, _)| *other != shard);
        let elsewhere = Elsewhere {
            running: others.map(|(_, suspect)| *suspect).collect(),
            is_any_waiting: waiting.iter().any(|other| *other != shard),
            goes_first: waiting.first().is_some_and(|first| *first < shard),
        };
        member.needs_waking |= member.fetcher.suspects.learn(elsewhere, now);
    }
}
