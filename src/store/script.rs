//! The Lua scripts, each joined to the shared pieces that it uses.

use std::sync::OnceLock;

use serde::Serialize;
use sha1_smol::Sha1;

use super::link::Effect;
use crate::job::Lock;

pub(super) struct Script {
    pub source: &'static str,
    pub effect: Effect,
    digest: OnceLock<String>,
}

impl Script {
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| Sha1::from(self.source).digest().to_string())
    }
}

// The body runs under pcall so that its errors reach us as they were raised, on every version.
macro_rules! scripts {
    ($($name:ident: $effect:ident $file:literal $(+ $library:literal)*;)*) => {$(
        pub(super) static $name: Script = Script {
            source: concat!(
                include_str!("lua/lib/prelude.lua"),
                $(include_str!(concat!("lua/lib/", $library, ".lua")),)*
                "local ok, reply = pcall(function()\n",
                include_str!(concat!("lua/", $file, ".lua")),
                "end)\nif ok then return reply end\nreturn redis.error_reply(tostring(reply))\n",
            ),
            effect: Effect::$effect,
            digest: OnceLock::new(),
        };
    )*};
}

scripts! {
    ACCUSE: Writes "accuse" + "rate";
    BEAT: Writes "beat";
    CLEAR: Writes "clear" + "lists" + "places" + "locks";
    DECLARE_LIMITS: Writes "declare_limits";
    DUE: Reads "due" + "lists";
    ENQUEUE: Writes "enqueue" + "sets" + "locks";
    EXCHANGE: Writes "exchange" + "lists" + "session" + "rate";
    NODE_STATE: Reads "node_state";
    OPEN: Writes "open" + "lists";
    ORPHANS: Reads "orphans";
    OVERVIEW: Reads "overview";
    PAGE: Reads "page" + "lists" + "places";
    PROMOTE: Writes "promote" + "sets" + "crashes";
    PUBLISH: Writes "publish";
    QUEUE_STATE: Reads "queue_state";
    REAP: Writes "reap" + "lists";
    REGISTER_LIST: Writes "register_list";
    REMOVE: Writes "remove" + "lists" + "places" + "locks";
    RESIGN: Writes "resign";
    SET_CONTROL: Writes "set_control";
    SETTLE: Writes "settle" + "lists" + "session" + "sets" + "locks" + "crashes";
    SIDEKIQ_PRESENCE: Writes "sidekiq_presence";
    START_UNIQUE: Writes "start_unique" + "locks";
    SURVEY: Writes "survey";
}

#[cfg(feature = "cron")]
scripts! {
    CRON_MARK: Writes "cron_mark";
}

/// A script's arguments: a JSON request, then jobs as bytes, which Lua never decodes.
#[derive(Default)]
pub(super) struct Arguments<'a> {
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
    pub fn with_json(self, mut request: serde_json::Value) -> Self {
        drop_nulls(&mut request);
        self.with(&request)
    }
}

impl From<serde_json::Value> for Arguments<'_> {
    fn from(request: serde_json::Value) -> Self {
        Self::default().with_json(request)
    }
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

/// A unique lock as `lua/lib/locks.lua` takes it.
#[derive(Serialize)]
pub(super) struct LockArgument<'a> {
    digest: &'a str,
    id: &'a str,
    ttl_ms: u64,
}

impl<'a> LockArgument<'a> {
    pub fn new(id: &'a str, lock: &'a Lock) -> Self {
        // The lock may have come from a job's JSON, and Redis refuses a time that is out of range.
        let ttl_ms = crate::time::millis(std::time::Duration::from_millis(lock.ttl_ms.max(1)));
        Self { digest: &lock.digest, id, ttl_ms }
    }
}
