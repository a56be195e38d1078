//! Every way of reaching Redis that docs/operating/servers.md describes, against real servers.

#[path = "../support/mod.rs"]
mod support;

mod acl;
#[cfg(feature = "tls")]
mod certificates;
mod cluster;
mod idle;
mod login;
mod lookalikes;
#[cfg(all(feature = "cli", feature = "web"))]
mod operating_shards;
mod probe;
mod quick_recovery;
mod replicas;
mod rig;
mod saving;
mod sentinel;
mod shards;
#[cfg(feature = "tls")]
mod tls;
#[cfg(all(feature = "cli", feature = "tls", feature = "web"))]
mod tools;
#[cfg(feature = "cron")]
mod tour;
