//! Carrying on with effects that were too large for one script: see `shared/work.lua`.

use std::time::Duration;

use serde_json::json;

use super::transport::{Answer, Effect, Link, Named, Script};
use crate::error::Result;
use crate::time;

static CARRY_ON: Script = Script::new(Effect::Writes, "work/carry_on");

/// Does one step, and gives the wait until the next is due, if there is one.
pub(crate) fn carry_on(link: &mut Link) -> Result<Answer<Option<Duration>>> {
    let mut reply: Named = link.run(&CARRY_ON, json!({}))?;
    let next_in = reply.take::<Option<f64>>("next_in")?.map(time::seconds);
    reply.answer(next_in)
}
