//! An admin shows a namespace's shards as one. Jobs are planted, so that their shards are known.

use std::time::Duration;

use reverk::admin::{Admin, Cursor, Entry, Filter, JobInfo, Place, QueueState, Selection};
use reverk::{Config, ErrorKind, Rate};
use serde_json::json;

use crate::kit::{plant_dead_node, push_all};
use crate::support::RedisServer;

struct Shards {
    redis: RedisServer,
    admin: Admin,
}

fn key(shard: usize, name: &str) -> String {
    if shard == 0 { name.to_owned() } else { format!("reverk:shard:{shard}:{name}") }
}

fn job(id: &str, class: &str) -> String {
    json!({"jid": id, "class": class, "args": [], "queue": "q"}).to_string()
}

fn ids(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(Entry::id).collect()
}

impl Shards {
    fn start() -> Self {
        let redis = RedisServer::start();
        redis.run(&["SET", "reverk:shards", "4"]);
        Self { admin: Admin::new(Config::new(redis.url()).shards(4)).unwrap(), redis }
    }

    fn queue(&self, shard: usize, jobs: &[String]) {
        self.redis.run(&["SADD", &key(shard, "queues"), "q"]);
        push_all(&self.redis, &key(shard, "queue:q"), jobs);
    }

    fn listed(&self, place: &Place) -> Vec<String> {
        self.admin.entries(place).map(|entry| entry.unwrap().id()).collect()
    }

    /// Pages to the end and back, and sees that both ways meet exactly these jobs.
    fn assert_pages(&self, place: &Place, filter: &Filter, limit: usize, expected: &[String]) {
        let browse = |from: Cursor| {
            self.admin.browse(place, filter, from.to_string().parse().unwrap(), limit).unwrap()
        };
        let mut page = browse(Cursor::default());
        let mut met = ids(&page.entries);
        assert!(page.before.is_none());
        while let Some(after) = page.after.clone() {
            let next = browse(after);
            assert_eq!(next.range.start, page.range.end);
            met.extend(ids(&next.entries));
            page = next;
        }
        assert_eq!((&met[..], page.range.end), (expected, page.total));
        let mut met = ids(&page.entries);
        while let Some(before) = page.before.clone() {
            page = browse(before);
            met.splice(..0, ids(&page.entries));
        }
        assert_eq!((&met[..], page.range.start), (expected, 0));
    }
}

#[test]
fn sets_are_listed_by_time_over_all_shards_in_both_directions_and_from_any_offset() {
    let (shards, mut random) = (Shards::start(), fastrand::Rng::with_seed(17));
    let mut jobs = Vec::new();
    for n in 0..120 {
        let scores = [7.0, 7_f64.next_up(), 0.0, f64::INFINITY, random.f64() * 20.0];
        let (score, shard) = (scores[random.usize(..8).min(4)], [0, 1, 1, 3][random.usize(..4)]);
        let (id, class) = (format!("j{n:03}"), if n % 4 == 0 { "Rare" } else { "Common" });
        // Jobs of one shard and one time go by their bytes.
        let bytes = format!(r#"{{"jid":"{id}","class":"{class}","args":[]}}"#);
        for set in ["retry", "dead"] {
            shards.redis.run(&["ZADD", &key(shard, set), &score.to_string(), &bytes]);
        }
        jobs.push((score, shard, id, class));
    }
    for place in [Place::Retry, Place::Dead] {
        jobs.sort_by(|a, b| match place {
            Place::Dead => b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)).then(b.2.cmp(&a.2)),
            _ => a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)).then(a.2.cmp(&b.2)),
        });
        let all = Vec::from_iter(jobs.iter().map(|job| job.2.clone()));
        let rare = jobs.iter().filter(|job| job.3 == "Rare").map(|job| job.2.clone());
        assert_eq!(shards.listed(&place), all);
        shards.assert_pages(&place, &Filter::new(), 7, &all);
        shards.assert_pages(&place, &Filter::new().class("Rare"), 4, &Vec::from_iter(rare));
        for offset in (0..=126).step_by(9) {
            let page = shards.admin.list(&place, offset as u64, 5).unwrap();
            assert_eq!(ids(&page.entries), all[offset.min(120)..120.min(offset + 5)]);
        }
        let last = shards.admin.browse(&place, &Filter::new(), Cursor::end(), 5).unwrap();
        assert_eq!((ids(&last.entries), last.range), (all[115..].to_vec(), 115..120));
        let summary = shards.admin.summarize(&place, &Filter::new().class("Rare"), 50).unwrap();
        let among_first = jobs[..50].iter().filter(|job| job.3 == "Rare").count() as u64;
        assert_eq!((summary.lines[0].jobs, summary.unexamined), (among_first, 70));
    }
}

#[test]
fn a_search_misses_nothing_of_a_shard_that_one_call_cannot_finish() {
    let shards = Shards::start();
    let fill = r#"for n = 1, 2500 do
        local job = '{"jid":"a' .. n .. '","args":[],"class":"' .. (n % 1200 == 0 and 'Rare' or 'Common') .. '"}'
        redis.call('ZADD', 'retry', n, job)
        redis.call('LPUSH', 'queue:q', job)
    end"#;
    shards.redis.run(&["EVAL", fill, "0"]);
    shards.redis.zadd(&key(2, "retry"), 1500.0, job("b", "Rare"));
    shards.queue(2, &[job("b", "Rare")]);
    let (rare, named) = (Filter::new().class("Rare"), |ids: [&str; 3]| ids.map(String::from));
    shards.assert_pages(&Place::Retry, &rare, 25, &named(["a1200", "b", "a2400"]));
    shards.assert_pages(&Place::queue("q"), &rare, 25, &named(["a1200", "a2400", "b"]));
}

#[test]
fn a_queue_is_listed_shard_by_shard_and_its_cursors_and_keys_outlast_a_drain() {
    let (shards, place) = (Shards::start(), Place::queue("q"));
    let mut all = Vec::new();
    for shard in [0, 1, 3] {
        let ids = Vec::from_iter((0..10).map(|n| format!("s{shard}-{n}")));
        shards.queue(shard, &Vec::from_iter(ids.iter().map(|id| job(id, "Note"))));
        all.extend(ids);
    }
    let grouped = r#"{"jid":"g","class":"Note","args":[],"queue":"q","reverk":{"group":"g"}}"#;
    shards.admin.client().push(reverk::NewJob::from_json(grouped).unwrap()).unwrap();
    all.insert(10, "g".to_owned());
    assert_eq!(shards.listed(&place), all);
    for limit in [4, 11] {
        shards.assert_pages(&place, &Filter::new(), limit, &all);
    }

    let page = shards.admin.list(&place, 13, 4).unwrap();
    assert_eq!(ids(&page.entries), all[13..17]);
    for shard in [0, 1] {
        shards.redis.run(&["RPOP", &key(shard, "queue:q"), "3"]);
    }
    let next = shards.admin.browse(&place, &Filter::new(), page.after.unwrap(), 6).unwrap();
    assert_eq!(ids(&next.entries), all[17..23]);
    let keys = [0, 1].map(|at| page.entries[at].key().to_string().parse().unwrap());
    let [None, Some(kept)] = &shards.admin.get(&place, &keys).unwrap()[..] else { panic!() };
    assert_eq!((kept.id(), kept.shard()), (all[14].clone(), 1));
    assert!(shards.admin.delete(kept).unwrap());
    assert_eq!(shards.admin.clear(&place).unwrap(), 24);
    assert_eq!(shards.listed(&place), [""; 0]);
}

#[test]
fn a_change_takes_what_was_counted_on_each_shard_and_no_newcomer() {
    let (shards, queue) = (Shards::start(), Place::queue("q"));
    let add = |shard, name: &str| {
        let job = job(&format!("{name}{shard}"), "Note");
        shards.redis.zadd(&key(shard, "dead"), if name == "new" { 1.0 } else { 2.0 }, &job);
        shards.queue(shard, &[job]);
    };
    (0..3).for_each(|shard| add(shard, "old"));
    let select = |place| shards.admin.select(place, &Filter::new()).unwrap().to_token();
    let tokens = [(&queue, select(&queue)), (&Place::Dead, select(&Place::Dead))];
    (0..4).for_each(|shard| add(shard, "new"));
    // One that has left must not make room for a newcomer.
    shards.redis.run(&["RPOP", "queue:q"]);

    for ((place, mut token), changed) in tokens.into_iter().zip([2, 3]) {
        let resume = |token: &str| Selection::resume(place, &Filter::new(), token).unwrap();
        while !resume(&token).is_finished() {
            let mut selection = resume(&token);
            let step = if *place == queue { Admin::delete_step } else { Admin::retry_step };
            step(&shards.admin, &mut selection).unwrap();
            token = selection.to_token();
        }
        assert_eq!((resume(&token).counted(), resume(&token).changed()), (3, changed));
        assert_eq!(shards.listed(place), ["new0", "new1", "new2", "new3"]);
    }
    assert_eq!(shards.listed(&queue), ["new0", "old0", "new1", "old1", "new2", "old2", "new3"]);
    let [JobInfo { entry: Some(found), .. }] = &shards.admin.find_all("old2").unwrap()[..] else {
        panic!()
    };
    assert_eq!((found.place(), found.shard()), (&queue, 2));
}

#[test]
fn figures_add_up_and_can_be_broken_down() {
    let Shards { redis, admin } = &Shards::start();
    let (now, today) = (redis.now(), admin.history(1).unwrap().remove(0).date);
    for shard in 1..4 {
        let enqueued_at = (now - 100.0 * shard as f64) * if shard == 3 { 1000.0 } else { 1.0 };
        let waiting = json!({"class": "Note", "args": [], "enqueued_at": enqueued_at});
        push_all(redis, &key(shard, "queue:q"), &vec![waiting.to_string(); shard]);
        redis.run(&["SADD", &key(shard, "verk_nodes"), "n"]);
        redis.run(&["SET", &key(shard, "verk:node:n"), "alive"]);
        redis.run(&["SADD", &key(shard, "verk:node:n:queues"), "q"]);
        redis.lpush(&key(shard, "inprogress:q:n"), job("held", "Note"));
        for counter in ["stat:processed", "stat:processed:q", &format!("stat:processed:{today}")] {
            redis.run(&["SET", &key(shard, counter), "10"]);
        }
        for ago in [20.0, 10.0] {
            let death = json!({"node": "m", "at": now - ago + shard as f64, "jobs": ago as u64});
            redis.lpush(&key(shard, "reverk:deaths"), death.to_string());
        }
    }
    plant_dead_node(redis, "gone", "other", &[job("left", "Note")]);
    redis.lpush(&key(2, "inprogress:q:lost"), job("orphan", "Note"));

    let overview = admin.overview().unwrap();
    let totals = &overview.totals;
    assert_eq!((totals.enqueued, totals.busy, totals.processed, totals.nodes), (6, 4, 30, 1));
    assert_eq!(*totals, admin.totals().unwrap());
    assert_eq!(Vec::from_iter(overview.shards.iter().map(|it| it.totals.enqueued)), [0, 1, 2, 3]);
    let queue = admin.queue("q").unwrap().unwrap();
    assert_eq!((queue.size, queue.busy, queue.processed), (6, 3, 30));
    assert!((300..400).contains(&queue.latency.as_secs()), "{queue:?}");
    let nodes = admin.nodes().unwrap().into_iter().map(|node| (node.id, node.held));
    assert_eq!(Vec::from_iter(nodes), [("gone".to_owned(), 1), ("n".to_owned(), 3)]);
    assert_eq!(admin.history(2).unwrap().iter().map(|day| day.processed).sum::<u64>(), 30);
    assert_eq!(
        Vec::from_iter(admin.recent_deaths().unwrap().iter().map(|it| it.recovered)),
        [30, 60]
    );

    let [orphan] = &admin.orphans().unwrap()[..] else { panic!() };
    assert_eq!((orphan.shard, admin.restore(orphan).unwrap()), (2, 1));
    assert_eq!(admin.shard(2).unwrap().totals().unwrap().enqueued, 3);
    assert_eq!(admin.shard(4).unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn controls_reach_every_shard_and_a_difference_is_pointed_out() {
    let shards @ Shards { redis, admin } = &Shards::start();
    let state = || admin.queue("q").unwrap().map(|queue| queue.state);
    admin.shard(1).unwrap().pause("q").unwrap();
    admin.set_limit("q", Some(3)).unwrap();
    admin.set_rate_limit("q", Some(Rate::new(5, Duration::from_secs(1)))).unwrap();
    for control in ["reverk:paused:q", "reverk:limit:q", "reverk:rate:q"] {
        assert!((0..4).all(|shard| redis.exists(&key(shard, control))), "{control}");
    }
    assert_eq!(state(), Some(QueueState::Unused));
    shards.queue(3, &[job("j", "Note")]);
    assert_eq!(state(), Some(QueueState::Paused));

    redis.run(&["DEL", &key(2, "reverk:paused:q")]);
    let problem = admin.queues().unwrap().remove(0).problem.unwrap();
    assert!(problem.contains("shards differ"), "{problem}");
    admin.pause("q").unwrap();
    assert_eq!(state(), Some(QueueState::Paused));

    assert_eq!(admin.shard(0).unwrap().remove_queue("q").unwrap_err().kind(), ErrorKind::Config);
    admin.clear(&Place::queue("q")).unwrap();
    assert!(admin.remove_queue("q").unwrap());
    assert!(redis.keys("*").iter().all(|key| key.ends_with("reverk:shards")));
}
