//! An order as durable steps. It survives a kill at any moment, and never charges twice.
//!
//! ```sh
//! cargo run --example saga -- work &
//! cargo run --example saga -- order 7
//! cargo run --example saga -- paid 7
//! ```

use std::env;
use std::time::Duration;

use anyhow::{Result, bail};
use reverk::{Client, Context, Job, JobResult, NewJob, Runner};
use serde::{Deserialize, Serialize};

const TIME_TO_PAY: Duration = Duration::from_secs(3 * 86_400);
/// A shop would wait for a week.
const COOL_OFF: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Fulfil {
    order: u64,
}

impl Job for Fulfil {
    const NAME: &'static str = "Fulfil";
}

#[derive(Serialize, Deserialize)]
struct Ship {
    hold: String,
}

impl Job for Ship {
    const NAME: &'static str = "Ship";
}

#[derive(Serialize, Deserialize)]
struct Payment {
    reference: String,
}

fn fulfil(Fulfil { order }: Fulfil, context: &Context) -> JobResult {
    let hold = context.step("reserve", || call("reserve", &format!("hold-{order}")))?;
    let release = || context.step("release", || call("release", &hold)).map(drop);

    match context.step_at_most_once("charge", || call("charge", &format!("card-{order}"))) {
        // If the charge did go through, the webhook will say so.
        Err(error) if error.is_outcome_unknown() => {}
        Err(error) => return release().and(Err(error)),
        Ok(_) => {}
    }
    let Some(payment) = context.receive::<Payment>("paid", TIME_TO_PAY)? else { return release() };

    let label = match context.child::<String>("ship", &Ship { hold: hold.clone() }) {
        Err(error) if error.is_child_failure() => {
            context.step_at_most_once("refund", || call("refund", &payment.reference))?;
            return release();
        }
        label => label?,
    };
    context.suspend("cool-off", COOL_OFF)?;
    context.step("ask for a review", || call("review", &label))?;
    Ok(context.set_result(&label)?)
}

fn ship(Ship { hold }: Ship, context: &Context) -> JobResult {
    let label = context.step("print", || call("ship", &format!("label-for-{hold}")))?;
    Ok(context.set_result(&label)?)
}

/// Stands in for the warehouse, the bank and the mail server.
fn call(service: &str, subject: &str) -> JobResult<String> {
    println!("{service} {subject}");
    Ok(subject.to_owned())
}

fn main() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["work"] => Runner::from_env()?.register(fulfil).register(ship).run_until_signal()?,
        ["order", order] => {
            let job = NewJob::of(&Fulfil { order: order.parse()? })?;
            Client::from_env()?.push(job.id(format!("order-{order}")))?;
        }
        ["paid", order] => {
            // The bank's webhook may come twice, and the key makes that harmless.
            let (id, payment) =
                (format!("order-{order}"), Payment { reference: format!("pay-{order}") });
            Client::from_env()?.send_once(&id, "paid", &payment, &payment.reference)?;
        }
        _ => bail!("usage: saga work | saga order NUMBER | saga paid NUMBER"),
    }
    Ok(())
}
