//! The scripts treat jobs that are alike as one. Each must still fare as it would alone.

use reverk::{Context, JobError, JobState, NewJob};

use crate::kit::*;
use crate::support::{DEADLINE, wait_for_value};

const JOBS: usize = 600;
const KEYS: usize = 40;
/// These differ from their neighbors.
const LARGE: usize = 205;
const FAILS_ONCE: usize = 310;
const CANCELLED: usize = 415;

fn result_of(number: usize) -> String {
    number.to_string().repeat(if number == LARGE { 3000 } else { 1 })
}

#[test]
fn jobs_that_are_enqueued_and_finish_together_keep_their_own_order_statuses_and_results() {
    let mixes = ["t", "b", "tb", "s", "ts", "sg", "tsg", "tg", "sb", "tsb", "gb"];
    each(mixes, |mix| {
        let [is_tracked, in_batch, in_sequence, in_group] =
            ['t', 'b', 's', 'g'].map(|feature| mix.contains(feature));
        let (fleet, finished) = (Fleet::start(), Log::new());
        let batch = fleet.client.batch().open().unwrap();
        let job = |number: usize| {
            let (mut options, key) = (options(), (number % KEYS).to_string());
            options = if is_tracked { options.track() } else { options };
            options = if in_sequence { options.sequence(&key) } else { options };
            options = if in_group { options.group(&key) } else { options };
            let padding = if number == LARGE { result_of(number) } else { String::new() };
            let job = NewJob::untyped("Work", &(number, padding)).unwrap().options(options);
            if in_batch { job.in_batch(batch.id()) } else { job }
        };
        let receipts = fleet.client.push_all((0..JOBS).map(job)).unwrap();
        fleet.client.close_batch(batch.id()).unwrap();
        let blocked = if in_sequence { JOBS - KEYS } else { 0 };
        assert_eq!(fleet.admin.totals().unwrap().blocked, blocked as u64);
        if is_tracked {
            fleet.client.cancel(receipts[CANCELLED].id()).unwrap();
        }

        let finish = finished.writer();
        let handler = move |(number, _): (usize, String), context: &Context| {
            if number == FAILS_ONCE && context.attempt() == 1 {
                return Err(JobError::retry_in(ms(1), "once"));
            }
            finish(number);
            Ok(context.set_result(&result_of(number))?)
        };
        let _node = fleet.runner().register_untyped("Work", handler).start().unwrap();
        let expected = Vec::from_iter((0..JOBS).filter(|it| !is_tracked || *it != CANCELLED));
        fleet.wait_for_processed(expected.len() as u64 + 1);

        let finished = finished.all();
        assert_eq!(sorted(finished.iter().copied()), expected);
        for key in (0..KEYS).filter(|_| in_sequence) {
            assert!(finished.iter().filter(|number| *number % KEYS == key).is_sorted());
        }
        for &number in expected.iter().filter(|_| is_tracked) {
            let status = fleet.client.status(receipts[number].id()).unwrap().unwrap();
            assert_eq!(status.state(), JobState::Succeeded);
            assert_eq!(status.result::<String>().unwrap(), result_of(number));
            assert_eq!(status.attempt(), if number == FAILS_ONCE { 2 } else { 1 });
            assert_eq!(status.sequence(), in_sequence.then_some(&*(number % KEYS).to_string()));
            assert!(status.created_at().unwrap() <= status.ended_at().unwrap());
        }
        fleet.client.wait(batch.id(), DEADLINE).unwrap();
        let of_member = |member: reverk::BatchMember| (member.result().unwrap(), member.id);
        let members = fleet.client.batch_results(batch.id()).map(|it| of_member(it.unwrap()));
        let of_number = |&number: &usize| (result_of(number), receipts[number].id().to_owned());
        assert_eq!(sorted(members), sorted(expected.iter().filter(|_| in_batch).map(of_number)));

        let statuses = if is_tracked { JOBS + 1 } else { 1 };
        wait_for_value("the records", statuses, || fleet.redis.keys("reverk:status:*").len());
        for pattern in ["reverk:blocked:*", "reverk:group-blocked:*", "reverk:turns*"] {
            assert_eq!(fleet.redis.keys(pattern), [""; 0]);
        }
    });
}
