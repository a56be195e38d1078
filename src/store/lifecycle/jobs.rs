//! Describes jobs to a script, so that Lua decodes no JSON for each job: see `jobs.lua`.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::config::names::MAX_NAME_BYTES;
use crate::job::{Callback, Extras, Features};
use crate::store::transport::Arguments;
use crate::text::cut;

/// What many jobs have in common. A record keeps this as it is sent.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
struct Terms<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    track: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    keep_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<&'a str>,
    /// The batch whose callback it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    callback_of: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callback: Option<Callback>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    even_if_failed: bool,
    /// Whether its death halts its sequence.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    halts: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    unique: Option<LockTerms<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<&'a str>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct LockTerms<'a> {
    digest: &'a str,
    ttl_ms: u64,
}

/// One job's value in a column. Lua would read a null as true.
#[derive(PartialEq, Serialize)]
#[serde(untagged)]
pub(in crate::store) enum Cell<'a> {
    Flag(bool),
    Count(u64),
    Time(f64),
    Text(&'a str),
    Texts(&'a [String]),
    Json(serde_json::Value),
}

/// Jobs in columns. `set` and `attach` act on the job that was added last.
#[derive(Default)]
pub(in crate::store) struct JobTable<'a> {
    numbers: HashMap<Terms<'a>, usize>,
    /// Those of the last job, which the next is likely to share.
    last_terms: Terms<'a>,
    sent: Sent<'a>,
    arguments: Arguments<'a>,
}

#[derive(Default, Serialize)]
struct Sent<'a> {
    terms: Vec<String>,
    count: usize,
    /// For each job, the number of its terms; or nothing, if all have the same.
    kinds: Vec<usize>,
    shared: BTreeMap<&'static str, Cell<'a>>,
    columns: BTreeMap<&'static str, Vec<Cell<'a>>>,
    /// Columns of indexes into ARGV.
    attached: BTreeMap<&'static str, Vec<Cell<'a>>>,
    /// The first value of each column that only counts up by one, and is therefore sent empty.
    counted: BTreeMap<&'static str, u64>,
    /// The columns in which some job has no value.
    partial: Vec<&'static str>,
    /// The size of the longest bytes that are attached.
    longest: usize,
}

impl<'a> JobTable<'a> {
    /// `job` is the id, the class and the extras of one that has features.
    pub fn add(&mut self, queue: Option<&'a str>, job: Option<(&'a str, &'a str, &'a Extras)>) {
        let Some((id, class, extras)) = job else {
            return self.add_terms(Terms { queue, ..Terms::default() });
        };
        let callback_of = extras.callback.and(extras.after.first()).map(String::as_str);
        self.add_terms(Terms {
            queue,
            class: extras.track.then(|| cut(class, MAX_NAME_BYTES)),
            track: extras.track,
            keep_ms: extras.keep_ms,
            batch: extras.batch.as_deref(),
            callback_of,
            callback: callback_of.and(extras.callback),
            even_if_failed: extras.even_if_failed,
            halts: extras.halt_sequence == Some(true),
            unique: (extras.unique.as_ref())
                .map(|lock| LockTerms { digest: &lock.digest, ttl_ms: lock.ttl_ms }),
            checkpoint: extras.checkpoint.as_deref(),
        });
        // Another program may have written any text here.
        let name =
            |text: Option<&'a str>| text.filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len()));
        self.set("id", name(Some(id).filter(|_| extras.goes_by_id())).map(Cell::Text));
        self.set("sequence", name(extras.sequence.as_deref()).map(Cell::Text));
        self.set("group", name(extras.group.as_deref()).map(Cell::Text));
    }

    /// Adds a job that comes from a sorted set.
    pub fn add_stored(&mut self, queue: Option<&'a str>, job: Option<&'a Features>) {
        self.add(queue, job.map(|job| (&*job.id, &*job.class, &*job.extras)));
        self.flag("may_have_record", job.is_some());
    }

    fn add_terms(&mut self, terms: Terms<'a>) {
        if let Some(&number) = self.sent.kinds.last().filter(|_| terms == self.last_terms) {
            return self.sent.kinds.push(number);
        }
        self.last_terms = terms.clone();
        let texts = &mut self.sent.terms;
        let number = self.numbers.entry(terms).or_insert_with_key(|terms| {
            texts.push(serde_json::to_string(terms).unwrap_or_default());
            texts.len()
        });
        self.sent.kinds.push(*number);
    }

    pub fn set(&mut self, name: &'static str, value: Option<Cell<'a>>) {
        if let Some(value) = value {
            put(self.sent.columns.entry(name).or_default(), self.sent.kinds.len(), value);
        }
    }

    pub fn flag(&mut self, name: &'static str, is_set: bool) {
        self.set(name, is_set.then_some(Cell::Flag(true)));
    }

    /// For bytes, which travel apart from the JSON.
    pub fn attach(&mut self, name: &'static str, bytes: &'a [u8]) {
        let index = Cell::Count(self.arguments.attach(bytes) as u64);
        self.sent.longest = self.sent.longest.max(bytes.len());
        put(self.sent.attached.entry(name).or_default(), self.sent.kinds.len(), index);
    }

    /// `request` is the rest of the script's request, to which the table is added as `jobs`.
    pub fn into_arguments(mut self, request: impl Serialize) -> Arguments<'a> {
        #[derive(Serialize)]
        struct Request<'a, T> {
            jobs: Sent<'a>,
            #[serde(flatten)]
            rest: T,
        }
        self.sent.shorten();
        self.arguments.with(&Request { jobs: self.sent, rest: request })
    }
}

impl Sent<'_> {
    /// Says once what would be the same for every job.
    fn shorten(&mut self) {
        self.count = self.kinds.len();
        if self.terms.len() == 1 {
            self.kinds.clear();
        }
        self.columns.retain(|name, column| {
            // Lua takes an id away from a job by clearing the field, which a shared one would outlast.
            let is_same = *name != "id" && column.windows(2).all(|pair| pair[0] == pair[1]);
            let is_shared = is_same && column.len() == self.count;
            if is_shared {
                self.shared.insert(name, column.swap_remove(0));
            }
            !is_shared
        });
        for (name, column) in self.columns.iter_mut().chain(&mut self.attached) {
            if column.len() < self.count || column.contains(&Cell::Flag(false)) {
                self.partial.push(name);
            }
            if let Some(&Cell::Count(first)) = column.first()
                && column.len() == self.count
                && column.iter().zip(first..).all(|(cell, number)| *cell == Cell::Count(number))
            {
                self.counted.insert(name, first);
                column.clear();
            }
        }
    }
}

fn put<'a>(column: &mut Vec<Cell<'a>>, row: usize, value: Cell<'a>) {
    column.resize_with(row - 1, || Cell::Flag(false));
    column.push(value);
}
