//! What operators read and change, in bounded steps.

mod across;
mod census;
mod controls;
mod deaths;
mod discovery;
mod inspect;
mod nodes;
mod page;
mod place;
mod records;
mod removal;
mod saved_digests;
mod unowned;

pub(crate) use across::*;
pub(crate) use census::*;
pub(crate) use controls::*;
pub(crate) use deaths::*;
pub(crate) use discovery::*;
pub(crate) use inspect::*;
pub(crate) use nodes::*;
pub(crate) use page::*;
pub(crate) use place::*;
pub(crate) use records::*;
pub(crate) use removal::*;
pub(crate) use saved_digests::*;
pub(crate) use unowned::*;
