//! A handler is registered under an ActiveJob's own class name.

use reverk::{Config, Context, Job, JobError, Runner};
use serde::{Deserialize, Serialize};

use crate::ruby::{ACTIVE_JOB_APP, make_due, ruby_in, sidekiq};
use crate::support::{DEADLINE, RedisServer, wait_for_value};

/// Ruby's keyword arguments come last, as an object.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Invoice(u64, Keywords);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Keywords {
    currency: String,
}

impl Job for Invoice {
    const NAME: &'static str = "Billing::InvoiceJob";
}

#[test]
fn the_handler_gets_the_jobs_own_class_and_arguments() {
    let redis = RedisServer::start();
    ruby_in(
        ACTIVE_JOB_APP,
        &redis,
        "Billing::InvoiceJob.perform_later(1, currency: 'EUR')
         Billing::InvoiceJob.set(wait: 1).perform_later(2, currency: 'JPY').job_id",
    );
    let (ran, runs) = crossbeam_channel::unbounded();

    let _runner = Runner::new(Config::new(redis.url()))
        .threads(1)
        .register(move |job: Invoice, context: &Context| {
            Ok(ran.send((context.class().to_owned(), job))?)
        })
        .start()
        .unwrap();

    for (order, currency) in [(1, "EUR"), (2, "JPY")] {
        let job = Invoice(order, Keywords { currency: currency.into() });
        assert_eq!(runs.recv_timeout(DEADLINE), Ok((Invoice::NAME.to_owned(), job)));
    }
}

#[test]
fn one_that_fails_here_is_still_an_active_job_for_ruby() {
    let redis = RedisServer::start();
    ruby_in(ACTIVE_JOB_APP, &redis, "Billing::InvoiceJob.perform_later(3, currency: 'CHF').job_id");
    let runner = Runner::new(Config::new(redis.url()))
        .register(|_: Invoice, _: &Context| Err(JobError::retry("not here")))
        .start()
        .unwrap();
    wait_for_value("jobs awaiting a retry", 1, || redis.zcard("retry"));
    runner.shutdown().unwrap();

    make_due(&redis, "retry");
    ruby_in(ACTIVE_JOB_APP, &redis, "poll");

    sidekiq(ACTIVE_JOB_APP, &redis, "default").wait_for_line("invoice 3 CHF");
}
