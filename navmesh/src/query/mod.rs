//! Questions about a navmesh. Each is a method of [`NavMesh`](crate::NavMesh), or of its
//! [`CoarseGraph`](crate::CoarseGraph).

mod around;
mod coarse_route;
mod cones;
mod filter;
mod nearest;
mod path;
mod random;
mod reach;
mod refraction;
mod route;
mod search;
mod surface;
mod walk;

pub use around::Wall;
pub use coarse_route::CoarseRoute;
pub use filter::Filter;
pub use path::{LinkCrossing, Outcome, Path, PathOptions};
pub use walk::{Hit, Walk};

/// Working memory for queries. Keep one for each thread, and one for each sliced search under way.
/// It grows to fit the largest query so far, after which nothing is allocated.
#[derive(Debug, Default)]
pub struct Scratch {
    search: search::Search,
    flood: reach::Flood,
    planner: coarse_route::Planner,
    polygons: Vec<crate::PolygonRef>,
}

impl Scratch {
    /// Allocates nothing yet.
    pub fn new() -> Self {
        Self::default()
    }
}
