//! The thread that sends the fetcher's requests, and brings it the replies and the workers' news.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::fetcher::{Fetcher, Host, POLL_PERIOD};
use super::host::{SessionHost, with_fetcher};
use super::loans::Borrower;
use super::state::{End, Message, Session};
use super::watcher::spawn_watcher;
use crate::error::Result;
use crate::job::SUSPECT_AT;
use crate::runner::common::{JobSummary, Named, Thread};
use crate::store::Link;
use crate::store::queue::messages::{Reply, Request};
use crate::store::queue::poll::Poll;
use crate::store::queue::{limits, session};

pub(in crate::runner) fn spawn_fetcher(session: &Arc<Session>) -> Result<Thread> {
    let thread = FetchThread {
        link: session.link(),
        borrower: Borrower::new(session),
        session: Arc::clone(session),
    };
    session.runner.threads.spawn("reverk-fetch".to_owned(), || thread.run())
}

struct FetchThread {
    session: Arc<Session>,
    link: Link,
    borrower: Option<Borrower>,
}

enum Next {
    Send(Request),
    SleepUntil(Instant),
    PollUntil(Instant, Vec<Arc<str>>),
    End,
}

impl FetchThread {
    fn run(mut self) {
        let mut first = Some(Message::AssignmentChanged);
        // The queues of the last request, if that was a poll.
        let mut polled = None;
        loop {
            let next = self.decide(first.take(), polled.take());
            if !matches!(next, Next::Send(_)) {
                self.link.run_deferred();
            }
            match next {
                Next::Send(request) => {
                    if let Request::Poll(queues) = &request {
                        polled = Some(queues.clone());
                    }
                    self.send(request);
                }
                Next::SleepUntil(at) => first = self.session.inbox.1.recv_deadline(at).ok(),
                Next::PollUntil(at, queues) => first = self.keep_polling(&queues, at),
                Next::End => return,
            }
        }
    }

    /// Repeats a poll until there is something to tell the fetcher. With thousands of queues,
    /// deciding on each poll anew would be most of an idle node's work.
    fn keep_polling(&mut self, queues: &[Arc<str>], until: Instant) -> Option<Message> {
        let poll = Poll::new(&self.link, queues);
        loop {
            let message =
                self.session.inbox.1.recv_deadline(until.min(Instant::now() + POLL_PERIOD));
            // After an error too, the fetcher's own poll finds out more.
            if message.is_ok()
                || Instant::now() >= until
                || poll.finds_any(&mut self.link).unwrap_or(true)
            {
                return message.ok();
            }
        }
    }

    fn decide(&self, first: Option<Message>, mut polled: Option<Vec<Arc<str>>>) -> Next {
        let session = &self.session;
        with_fetcher(session, |fetcher, host, now| {
            for message in first.into_iter().chain(session.inbox.1.try_iter()) {
                polled = None;
                match message {
                    Message::Ended(End { ticket, ending, took }) => {
                        fetcher.job_ended(ticket, ending, took, now)
                    }
                    Message::Wake => {}
                    Message::NewTerm => fetcher.end_epoch(now),
                    Message::AssignmentChanged => self.follow_assignment(fetcher, host, now),
                    Message::Drain => fetcher.drain(host, now),
                    Message::Abandon => fetcher.abandon(),
                    Message::Quit => return Next::End,
                }
            }
            // A message that has just been read may tell of a chunk that was opened a moment ago.
            fetcher.note_chunks(session.chunk_places());
            if fetcher.is_drained() {
                return Next::End;
            }
            let request = fetcher.next_request(host, now);
            for (queue, link, watches) in host.watchers.wanted.drain(..) {
                if let Err(error) = spawn_watcher(session, queue, link, watches) {
                    session.runner.threads.fail(error.to_string());
                }
            }
            match (request, polled) {
                (Some(request), _) => Next::Send(request),
                (None, None) => Next::SleepUntil(fetcher.wake_at(host, now)),
                (None, Some(queues)) => {
                    Next::PollUntil(fetcher.wake_at_but_for_polls(host, now), queues)
                }
            }
        })
    }

    fn follow_assignment(&self, fetcher: &mut Fetcher, host: &mut SessionHost<'_>, now: Instant) {
        let assignment = &self.session.runner.assignment;
        // Read first: if a change slips in between, its own message is still to come.
        *host.version = assignment.version();
        let assignment = assignment.lock().clone();
        fetcher.assign(&assignment, host, now);
    }

    fn send(&mut self, mut request: Request) {
        if let Some(borrower) = &mut self.borrower {
            borrower.borrow(&mut self.link, &mut request);
        }
        let mut reply = self.ask(&request);
        if let Some(borrower) = &self.borrower {
            borrower.explain(&request, &mut reply);
        }
        self.link.run_deferred();
        let can_linger = with_fetcher(&self.session, |fetcher, host, now| {
            host.wakes_later = matches!(reply, Ok(Reply::Exchanged(_)));
            fetcher.replied(reply, host, now);
            // A worker woken now would take the processor, while Redis waits for the next request.
            if host.wakes_later && host.waiting() > 0 {
                let channel = Arc::clone(&self.session.runner.channel);
                self.link.defer(move || channel.wake_one());
            }
            fetcher.can_linger(host)
        });
        // Freeing a batch of endings takes a while, in which Redis would have nothing to do.
        if matches!(request, Request::Settle(_)) {
            self.link.defer(move || drop(request));
        }
        if let Some(borrower) = &mut self.borrower {
            borrower.report(&mut self.link);
        }
        if can_linger {
            self.link.run_deferred();
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        let Session { runner, warnings, .. } = &*self.session;
        let answer =
            session::send(&mut self.link, &runner.identity, runner.settings.dead, request)?;
        let reply = warnings.heed("finishing jobs", answer);
        match &reply {
            // Redis may have come back empty, and no job may be taken before its limits are back.
            Reply::Opened(_) => warnings.heed(
                "setting limits",
                limits::declare(&mut self.link, &runner.settings.limits, false)?,
            ),
            Reply::Exchanged(replies) => {
                let Request::Exchange(exchange) = request else { return Ok(reply) };
                for (asked, answer) in
                    exchange.queues.iter().zip(replies).filter(|(_, answer)| !answer.is_plain)
                {
                    let Some((job, _)) =
                        answer.jobs.iter().find(|(_, crashes)| crashes.is_suspect())
                    else {
                        continue;
                    };
                    warnings.warn("suspect", || {
                        let job = Named(JobSummary::new(job, &asked.expected.queue));
                        format!(
                            "{job} is a suspect, because {SUSPECT_AT} or more processes crashed while they held it: \
                             suspects start a moment apart, so that the guilty one can be found"
                        )
                    });
                }
            }
            _ => {}
        }
        Ok(reply)
    }
}

impl Drop for FetchThread {
    fn drop(&mut self) {
        self.session.fetching.lock().watchers = Default::default();
    }
}
