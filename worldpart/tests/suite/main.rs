//! The crate's tests through its public API, in one binary to keep linking short.

mod collection;
mod deltas;
mod fairness;
mod fixture;
mod forgeries;
mod hlod_changes;
mod levels;
mod model;
mod observers;
mod patches;
mod proxies;
mod recordings;
mod revisions;
mod rig;
mod scheduling;
mod store;
mod streaming;
