//! Which jobs of a place a request is about: its filter, and where in the list it starts.

use super::Visit;
use super::link::Link;
use super::reply::Problem;
use crate::admin::{Cursor, Filter, Place};

/// One condition of a filter, as a field of the query.
pub(super) struct Condition {
    pub field: &'static str,
    /// Comes between "jobs" and the value.
    pub phrase: &'static str,
    add: fn(Filter, &str) -> Filter,
}

const CONDITIONS: [Condition; 6] = [
    Condition { field: "class", phrase: "of the class", add: |filter, text| filter.class(text) },
    Condition { field: "queue", phrase: "of the queue", add: |filter, text| filter.queue(text) },
    Condition { field: "group", phrase: "in the group", add: |filter, text| filter.group(text) },
    Condition { field: "error", phrase: "with the error", add: |filter, text| filter.error(text) },
    Condition { field: "cause", phrase: "with the cause", add: |filter, text| filter.cause(text) },
    Condition { field: "q", phrase: "with the text", add: |filter, text| filter.text(text) },
];

/// Fields that name another page than the list to return to.
const RETURNS: [&str; 2] = ["to_job", "to_sequence"];

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub visit: &'a Visit<'a>,
    pub place: &'a Place,
}

impl<'a> View<'a> {
    pub fn of(visit: &'a Visit<'a>, place: &'a Place) -> Result<Self, Problem> {
        visit.params.cursor().map(|_| Self { visit, place })
    }

    /// Those that the request gives, with their values. A field left blank is no condition.
    pub fn conditions(&self) -> impl Iterator<Item = (&'static Condition, &'a str)> + use<'a> {
        let params = &self.visit.params;
        let given = CONDITIONS.iter().filter_map(|it| Some((it, params.get(it.field)?)));
        // Blanks may be part of a group's key, which comes from a link.
        let given =
            given.map(|(it, text)| (it, if it.field == "group" { text } else { text.trim() }));
        given.filter(|(_, value)| !value.is_empty())
    }

    pub fn filter(&self) -> Filter {
        self.conditions().fold(Filter::new(), |filter, (it, value)| (it.add)(filter, value))
    }

    /// The list, or with a `rest` such as `/delete` something below it, with this filter.
    pub fn link(&self, rest: &str) -> Link {
        self.link_without(rest, "")
    }

    pub fn link_without(&self, rest: &str, field: &str) -> Link {
        let kept = self.conditions().filter(|(it, _)| it.field != field);
        kept.fold(self.visit.place_link(self.place, rest), |link, (it, value)| {
            link.with(it.field, value)
        })
    }

    /// The page from which a change to all the matches was asked for.
    pub fn origin(&self) -> Link {
        match self.is_from_summary() {
            true => self.visit.place_link(self.place, "/summary"),
            false => self.link(""),
        }
    }

    pub fn is_from_summary(&self) -> bool {
        self.visit.params.get("from") == Some("summary")
    }

    /// The page from which a change to chosen jobs was asked for.
    pub fn origin_here(&self) -> Link {
        match RETURNS.map(|field| self.visit.params.get(field)) {
            [Some(id), _] => self.visit.id_link(id),
            [_, Some(key)] => self.visit.sequence_link(key),
            _ => self.link_here(""),
        }
    }

    /// As `link`, at this position too, and with the way back.
    pub fn link_here(&self, rest: &str) -> Link {
        let params = &self.visit.params;
        let at = params.cursor().ok().filter(|at| *at != Cursor::default());
        let link = at.into_iter().fold(self.link(rest), |link, at| link.with("at", at));
        let given = RETURNS.into_iter().filter_map(|field| Some((field, params.get(field)?)));
        given.fold(link, |link, (field, value)| link.with(field, value))
    }
}
