//! The daemon over real sockets, with the Rust client and with a bare JSON one.

mod client;
mod fixture;
mod program;
mod wire;
