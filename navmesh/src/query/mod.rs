//! Questions about a navmesh. Each is a method of [`NavMesh`](crate::NavMesh), or of its
//! [`CoarseGraph`](crate::CoarseGraph).

mod around;
mod budget;
mod coarse_route;
mod cones;
mod filter;
pub(crate) mod funnel;
mod nearest;
mod path;
mod queue;
mod random;
mod reach;
mod refine;
mod refraction;
mod route;
mod search;
pub(crate) mod surface;
mod taut;
mod two_levels;
mod walk;

pub use around::Wall;
pub use coarse_route::CoarseRoute;
pub use filter::Filter;
pub use path::{LinkCrossing, Outcome, Path, PathOptions, Planning};
pub use walk::{Hit, Walk};

pub(crate) use budget::{Budget, CLUSTER_STEPS, LOOKUP_STEPS};
pub(crate) use coarse_route::{Planner, Trip};
pub(crate) use filter::hash_words;
pub(crate) use queue::Queue;
pub(crate) use two_levels::TwoLevels;

/// Working memory for queries. Keep one for each thread, and one for each sliced search under way.
/// It grows to fit the largest query so far, after which nothing is allocated.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) budget: Budget,
    pub(crate) search: search::Search,
    first_leg: two_levels::FirstLeg,
    flood: reach::Flood,
    pub(crate) planner: coarse_route::Planner,
    polygons: Vec<crate::PolygonRef>,
}

impl Scratch {
    /// Allocates nothing yet.
    pub fn new() -> Self {
        Self::default()
    }
}
