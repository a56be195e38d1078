//! Looking at a queue's groups, and limiting, pausing and clearing them.

use std::time::Duration;

use super::page::{Names, bare};
use super::{Admin, Cursor, Page};
use crate::config::{Rate, names};
use crate::error::{Error, Result};
use crate::store::admin::{self, GroupControl};
use crate::store::features::group::operate::{self, GroupReading, Listing, Obstacle};
use crate::time;

const MAX_WEIGHT: u32 = 1000;

/// The groups of one queue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Groups {
    /// How many groups have jobs waiting, listed or not.
    pub waiting: u64,
    /// The concurrency limit of each group that has none of its own.
    pub limit: Option<u32>,
    /// The rate limit of each group that has none of its own.
    pub rate_limit: Option<Rate>,
    /// The largest backlogs first. Then come up to a thousand each of the groups that only have
    /// jobs running, a hold, or settings.
    pub groups: Vec<GroupInfo>,
}

/// How one group stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupInfo {
    /// The key that its jobs name.
    pub key: String,
    /// Why its jobs wait.
    pub state: GroupState,
    /// How long until a hold or the rate limit lets a job start, if that is the state.
    pub wait: Option<Duration>,
    /// Jobs waiting.
    pub size: u64,
    /// Jobs that wait for other jobs.
    pub blocked: u64,
    /// How long the next job has waited.
    pub latency: Duration,
    /// Jobs that nodes have under way.
    pub busy: u64,
    /// The concurrency limit that is in force.
    pub limit: Option<u32>,
    /// Whether that is the group's own.
    pub has_own_limit: bool,
    /// The rate limit that is in force.
    pub rate_limit: Option<Rate>,
    /// Whether that is the group's own.
    pub has_own_rate_limit: bool,
    /// The jobs that it gets in each turn.
    pub weight: u32,
    /// What is left of a [handler's hold](crate::JobError::hold_group).
    pub hold: Option<Duration>,
}

/// Why a group's jobs wait. Where several apply, it is the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupState {
    /// An operator has paused it.
    Paused,
    /// A handler has [held it back](crate::JobError::hold_group).
    Held,
    /// It has no job waiting.
    Empty,
    /// It has as many jobs under way as its concurrency limit allows.
    Full,
    /// It has started as many jobs as its rate limit allows.
    RateLimited,
    /// Its whole queue is paused.
    QueuePaused,
    /// Its queue has as many jobs under way as the queue's own limit allows.
    QueueFull,
    /// Its queue has started as many jobs as the queue's own rate limit allows.
    QueueRateLimited,
    /// It waits only for its turn and a free thread.
    Ready,
}

impl Admin {
    /// The limits of a queue's [groups](crate::Job::group), and up to `limit` of the largest.
    pub fn groups(&self, queue: &str, limit: usize) -> Result<Groups> {
        let page = (limit > 0).then(|| self.page_of_groups(queue, None, Cursor::default(), limit));
        let groups = page.transpose()?.map(|page| page.entries).unwrap_or_default();
        let Listing { waiting, limit, rate, .. } =
            operate::list(&mut self.store.pooled(), queue, u32::MAX.into(), false)?;
        Ok(Groups { waiting, limit, rate_limit: rate, groups })
    }

    /// Up to `limit` of a queue's groups with this text, in any case, in their keys.
    ///
    /// Those that are paused or held come first, and then the largest backlogs. Last come up to a thousand
    /// each of the groups that only have jobs running or settings. One that only has blocked jobs is found
    /// by its whole key.
    pub fn browse_groups(
        &self,
        queue: &str,
        text: &str,
        from: Cursor,
        limit: usize,
    ) -> Result<Page<GroupInfo>> {
        self.page_of_groups(queue, Some(text), from, limit)
    }

    /// Without a search, they go by their backlogs alone.
    fn page_of_groups(
        &self,
        queue: &str,
        search: Option<&str>,
        from: Cursor,
        limit: usize,
    ) -> Result<Page<GroupInfo>> {
        let text = search.unwrap_or_default();
        self.gather_strays(queue);
        let list =
            |skip, with_others| operate::list(&mut self.store.pooled(), queue, skip, with_others);
        let Listing { waiting, mut stopped, others, .. } = list(u32::MAX.into(), true)?;
        let exact = Vec::from_iter(Some(text.trim().to_owned()).filter(|key| !key.is_empty()));
        let exists = |group: &GroupInfo| group.size + group.blocked > 0;
        let exact = self.describe_groups(queue, exact)?.into_iter().filter(exists);
        stopped.retain(|_| search.is_some());
        stopped.splice(..0, exact.map(|group| group.key));
        let names = Names {
            total: waiting + others.len() as u64,
            first: bare(stopped),
            last: bare(others),
        };
        let keys = names.page(text, &from, limit, |skip| Ok(bare(list(skip, false)?.names)))?;
        keys.read(|keys| self.describe_groups(queue, keys))
    }

    /// Those that are paused or held.
    pub(super) fn stopped_groups(&self, queue: &str) -> Result<Vec<GroupInfo>> {
        let mut keys =
            operate::list(&mut self.store.pooled(), queue, u32::MAX.into(), true)?.stopped;
        keys.dedup();
        self.describe_groups(queue, keys)
    }

    /// How one group stands. Every key names one, which may be empty.
    pub fn group(&self, queue: &str, group: &str) -> Result<GroupInfo> {
        names::check_group(group)?;
        self.gather_strays(queue);
        Ok(self.describe_groups(queue, vec![group.to_owned()])?.swap_remove(0))
    }

    /// Sets or lifts the most jobs that the fleet may run at once in each group of the queue, on the
    /// same terms as [`set_limit`](Self::set_limit). With a `group` it is that group's own limit,
    /// and lifting it leaves the group under the queue's.
    pub fn set_group_limit(
        &self,
        queue: &str,
        group: Option<&str>,
        limit: Option<u32>,
    ) -> Result<()> {
        self.control_group(queue, group, GroupControl::Limit(limit))
    }

    /// The same for the rate limit of each group, or of one.
    pub fn set_group_rate_limit(
        &self,
        queue: &str,
        group: Option<&str>,
        rate: Option<Rate>,
    ) -> Result<()> {
        rate.as_ref().map_or(Ok(()), Rate::check)?;
        self.control_group(queue, group, GroupControl::Rate(rate))
    }

    /// Gives a group this many jobs in each turn, from 1 to 1,000. Others get one.
    pub fn set_group_weight(&self, queue: &str, group: &str, weight: u32) -> Result<()> {
        if !(1..=MAX_WEIGHT).contains(&weight) {
            let message = format!("a group's weight is {weight}: expected 1 to {MAX_WEIGHT}");
            return Err(Error::config(message));
        }
        self.control_group(queue, Some(group), GroupControl::Weight(weight))
    }

    /// Stops every node from taking this group's jobs. Running jobs go on.
    pub fn pause_group(&self, queue: &str, group: &str) -> Result<()> {
        self.control_group(queue, Some(group), GroupControl::Paused(true))
    }

    /// Undoes [`pause_group`](Self::pause_group). A handler's hold stands.
    pub fn resume_group(&self, queue: &str, group: &str) -> Result<()> {
        self.control_group(queue, Some(group), GroupControl::Paused(false))
    }

    /// Ends a [handler's hold](crate::JobError::hold_group) early, and says whether there was one.
    /// A pause stands.
    pub fn lift_group_hold(&self, queue: &str, group: &str) -> Result<bool> {
        names::check_group(group)?;
        operate::lift_hold(&mut self.store.pooled(), queue, group)
    }

    /// Deletes as many jobs as wait or are blocked in the group now, and says how many. Its running,
    /// scheduled and retrying jobs stay, and so do its settings.
    pub fn clear_group(&self, queue: &str, group: &str) -> Result<u64> {
        let GroupInfo { size, blocked, .. } = self.group(queue, group)?;
        let link = &mut self.store.pooled();
        // These go first, or each job that is deleted would release the next.
        let blocked = admin::clear_blocked(link, queue, Some(group), blocked)?;
        Ok(blocked + admin::in_chunks(size, |most| operate::clear(link, queue, Some(group), most))?)
    }

    /// While no node fetches, grouped jobs can lie in the plain list. A user who may only read
    /// sees them there.
    fn gather_strays(&self, queue: &str) {
        const MOST_STEPS: usize = 400;
        let step = |_: &_| operate::sort_strays(&mut self.store.pooled(), queue).unwrap_or(false);
        (0..MOST_STEPS).take_while(step).for_each(drop);
    }

    fn describe_groups(&self, queue: &str, keys: Vec<String>) -> Result<Vec<GroupInfo>> {
        let readings = operate::describe(&mut self.store.pooled(), queue, &keys)?;
        let now = self.store.now();
        Ok(keys.into_iter().zip(readings).map(|(key, group)| describe(key, group, now)).collect())
    }

    fn control_group(&self, queue: &str, group: Option<&str>, control: GroupControl) -> Result<()> {
        names::check_queue(queue)?;
        group.map_or(Ok(()), names::check_group)?;
        admin::set_group_control(&mut self.store.pooled(), queue, group, control)
    }
}

fn describe(key: String, group: GroupReading, now: f64) -> GroupInfo {
    let state = match group.obstacle {
        Some(Obstacle::Paused) => GroupState::Paused,
        Some(Obstacle::Held) => GroupState::Held,
        _ if group.size == 0 => GroupState::Empty,
        Some(Obstacle::Full) => GroupState::Full,
        Some(Obstacle::Rate) => GroupState::RateLimited,
        Some(Obstacle::QueuePaused) => GroupState::QueuePaused,
        Some(Obstacle::QueueFull) => GroupState::QueueFull,
        Some(Obstacle::QueueRate) => GroupState::QueueRateLimited,
        None => GroupState::Ready,
    };
    GroupInfo {
        key,
        state,
        wait: group.wait.filter(|_| state != GroupState::Empty),
        size: group.size,
        blocked: group.blocked,
        latency: time::seconds(group.enqueued_at.map_or(0.0, |at| now - at)),
        busy: group.busy,
        limit: group.limit,
        has_own_limit: group.has_own_limit,
        rate_limit: group.rate,
        has_own_rate_limit: group.has_own_rate,
        weight: group.weight,
        hold: group.hold,
    }
}
