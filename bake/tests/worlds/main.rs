//! Bakes small worlds through the public API and the command, and judges them by arithmetic.

mod added_content;
#[cfg(feature = "cli")]
mod answers;
mod budgets;
mod cache;
mod collision;
#[cfg(feature = "cli")]
mod commands;
#[cfg(feature = "cli")]
mod compression;
mod drawing;
mod exports;
mod files_read;
mod foliage;
mod live;
mod lods;
mod navigation;
mod partition;
mod props;
mod proxies;
mod rebakes;
mod samples;
mod shards;
#[cfg(feature = "cli")]
mod shipping;
mod splines;
mod streamed;
mod terrain;
mod textures;
#[cfg(feature = "cli")]
mod users_files;
mod world_files;
