//! Booleans, plane cuts and fracture.

mod assets;
mod closed;
mod open;
mod pieces;
mod self_union;
mod solids;
mod values;
