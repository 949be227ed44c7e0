//! Accepts connections on TCP, and on the platform's local socket.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod local;

use std::{
    io,
    net::{SocketAddr, ToSocketAddrs},
};

use mio::{Interest, Registry, Token, net::TcpListener};
use openacre_protocol::{Address, Socket};

use crate::ServerError;

pub(crate) enum Listener {
    Tcp(TcpListener),
    Local(local::Listener),
}

impl Listener {
    /// Also returns the address with its true port.
    pub(crate) fn bind(
        address: &Address,
        has_token: bool,
        registry: &Registry,
        token: Token,
    ) -> Result<(Self, Address), ServerError> {
        let failed = |cause| ServerError::Listen {
            address: address.clone(),
            cause,
        };
        let name = match address {
            Address::Local(path) => {
                let listener = local::Listener::bind(path, registry, token).map_err(failed)?;
                return Ok((Self::Local(listener), address.clone()));
            }
            Address::Tcp(name) => name,
            _ => return Err(failed(io::ErrorKind::Unsupported.into())),
        };
        let resolved = resolve(name, has_token)?;
        let mut listener = TcpListener::bind(resolved).map_err(failed)?;
        registry
            .register(&mut listener, token, Interest::READABLE)
            .map_err(failed)?;
        let bound = Address::Tcp(listener.local_addr().map_err(failed)?.to_string());
        Ok((Self::Tcp(listener), bound))
    }

    /// The next connection, already registered under `token`.
    pub(crate) fn accept(
        &mut self,
        registry: &Registry,
        token: Token,
    ) -> io::Result<Box<dyn Socket>> {
        match self {
            Self::Local(listener) => listener.accept(registry, token),
            Self::Tcp(listener) => {
                let (stream, _) = listener.accept()?;
                stream.set_nodelay(true)?;
                registered(stream, registry, token)
            }
        }
    }
}

/// Refuses an address that other machines could reach, unless there is a token.
pub(crate) fn resolve(name: &str, has_token: bool) -> Result<SocketAddr, ServerError> {
    let address = Address::Tcp(name.to_owned());
    // `localhost` may give IPv6 first, but IPv4 is where most clients look.
    let resolved = name.to_socket_addrs().and_then(|all| {
        let best = all.min_by_key(|it| it.is_ipv6());
        best.ok_or(io::ErrorKind::AddrNotAvailable.into())
    });
    match resolved {
        Ok(resolved) if has_token || resolved.ip().to_canonical().is_loopback() => Ok(resolved),
        Ok(_) => Err(ServerError::NeedsToken { address }),
        Err(cause) => Err(ServerError::Listen { address, cause }),
    }
}

fn registered(
    mut socket: impl Socket + 'static,
    registry: &Registry,
    token: Token,
) -> io::Result<Box<dyn Socket>> {
    registry.register(&mut socket, token, Interest::READABLE | Interest::WRITABLE)?;
    Ok(Box::new(socket))
}
