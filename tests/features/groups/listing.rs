//! A queue's grouped jobs, as an operator sees and changes them.

use reverk::admin::{Cursor, Entry, Filter, GroupState, Place};

use super::*;

fn label(entry: &Entry) -> String {
    serde_json::from_str::<[String; 1]>(&entry.job().unwrap().args_json).unwrap().concat()
}

/// Three plain jobs, then groups of 1 to 7; and their labels as they are listed.
fn mixed(groups: usize) -> (Fleet, Place, Vec<String>) {
    let fleet = Fleet::start();
    let plain = (0..3).map(|n| (None, format!("plain{n}")));
    let grouped = (0..groups)
        .flat_map(|g| (0..=g % 7).map(move |n| (Some(format!("g{g}")), format!("g{g}-{n}."))));
    let (mut jobs, mut labels) = (Vec::new(), Vec::new());
    for (group, label) in plain.chain(grouped) {
        jobs.push(group.map_or(note(&label), |group| of(&group, note(&label))));
        labels.push(label);
    }
    fleet.client.push_all(jobs).unwrap();
    (fleet, Place::queue("default"), labels)
}

#[test]
fn size_listing_and_search_include_grouped_jobs() {
    let (fleet, queue, labels) = mixed(400);
    let admin = &fleet.admin;
    assert_eq!(admin.queue("default").unwrap().unwrap().size, labels.len() as u64);
    assert_eq!(admin.totals().unwrap().enqueued, labels.len() as u64);
    let entries = fleet.entries(&queue);
    assert_eq!(Vec::from_iter(entries.iter().map(label)), labels);
    assert!(entries.iter().map(Entry::offset).eq(0..labels.len() as u64));

    for offset in [0, 2, 3, 4, 5, 777, labels.len() - 2, labels.len() + 5] {
        let page = admin.list(&queue, offset as u64, 4).unwrap();
        let expected = Vec::from_iter(labels.iter().skip(offset).take(4).cloned());
        assert_eq!(Vec::from_iter(page.entries.iter().map(label)), expected, "at {offset}");
    }
    let found: Vec<_> =
        admin.entries(&queue).matching(Filter::new().text("g398-1.")).map(Result::unwrap).collect();
    assert_eq!(Vec::from_iter(found.iter().map(label)), ["g398-1."]);
    assert_eq!(admin.find(&found[0].id()).unwrap().as_ref().map(label).unwrap(), "g398-1.");
    let key = found[0].key().to_string().parse().unwrap();
    assert_eq!(admin.get(&queue, &[key]).unwrap()[0].as_ref().map(label).unwrap(), "g398-1.");
}

#[test]
fn pages_lead_through_the_groups_and_back() {
    let (fleet, queue, labels) = mixed(20);
    let browse = |cursor: Cursor| {
        let cursor = cursor.to_string().parse().unwrap();
        fleet.admin.browse(&queue, &Filter::new(), cursor, 5).unwrap()
    };
    let forth = std::iter::successors(Some(browse(Cursor::default())), |page| {
        page.after.clone().map(browse)
    });
    let forth: Vec<_> = forth.collect();
    let back = std::iter::successors(forth.last().cloned(), |page| page.before.clone().map(browse));
    let back = Vec::from_iter(back).into_iter().rev().collect();
    for pages in [forth, back] {
        let listed = pages.iter().flat_map(|page| &page.entries).map(label);
        assert_eq!(Vec::from_iter(listed), labels);
        assert!(pages.iter().map(|page| page.range.start).eq((0..labels.len() as u64).step_by(5)));
    }
}

#[test]
fn a_selection_deletes_what_it_counted_in_every_group_and_no_newcomer() {
    let (fleet, queue, labels) = mixed(400);
    let delete = |filter: Filter| {
        let mut selection = fleet.admin.select(&queue, &filter).unwrap();
        fleet.push(of("g6", note("new-1.")));
        while !selection.is_finished() {
            fleet.admin.delete_step(&mut selection).unwrap();
        }
        selection.changed() as usize
    };
    assert!(fleet.admin.delete(&fleet.entries(&queue)[3]).unwrap());
    let seconds = labels.iter().filter(|label| label.ends_with("-1.")).count();
    assert_eq!(delete(Filter::new().text("-1.")), seconds);
    assert_eq!(delete(Filter::new()), labels.len() - seconds);
    assert_eq!(Vec::from_iter(fleet.entries(&queue).iter().map(label)), ["new-1."]);
    assert_eq!(fleet.admin.queue("default").unwrap().unwrap().size, 1);
}

#[test]
fn clearing_a_queue_clears_its_groups_and_then_it_can_be_removed() {
    let (fleet, queue, labels) = mixed(400);
    fleet.admin.pause_group("default", "g1").unwrap();
    fleet.admin.set_group_limit("default", None, Some(2)).unwrap();
    assert_eq!(fleet.admin.clear_group("default", "g6").unwrap(), 7);
    assert_eq!(fleet.admin.clear(&queue).unwrap(), labels.len() as u64 - 7);
    assert!(fleet.admin.remove_queue("default").unwrap());
    assert_eq!(fleet.redis.keys("reverk:group*"), [""; 0]);
}

#[test]
fn groups_are_listed_by_backlog_and_set_the_queues_latency() {
    let fleet = Fleet::start();
    let old = serde_json::json!({
        "class": "Note", "args": ["old"], "enqueued_at": fleet.redis.now() - 3660.0, "reverk": { "group": "old" },
    });
    fleet.redis.lpush("queue:default", old.to_string());
    fill(&fleet, "small", 2, note);
    fill(&fleet, "large", 5, note);
    fleet.admin.pause_group("default", "idle").unwrap();
    let listed = |most| {
        let groups = fleet.admin.groups("default", most).unwrap();
        assert_eq!(groups.waiting, 3);
        Vec::from_iter(groups.groups.into_iter().map(|group| (group.key, group.size, group.state)))
    };
    let row = |key: &str, size, state| (key.to_owned(), size, state);
    let ready = [("large", 5), ("small", 2), ("old", 1)]
        .map(|(key, size)| row(key, size, GroupState::Ready));
    assert_eq!(listed(2), ready[..2]);
    assert_eq!(listed(10), [&ready[..], &[row("idle", 0, GroupState::Paused)]].concat());
    assert!(group(&fleet, "old").latency > HOUR);
    fleet.admin.clear_group("default", "small").unwrap();
    fleet.admin.clear_group("default", "large").unwrap();
    assert!(fleet.admin.queue("default").unwrap().unwrap().latency > HOUR);
}
