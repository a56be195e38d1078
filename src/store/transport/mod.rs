//! Reaching Redis: sockets, TLS, Sentinel and Cluster, and running a command or a script.

mod assembly;
mod clock;
pub(in crate::store) mod combiner;
mod connection;
mod link;
mod namespace;
mod probe;
mod replicas;
mod reply;
mod script;
mod shards;
mod socket;
mod store;
#[cfg(feature = "tls")]
mod tls;
mod topology;

pub(crate) use clock::Steadiness;
pub(super) use connection::convert;
pub(super) use link::Request;
pub(crate) use link::{Interrupter, Link};
pub(crate) use reply::Answer;
pub(super) use reply::{Named, names, refusal};
pub(super) use script::{Arguments, Effect, Script, without_nulls};
pub(super) use shards::{RECORD as SHARDS_RECORD, compare_counts};
pub(crate) use store::{Pooled, Store};
