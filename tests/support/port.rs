//! Loopback ports that stay ours while nothing listens on them.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the ephemeral range, so the kernel gives none of these to an outgoing connection. The
/// same goes for a cluster node's bus port, which is 10,000 higher.
const CANDIDATES: Range<u16> = 11_000..21_000;

/// A free TCP port, reserved against other tests in any process until it is dropped.
pub struct Port {
    number: u16,
    /// The UDP port of the same number serves as a lock that dies with its owner.
    _lock: UdpSocket,
}

impl Port {
    pub fn reserve() -> Port {
        (0..1000)
            .find_map(|_| Port::try_reserve(fastrand::u16(CANDIDATES)))
            .expect("no free loopback port")
    }

    fn try_reserve(number: u16) -> Option<Port> {
        let address = (Ipv4Addr::LOCALHOST, number);
        let _lock = UdpSocket::bind(address).ok()?;
        TcpListener::bind(address).ok()?;
        Some(Port { number, _lock })
    }

    pub fn number(&self) -> u16 {
        self.number
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }

    pub fn redis_url(&self) -> String {
        format!("redis://{}", self.address())
    }
}
