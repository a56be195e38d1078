//! A connection that mends itself, and that resends only what is known not to have run.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::{Cmd, FromRedisValue, ServerError, Value, cmd};

use super::clock::Steadiness;
use super::combiner::{Combiner, StepCombiner};
use super::connection::{Connection, Failure, convert, describe, unreachable};
use super::namespace::Namespace;
use super::script::{Arguments, Effect, Script};
use super::socket::Socket;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::job::Companion;

/// A script raises this before it has changed anything: see `migration/gate.lua`.
const UNMIGRATED: &str = "UNMIGRATED data";
static MIGRATE: Script = Script::new(Effect::Writes, "migration/step");

const SHORTEST_IDLE_TIMEOUT: Duration = Duration::from_secs(1);

/// One command, perhaps led by another that is harmless to repeat.
pub(crate) struct Request<'a> {
    pub lead: Option<&'a Cmd>,
    pub command: &'a Cmd,
    pub effect: Effect,
}

pub(crate) struct Link {
    pub(super) namespace: Arc<Namespace>,
    pub(super) connection: Option<Connection>,
    /// A pooled link takes an idle connection only when it first needs one.
    may_take_idle: bool,
    used_at: Instant,
    timeout: Duration,
    /// How long to keep asking a server that is loading, busy or failing over.
    patience: Duration,
    steadiness: Option<Arc<Steadiness>>,
    interrupter: Option<Interrupter>,
    deferred: Option<Box<dyn FnOnce() + Send>>,
    /// The last request was a plain command that writes, unlike a script, which may find nothing to do.
    pub(super) has_surely_written: bool,
}

impl Link {
    pub(super) fn new(
        namespace: Arc<Namespace>,
        timeout: Duration,
        patience: Duration,
        steadiness: Option<Arc<Steadiness>>,
    ) -> Self {
        Self {
            namespace,
            connection: None,
            may_take_idle: steadiness.is_none(),
            used_at: Instant::now(),
            timeout,
            patience,
            steadiness,
            interrupter: None,
            deferred: None,
            has_surely_written: false,
        }
    }

    pub fn config(&self) -> &Config {
        &self.namespace.config
    }

    /// The number of the shard that this link reaches.
    pub fn shard(&self) -> usize {
        self.namespace.shard
    }

    /// The key with this name in the namespace.
    pub(in crate::store) fn key(&self, name: &str) -> String {
        [&self.namespace.prefix, name].concat()
    }

    /// Epoch seconds by Redis's clock, as near as we know it.
    pub fn now(&self) -> f64 {
        self.namespace.clock.now()
    }

    pub(in crate::store) fn combiner(&self) -> Arc<Combiner> {
        Arc::clone(&self.namespace.combiner)
    }

    pub(in crate::store) fn script_combiner(&self) -> Arc<Combiner<Companion>> {
        Arc::clone(&self.namespace.script_combiner)
    }

    pub(in crate::store) fn step_combiner(&self) -> Arc<StepCombiner> {
        Arc::clone(&self.namespace.step_combiner)
    }

    /// Takes a reading of Redis's clock that came with a script's reply.
    pub(in crate::store) fn set_clock(&self, epoch: f64) {
        self.namespace.clock.set(epoch);
    }

    /// A way for another thread to end this link for good.
    pub fn interrupter(&mut self) -> Interrupter {
        let interrupter = self.interrupter.get_or_insert_default();
        interrupter.0.lock().socket =
            self.connection.as_ref().map(|connection| connection.socket.clone());
        interrupter.clone()
    }

    /// Leaves `work` until the next request has been written, or the link has to connect.
    pub fn defer(&mut self, work: impl FnOnce() + Send + 'static) {
        self.deferred = Some(Box::new(work));
    }

    pub fn run_deferred(&mut self) {
        if let Some(work) = self.deferred.take() {
            work();
        }
    }

    /// Makes sure that [`Self::now`] rests on a recent reading of Redis's clock.
    pub fn refresh_clock(&mut self) -> Result<()> {
        if !self.namespace.clock.is_fresh() {
            self.read_clock()?;
        }
        Ok(())
    }

    pub fn read_clock(&mut self) -> Result<f64> {
        let time = epoch(self.read(&cmd("TIME"))?);
        self.namespace.clock.set(time);
        Ok(time)
    }

    pub fn read<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        let request = Request { lead: None, command, effect: Effect::Reads };
        convert(self.send(&request)?)
    }

    pub fn run<'a, T: FromRedisValue>(
        &mut self,
        script: &Script,
        arguments: impl Into<Arguments<'a>>,
    ) -> Result<T> {
        let arguments = arguments.into();
        match self.run_once(script, &arguments) {
            Err(error) if error.to_string().contains(UNMIGRATED) => {
                while !self.run_once::<bool>(&MIGRATE, &serde_json::json!({}).into())? {}
                self.run_once(script, &arguments)
            }
            result => result,
        }
    }

    fn run_once<T: FromRedisValue>(
        &mut self,
        script: &Script,
        arguments: &Arguments<'_>,
    ) -> Result<T> {
        let (assembled, last_argument) = script.assembled();
        let mut send = |verb: &str, body: &str| {
            let mut command = cmd(verb);
            command.arg(body).arg(1).arg(&self.namespace.anchor).arg(&arguments.request[..]);
            for blob in &arguments.blobs {
                command.arg(*blob);
            }
            command.arg(last_argument);
            self.send(&Request { lead: None, command: &command, effect: script.effect })
        };
        let reply = match send("EVALSHA", &assembled.digest)? {
            Value::ServerError(_) => send("EVAL", &assembled.source)?,
            reply => reply,
        };
        self.has_surely_written = false;
        convert(reply)
    }

    /// Returns the command's reply, which is no error but NOSCRIPT.
    pub fn send(&mut self, request: &Request<'_>) -> Result<Value> {
        self.has_surely_written = request.effect == Effect::Writes;
        let commands = request.lead.into_iter().chain([request.command]);
        let (packed, count) = pack(commands);
        self.persist(|link| {
            let reply = link.try_once(&packed, count, request.effect, Duration::ZERO)?.pop();
            match reply.unwrap_or(Value::Nil) {
                Value::ServerError(error) if error.code() != "NOSCRIPT" => Err(failure(error)),
                reply => Ok(reply),
            }
        })
    }

    /// Sends the commands in one write, once, and returns every reply, errors too. `blocks_for` is
    /// how long Redis may rightly take to answer.
    pub fn pipeline(
        &mut self,
        commands: &[Cmd],
        effect: Effect,
        blocks_for: Duration,
    ) -> Result<Vec<Value>> {
        let (packed, count) = pack(commands);
        let replies = self.persist(|link| link.try_once(&packed, count, effect, blocks_for))?;
        let is_passing = |reply: &Value| matches!(reply, Value::ServerError(error) if matches!(failure(error.clone()), Failure::Transient(_)));
        if replies.iter().any(is_passing) {
            self.disconnect();
        }
        Ok(replies)
    }

    /// Repeats an attempt for as long as nothing has happened and it may soon work.
    fn persist<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T, Failure>) -> Result<T> {
        let mut first_setback = None;
        loop {
            let error = match attempt(self) {
                Ok(reply) => return Ok(reply),
                Err(Failure::Final(error)) if !error.is_lost_contact() => return Err(error),
                Err(Failure::Final(error)) => {
                    self.disconnect();
                    // Whatever broke this connection has probably broken the idle ones.
                    self.namespace.idle.lock().clear();
                    return Err(error);
                }
                Err(Failure::Transient(error)) => error,
            };
            self.disconnect();
            let waited = first_setback.get_or_insert_with(Instant::now).elapsed();
            if waited >= self.patience {
                return Err(error);
            }
            thread::sleep((waited / 2).min(Duration::from_millis(200)));
        }
    }

    /// Waits on a connection that has subscribed, and says whether it is still open.
    pub fn stays_open(&mut self, wait: Duration) -> bool {
        self.connection.as_mut().is_some_and(|connection| connection.stays_open(wait))
    }

    fn try_once(
        &mut self,
        packed: &[u8],
        commands: usize,
        effect: Effect,
        blocks_for: Duration,
    ) -> Result<Vec<Value>, Failure> {
        let mut connection = self.sound_connection()?;
        let Namespace { shards, shard, .. } = &*self.namespace;
        shards.check_count(*shard, &mut connection, effect, self.timeout)?;
        let sent = Instant::now();
        let written = connection.write(packed);
        self.run_deferred();
        let timeout = self.timeout + blocks_for;
        let replies = written.and_then(|()| connection.read_replies(commands, timeout));
        let replies = replies.map_err(|error| {
            if effect == Effect::Reads {
                return unreachable(&connection.endpoint, &error);
            }
            let message = format!(
                "outcome unknown: no answer from Redis at {} ({})",
                connection.endpoint,
                describe(&error)
            );
            Error::new(ErrorKind::OutcomeUnknown, message)
        })?;
        (self.connection, self.used_at) = (Some(connection), Instant::now());
        if let Some(steadiness) = &self.steadiness {
            steadiness.note_reply(sent.elapsed().saturating_sub(blocks_for));
        }
        Ok(replies)
    }

    /// A connection that the server has closed is found out here, before anything is in doubt.
    fn sound_connection(&mut self) -> Result<Connection, Failure> {
        if std::mem::take(&mut self.may_take_idle) {
            self.connection = self.namespace.take_idle_connection();
        }
        if let Some(mut connection) = self.connection.take() {
            // A runner's own threads wait for no Sentinel.
            let may_wait = self.steadiness.is_none();
            if !self.namespace.topology().has_moved_from(&connection.endpoint, may_wait)
                && connection.is_sound(self.timeout)
            {
                return Ok(connection);
            }
            // A socket that was closed for being idle says nothing about the server.
            if self.used_at.elapsed() < SHORTEST_IDLE_TIMEOUT {
                self.disconnect();
            }
        }
        self.run_deferred();
        self.interrupter.as_ref().map_or(Ok(()), |interrupter| interrupter.guard(None))?;
        let mut connection = self.namespace.topology().connect(self.timeout)?;
        self.namespace.clock.set(epoch(connection.ask(&cmd("TIME"))?));
        self.interrupter
            .as_ref()
            .map_or(Ok(()), |interrupter| interrupter.guard(Some(&connection.socket)))?;
        Ok(connection)
    }

    fn disconnect(&mut self) {
        self.connection = None;
        if let Some(interrupter) = &self.interrupter {
            interrupter.0.lock().socket = None;
        }
        if let Some(steadiness) = &self.steadiness {
            steadiness.disturb();
        }
    }
}

pub(super) fn pack<'a>(commands: impl IntoIterator<Item = &'a Cmd>) -> (Vec<u8>, usize) {
    let mut packed = Vec::new();
    let mut count = 0;
    for command in commands {
        command.write_packed_command(&mut packed);
        count += 1;
    }
    (packed, count)
}

fn failure(error: ServerError) -> Failure {
    match error.code() {
        // The connection was let in, so its login has lapsed since, and a new one may do.
        "NOAUTH" => Failure::Transient(Failure::from(error).into_error()),
        _ => error.into(),
    }
}

fn epoch((seconds, micros): (u64, u32)) -> f64 {
    seconds as f64 + f64::from(micros) / 1e6
}

#[derive(Clone, Default)]
pub(crate) struct Interrupter(Arc<Mutex<Interruption>>);

#[derive(Default)]
struct Interruption {
    has_happened: bool,
    socket: Option<Socket>,
}

impl Interrupter {
    pub fn interrupt(&self) {
        let mut state = self.0.lock();
        state.has_happened = true;
        if let Some(socket) = state.socket.take() {
            socket.shut_down();
        }
    }

    /// Takes charge of a new socket, unless it is too late for one.
    fn guard(&self, socket: Option<&Socket>) -> Result<()> {
        let mut state = self.0.lock();
        if state.has_happened {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "the connection was closed for shutdown",
            ));
        }
        state.socket = socket.cloned();
        Ok(())
    }
}
