//! Carrying jobs to another server, with their batches, dependencies and sequences.

mod export;
mod import;
mod linked;

pub use import::Imported;
pub use linked::Exported;
