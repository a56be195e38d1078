//! Faults that job runners meet in production, each with the outcome that must follow.
//!
//! Each file has the tests of one kind of fault.

#[path = "../support/mod.rs"]
mod support;

use support::{kit, tasks};

mod bounded_work;
mod checkpoints;
mod clocks;
mod crashes;
mod duties;
mod eviction;
mod identity;
mod late_starts;
mod lost_replies;
mod memory;
mod outages;
mod panics;
mod poison;
mod process;
mod producers;
mod quick_recovery;
mod reapers;
mod refusals;
mod rewinds;
mod shutdown;
mod stalls;
mod startup;
mod steps;
mod verks_reaper;
mod wrong_types;
