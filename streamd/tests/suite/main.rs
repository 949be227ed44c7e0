//! The daemon over real sockets, with the Rust client and with a bare JSON one.

mod client;
mod downloads;
mod fairness;
mod fixture;
mod inspector;
mod operations;
mod partition;
mod program;
#[cfg(target_os = "linux")]
mod soak;
mod tickets;
mod wire;
