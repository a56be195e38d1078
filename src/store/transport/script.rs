//! Lua scripts, and their arguments.

use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::assembly::{Assembled, alone, assemble, number_of};

/// Whether a request that gets no answer may have changed anything.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Reads,
    Writes,
}

pub(crate) struct Script {
    pub(super) effect: Effect,
    name: &'static str,
    has_prelude: bool,
    assembled: OnceLock<(Arc<Assembled>, Option<usize>)>,
}

impl Script {
    /// `name` is the path of a Lua file under `src/store`, without its ending.
    pub const fn new(effect: Effect, name: &'static str) -> Self {
        Self { effect, name, has_prelude: true, assembled: OnceLock::new() }
    }

    /// For a file that requires no other, and whose first argument need not be JSON.
    pub const fn without_prelude(effect: Effect, name: &'static str) -> Self {
        Self { effect, name, has_prelude: false, assembled: OnceLock::new() }
    }

    /// What Redis is to run, and the argument that must follow all others, if there is one.
    pub(super) fn assembled(&self) -> &(Arc<Assembled>, Option<usize>) {
        self.assembled.get_or_init(|| {
            let file = number_of(self.name);
            if self.has_prelude { (assemble(file), Some(file)) } else { (alone(file), None) }
        })
    }
}

/// A script's arguments: a JSON request, then jobs as bytes, which Lua never decodes.
#[derive(Default)]
pub(crate) struct Arguments<'a> {
    pub request: Vec<u8>,
    pub blobs: Vec<&'a [u8]>,
}

impl<'a> Arguments<'a> {
    /// Adds bytes, and returns their index in ARGV.
    pub fn attach(&mut self, blob: &'a [u8]) -> usize {
        self.blobs.push(blob);
        self.blobs.len() + 1
    }

    pub fn with(mut self, request: &impl Serialize) -> Self {
        self.request = serde_json::to_vec(request).unwrap_or_default();
        self
    }

    /// As `with`, dropping nulls: Lua would read them as true.
    pub fn with_json(self, request: serde_json::Value) -> Self {
        self.with(&without_nulls(request))
    }
}

impl From<serde_json::Value> for Arguments<'_> {
    fn from(request: serde_json::Value) -> Self {
        Self::default().with_json(request)
    }
}

pub(crate) fn without_nulls(mut value: serde_json::Value) -> serde_json::Value {
    drop_nulls(&mut value);
    value
}

fn drop_nulls(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        serde_json::Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
