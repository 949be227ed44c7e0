//! Booleans, plane cuts and fracture.

mod assets;
mod closed;
mod pieces;
mod solids;
mod values;
