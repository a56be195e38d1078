//! What one worker thread is running, for others to look at. Nothing is written to Redis per job.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Parcel;
use crate::config::names::MAX_NAME_BYTES;
use crate::job::Stored;
use crate::report::{RunningReport, args_preview};
use crate::text::cut;

const MAX_CHECK_IN_CHARS: usize = 500;
/// The time that a handler gets to notice its timeout.
const STUCK_AFTER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Seat(Mutex<Option<Occupant>>);

#[derive(Clone)]
pub(crate) struct Occupant {
    pub parcel: Parcel,
    started: Instant,
    deadline: Option<Instant>,
    check_in: Option<(String, Instant)>,
    is_reported_stuck: bool,
}

impl Seat {
    pub fn occupy(&self, parcel: &Parcel, started: Instant, deadline: Option<Instant>) {
        *self.0.lock() = Some(Occupant {
            parcel: parcel.clone(),
            started,
            deadline,
            check_in: None,
            is_reported_stuck: false,
        });
    }

    pub fn vacate(&self) {
        *self.0.lock() = None;
    }

    pub fn check_in(&self, message: &str) {
        if let Some(occupant) = &mut *self.0.lock() {
            occupant.check_in = Some((cut(message, MAX_CHECK_IN_CHARS).to_owned(), Instant::now()));
        }
    }

    pub fn occupant(&self) -> Option<Occupant> {
        self.0.lock().clone()
    }

    /// The occupant, the first time that it is found stuck.
    pub fn newly_stuck(&self) -> Option<Occupant> {
        let mut seat = self.0.lock();
        let occupant =
            seat.as_mut().filter(|occupant| occupant.is_stuck() && !occupant.is_reported_stuck)?;
        occupant.is_reported_stuck = true;
        Some(occupant.clone())
    }
}

impl Occupant {
    pub fn is_stuck(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline.elapsed() > STUCK_AFTER)
    }

    pub fn last_check_in(self) -> Option<String> {
        self.check_in.map(|(message, _)| message)
    }

    /// `now` is the epoch time by Redis's clock.
    pub fn report(&self, now: f64) -> RunningReport {
        let epoch_of = |instant: Instant| now - instant.elapsed().as_secs_f64();
        let mut report = RunningReport {
            queue: self.parcel.queue.to_string(),
            started_at: epoch_of(self.started),
            check_in: self.check_in.as_ref().map(|(message, _)| message.clone()),
            checked_in_at: self.check_in.as_ref().map(|(_, at)| epoch_of(*at)),
            is_stuck: self.is_stuck(),
            ..RunningReport::default()
        };
        if let Ok(job) = Stored::parse(&self.parcel.payload) {
            let (class, args) = job.wrapped().unwrap_or((job.class.clone(), &job.args));
            report.id = cut(&job.id(), MAX_NAME_BYTES).to_owned();
            report.class = cut(&class, MAX_NAME_BYTES).to_owned();
            report.args = args_preview(args);
            report.attempt = job.attempt();
        }
        report
    }
}
