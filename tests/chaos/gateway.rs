//! One client's own way to the deployment: a proxy before each server and each Sentinel.

use std::net::SocketAddr;

use reverk::Config;

use crate::deployment::Deployment;
use crate::rig::PRIMARY_NAME;
use crate::support::{Node, Proxy};

/// A list of the Cluster's members is shorter than this.
const LONGEST_DIRECTIONS: usize = 16_384;

pub struct Gateway<'a> {
    deployment: &'a Deployment,
    /// Each with the address behind it.
    proxies: Vec<(SocketAddr, Proxy)>,
}

impl<'a> Gateway<'a> {
    pub fn open(deployment: &'a Deployment) -> Gateway<'a> {
        let addresses = [deployment.addresses(), deployment.sentinels()].concat();
        let proxies = Vec::from_iter(addresses.into_iter().map(|to| (to, Proxy::start(to))));
        if proxies.len() > 1 {
            let ports = proxies.iter().map(|(to, proxy)| (to.port(), proxy.address().port()));
            let ports = Vec::from_iter(ports);
            for (_, proxy) in &proxies {
                let ports = ports.clone();
                proxy.edit_replies(move |reply| redirect(reply, &ports));
            }
        }
        Gateway { deployment, proxies }
    }

    pub fn config(&self) -> Config {
        let config =
            Config::new(self.url()).sentinels(self.sentinels()).shards(self.deployment.shards());
        self.deployment.namespace().into_iter().fold(config, Config::namespace)
    }

    pub fn node(&self, program: &std::path::Path) -> Node {
        Node::program(program, &self.url())
            .env("REVERK_SHARDS", self.deployment.shards())
            .env("REVERK_SENTINELS", self.sentinels().join(","))
            .env("REVERK_NAMESPACE", self.deployment.namespace().unwrap_or(""))
    }

    pub fn proxy_of_primary(&self) -> &Proxy {
        self.proxy_of(self.deployment.primary().address())
    }

    pub fn for_each_proxy(&self, action: impl Fn(&Proxy)) {
        self.proxies.iter().for_each(|(_, proxy)| action(proxy));
    }

    fn url(&self) -> String {
        match self.deployment.sentinels().is_empty() {
            true => self.proxies[0].1.url(),
            false => format!("redis://{PRIMARY_NAME}"),
        }
    }

    fn sentinels(&self) -> Vec<String> {
        let sentinels = self.deployment.sentinels().into_iter();
        sentinels.map(|sentinel| self.proxy_of(sentinel).address().to_string()).collect()
    }

    fn proxy_of(&self, server: SocketAddr) -> &Proxy {
        &self.proxies.iter().find(|(to, _)| *to == server).expect("each server has a proxy").1
    }
}

/// Changes the addresses that Sentinels and a Cluster give out into those of the proxies, or the
/// client would go round them. All ports have five digits, so no length changes.
fn redirect(reply: &mut [u8], ports: &[(u16, u16)]) {
    const HOST: &[u8] = b"127.0.0.1";
    if reply.len() > LONGEST_DIRECTIONS {
        return;
    }
    for host in 0..reply.len() {
        let Some(rest) = reply[host..].strip_prefix(HOST) else { continue };
        // In an error, in CLUSTER SLOTS, and from a Sentinel.
        let gaps = [&b":"[..], b"\r\n:", b"\r\n$5\r\n"];
        let Some(gap) = gaps.into_iter().find(|gap| rest.starts_with(gap)) else { continue };
        let port = &mut reply[host + HOST.len() + gap.len()..];
        if let Some((_, proxy)) =
            ports.iter().find(|(to, _)| port.starts_with(to.to_string().as_bytes()))
        {
            port[..5].copy_from_slice(proxy.to_string().as_bytes());
        }
    }
}
