//! The crate's tests through its public API, in one binary to keep linking short.

mod fixture;
mod model;
mod patches;
mod scheduling;
mod store;
mod streaming;
