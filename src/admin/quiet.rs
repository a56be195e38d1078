//! Asking one node to take no more jobs.

use super::Admin;
use crate::error::{Error, Result};
use crate::store::admin;
use crate::text::Printable;

impl Admin {
    /// Asks a node to finish the jobs that it is running and take no more, as
    /// [`Handle::quiet`](crate::Handle::quiet) does. It hears at its next heartbeat: see
    /// [`NodeInfo::asked_to_be_quiet`](super::NodeInfo::asked_to_be_quiet).
    ///
    /// False if no live node has this id. One that would not hear, such as Verk's,
    /// is refused with [`ErrorKind::Config`](crate::ErrorKind::Config).
    pub fn quiet(&self, node: &str) -> Result<bool> {
        self.ask_for_quiet(node, true)
    }

    /// Undoes [`quiet`](Self::quiet), on the same terms, whoever made the node quiet.
    pub fn unquiet(&self, node: &str) -> Result<bool> {
        self.ask_for_quiet(node, false)
    }

    fn ask_for_quiet(&self, id: &str, is_quiet: bool) -> Result<bool> {
        match self.shard(0)?.nodes()?.into_iter().find(|node| node.id == id && node.is_alive) {
            None => Ok(false),
            Some(node) if node.can_be_quiet => {
                admin::ask_for_quiet(&mut self.store.pooled(), id, is_quiet)
            }
            Some(_) => Err(Error::config(format!(
                "the node \"{}\" has not reported that it takes this request: it is Verk's, or \
                 still starting",
                Printable(id)
            ))),
        }
    }
}
