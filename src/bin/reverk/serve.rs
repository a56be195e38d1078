//! `reverk web`: the dashboard on a socket of its own.

mod connection;
mod listener;
mod message;

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::{env, fmt};

use reverk::admin::Admin;
use reverk::web::Dashboard;

use crate::terminal;

const PASSWORD_VARIABLE: &str = "REVERK_WEB_PASSWORD";

#[derive(clap::Args)]
pub struct ServeArgs {
    /// Address and port to listen on; port 0 takes any free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5040")]
    listen: String,

    /// Show everything, and refuse every change
    #[arg(long)]
    read_only: bool,

    /// Password to ask for. Other users can see a flag, so prefer REVERK_WEB_PASSWORD
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    password: Option<String>,

    /// Ask for no password, even on an address that other machines can reach
    #[arg(long, conflicts_with = "password")]
    no_password: bool,

    /// Also answer to this host name, besides localhost and IP addresses; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,

    /// The path at which a proxy shows the dashboard, such as /jobs
    #[arg(long, value_name = "PATH", default_value = "/", value_parser = parse_path)]
    mount_at: String,
}

#[derive(Debug)]
pub enum ServeError {
    BadAddress(String, io::Error),
    BadPassword,
    Exposed(SocketAddr),
    CannotListen(SocketAddr, io::Error),
}

impl ServeError {
    /// Whether the fault is in the command line or the environment.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::CannotListen(..))
    }
}

impl fmt::Display for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadAddress(text, error) => write!(
                f,
                "--listen {text:?} is not accepted ({error}): expected an address and a port, \
                 such as 127.0.0.1:5040"
            ),
            Self::BadPassword => write!(f, "{PASSWORD_VARIABLE} is not valid UTF-8"),
            Self::Exposed(address) => write!(
                f,
                "other machines can reach {address}: set {PASSWORD_VARIABLE}, or pass \
                 --no-password if something else guards the dashboard"
            ),
            Self::CannotListen(address, error) => write!(f, "cannot listen on {address}: {error}"),
        }
    }
}

impl std::error::Error for ServeError {}

/// Serves until the process is ended. Redis need not be up yet.
pub fn run(admin: Admin, args: ServeArgs) -> Result<(), ServeError> {
    let address = resolve(&args.listen)
        .map_err(|error| ServeError::BadAddress(args.listen.clone(), error))?;
    let mut dashboard = Dashboard::new(admin)
        .mount_at(&args.mount_at)
        .read_only(args.read_only)
        .allow_host(&args.listen);
    for host in &args.allow_host {
        dashboard = dashboard.allow_host(host);
    }
    if !args.no_password {
        match args.password.map_or_else(password_from_env, |password| Ok(Some(password)))? {
            Some(password) => dashboard = dashboard.password(password),
            None if address.ip().to_canonical().is_loopback() => {}
            None => return Err(ServeError::Exposed(address)),
        }
    }

    let cannot_listen = |error| ServeError::CannotListen(address, error);
    let socket = TcpListener::bind(address).map_err(cannot_listen)?;
    let bound = socket.local_addr().map_err(cannot_listen)?;
    exit_on_signal();
    // Nobody reading this is no reason not to serve.
    let _ = writeln!(io::stdout(), "Listening on http://{bound}");
    listener::serve(&socket, &dashboard)
}

/// As PID 1 of a container, a process is spared every signal that it has no handler for. Each change
/// is an atomic step in Redis, so there is nothing to wait for.
fn exit_on_signal() {
    // This is refused if Ctrl-C was inherited as ignored, which it then stays.
    let _ = ctrlc::try_set_handler(|| std::process::exit(0));
    #[cfg(unix)]
    if let Err(error) = signal_hook::flag::register_conditional_shutdown(
        signal_hook::consts::SIGTERM,
        0,
        std::sync::Arc::new(true.into()),
    ) {
        terminal::warn(format!("cannot handle SIGTERM: {error}"));
    }
}

fn parse_path(text: &str) -> Result<String, &'static str> {
    let is_path = !text.contains("://") && !text.contains(['?', '#']);
    if !is_path || text.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err("expected only the path of the address, such as /jobs");
    }
    Ok(text.to_owned())
}

/// A port alone means loopback.
fn resolve(text: &str) -> io::Result<SocketAddr> {
    if let Ok(port) = text.trim().parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let address = text.trim().to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
    address.ok_or_else(|| io::Error::other("the name has no address"))
}

fn password_from_env() -> Result<Option<String>, ServeError> {
    match env::var(PASSWORD_VARIABLE) {
        Ok(password) if password.trim().is_empty() => {
            terminal::warn(format!("{PASSWORD_VARIABLE} is blank, so it sets no password"));
            Ok(None)
        }
        Ok(password) => Ok(Some(password.trim().to_owned())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => Err(ServeError::BadPassword),
    }
}
