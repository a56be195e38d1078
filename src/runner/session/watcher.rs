//! The thread that waits in Redis for an empty queue's next job. A blocking command watches one
//! key, so each watched queue has a thread and a connection, and a second pair if it has groups.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::fetcher::QueueId;
use super::host::with_fetcher;
use super::state::{Message, Session};
use crate::error::Result;
use crate::store::Link;
use crate::store::features::group::signal::await_signal;
use crate::store::queue::messages::{LONGEST_WAIT, Watch};
use crate::store::queue::watch::watch;

/// Redis notices a timeout only at its next tick.
const SERVER_TICK: Duration = Duration::from_millis(100);
const BRIEF_WAIT: Duration = Duration::from_millis(50);
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

pub(super) fn spawn_watcher(
    session: &Arc<Session>,
    queue: QueueId,
    mut link: Link,
    watches: Receiver<Watch>,
) -> Result<()> {
    // Each timeout also shows that the link works, and whether the queue has been paused.
    let wait = link.config().heartbeat.mul_f64(0.8).clamp(Duration::from_secs(1), LONGEST_WAIT);
    let own = Arc::clone(session);
    let run = move || {
        for request in watches {
            if request.is_for_groups {
                let result = await_signal(&mut link, &request.queue, wait);
                with_fetcher(&own, |fetcher, _, now| fetcher.groups_awaited(queue, result, now));
                own.tell_fetcher(Message::Wake);
                continue;
            }
            // A wait that outlasted the node's key would take back the jobs that a reaper returns.
            let left = own.lease.time_left(Instant::now()).saturating_sub(SERVER_TICK);
            let wait = left.clamp(SHORTEST_WAIT, if request.is_brief { BRIEF_WAIT } else { wait });
            let result = watch(&mut link, &own.runner.identity.node, &request, wait);
            // From here the job goes straight to a worker, without waking the fetcher's thread first.
            with_fetcher(&own, |fetcher, host, now| {
                // Unless it was the fetcher that ended the wait.
                if host.watchers.running.contains_key(&(queue, false)) {
                    fetcher.watched(queue, result, host, now);
                }
            });
            own.tell_fetcher(Message::Wake);
        }
    };
    session.runner.threads.spawn("reverk-watch".to_owned(), run).map(drop)
}
