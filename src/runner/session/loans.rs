//! Keeps a queue's limits for the whole fleet, although its jobs are spread over shards.
//!
//! Shard 0 counts the slots and the starts. Before a node takes a limited queue's jobs from any
//! shard, it borrows a slot and a start there for each. Afterwards it gives back what it has not
//! used, and reports how many of the jobs it still runs. No job ever leaves its shard.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::state::{Session, Siblings};
use crate::error::Result;
use crate::store::Link;
use crate::store::queue::messages::{QueueReply, Reply, Request, Supply};
use crate::store::shard::lend::{Grant, LoanRequest, lend};

/// A fetcher waits no longer than this for another's request to shard 0.
const PATIENCE: Duration = Duration::from_millis(200);
/// A failover may make shard 0 forget a loan, so it is told again this often.
const REPORT_PERIOD: Duration = Duration::from_secs(1);

/// What a node has borrowed, for all its shards.
#[derive(Default)]
pub(super) struct Loans {
    /// Held while shard 0 is asked, so that each request counts what the last one granted.
    lender: Mutex<Lender>,
    /// Only queues that are known to have a limit are here.
    accounts: Mutex<HashMap<Arc<str>, Account>>,
}

#[derive(Default)]
struct Lender {
    serial: u64,
    /// When shard 0 last kept a fetcher waiting in vain.
    silent_at: Option<Instant>,
}

#[derive(Default)]
struct Account {
    /// The slots that are set aside for each shard's request.
    reserved: BTreeMap<usize, usize>,
    /// The most slots that shard 0 may have on record, and since when. Absent if it has none.
    reported: Option<(usize, Instant)>,
    /// Starts to give back: when they were logged, and how many.
    unused_starts: Vec<(u64, usize)>,
}

/// What one request of a shard's fetcher may take from limited queues.
pub(super) struct Borrower {
    siblings: Arc<Siblings>,
    session: Arc<Session>,
    claims: Vec<Claim>,
}

struct Claim {
    queue: Arc<str>,
    /// The queue's jobs that the node had when it asked.
    running: usize,
    wanted: usize,
    grant: Result<Grant>,
}

impl Claim {
    fn granted(&self) -> usize {
        self.grant.as_ref().map_or(0, |grant| grant.jobs)
    }
}

impl Borrower {
    /// Absent if the namespace has one shard, whose scripts keep the limits themselves.
    pub fn new(session: &Arc<Session>) -> Option<Self> {
        let siblings = Arc::clone(session.runner.siblings.as_ref()?);
        Some(Self { siblings, session: Arc::clone(session), claims: Vec::new() })
    }

    /// Borrows for a request that is about to be sent on `link`, and limits it to what was granted.
    pub fn borrow(&mut self, link: &mut Link, request: &mut Request) {
        match request {
            Request::Exchange(exchange) => {
                for asked in &exchange.queues {
                    if let Some(take @ 1..) = asked.take {
                        self.claim(link, &asked.expected.queue, take, 0);
                    }
                }
                let lent = self.claims.iter().map(|it| (it.queue.to_string(), it.granted()));
                exchange.lent = Some(lent.collect());
            }
            // A suspect has its slot, and needs a start. On shard 0 its own script takes that.
            Request::Suspects(update) if link.shard() > 0 => {
                if let Some(queue) = &update.starting {
                    self.claim(link, queue, 1, 1);
                }
                if self.claims.iter().any(|claim| claim.granted() == 0) {
                    (update.starting, update.records) = (None, Vec::new());
                }
            }
            _ => {}
        }
    }

    /// Makes the reply say what it would on one server, and notes the starts that were not used.
    pub fn explain(&self, request: &Request, reply: &mut Result<Reply>) {
        if let (Request::Exchange(exchange), Ok(Reply::Exchanged(answers))) = (request, &mut *reply)
        {
            for (asked, answer) in exchange.queues.iter().zip(answers) {
                self.explain_supply(&asked.expected.queue, answer);
            }
        }
        for claim in &self.claims {
            let started = match (request, &mut *reply) {
                (Request::Exchange(exchange), Ok(Reply::Exchanged(answers))) => {
                    let answers = exchange.queues.iter().zip(answers);
                    let own = answers.filter(|(asked, _)| asked.expected.queue == claim.queue);
                    let jobs = own.flat_map(|(_, answer)| &answer.jobs);
                    jobs.filter(|(_, crashes)| !crashes.is_suspect()).count()
                }
                (_, Ok(Reply::Recorded { may_start })) => {
                    *may_start &= claim.granted() > 0;
                    usize::from(*may_start)
                }
                _ => 0,
            };
            if let Ok(Grant { jobs, logged_at: Some(at), .. }) = claim.grant
                && started < jobs
            {
                self.with_account(&claim.queue, |it| it.unused_starts.push((at, jobs - started)));
            }
        }
    }

    /// Tells shard 0 what has changed, once the fetcher has had the reply.
    pub fn report(&mut self, link: &mut Link) {
        for claim in std::mem::take(&mut self.claims) {
            self.with_account(&claim.queue, |account| account.reserved.remove(&link.shard()));
        }
        let is_open = |it: &Account| it.reported.is_some() || !it.unused_starts.is_empty();
        let open: Vec<_> = (self.siblings.loans.accounts.lock().iter())
            .filter(|(_, account)| is_open(account))
            .map(|(queue, _)| Arc::clone(queue))
            .collect();
        for queue in open {
            let running = self.running(&queue);
            let is_current =
                |(slots, at): (usize, Instant)| slots == running && at.elapsed() < REPORT_PERIOD;
            let is_due = |it: &mut Account| {
                !it.unused_starts.is_empty() || !it.reported.is_some_and(is_current)
            };
            if self.with_account(&queue, is_due) == Some(true) {
                // If it fails, it is still due after the next request.
                self.ask(link, &queue, 0, 0);
            }
        }
    }

    fn claim(&mut self, link: &mut Link, queue: &Arc<str>, jobs: usize, held: usize) {
        if self.with_account(queue, |_| ()).is_some() {
            let claim = self.ask(link, queue, jobs, held);
            self.claims.push(claim);
        }
    }

    fn explain_supply(&self, queue: &Arc<str>, answer: &mut QueueReply) {
        let is_refused = matches!(answer.supply, Some(Supply::Limited(_)));
        let Some(claim) = self.claims.iter().find(|claim| claim.queue == *queue) else {
            if is_refused {
                // The limit is news, so the fetcher asks again, this time with a loan.
                self.siblings.loans.accounts.lock().entry(Arc::clone(queue)).or_default();
                answer.supply = Some(Supply::More);
            }
            return;
        };
        let is_used_up = matches!(answer.supply, Some(Supply::More))
            && (1..claim.wanted).contains(&answer.jobs.len())
            && answer.jobs.len() == claim.granted();
        if !is_refused && !is_used_up {
            return;
        }
        let has_freed_slot = || self.running(queue) < claim.running + claim.granted();
        answer.supply = Some(match &claim.grant {
            Ok(grant) if grant.wait.is_zero() && has_freed_slot() => Supply::More,
            Ok(grant) => Supply::Limited(grant.wait),
            // Shard 0's own session reports its outage.
            Err(error) if error.is_lost_contact() => Supply::Limited(Duration::ZERO),
            Err(error) => Supply::Broken(error.clone()),
        });
    }

    /// Asks shard 0 to let so many more `jobs` start, of which the node has `held` already.
    fn ask(&self, link: &mut Link, queue: &Arc<str>, jobs: usize, held: usize) -> Claim {
        // A worker may be waiting to be woken.
        link.run_deferred();
        let lender = self.siblings.loans.lender.try_lock_for(PATIENCE);
        let running = self.running(queue).saturating_sub(held);
        // Slots and starts are not spent on a prefetch.
        let threads = self.session.runner.assignment.lock().threads;
        let chunks = self.sessions().into_iter().filter_map(|session| session.chunk_places());
        let in_chunks: usize = chunks.flatten().map(|(_, places)| places.total()).sum();
        let wanted = jobs.min((threads + in_chunks).saturating_sub(running));
        let mut claim =
            Claim { queue: Arc::clone(queue), running, wanted, grant: Ok(Grant::default()) };
        let first = self.sessions().into_iter().next();
        let (Some(mut lender), Some(first)) = (lender, first) else { return claim };
        // While shard 0 is away, the shards' other queues must not wait for it again and again.
        let is_away = lender.silent_at.is_some_and(|at| *first.answered_at.lock() < at)
            || first.lease.term(Instant::now()).is_none();
        if is_away || (wanted == 0 && jobs > 0) {
            return claim;
        }

        lender.serial += 1;
        let unused_starts = self
            .with_account(queue, |it| std::mem::take(&mut it.unused_starts))
            .unwrap_or_default();
        let request = LoanRequest { queue, serial: lender.serial, running, wanted, unused_starts };
        let asked = Instant::now();
        let answer = lend(&mut first.store.impatient(), &first.runner.identity, &request);
        lender.silent_at = (answer.is_err() && asked.elapsed() > PATIENCE).then(Instant::now);

        let Some(grant) = answer.transpose() else {
            // The limit has been lifted.
            self.siblings.loans.accounts.lock().remove(queue);
            return Claim { grant: Ok(Grant { jobs: wanted, ..Grant::default() }), ..claim };
        };
        claim.grant = grant;
        self.with_account(queue, |account| {
            if jobs > 0 {
                account.reserved.insert(link.shard(), claim.granted());
            }
            account.reported = match &claim.grant {
                Ok(grant) => Some((running + grant.jobs, asked)).filter(|(slots, _)| *slots > 0),
                // The request may have run or not, so the next report is due whatever it says.
                Err(_) => Some((usize::MAX, asked)),
            };
        });
        claim
    }

    /// The queue's jobs that the node has from all its shards, or is about to get.
    fn running(&self, queue: &str) -> usize {
        let sessions = self.sessions();
        let on_all_shards = |account: &mut Account| {
            let on_shard = |session: &Arc<Session>| {
                let fetcher = &session.fetching.lock().fetcher;
                // Once the reply has come, the fetcher counts the jobs itself.
                let reserved = account.reserved.get(&session.store.shard());
                fetcher.outstanding(queue) + reserved.filter(|_| fetcher.is_asking()).unwrap_or(&0)
            };
            sessions.iter().map(on_shard).sum()
        };
        self.with_account(queue, on_all_shards).unwrap_or(0)
    }

    fn sessions(&self) -> Vec<Arc<Session>> {
        self.siblings.dispatch.lock().sessions.iter().filter_map(Weak::upgrade).collect()
    }

    fn with_account<T>(&self, queue: &str, work: impl FnOnce(&mut Account) -> T) -> Option<T> {
        self.siblings.loans.accounts.lock().get_mut(queue).map(work)
    }
}
