//! Choosing among a machine's interfaces.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
};

use tokio::net::lookup_host;

/// This machine's address on its route to `host`. Connecting a UDP socket picks that, and sends nothing.
pub(crate) async fn interface_towards(host: &str) -> io::Result<IpAddr> {
    let towards = |peer: SocketAddr| {
        let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0))?;
        socket.connect(peer)?;
        Ok(socket.local_addr()?.ip())
    };
    let routes = lookup_host((host, 1)).await?.map(towards);
    routes.reduce(Result::or).unwrap_or_else(|| Err(io::Error::other("it has no address")))
}
