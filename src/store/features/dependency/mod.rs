//! Jobs and batches that come after others.

use serde_json::json;

use crate::error::Result;
use crate::job::{Callback, JobState, Workflow, WorkflowStep};
use crate::store::transport::{Effect, Link, Named, Script, convert};

static RELEASE: Script = Script::new(Effect::Writes, "features/dependency/release");
static WORKFLOW: Script = Script::new(Effect::Reads, "features/dependency/workflow");

const WORKFLOW_STEPS: usize = 60;

/// Says whether it was waiting.
pub(crate) fn release(link: &mut Link, id: &str) -> Result<bool> {
    link.run(&RELEASE, json!({ "id": id }))
}

pub(crate) fn workflow(link: &mut Link, id: &str) -> Result<Option<Workflow>> {
    let mut reply: Named = link.run(&WORKFLOW, json!({ "id": id, "most": WORKFLOW_STEPS }))?;
    let found: Vec<redis::Value> = reply.take("steps")?;
    let steps: Vec<_> = found.into_iter().map(|it| step(convert(it)?)).collect::<Result<_>>()?;
    let is_partial = reply.take("is_partial")?;
    Ok((!steps.is_empty()).then_some(Workflow { steps, is_partial }))
}

fn step(mut step: Named) -> Result<WorkflowStep> {
    let role: Option<String> = step.take("callback")?;
    Ok(WorkflowStep {
        id: step.take("id")?,
        title: String::from_utf8_lossy(&step.take::<Vec<u8>>("title")?).into_owned(),
        state: JobState::from_name(&step.take::<String>("state")?)?,
        is_batch: step.take("is_batch")?,
        after: step.take("after")?,
        waits_for: step.take("waits_for")?,
        batch: step.take("batch")?,
        callback: match role.as_deref() {
            Some("complete") => Some(Callback::Complete),
            Some("success") => Some(Callback::Success),
            _ => None,
        },
    })
}
