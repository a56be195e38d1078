//! A few edits of one debounced job, some of which come as it is due or running. The last must run.

use std::thread;

use reverk::Unique;

use super::{Kind, Share, millis};
use crate::evidence::{Answer, Evidence};
use crate::options::Options;
use crate::sender::{Sender, answer_to};
use crate::timeline::Timeline;
use crate::verdict::Verdict;
use crate::work::Work;

const EDITS: u32 = 3;

pub struct Debounced;

impl Kind for Debounced {
    fn name(&self) -> &'static str {
        "debounced"
    }

    fn share(&self, _: &Options) -> Share {
        Share::PerThousand(2)
    }

    fn send(&self, sender: &mut Sender) {
        let (mut first, mut is_in_doubt) = (None, false);
        for edit in 1..=EDITS {
            let work = sender.new_work(edit);
            let first: Work = *first.get_or_insert(work);
            let unique = Unique::by_key(first.id.to_string()).debounce(millis(3), millis(10));
            let answer = match sender.client.push(work.job(first.options().unique(unique))) {
                Err(error) => answer_to(&error),
                // An edit that got no answer may yet reach Redis after this one.
                Ok(_) if edit < EDITS || is_in_doubt => Answer::Replaceable,
                Ok(_) => Answer::Accepted,
            };
            is_in_doubt |= answer == Answer::Unknown;
            sender.record(&[work], answer);
            thread::sleep(millis(sender.rng.u32(..6)));
        }
    }

    fn check(
        &self,
        jobs: &mut dyn Iterator<Item = Work>,
        evidence: &Evidence,
        _: &Timeline,
        verdict: &mut Verdict,
    ) {
        let edits = Vec::from_iter(jobs);
        let run = edits.iter().filter(|work| !evidence.runs_of(work.id).is_empty()).count();
        verdict.figures.push(("debounced edits that ran", format!("{run} of {}", edits.len())));
    }
}
