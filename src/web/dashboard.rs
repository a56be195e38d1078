//! A dashboard's settings.

use std::fmt;

use super::guard::Guard;
use super::link;
use crate::admin::Admin;

/// The dashboard of one namespace. It keeps no sessions, and is safe to share between threads.
#[derive(Clone)]
#[must_use]
pub struct Dashboard {
    pub(super) admin: Admin,
    /// Empty, or a path with a slash before it and none after.
    pub(super) base: String,
    pub(super) is_read_only: bool,
    pub(super) guard: Guard,
}

impl Dashboard {
    /// A dashboard at `/` that allows changes and asks for no password.
    pub fn new(admin: Admin) -> Self {
        Self { admin, base: String::new(), is_read_only: false, guard: Guard::default() }
    }

    /// The path at which browsers see the dashboard, such as `/jobs`. Requests may reach
    /// [`handle`](Self::handle) with this prefix, or with it already taken off.
    pub fn mount_at(mut self, path: impl AsRef<str>) -> Self {
        self.base = link::base(path.as_ref());
        self
    }

    /// Hides every button, and refuses every change with 403.
    pub fn read_only(mut self, is_read_only: bool) -> Self {
        self.is_read_only = is_read_only;
        self
    }

    /// Asks for this password by HTTP Basic authentication, with any user name, everywhere but at
    /// `/healthz`. An empty password admits nobody.
    ///
    /// Wrong passwords are logged, and slowed to two a second. Put the client's
    /// [`SocketAddr`](std::net::SocketAddr) into each request's extensions, and one client's guesses
    /// will not slow everyone.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.guard.set_password(password.into());
        self
    }

    /// Also answers to this host name, on any port.
    ///
    /// `localhost` and IP addresses always pass. Any other name gets 403 until it is allowed, so
    /// that a hostile site cannot reach the dashboard by pointing a name of its own at it. Allow
    /// `"*"` if your server checks the `Host` header itself.
    pub fn allow_host(mut self, host: impl AsRef<str>) -> Self {
        self.guard.allow_host(host.as_ref());
        self
    }
}

impl fmt::Debug for Dashboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dashboard")
            .field("admin", &self.admin)
            .field("base", &self.base)
            .field("is_read_only", &self.is_read_only)
            .finish_non_exhaustive()
    }
}
