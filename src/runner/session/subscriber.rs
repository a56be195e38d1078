//! Quick recovery: holds the node's subscription, and reaps peers that have lost theirs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::reaper::reap;
use super::state::{Message, Session};
use crate::error::{Error, Result};
use crate::runner::common::Duty;
use crate::store::{Link, subscription};

const LONGEST_PERIOD: Duration = Duration::from_millis(200);
/// A failover can hide a new subscription once or twice. A proxy hides every one.
const MOST_UNSEEN: u32 = 5;

pub(in crate::runner) struct Subscriber {
    session: Arc<Session>,
    grace: Duration,
    link: Link,
    subscription: Option<Link>,
    /// Peers may be going by the subscription.
    may_be_enrolled: bool,
    /// Subscriptions in a row that no script could see.
    unseen: u32,
    has_given_up: bool,
}

impl Subscriber {
    pub fn new(session: &Arc<Session>, grace: Duration) -> Self {
        let (link, session) = (session.connected_link(), Arc::clone(session));
        Self {
            session,
            grace,
            link,
            subscription: None,
            may_be_enrolled: false,
            unseen: 0,
            has_given_up: false,
        }
    }

    fn period(&self) -> Duration {
        LONGEST_PERIOD.min(self.grace / 4)
    }

    /// Subscribes if it has to, checks, and then waits on the subscription for one period.
    fn hold(&mut self) -> Result<()> {
        let session = Arc::clone(&self.session);
        let identity = &session.runner.identity;
        let mut held = match self.subscription.take() {
            Some(held) => held,
            None => {
                let mut link = session.unwatched_link();
                subscription::subscribe(&mut link, identity).map(|()| link)?
            }
        };

        // Redis's troubles drop every node's subscription at once.
        let may_judge = session
            .steadiness
            .since_trouble()
            .is_none_or(|since| since >= session.store.config().lifetime());
        let sent = Instant::now();
        if !std::mem::replace(&mut self.may_be_enrolled, true) {
            session.lease.limit(Some(sent + self.grace));
        }
        let checked = subscription::check(&mut self.link, Some((identity, self.grace)), may_judge);
        let checked = match checked {
            // The subscription may well be sound, and dropping it would be the node's death.
            Err(error) if error.is_lost_contact() => {
                self.subscription = Some(held);
                return Err(error);
            }
            checked => checked?,
        };
        self.unseen = if checked.is_seen { 0 } else { self.unseen + 1 };
        if self.unseen >= MOST_UNSEEN {
            return Err(Error::config("scripts do not see this node's subscription"));
        }
        if checked.is_enrolled {
            self.allow_jobs(Some(sent + self.grace));
        } else {
            session.lease.limit(Some(sent));
            session.heartbeat.nudge();
        }
        for node in &checked.dead {
            if let Err(error) = reap(&session, &mut self.link, node, || true) {
                session.warnings.report(Self::NAME, &error);
            }
        }

        let wait = checked
            .next_in
            .unwrap_or(Duration::MAX)
            .clamp(Duration::from_millis(10), self.period());
        if checked.is_seen && held.stays_open(wait) {
            self.subscription = Some(held);
        }
        Ok(())
    }

    /// Goes back to the heartbeat alone.
    fn withdraw(&mut self) -> Result<()> {
        if self.may_be_enrolled {
            subscription::withdraw(&mut self.link, &self.session.runner.identity)?;
            self.may_be_enrolled = false;
            self.allow_jobs(None);
            // Peers may have deleted the node's key before that.
            self.session.heartbeat.nudge();
        }
        Ok(())
    }

    fn allow_jobs(&self, until: Option<Instant>) {
        if self.session.lease.limit(until) {
            self.session.tell_fetcher(Message::NewTerm);
        }
    }
}

impl Duty for Subscriber {
    const THREAD: &'static str = "alive";
    const NAME: &'static str = "quick recovery";

    fn tick(&mut self) -> Result<Duration> {
        if self.has_given_up {
            return self.withdraw().map(|()| Duration::from_secs(3600));
        }
        let held = self.hold();
        if self.subscription.is_none() && self.may_be_enrolled {
            self.session.lease.limit(Some(Instant::now()));
        }
        match held {
            Ok(()) if self.subscription.is_some() => Ok(Duration::ZERO),
            Ok(()) => Ok(self.period() / 8 * self.unseen.max(1)),
            Err(error) if error.is_lost_contact() => {
                self.session.warnings.report(Self::NAME, &error);
                // If Redis can be reached after all, the node need not be taken for dead.
                if self.subscription.is_none() {
                    let _ = self.withdraw();
                }
                Ok(self.period() / 2)
            }
            Err(error) => {
                log::warn!(
                    "REVERK_DISCONNECT_GRACE_MS has no effect, and recovery goes by the heartbeat alone: it needs SUBSCRIBE, and PUBSUB NUMSUB in scripts ({error})"
                );
                self.has_given_up = true;
                Ok(Duration::ZERO)
            }
        }
    }

    fn finish(&mut self) {
        // If this fails, the entry goes as the node is deregistered.
        if !self.session.warnings.is_redis_lost() {
            let _ = self.withdraw();
        }
    }
}
