//! Real C++ Recast and Detour, and the levels that they and Openacre are compared on. It is apart
//! from the benchmarks, so that testing the export to Detour compiles no other peer.

pub mod crowd;
pub mod levels;
pub mod recast;
pub mod town;
