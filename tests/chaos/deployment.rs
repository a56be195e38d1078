//! The Redis servers of a run, and the faults that strike them.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard};
use redis::{FromRedisValue, RedisResult};
use reverk::Config;

use crate::clock::Span;
use crate::options::Topology;
use crate::rig::{Cluster, Member, PRIMARY_NAME, Watched};
use crate::shards::{self, Shards};
use crate::support::{RedisServer, wait_until};

const CLUSTER_NAMESPACE: &str = "{chaos}";
/// How long a primary must be silent to be replaced. Less, and a busy host would cause failovers.
const FAILS_AFTER_MS: u32 = 2000;
/// The time after a failover. Members that still disagree about it would mishandle the next.
const CALM: Duration = Duration::from_millis(2 * FAILS_AFTER_MS as u64 + 500);

/// The index of the pair that joins a Cluster with shards.
const NEWCOMERS: usize = 3;

enum Servers {
    Single(Member),
    Sentinel(Box<Watched>),
    Cluster { cluster: Cluster, shard: usize },
}

pub struct Deployment {
    servers: Servers,
    shards: Option<Shards>,
    /// The primary and replica that faults strike. With shards, that changes after each failover.
    target: AtomicUsize,
    /// For each pair, whether its first replica is the primary now.
    is_swapped: [AtomicBool; NEWCOMERS + 1],
    migrations: AtomicUsize,
    /// Counts the outages. Each holds it for writing; whatever needs Redis to stay up reads.
    outages: RwLock<u64>,
}

impl Deployment {
    pub fn start(topology: Topology) -> Deployment {
        let servers = match topology {
            Topology::Single => {
                let durable = ["--appendonly", "yes", "--appendfsync", "always"];
                // A short file keeps restarts short.
                let short = ["--auto-aof-rewrite-min-size", "16mb"];
                Servers::Single(Member::start(None, &[&durable[..], &short].concat()))
            }
            Topology::Sentinel => Servers::Sentinel(Box::new(Watched::start(FAILS_AFTER_MS))),
            Topology::Cluster | Topology::Shards => {
                let cluster = Cluster::start(FAILS_AFTER_MS);
                Servers::Cluster { shard: cluster.shard(CLUSTER_NAMESPACE), cluster }
            }
        };
        let (shards, target) = match &servers {
            Servers::Cluster { cluster, shard } => {
                let start = || Shards::start(cluster, CLUSTER_NAMESPACE, FAILS_AFTER_MS);
                ((topology == Topology::Shards).then(start), *shard)
            }
            _ => (None, 0),
        };
        let (is_swapped, migrations, outages) = Default::default();
        Deployment { servers, shards, target: target.into(), is_swapped, migrations, outages }
    }

    pub fn shards(&self) -> usize {
        self.shards.as_ref().map_or(1, |_| shards::COUNT)
    }

    /// The server that has the jobs now, or with shards, the one that the next fault will strike.
    pub fn primary(&self) -> &RedisServer {
        self.pair().0
    }

    /// Every server that stores data. The first is never killed, if there is such a one and no shards.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        match &self.servers {
            Servers::Single(only) => vec![only.address()],
            Servers::Sentinel(watched) => {
                vec![watched.primary.address(), watched.replica.address()]
            }
            Servers::Cluster { cluster, shard } => {
                let mut addresses =
                    Vec::from_iter(cluster.members().map(|member| member.address()));
                addresses.rotate_left((shard + 1) % cluster.primaries.len());
                let newcomers = self.shards.iter().flat_map(|shards| &shards.newcomers);
                addresses.extend(newcomers.map(|member| member.address()));
                addresses
            }
        }
    }

    pub fn sentinels(&self) -> Vec<SocketAddr> {
        let Servers::Sentinel(watched) = &self.servers else { return Vec::new() };
        watched.sentinels.iter().map(|sentinel| sentinel.address().parse().unwrap()).collect()
    }

    pub fn namespace(&self) -> Option<&'static str> {
        matches!(self.servers, Servers::Cluster { .. }).then_some(CLUSTER_NAMESPACE)
    }

    /// Reaches the servers directly.
    pub fn config(&self) -> Config {
        let config = match &self.servers {
            Servers::Sentinel(watched) => watched.config(),
            _ => Config::new(self.primary().url()),
        };
        self.namespace().into_iter().fold(config.shards(self.shards()), Config::namespace)
    }

    pub fn replicas(&self) -> u32 {
        u32::from(!matches!(self.servers, Servers::Single(_)))
    }

    /// Runs a script on the shard's primary, with the keys' prefix in `prefix`.
    pub fn eval<T: FromRedisValue>(
        &self,
        shard: usize,
        script: &str,
        args: &[&str],
    ) -> RedisResult<T> {
        let (primary, prefix) = match &self.shards {
            Some(shards) => {
                (&**self.pair_at(shards.owners.lock()[shard]).0, shards.prefixes[shard].clone())
            }
            None => {
                (self.primary(), self.namespace().map_or(String::new(), |name| format!("{name}:")))
            }
        };
        let script = format!("local prefix = KEYS[1] {script}");
        primary.try_query(&[&["EVAL", &script, "1", &prefix], args].concat())
    }

    pub fn eval_everywhere<T: FromRedisValue>(
        &self,
        script: &str,
        args: &[&str],
    ) -> RedisResult<Vec<T>> {
        (0..self.shards()).map(|shard| self.eval(shard, script, args)).collect()
    }

    /// Waits out any outage, and holds off the next. The value is the number of outages so far.
    pub fn keep_up(&self) -> RwLockReadGuard<'_, u64> {
        self.outages.read()
    }

    pub fn restart(&self, down_for: Duration) -> Span {
        self.outage(|| {
            self.primary().kill();
            thread::sleep(down_for);
            self.primary().restart();
        })
    }

    /// No amount of draining brings Redis back under a limit of one byte.
    pub fn fill(&self, full_for: Duration) -> Span {
        let set = |name, value| self.primary().run(&["CONFIG", "SET", name, value]);
        set("maxmemory-policy", "volatile-lru");
        Span::of(|| {
            set("maxmemory", "1");
            thread::sleep(full_for);
            set("maxmemory", "0");
        })
    }

    /// Kills the primary when its replica is `lag` behind, so that the failover forgets that much.
    /// On loopback it would otherwise forget next to nothing.
    pub fn fail_over(&self, lag: Duration) -> Span {
        let (old, new) = self.pair();
        let span = self.outage(|| {
            new.run(&["CONFIG", "SET", "masterauth", "wrong"]);
            new.run(&["CLIENT", "KILL", "TYPE", "master"]);
            thread::sleep(lag);
            old.kill();
            new.run(&["CONFIG", "SET", "masterauth", ""]);
            self.wait_for_promotion();
        });
        old.restart();
        self.rejoin();
        self.calm_down();
        span
    }

    /// Promotes the replica while the primary is well. A Cluster pauses the primary for that.
    /// Sentinel does not, so there are two primaries for `overlap`.
    pub fn order_failover(&self, overlap: Duration) -> Span {
        let span = self.outage(|| {
            match &self.servers {
                Servers::Sentinel(watched) => watched.order_failover(),
                _ => self.pair().1.run(&["CLUSTER", "FAILOVER"]),
            }
            self.wait_for_promotion();
            thread::sleep(overlap);
            self.rejoin();
        });
        self.calm_down();
        span
    }

    fn calm_down(&self) {
        thread::sleep(CALM);
        if self.shards.is_some() {
            let _no_start = self.outages.write();
            self.target.store((self.target.load(SeqCst) + 1) % NEWCOMERS, SeqCst);
        }
    }

    /// Moves the next shard, beginning with shard 0, to the next of the first three primaries.
    pub fn migrate(&self, half_moved_for: Duration) -> Span {
        self.outage(|| self.move_next_shard(|from| (from + 1) % NEWCOMERS, half_moved_for))
    }

    pub fn add_primary(&self) -> Span {
        let (cluster, shards) = self.spread();
        shards.add_newcomers(cluster);
        self.outage(|| (0..2).for_each(|_| self.move_next_shard(|_| NEWCOMERS, Duration::ZERO)))
    }

    fn move_next_shard(&self, destination: impl Fn(usize) -> usize, half_moved_for: Duration) {
        let (cluster, shards) = self.spread();
        let owners = shards.owners.lock().clone();
        // A primary that lost its last slot would become a replica.
        let mut turns =
            std::iter::repeat_with(|| self.migrations.fetch_add(5, SeqCst) % owners.len());
        let shard = turns.find(|shard| owners[*shard] != NEWCOMERS).expect("the turns never end");
        let to = destination(owners[shard]);
        let pairs = [owners[shard], to].map(|pair| self.pair_at(pair));
        shards.migrate(cluster, shard, pairs.map(|pair| pair.0), || thread::sleep(half_moved_for));
        shards.owners.lock()[shard] = to;
        pairs.iter().for_each(|(primary, replica)| replica.wait_until_in_step_with(primary));
    }

    fn spread(&self) -> (&Cluster, &Shards) {
        match (&self.servers, &self.shards) {
            (Servers::Cluster { cluster, .. }, Some(shards)) => (cluster, shards),
            _ => unreachable!("only a run with shards moves them"),
        }
    }

    fn outage(&self, action: impl FnOnce()) -> Span {
        let mut outages = self.outages.write();
        *outages += 1;
        let is_planned = replication(self.primary()).contains("role:master");
        assert!(is_planned, "Redis failed over by itself: is the host overloaded?");
        Span::of(action)
    }

    fn wait_for_promotion(&self) {
        let new = self.pair().1;
        wait_until("the replica to be promoted", || replication(new).contains("role:master"));
        self.is_swapped[self.target.load(SeqCst)].fetch_xor(true, SeqCst);
        let names_it = |sentinel: &SocketAddr| {
            let mut connection = redis::Client::open(format!("redis://{sentinel}"))?;
            let mut ask = redis::cmd("SENTINEL");
            let (_, port): (String, u16) =
                ask.arg("get-master-addr-by-name").arg(PRIMARY_NAME).query(&mut connection)?;
            RedisResult::Ok(port == new.port())
        };
        wait_until("the new primary to be known, and to serve", || {
            self.sentinels().iter().all(|sentinel| names_it(sentinel).unwrap_or(false))
                && self.eval_everywhere::<u8>("return redis.call('EXISTS', prefix)", &[]).is_ok()
        });
    }

    fn rejoin(&self) {
        let (new, old) = self.pair();
        if let Servers::Sentinel(_) = self.servers {
            // Sentinel would do this too, but only after several seconds.
            let order = ["REPLICAOF", "127.0.0.1", &new.port().to_string()];
            wait_until("the old primary to step down", || old.try_query::<()>(&order).is_ok());
        }
        wait_until("the old primary to follow the new", || {
            replication(old).contains("master_link_status:up")
                && replication(new).contains("state=online")
        });
    }

    /// The primary and its replica. A single server is both.
    fn pair(&self) -> (&Member, &Member) {
        self.pair_at(self.target.load(SeqCst))
    }

    fn pair_at(&self, index: usize) -> (&Member, &Member) {
        let (first, second) = match &self.servers {
            Servers::Single(only) => (only, only),
            Servers::Sentinel(watched) => (&watched.primary, &watched.replica),
            Servers::Cluster { .. } if index == NEWCOMERS => {
                self.spread().1.newcomers.each_ref().into()
            }
            Servers::Cluster { cluster, .. } => {
                (&cluster.primaries[index], &cluster.replicas[index])
            }
        };
        if self.is_swapped[index].load(SeqCst) { (second, first) } else { (first, second) }
    }
}

/// Empty if there is no answer: a Sentinel drops a server's clients when it changes its role.
fn replication(server: &RedisServer) -> String {
    server.try_query(&["INFO", "replication"]).unwrap_or_default()
}
