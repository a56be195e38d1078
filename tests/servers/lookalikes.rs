//! Servers that are not quite Redis, as stand-ins in front of real ones.

use std::io::Write;
use std::net::TcpStream;

use reverk::admin::Admin;
use reverk::{Client, Config, ErrorKind, Runner};

use crate::rig::{Member, StandIn, Upstream, Words, assert_says, job, refusal, run_one_job};
use crate::support::RedisServer;

/// Calls itself standalone, and sends each command to the shard of its first key or that key's tag.
fn sharding_proxy(shards: &[RedisServer; 2]) -> StandIn {
    let addresses = shards.each_ref().map(RedisServer::address);
    StandIn::start(move || {
        let mut shards = addresses.map(Upstream::to);
        move |words: Words, client: &mut TcpStream| {
            let key = words.get(if words[0].starts_with(b"EVAL") { 3 } else { 1 });
            let key = String::from_utf8_lossy(key.map_or(&[], |key| key));
            let tag = key.split_once('}').map_or(&*key, |(tag, _)| tag);
            let shard = tag.bytes().map(usize::from).sum::<usize>() % 2;
            client.write_all(&shards[shard].ask(&words)?)
        }
    })
}

#[test]
fn a_proxy_that_shards_keys_is_refused_until_the_namespace_is_a_tag() {
    let shards = [RedisServer::start(), RedisServer::start()];
    let proxy = sharding_proxy(&shards);
    let config = Config::new(proxy.url()).namespace("app");

    let error = Runner::new(config.clone()).start().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_says(&error, "REVERK_NAMESPACE={app}");
    let client = Client::new(config.clone()).unwrap();
    for _ in 0..2 {
        assert_eq!(client.push(job("Ping")).unwrap_err().to_string(), error.to_string());
    }
    assert_eq!(Admin::new(config.clone()).unwrap().server().unwrap().splits_keys, Some(true));
    assert_eq!(shards.each_ref().map(|shard| shard.keys("*").len()), [0, 0]);

    let config = config.namespace("{app}");
    run_one_job(&config);
    assert_eq!(Admin::new(config).unwrap().server().unwrap().splits_keys, Some(false));
}

#[test]
fn a_client_looks_for_such_a_proxy_only_once_and_not_at_all_with_a_tag() {
    let redis = RedisServer::start();
    for (namespace, pushes_before) in [("app", 1), ("{app}", 0)] {
        let client = Client::new(Config::new(redis.url()).namespace(namespace)).unwrap();
        (0..pushes_before).for_each(|_| drop(client.push(job("Ping")).unwrap()));
        redis.run(&["CONFIG", "RESETSTAT"]);
        client.clone().push(job("Ping")).unwrap();
        assert_eq!(redis.info("cmdstat_evalsha"), None, "{namespace}");
    }
}

#[test]
fn a_producer_that_may_not_run_the_probe_still_enqueues() {
    let redis = RedisServer::start();
    redis.run(&["ACL", "SETUSER", "producer", "on", ">secret", "~*", "+@all", "-@scripting"]);
    let config = Config::new(format!("redis://producer:secret@{}", redis.address()));
    Client::new(config).unwrap().push(job("Ping")).unwrap();
    assert_eq!(redis.llen("queue:default"), 1);
}

#[cfg(feature = "cli")]
#[test]
fn doctor_notices_a_proxy_that_shards_keys() {
    let shards = [RedisServer::start(), RedisServer::start()];
    let proxy = sharding_proxy(&shards);
    let finding = crate::rig::doctors_finding(&proxy.url(), "keys");
    assert_eq!(finding["status"], "problem");
    assert!(finding["advice"].as_str().unwrap().contains("{app}"), "{finding}");
}

#[test]
fn a_server_that_refuses_keys_of_other_shards_gets_the_same_advice() {
    let redis = RedisServer::start();
    let address = redis.address();
    let server = StandIn::start(move || {
        let mut redis = Upstream::to(address);
        move |words: Words, client: &mut TcpStream| match words[0].starts_with(b"EVAL") {
            true => client.write_all(
                b"-ERR Lua script attempted to access a non local key in a cluster node\r\n",
            ),
            false => client.write_all(&redis.ask(&words)?),
        }
    });
    let error = Runner::new(Config::new(server.url())).start().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_says(&error, "REVERK_NAMESPACE={app}");
}

/// Has the two habits of Dragonfly that reverk allows for, and none of its engine.
fn like_dragonfly(redis: &RedisServer) -> StandIn {
    let address = redis.address();
    StandIn::start(move || {
        let mut redis = Upstream::to(address);
        move |words: Words, client: &mut TcpStream| match &words[0][..] {
            b"EVAL" if !words[1].starts_with(b"--!df flags=allow-undeclared-keys\n") => {
                client.write_all(b"-ERR script tried accessing undeclared key\r\n")
            }
            b"HELLO" => {
                let hello = String::from_utf8(redis.ask(&words)?).unwrap();
                client.write_all(hello.replace("$7\r\nreplica", "$5\r\nslave").as_bytes())
            }
            _ => client.write_all(&redis.ask(&words)?),
        }
    })
}

#[test]
fn every_script_asks_leave_to_use_keys_that_it_does_not_declare() {
    let redis = RedisServer::start();
    let server = like_dragonfly(&redis);
    run_one_job(&Config::new(server.url()));
    assert_eq!(redis.counter("stat:processed"), 1);
}

/// Lua 5.1 turns the arguments of these functions into numbers. Lua 5.4 compares them as they are.
#[cfg(feature = "cron")]
const STRICT_MATH: &str = "
    local function strict(choose)
      return function(...)
        for _, value in ipairs({ ... }) do assert(type(value) == 'number', 'not in Lua 5.4') end
        return choose(...)
      end
    end
    local math = setmetatable({ max = strict(math.max), min = strict(math.min) }, { __index = math })
";

#[cfg(feature = "cron")]
#[test]
fn no_script_compares_text_with_a_number_which_lua_5_4_refuses() {
    let (redis, refusals) = (RedisServer::start(), crate::support::kit::Log::new());
    let (address, refuse) = (redis.address(), refusals.writer());
    let server = StandIn::start(move || {
        let (mut redis, refuse) = (Upstream::to(address), refuse.clone());
        move |mut words: Words, client: &mut TcpStream| {
            if words[0] == b"EVAL" {
                words[1] = [STRICT_MATH.as_bytes(), &words[1]].concat();
            }
            let reply = redis.ask(&words)?;
            let text = String::from_utf8_lossy(&reply);
            if text.contains("not in Lua 5.4") {
                refuse(text.into_owned());
            }
            client.write_all(&reply)
        }
    });
    crate::tour::prepare(&redis);
    crate::tour::use_every_feature(&Config::new(server.url()).namespace("app"));
    assert_eq!(refusals.all(), [""; 0]);
}

#[test]
fn a_replica_that_calls_itself_a_slave_is_refused() {
    let (primary, replica) = (Member::plain(), Member::plain());
    replica.follow(&primary);
    let server = like_dragonfly(&replica);
    assert_says(&refusal(&Config::new(server.url())), "is a read-only replica");
}

#[test]
fn a_connection_whose_login_has_lapsed_is_replaced() {
    let redis = RedisServer::start();
    let address = redis.address();
    let server = StandIn::start(move || {
        let (mut redis, mut has_lapsed) = (Upstream::to(address), false);
        move |words: Words, client: &mut TcpStream| {
            if has_lapsed {
                return client.write_all(b"-NOAUTH Authentication required.\r\n");
            }
            let reply = redis.ask(&words)?;
            has_lapsed = words.iter().any(|word| word.ends_with(b"}")) && !reply.starts_with(b"-");
            client.write_all(&reply)
        }
    });
    let client = Client::new(Config::new(server.url()).namespace("{app}")).unwrap();
    for _ in 0..3 {
        client.push(job("Ping")).unwrap();
    }
    assert_eq!(redis.llen("{app}:queue:default"), 3);
    assert!(redis.info("cmdstat_hello").unwrap().starts_with("calls=3,"));
}
