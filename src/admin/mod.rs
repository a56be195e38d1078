//! Inspecting and operating a fleet from outside.
//!
//! ```no_run
//! use reverk::admin::{Admin, Place};
//!
//! let admin = Admin::from_env()?;
//! for queue in admin.queues()? {
//!     println!("{}: {} waiting, {} busy", queue.name, queue.size, queue.busy);
//! }
//! admin.retry_where(&Place::Dead, |entry| entry.job().is_some_and(|job| job.class == "SendInvoice"))?;
//! # Ok::<(), reverk::Error>(())
//! ```

mod batches;
mod bulk;
mod cause;
mod controls;
mod counted;
mod cron;
mod cursor;
mod deaths;
mod entry;
mod filter;
mod find;
mod findings;
mod fleet;
mod groups;
mod histogram;
mod history;
mod job_info;
mod jobs;
mod metrics;
mod orphans;
mod overview;
mod page;
mod queues;
mod quiet;
mod repair;
mod selection;
mod sequences;
mod server;
mod shards;
mod split;
mod stranded;
mod summary;
mod transfer;
mod walk;
mod words;

use std::fmt;
use std::sync::Arc;

pub use cron::CronInfo;
pub use cursor::{Cursor, EntryKey};
pub use deaths::NodeDeath;
pub use entry::{Entry, Place};
pub use filter::Filter;
pub use findings::{Finding, Severity, Subject};
pub use fleet::{CheckIn, NodeInfo, RunningJob, Suspect};
pub use groups::{GroupInfo, GroupState, Groups};
pub use histogram::Histogram;
pub use job_info::{Followers, JobInfo};
pub use metrics::{ClassMetrics, ClassPeriod};
pub use orphans::Orphan;
pub use overview::{Day, Overview, ShardInfo, Totals};
pub use page::Page;
pub use queues::{QueueInfo, QueueState};
pub use selection::Selection;
pub use sequences::SequenceInfo;
pub use server::ServerInfo;
pub use shards::MissingShard;
pub use stranded::{Stranded, StrandedCheck};
pub use summary::{Summary, SummaryLine};
pub use transfer::{Exported, Imported};
pub use walk::Entries;

use crate::client::{Backend, Client};
use crate::config::Config;
use crate::error::Result;
pub use crate::job::{Callback, Workflow, WorkflowStep};
use crate::store::Store;
use crate::store::admin::{Discovery, LastSaved};

/// An operator's view of one namespace. Cheap to clone, and safe to share between threads.
///
/// Every call works in short steps, so that nodes keep running however much there is to go through.
#[derive(Clone)]
pub struct Admin {
    /// Shard 0, which has all that is not spread.
    store: Arc<Store>,
    /// Every shard.
    stores: Arc<[Arc<Store>]>,
    /// The shards that figures and listings take in: one at least, in order.
    covered: Arc<[usize]>,
    missing: Arc<[MissingShard]>,
    discovery: Arc<Discovery>,
    last_saved: Arc<LastSaved>,
    recent: [findings::Recent; 2],
}

impl Admin {
    /// An admin for this configuration, which is checked now. It connects when first used.
    pub fn new(config: Config) -> Result<Self> {
        let store = Store::new(config)?;
        let stores: Arc<[_]> = store.shards().into();
        let (covered, missing) = ((0..stores.len()).collect(), Arc::default());
        Ok(Self {
            store,
            stores,
            covered,
            missing,
            discovery: Arc::default(),
            last_saved: Arc::default(),
            recent: Default::default(),
        })
    }

    /// An admin configured by `REDIS_URL` and the `REVERK_*` variables.
    pub fn from_env() -> Result<Self> {
        Self::new(Config::from_env()?)
    }

    /// A client that shares this admin's connections.
    pub fn client(&self) -> Client {
        Client::with_backend(Backend::Redis(Arc::clone(&self.store)), Vec::new())
    }

    /// The namespace, if there is one.
    pub fn namespace(&self) -> Option<&str> {
        self.store.config().namespace.as_deref()
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").field("config", &self.store.config()).finish()
    }
}
