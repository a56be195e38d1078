//! The dashboard, as a function from an [`http`] request to a response.
//!
//! ```no_run
//! use reverk::admin::Admin;
//! use reverk::web::Dashboard;
//!
//! let dashboard = Dashboard::new(Admin::from_env()?)
//!     .mount_at("/jobs")
//!     .allow_host("ops.example.com");
//!
//! // In your server's handler for `/jobs` and everything below it:
//! # let request = http::Request::new(Vec::new());
//! let response = dashboard.handle(&request);
//! # Ok::<(), reverk::Error>(())
//! ```

mod actions;
mod assets;
mod budget;
mod class_metrics;
mod controls;
mod cron_actions;
mod dashboard;
mod durations;
mod format;
mod group_controls;
mod guard;
mod guesses;
mod link;
mod monitoring;
mod pages;
mod params;
mod pointer;
mod reply;
mod routes;
mod view;
mod visit;

use http::{Method, Request, Response};

pub use dashboard::Dashboard;
use visit::Visit;

#[cfg(doctest)]
#[doc = include_str!("../../docs/operating/dashboard.md")]
struct Guide;

impl Dashboard {
    /// Answers one request, which must have its headers and its whole body. It blocks on Redis.
    #[must_use]
    pub fn handle<B: AsRef<[u8]>>(&self, request: &Request<B>) -> Response<Vec<u8>> {
        let mut borrowed = Request::new(request.body().as_ref());
        borrowed.method_mut().clone_from(request.method());
        borrowed.uri_mut().clone_from(request.uri());
        borrowed.headers_mut().clone_from(request.headers());
        borrowed.extensions_mut().clone_from(request.extensions());

        let mut response = routes::answer(self, &borrowed);
        reply::add_standard_headers(&mut response);
        if request.method() == Method::HEAD {
            response.body_mut().clear();
        }
        response
    }
}
