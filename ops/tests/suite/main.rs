//! The operators, through the public API: a module for each family.

mod bevel;
mod cutting;
mod extrude;
mod lods;
mod repair;
mod resurface;
mod samples;
mod sculpt;
mod simplify;
