//! Keeps the node's key alive, and brings it its duties and an operator's request for quiet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::register::{arrive_late, id_in_use};
use super::state::{Message, Session};
use crate::error::Result;
use crate::runner::common::{Duty, HEARTBEAT_DUTY};
use crate::store::Link;
use crate::store::fleet::{self, Beat, BeatReply, FleetDuty};

pub(in crate::runner) struct Heartbeat {
    session: Arc<Session>,
    link: Link,
}

impl Heartbeat {
    pub fn new(session: &Arc<Session>) -> Self {
        Self { link: session.connected_link(), session: Arc::clone(session) }
    }
}

impl Duty for Heartbeat {
    const THREAD: &'static str = "beat";
    const NAME: &'static str = HEARTBEAT_DUTY;

    fn tick(&mut self) -> Result<Duration> {
        let session = &self.session;
        if !arrive_late(session)? {
            return Ok(Duration::ZERO);
        }
        let (config, identity) = (session.store.config(), &session.runner.identity);
        // Redis starts the key's time later than this, so the lease errs on the short side.
        let sent = Instant::now();
        let BeatReply { status: beat, quiet: request, duties } =
            fleet::beat(&mut self.link, identity, false, &offered_duties(session))
                .inspect_err(|_| session.steadiness.disturb())?;
        session.warnings.regain_redis();
        if beat == Beat::Taken {
            session.lease.revoke();
            return Err(id_in_use(&identity.node).context("this node takes no jobs for now"));
        }
        if session.lease.renew(sent + config.lifetime(), beat == Beat::Revived) {
            session.steadiness.disturb();
            session.tell_fetcher(Message::NewTerm);
        }
        if beat == Beat::Revived {
            session.warnings.warn("lapse", || {
                "this node's key had expired or been deleted, so jobs that it held may also run elsewhere; it has registered again".to_owned()
            });
        }
        if std::mem::replace(&mut *session.duties.lock(), duties.clone()) != duties {
            [&session.reaper, &session.scheduler].iter().for_each(|duty| duty.nudge());
        }
        // Operators ask on shard 0 alone.
        if let Some(request) = request.filter(|_| session.store.shard() == 0) {
            session.runner.assignment.obey(request);
        }
        Ok(config.heartbeat.saturating_sub(sent.elapsed()))
    }
}

fn offered_duties(session: &Session) -> Vec<FleetDuty> {
    let is_running = !session.runner.threads.stop.requested.is_raised();
    let offers = [
        (FleetDuty::Reaping, true),
        (FleetDuty::DueJobs, !session.runner.settings.schedule_own_queues),
        (FleetDuty::Cron, cfg!(feature = "cron")),
    ];
    offers.into_iter().filter(|(_, can)| is_running && *can).map(|(duty, _)| duty).collect()
}
