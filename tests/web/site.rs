//! `reverk web` on a free port, with a Redis of its own.

use std::net::SocketAddr;

use reverk::Config;
use reverk::admin::Admin;
use serde_json::json;

use crate::client::{Reply, send};
use crate::support::{Node, Process, RedisServer, wait_for};

pub struct Site {
    pub address: SocketAddr,
    pub process: Process,
    pub redis: RedisServer,
}

pub fn reverk_web(redis: &RedisServer) -> Node {
    Node::program(env!("CARGO_BIN_EXE_reverk"), &redis.url()).args(["web"])
}

impl Site {
    pub fn start() -> Site {
        Site::start_with(|command| command)
    }

    pub fn start_with(change: impl FnOnce(Node) -> Node) -> Site {
        let redis = RedisServer::start();
        let process = change(reverk_web(&redis).args(["--listen", "127.0.0.1:0"])).spawn();
        let line = wait_for("the dashboard's address", || {
            assert!(process.is_running(), "reverk web ended");
            process.stdout().pop()
        });
        let address = line.strip_prefix("Listening on http://").unwrap().parse().unwrap();
        Site { address, process, redis }
    }

    pub fn admin(&self) -> Admin {
        Admin::new(Config::new(self.redis.url())).unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[])
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Reply {
        send(self.address, method, path, headers, "")
    }

    /// Sends a form, and follows the redirect if there is one.
    pub fn post(&self, path: &str, form: &str) -> Reply {
        let reply = send(self.address, "POST", path, &[], form);
        match reply.header("location") {
            Some(location) => self.get(location),
            None => reply,
        }
    }

    #[track_caller]
    pub fn follow(&self, page: &Reply, label: &str) -> Reply {
        let link = page.link(label);
        self.get(&link.unwrap_or_else(|| panic!("no link {label:?} in: {}", page.text())))
    }

    /// Presses the first button with this text, which sends its form's hidden fields.
    #[track_caller]
    pub fn submit(&self, page: &Reply, label: &str) -> Reply {
        self.submit_with(page, label, &[])
    }

    #[track_caller]
    pub fn submit_with(&self, page: &Reply, label: &str, typed: &[(&str, &str)]) -> Reply {
        let form =
            page.form(label).unwrap_or_else(|| panic!("no button {label:?} in: {}", page.text()));
        let mut fields = url::form_urlencoded::Serializer::new(String::new());
        self.post(&form.action, &fields.extend_pairs(form.hidden).extend_pairs(typed).finish())
    }

    /// Puts a failed job with the id `id{number}` into a set, due an hour and `number` seconds on.
    pub fn add_failed(&self, set: &str, number: u32, class: &str) -> String {
        let job = json!({
            "class": class, "args": [format!("argument-{number}")], "queue": "default",
            "jid": format!("id{number}"), "retry": 3, "retry_count": 1,
            "error_class": "IoError", "error_message": format!("failure-{number}"),
        });
        self.redis.zadd(set, self.redis.now() + 3600.0 + f64::from(number), job.to_string());
        job.to_string()
    }
}
