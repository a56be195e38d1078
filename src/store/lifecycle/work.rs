//! Carrying on with effects that were too large for one script: see `work.lua`.

use std::time::Duration;

use serde_json::json;

use crate::error::Result;
use crate::store::transport::{Answer, Effect, Link, Named, Script};
use crate::time;

static CARRY_ON: Script = Script::new(Effect::Writes, "lifecycle/carry_on");

pub(crate) const WORK_KEY: &str = "reverk:todo";

/// Does one step, and gives the wait until the next is due, if there is one.
pub(crate) fn carry_on(link: &mut Link) -> Result<Answer<Option<Duration>>> {
    let mut reply: Named = link.run(&CARRY_ON, json!({}))?;
    let next_in = reply.take::<Option<f64>>("next_in")?.map(time::seconds);
    reply.answer(next_in)
}
