//! Building, judged by the paths that come out and by the input's own geometry.

mod areas;
mod clearance;
mod exports;
mod floors;
mod gravity;
mod layers;
mod level;
mod obstacles;
mod refusals;
mod searching;
mod stages;
mod tiling;
