//! Turns a plan into a registered node with its threads.

use std::sync::Arc;

use super::handle::Handle;
use super::node::Node;
use super::plan::Plan;
use super::shutdown::{OrderedThreads, SessionThreads};
use crate::client::Backend;
use crate::error::Result;
use crate::job::random_hex;
use crate::runner::common::{
    Assignment, Events, LISTENER_THREAD, Periodic, SharedAssignment, Signal, Stop, Subscription,
    Threads,
};
use crate::runner::duties::{Reporter, Scheduler, Tracker};
use crate::runner::pool::{Channel, Pool};
use crate::runner::session::{
    Dispatcher, Heartbeat, Reaper, Session, Shared, Siblings, Subscriber, register, spawn_fetcher,
};
use crate::store::Store;
use crate::store::fleet::Identity;
use crate::text::cut;

pub(super) fn start(mut plan: Plan, stop: Arc<Stop>) -> Result<Handle> {
    let store = Store::new(plan.config.clone())?;
    let mut events = Events::default();
    let subscriptions =
        plan.listeners.drain(..).map(|listener| events.subscribe(listener)).collect();
    let events = Arc::new(events);
    let mut executor =
        plan.take_executor(Backend::Redis(Arc::clone(&store)), Arc::clone(&events))?;

    #[cfg(feature = "cron")]
    for timetable in crate::job::Timetable::of_all(&plan.cron)? {
        crate::store::cron::change::check_steps(&mut store.pooled(), &timetable)?;
    }

    let (settings, shards) = (plan.settings.clone(), plan.config.shards);
    let node = settings.node_id.clone().unwrap_or_else(generated_id);
    executor.shared.tracking.node.clone_from(&node);
    let shared = Shared {
        identity: Arc::new(Identity { node, owner: random_hex(8) }),
        assignment: Arc::new(SharedAssignment::new(Assignment::new(&settings))),
        settings: Arc::new(settings),
        channel: Arc::new(Channel::new(shards)),
        siblings: (shards > 1).then(|| Arc::new(Siblings::new(shards))),
        threads: Arc::new(Threads::new(stop)),
        events,
    };
    let sessions = register(&shared, &store)?;
    let sources = sessions.iter().map(|session| Arc::clone(session) as _).collect();
    let (channel, threads) = (Arc::clone(&shared.channel), Arc::clone(&shared.threads));
    let pool = Pool::new(executor, sources, channel, threads, plan.settings.stack_bytes);
    let reporter = Arc::<Signal>::default();
    let report_now = Arc::clone(&reporter);
    shared.assignment.on_change(move || report_now.nudge());
    let node =
        Arc::new(Node { shared, pool: Arc::new(pool), sessions, reporter, cron: Arc::default() });
    announce(&node.shared);

    let mut ordered = OrderedThreads::default();
    let started = spawn_all(&node, &plan, &mut ordered, subscriptions);
    match started.and_then(|()| ordered.clone().supervise(&node)) {
        Ok(()) => Ok(Handle::new(node)),
        Err(error) => {
            node.shared.threads.stop.requested.raise();
            ordered.shut_down(&node);
            Err(error)
        }
    }
}

/// The fetcher comes last, so that no job is taken by a node that then fails to start.
fn spawn_all(
    node: &Node,
    plan: &Plan,
    ordered: &mut OrderedThreads,
    subscriptions: Vec<Subscription>,
) -> Result<()> {
    let Node { shared: Shared { threads, siblings, .. }, pool, sessions, .. } = node;
    let heartbeat = plan.config.heartbeat;
    let on_each_shard = || {
        sessions
            .iter()
            .map(|session| (session, Periodic { threads, warnings: &session.warnings, heartbeat }))
    };
    for (session, periodic) in on_each_shard() {
        let mut own = SessionThreads::default();
        let started = spawn_presence(session, &periodic, &mut own);
        ordered.sessions.push(own);
        started?;
    }
    for subscription in subscriptions {
        threads.spawn(LISTENER_THREAD.to_owned(), || subscription.run())?;
    }
    pool.resize(plan.settings.threads)?;
    for (session, periodic) in on_each_shard() {
        periodic.spawn(&session.reaper, Reaper::new(session))?;
        periodic.spawn(&session.scheduler, Scheduler::new(session))?;
    }
    let session = node.first();
    let periodic = Periodic { threads, warnings: &session.warnings, heartbeat };
    if let Some(siblings) = siblings {
        periodic.spawn(&siblings.dispatcher, Dispatcher::new(siblings, sessions))?;
    }
    let tracking = &pool.executor.shared.tracking;
    periodic.spawn(&tracking.tracker, Tracker::new(&session.store, pool))?;
    let reporter = Reporter::new(session, pool, host_name());
    #[cfg(feature = "cron")]
    {
        let (timetables, client) =
            (crate::job::Timetable::of_all(&plan.cron)?, &pool.executor.shared.client);
        let cron =
            crate::runner::duties::CronKeeper::new(timetables, client, session, &reporter.cron);
        periodic.spawn(&node.cron, cron)?;
    }
    ordered.reporter = Some(periodic.spawn(&node.reporter, reporter)?);
    for (session, own) in sessions.iter().zip(&mut ordered.sessions) {
        own.fetcher = Some(spawn_fetcher(session)?);
    }
    Ok(())
}

fn spawn_presence(
    session: &Arc<Session>,
    periodic: &Periodic<'_>,
    own: &mut SessionThreads,
) -> Result<()> {
    own.heartbeat = Some(periodic.spawn(&session.heartbeat, Heartbeat::new(session))?);
    if let Some(grace) = session.runner.settings.disconnect_grace {
        own.subscriber =
            Some(periodic.spawn(&session.subscriber, Subscriber::new(session, grace))?);
    }
    Ok(())
}

fn announce(shared: &Shared) {
    let assignment = shared.assignment.lock().clone();
    let queues = assignment.names();
    log::info!(
        "node {} started: {} threads, queues {}",
        shared.identity.node,
        assignment.threads,
        queues.join(", ")
    );
    for queue in assignment.queue_threads.keys().filter(|queue| !queues.contains(queue)) {
        log::warn!("queue {queue} has a thread cap, but is not among this node's queues");
    }
}

fn host_name() -> String {
    let name = hostname::get().unwrap_or_default().to_string_lossy().into_owned();
    let name =
        cut(&name, 64).replace(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c), "-");
    if name.is_empty() { "host".to_owned() } else { name }
}

/// Containers often share a host name and a pid, hence the random part.
fn generated_id() -> String {
    format!("{}-{}-{}", host_name(), std::process::id(), random_hex(6))
}
