//! What enqueue accepts, the handler receives unchanged; the rest is refused with its cause.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use reverk::admin::Place;
use reverk::testing::Harness;
use reverk::{
    Backoff, Client, Config, Context, Dialect, ErrorKind, Job, JobError, NewJob, Outcome, Runner,
    Unique,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::kit::*;

/// Serde's data model. Its `Debug` text differs for any two finite floats, zeros included.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Any {
    Unit,
    Bool(bool),
    Small(i8, u8, i16, u16, i32, u32),
    Large { i: i64, u: u64, wide_i: i128, wide_u: u128 },
    Single(f32),
    Double(f64),
    Text(char, String),
    Bytes(#[serde(serialize_with = "as_bytes")] Vec<u8>),
    Tagged(Tagged),
    Maybe(Option<Box<Any>>),
    Pair((Box<Any>, ())),
    List(Vec<Any>),
    ByName(BTreeMap<String, Any>),
    ByNumber(BTreeMap<i128, Any>),
}

/// Serde reads this by way of a buffer, which is another path for floats.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Floats { single: f32, double: f64 },
}

fn as_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

#[derive(Debug, Serialize, Deserialize)]
struct One<T>(T);

impl<T: Serialize + DeserializeOwned> Job for One<T> {
    const NAME: &'static str = "One";
}

fn any_value() -> impl Strategy<Value = Any> {
    let single = || any::<u32>().prop_map(f32::from_bits).prop_filter("finite", |x| x.is_finite());
    let double = || any::<u64>().prop_map(f64::from_bits).prop_filter("finite", |x| x.is_finite());
    let leaf = prop_oneof![
        Just(Any::Unit),
        any::<bool>().prop_map(Any::Bool),
        any::<(i8, u8, i16, u16, i32, u32)>()
            .prop_map(|n| Any::Small(n.0, n.1, n.2, n.3, n.4, n.5)),
        any::<(i64, u64, i128, u128)>().prop_map(|(i, u, wide_i, wide_u)| Any::Large {
            i,
            u,
            wide_i,
            wide_u
        }),
        single().prop_map(Any::Single),
        double().prop_map(Any::Double),
        (1..1000, 1..1000).prop_map(|(a, b)| Any::Double(f64::from(a) / f64::from(b))),
        (any::<char>(), "(?s).{0,12}").prop_map(|(c, text)| Any::Text(c, text)),
        vec(any::<u8>(), 0..9).prop_map(Any::Bytes),
        (single(), double())
            .prop_map(|(single, double)| Any::Tagged(Tagged::Floats { single, double })),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            proptest::option::of(inner.clone().prop_map(Box::new)).prop_map(Any::Maybe),
            inner.clone().prop_map(|value| Any::Pair((Box::new(value), ()))),
            vec(inner.clone(), 0..5).prop_map(Any::List),
            btree_map("(?s).{0,4}", inner.clone(), 0..4).prop_map(Any::ByName),
            btree_map(any::<i128>(), inner, 0..4).prop_map(Any::ByNumber),
        ]
    })
}

/// The same values on every run.
fn values() -> Vec<Any> {
    let (mut seeded, strategy) = (TestRunner::deterministic(), any_value());
    let edges = [1.0 / 11.0, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324].map(Any::Double);
    let rounds_twice = Any::Tagged(Tagged::Floats { single: 7.038531e-26, double: 0.0 });
    let drawn = (0..400).map(|_| strategy.new_tree(&mut seeded).unwrap().current());
    drawn.chain(edges).chain([rounds_twice]).collect()
}

#[test]
fn every_value_survives_enqueue_schedule_retry_and_reap() {
    for dialect in [Dialect::Sidekiq, Dialect::Verk] {
        let (fleet, values) = (Fleet::start(), values());
        let client = Client::new(fleet.config().dialect(dialect)).unwrap();
        let options = options().backoff(Backoff::fixed(ms(1)));
        let job = |value: &Any| NewJob::of(&One(value.clone())).unwrap().options(options.clone());
        client.push_all(values.iter().map(job)).unwrap();
        let held = fleet.redis.list("queue:default");
        fleet.leave_dead_node(
            "gone",
            "default",
            &held.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        fleet.redis.run(&["DEL", "queue:default"]);
        client.push_all(values.iter().map(job)).unwrap();
        client.push_all(values.iter().map(|value| job(value).delay(ms(50)))).unwrap();

        let seen = Log::new();
        let record = seen.writer();
        let runner = Runner::new(fleet.config().dialect(dialect)).heartbeat(ms(2000));
        let runner = runner.register(move |One(value): One<Any>, context: &Context| {
            record(format!("{value:?}"));
            if context.attempt() == 1 { Err(JobError::retry("once")) } else { Ok(()) }
        });
        let _node = runner.start().unwrap();

        let seen = sorted(seen.wait_for_len(values.len() * 6));
        let sent = sorted(values.iter().flat_map(|value| vec![format!("{value:?}"); 6]));
        seen.iter().zip(&sent).for_each(|(seen, sent)| assert_eq!(seen, sent));
    }
}

#[test]
fn a_number_that_json_cannot_hold_is_refused_and_nothing_is_stored() {
    let fleet = Fleet::start();
    let in_field = Tagged::Floats { single: f32::NEG_INFINITY, double: 0.0 };
    let refusals = [
        (fleet.client.enqueue(&One(f64::NAN)).unwrap_err(), "NaN"),
        (fleet.client.enqueue(&One(Some(f64::INFINITY))).unwrap_err(), "number inf"),
        (fleet.client.enqueue(&One(in_field)).unwrap_err(), "-inf in the field `single`"),
        (fleet.client.enqueue_all(&[One(1.0), One(f64::NAN)]).unwrap_err(), "NaN"),
        (NewJob::untyped("One", &(1, HashMap::from([("k", [f32::NAN])]))).unwrap_err(), "NaN"),
    ];
    for (error, cause) in refusals {
        assert_eq!(error.kind(), ErrorKind::InvalidJob);
        assert_contains(error, cause);
    }
    assert!(fleet.redis.keys("*").is_empty());
}

#[test]
fn a_job_that_does_not_read_back_is_refused_by_the_harness_and_by_debug_builds() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Wide {
        Id { id: u128 },
    }
    #[derive(Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        by_number: BTreeMap<u32, u32>,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Overlapping {
        Narrow { x: u8 },
        Broad { x: u8, y: u8 },
    }
    let (fleet, harness) = (Fleet::start(), Harness::new(Runner::new(Config::default())).unwrap());
    let jobs = [
        NewJob::of(&One(Wide::Id { id: u128::MAX })),
        NewJob::of(&One(Flat { by_number: [(1, 2)].into() })),
        NewJob::of(&One(Some(None::<u8>))),
        NewJob::of(&One(Overlapping::Broad { x: 1, y: 2 })),
    ];
    for job in jobs.map(Result::unwrap) {
        assert_contains(harness.run_attempt(job.clone(), 1).unwrap_err(), "One does not read back");
        assert_contains(harness.client().push(job.clone()).unwrap_err(), "One does not read back");
        assert_eq!(fleet.client.push(job).is_err(), cfg!(debug_assertions));
    }
    assert!(harness.pending().unwrap().is_empty());
}

#[test]
fn a_type_that_skips_or_tidies_its_own_fields_is_accepted() {
    #[derive(Serialize, Deserialize)]
    struct Tidy {
        #[serde(skip)]
        _cache: Vec<u8>,
        #[serde(skip_deserializing)]
        for_ruby: String,
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
        patch: Option<Option<u8>>,
        raw: Box<serde_json::value::RawValue>,
    }
    fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Option<u8>>, D::Error> {
        Option::deserialize(from).map(Some)
    }
    let raw = serde_json::value::RawValue::from_string("[1.50]".into()).unwrap();
    let tidy = Tidy { _cache: vec![1], for_ruby: "x".into(), patch: Some(None), raw };
    let harness = Harness::new(Runner::new(Config::default())).unwrap();
    harness.client().enqueue(&One(tidy)).unwrap();
    let args = &harness.pending().unwrap()[0].job.args_json;
    assert_eq!(args, r#"[{"for_ruby":"x","patch":null,"raw":[1.50]}]"#);
}

#[derive(Debug, Serialize, Deserialize)]
struct Pair(u64, Option<String>);

impl Job for Pair {
    const NAME: &'static str = "Pair";
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    limit: u8,
}

impl Job for Settings {
    const NAME: &'static str = "Settings";
}

/// What the handler was given, or why it was not run.
fn received(class: &str, args: &str) -> String {
    fn show(value: impl Debug, _: &Context) -> reverk::JobResult {
        Err(JobError::discard(format!("{value:?}")))
    }
    let runner = Runner::new(Config::default())
        .register::<Pair>(show)
        .register::<Settings>(show)
        .register::<One<u8>>(show)
        .register_untyped::<(u64, Option<u8>)>("Tuple", show)
        .register_untyped::<Vec<Value>>("Anything", show)
        .register_untyped::<()>("Nothing", show);
    let job = NewJob::untyped_json(class, args).unwrap();
    match Harness::new(runner).unwrap().run_attempt(job, 1).unwrap() {
        Outcome::Discarded { error, .. } | Outcome::Dead { error, .. } => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn optional_arguments_may_be_left_off_the_end() {
    assert_eq!(received("Pair", "[1]"), "Pair(1, None)");
    assert_eq!(received("Tuple", "[1]"), "(1, None)");
    assert_eq!(received("Settings", "[]"), "Settings { limit: 0 }");
}

#[test]
fn a_wrong_number_of_arguments_is_refused_with_both_counts() {
    for (class, args, reason) in [
        ("Pair", r#"[1,"a","new"]"#, "expected 2 argument(s), found 3"),
        ("Pair", "[]", "expected 2 argument(s), found 0"),
        ("Tuple", "[1,2,3]", "expected 2 argument(s), found 3"),
        ("One", "[]", "expected 1 argument(s), found 0"),
        ("Nothing", "[1]", "expected 0 argument(s), found 1"),
        ("Pair", r#"["one"]"#, "invalid type: string"),
        ("Pair", "[1,{}]", "invalid type: map"),
    ] {
        assert_contains(received(class, args), reason);
    }
}

#[test]
fn active_jobs_markers_are_passed_over_unless_the_handler_takes_them() {
    let none = r#"{"_aj_ruby2_keywords":[]}"#;
    assert_eq!(received("Pair", &format!(r#"[1,"a",{none}]"#)), r#"Pair(1, Some("a"))"#);
    assert_eq!(received("Tuple", &format!("[1,{none}]")), "(1, None)");
    assert_eq!(received("Nothing", &format!("[{none}]")), "()");
    assert_eq!(
        received("Settings", r#"[{"limit":3,"_aj_symbol_keys":["limit"]}]"#),
        "Settings { limit: 3 }"
    );
    assert_contains(received("Anything", &format!("[{none}]")), "_aj_ruby2_keywords");
    assert_contains(received("One", r#"[1,{"a":1,"_aj_ruby2_keywords":["a"]}]"#), "found 2");
}

#[test]
fn null_arguments_are_none() {
    let fleet = Fleet::start();
    let job = r#"{"class":"Sweep","args":null}"#;
    fleet.push(NewJob::from_json(job).unwrap());
    assert_contains(&fleet.redis.list("queue:default")[0], r#""args":[]"#);
    fleet.redis.lpush("queue:default", job);
    let _node = fleet.runner().register_untyped("Sweep", |(): (), _| Ok(())).start().unwrap();
    fleet.wait_for_processed(2);
    assert_eq!(fleet.redis.counter("stat:failed"), 0);
}

#[test]
fn a_lock_that_the_first_release_took_on_escaped_text_still_holds() {
    let fleet = Fleet::start();
    fleet.redis.run(&[
        "SET",
        "reverk:unique:f316b5cd6fab6e019edb5d969b51e7978a4d0f0e",
        "holder",
        "PX",
        "600000",
    ]);
    let job = NewJob::untyped_json("Note", r#"["\u00e9"]"#).unwrap();
    let receipt = fleet.push(unique(job, Unique::by_args().newest_wins()));
    assert_eq!((receipt.is_duplicate(), receipt.id()), (true, "holder"));
    assert_eq!(fleet.redis.get("reverk:args:holder").unwrap(), r#"["\u00e9"]"#);
    assert_eq!(fleet.entries(&Place::queue("default")).len(), 0);
}
