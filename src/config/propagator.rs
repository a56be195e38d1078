//! The program's way to write and read trace context.

use std::any::Any;
use std::collections::HashMap;

pub(super) type Headers = HashMap<String, String>;
type Extract = dyn Fn(&Headers) -> Box<dyn Any> + Send + Sync;

pub(crate) struct Propagator {
    pub inject: Box<dyn Fn(&mut Headers) + Send + Sync>,
    pub extract: Box<Extract>,
}

impl Propagator {
    pub(super) fn new<Guard: 'static>(
        inject: impl Fn(&mut Headers) + Send + Sync + 'static,
        extract: impl Fn(&Headers) -> Guard + Send + Sync + 'static,
    ) -> Self {
        Self { inject: Box::new(inject), extract: Box::new(move |it| Box::new(extract(it))) }
    }
}
