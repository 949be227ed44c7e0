//! Bakes small worlds through the public API and the command, and judges them by arithmetic.

mod collision;
#[cfg(feature = "cli")]
mod commands;
mod exports;
mod navigation;
mod partition;
mod props;
mod proxies;
mod rebakes;
mod samples;
mod streamed;
mod terrain;
mod world_files;
