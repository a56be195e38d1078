//! One request, as pages and actions see it.

use super::link::Link;
use super::params::Params;
use super::pointer::{Pointer, is_plain};
use super::reply::Problem;
use crate::admin::{Admin, Entry, Place};

/// What a page or an action has to work with.
pub(super) struct Visit<'a> {
    pub(super) admin: &'a Admin,
    pub(super) base: &'a str,
    /// What was asked for, as the browser would ask for it again.
    pub(super) address: Link,
    pub(super) can_change: bool,
    pub(super) params: Params,
}

impl Visit<'_> {
    /// For a page that only leads to a change. Changes themselves are refused before they are routed.
    pub(super) fn check_can_change(&self) -> Result<(), Problem> {
        self.can_change
            .then_some(())
            .ok_or_else(|| Problem::forbidden("The dashboard is read-only."))
    }

    pub(super) fn link(&self, path: &str) -> Link {
        Link::new(self.base, path)
    }

    /// A place's list, or with a `rest` such as `/delete`, something below it.
    pub(super) fn place_link(&self, place: &Place, rest: &str) -> Link {
        match place {
            Place::Queue(name) => self.link(&format!("/queue{rest}")).with("name", name),
            Place::Blocked(name) => self.link(&format!("/blocked{rest}")).with("name", name),
            Place::Scheduled => self.link(&format!("/scheduled{rest}")),
            Place::Retry => self.link(&format!("/retries{rest}")),
            Place::Dead => self.link(&format!("/dead{rest}")),
        }
    }

    pub(super) fn queue_link(&self, name: &str) -> Link {
        self.place_link(&Place::queue(name), "")
    }

    /// One group's page, or that of all the queue's groups; or with a `rest`, something below it.
    pub(super) fn group_link(&self, queue: &str, key: Option<&str>, rest: &str) -> Link {
        let page = |path| self.place_link(&Place::queue(queue), &format!("{path}{rest}"));
        key.map_or_else(|| page("/groups"), |key| page("/group").with("group", key))
    }

    pub(super) fn job_link(&self, entry: &Entry, rest: &str) -> Link {
        let link = self.place_link(entry.place(), rest).with("job", Pointer::to(entry));
        // The id is what finds the job once it has left this place.
        match entry.id() {
            id if is_plain(&id) || id.len() > 255 => link,
            id => link.with("id", id),
        }
    }

    pub(super) fn sequence_link(&self, key: &str) -> Link {
        self.link("/sequence").with("key", key)
    }

    pub(super) fn batch_link(&self, id: &str) -> Link {
        self.link("/batch").with("id", id)
    }

    pub(super) fn tag_link(&self, tag: &str) -> Link {
        self.link("/history").searching(tag)
    }

    /// Leads to the job with this id, wherever it is by then.
    pub(super) fn id_link(&self, id: &str) -> Link {
        self.link("/job").with("id", id)
    }
}
