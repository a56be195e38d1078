//! Stories that must end the same way in the test harness and on Redis.
//!
//! A story is a function of a [`World`]. Name it in `scenarios!` and it runs against both.

/// Makes a test on each backend out of every story, with the runner that `$runner` sets up.
macro_rules! scenarios {
    ($runner:ident => $($story:ident),* $(,)?) => {$(
        mod $story {
            #[test]
            fn in_the_harness() {
                super::$story(&super::World::harness(super::$runner));
            }

            #[test]
            fn on_redis() {
                super::$story(&super::World::redis(super::$runner));
            }
        }
    )*};
}

mod basics;
mod chunks;
mod combining;
mod composing;
mod debounce;
mod groups;
mod replacing;
mod serving;
mod steps;
mod tracking;
mod world;
