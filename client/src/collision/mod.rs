//! Rays, sweeps and overlaps against the streamed collision, for a game or a server with no physics engine.
//!
//! ```
//! use openacre_client::{Client, collision::{Colliders, Thing}};
//!
//! fn frame(client: &mut Client, colliders: &mut Colliders, muzzle: [f64; 3], aim: [f64; 3]) {
//!     for event in client.poll() {
//!         colliders.follow(&event).expect("the cell is of this release");
//!     }
//!     match colliders.raycast(muzzle, aim, 300.0).map(|hit| hit.thing) {
//!         Some(Thing::Body { name, .. }) => println!("it hits {name}"),
//!         Some(_) => println!("it hits the ground or a tree"),
//!         None => println!("it misses"),
//!     }
//! }
//! ```
//!
//! Meshes and the ground are surfaces, and are hit from either side. Hulls, boxes, spheres, capsules and
//! trunks are solid. A query that starts in one, or touching anything, hits it at a distance of 0.

mod cell;
mod ground;
mod shapes;
mod sweep;
mod tree;

use std::sync::Arc;

use glam::{DVec3, Vec3A};
use openacre_mesh_core::stored::StoredError;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

use self::{
    cell::{CellColliders, SharedShapes},
    sweep::{Sweep, Touch},
    tree::{Extent, Tree},
};
use crate::{Cell, Event};

/// What was hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Thing<'a> {
    /// The terrain, dug or not.
    Ground,
    /// One of [`Cell::collision`]'s bodies.
    #[non_exhaustive]
    Body {
        /// Its place among them.
        index: usize,
        /// Its prop's or node's name.
        name: &'a str,
    },
    /// One of [`Cell::trunks`].
    #[non_exhaustive]
    Trunk {
        /// Its place among them.
        index: usize,
        /// Its plant's id, for an edit; `None` in a cell that 0.1.0 baked.
        plant: Option<openacre_foliage::Id>,
    },
}

/// Where a query touches something.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// What it touches.
    pub thing: Thing<'a>,
    /// The cell that has it.
    pub cell: &'a Cell,
    /// How many metres the ray, or the sphere's centre, goes first.
    pub distance: f64,
    /// The point of the ray or the sphere that touches.
    pub position: [f64; 3],
    /// Of length 1, and away from what it touches.
    pub normal: [f64; 3],
}

/// The collision of the active cells. Show it every [`Event`].
///
/// Queries allocate nothing, and any number of threads may make them at once. A clone shares the cells,
/// so a worker can keep one while the game goes on. A query with a number that is not finite, a negative
/// radius or no direction hits nothing; `max_distance` may be infinite.
#[derive(Clone)]
pub struct Colliders {
    /// The tree's items, and then the cells that have come since it was built.
    cells: Vec<Option<Arc<CellColliders>>>,
    places: FxHashMap<ContentHash, usize>,
    tree: Tree,
    /// What the tree's coordinates are from.
    origin: DVec3,
    in_tree: usize,
    changes: usize,
    shapes: SharedShapes,
}

impl Default for Colliders {
    fn default() -> Self {
        Self {
            cells: Vec::new(),
            places: FxHashMap::default(),
            tree: Tree::new(&[]),
            origin: DVec3::ZERO,
            in_tree: 0,
            changes: 0,
            shapes: SharedShapes::default(),
        }
    }
}

impl Colliders {
    /// Attaches a cell when it is activated, and detaches it when it is deactivated.
    ///
    /// # Errors
    /// If the cell's collision is malformed, or from a later release.
    pub fn follow(&mut self, event: &Event) -> Result<(), StoredError> {
        match event {
            Event::Activate(cell, _) => return self.attach(cell),
            Event::Deactivate(cell, _) => self.detach(cell),
            _ => {}
        }
        Ok(())
    }

    /// What [`Self::follow`] does for an activation.
    ///
    /// # Errors
    /// If the cell's collision is malformed, or from a later release.
    pub fn attach(&mut self, cell: &Cell) -> Result<(), StoredError> {
        if !self.places.contains_key(&cell.hash())
            && let Some(colliders) = CellColliders::new(cell, &mut self.shapes)?
        {
            self.places.insert(cell.hash(), self.cells.len());
            self.cells.push(Some(Arc::new(colliders)));
            self.note_change();
        }
        Ok(())
    }

    /// What it does for a deactivation.
    pub fn detach(&mut self, cell: &Cell) {
        if let Some(place) = self.places.remove(&cell.hash()) {
            self.cells[place] = None;
            self.note_change();
        }
    }

    /// Builds the tree again once enough has changed, so that a change costs the same with any number of cells.
    fn note_change(&mut self) {
        self.changes += 1;
        if self.changes * 64 <= self.in_tree {
            return;
        }
        self.cells.retain(Option::is_some);
        self.shapes.retain(|_, it| it.strong_count() > 0);
        let cells = || self.cells.iter().flatten();
        self.places
            .extend(cells().map(|it| it.cell.hash()).zip(0..));
        self.origin = cells().next().map_or(DVec3::ZERO, |it| it.origin);
        let extent = |it: &Arc<CellColliders>| {
            let Extent { min, max } = it.tree.extent;
            let moved = |corner: Vec3A| (it.origin - self.origin + corner.as_dvec3()).as_vec3a();
            Extent::of([min, max].map(moved))
        };
        self.tree = Tree::new(&cells().map(extent).collect::<Vec<_>>());
        (self.in_tree, self.changes) = (self.cells.len(), 0);
    }

    /// The first thing that a ray meets within `max_distance` metres.
    pub fn raycast(
        &self,
        origin: [f64; 3],
        direction: [f64; 3],
        max_distance: f64,
    ) -> Option<Hit<'_>> {
        self.sweep_sphere(origin, 0.0, direction, max_distance)
    }

    /// The first thing that a sphere touches as it moves up to `max_distance` metres.
    pub fn sweep_sphere(
        &self,
        center: [f64; 3],
        radius: f64,
        direction: [f64; 3],
        max_distance: f64,
    ) -> Option<Hit<'_>> {
        self.sweep_sphere_where(center, radius, direction, max_distance, |_| true)
    }

    /// As [`Self::sweep_sphere`], among the things that `accepts` is true of. With no radius it is a ray.
    pub fn sweep_sphere_where(
        &self,
        center: [f64; 3],
        radius: f64,
        direction: [f64; 3],
        max_distance: f64,
        accepts: impl Fn(Thing<'_>) -> bool,
    ) -> Option<Hit<'_>> {
        let (sweep, mut first) = (sweep(center, radius, direction)?, None);
        self.visit(&sweep, max_distance, |cell, limit| {
            cell.cast(&sweep, limit, &accepts, |thing, touch, limit| {
                (first, *limit) = (Some((cell, thing, touch)), touch.distance);
            });
        });
        first.map(|(cell, thing, touch)| hit(&sweep, cell, thing, touch))
    }

    /// Shows `found` each body and trunk that a sphere touches, and each cell's ground, once and in no order.
    pub fn overlap_sphere<'a>(
        &'a self,
        center: [f64; 3],
        radius: f64,
        mut found: impl FnMut(Hit<'a>),
    ) {
        let Some(sweep) = sweep(center, radius, DVec3::NEG_Y.into()) else {
            return;
        };
        self.visit(&sweep, 0.0, |cell, limit| {
            let has_ground = std::cell::Cell::new(false);
            let is_new = |thing: Thing<'_>| thing != Thing::Ground || !has_ground.get();
            cell.cast(&sweep, limit, &is_new, |thing, touch, _| {
                has_ground.update(|it| it || thing == Thing::Ground);
                found(hit(&sweep, cell, thing, touch));
            });
        });
    }

    /// The height of the highest ground at a point, as it has been dug; `None` over a hole, or if no active
    /// cell has ground there.
    pub fn ground_height(&self, x: f64, z: f64) -> Option<f64> {
        let tops = self.cells[self.in_tree..].iter().flatten();
        let tops = tops.map(|it| it.origin.y + f64::from(it.tree.extent.max.y));
        let top = tops.fold(self.origin.y + f64::from(self.tree.extent.max.y), f64::max);
        let (down, is_ground) = (DVec3::NEG_Y.into(), |it: Thing<'_>| it == Thing::Ground);
        let hit = self.sweep_sphere_where([x, top + 1.0, z], 0.0, down, f64::INFINITY, is_ground);
        Some(hit?.position[1])
    }

    #[inline]
    fn visit<'a>(
        &'a self,
        sweep: &Sweep,
        limit: f64,
        mut visit: impl FnMut(&'a CellColliders, &mut f64),
    ) {
        if limit.is_nan() || limit < 0.0 {
            return;
        }
        let (mut limit, ray) = (
            limit.min(FURTHEST),
            sweep.from(self.origin).in_tree(DVec3::ONE),
        );
        self.tree.cast(ray, &mut limit, |place, limit| {
            self.cells[place].iter().for_each(|it| visit(it, limit));
        });
        (self.cells[self.in_tree..].iter().flatten()).for_each(|it| visit(it, &mut limit));
    }
}

/// In metres. It keeps every product within an `f32`.
const FURTHEST: f64 = 1e12;

fn sweep(center: [f64; 3], radius: f64, direction: [f64; 3]) -> Option<Sweep> {
    let (origin, direction) = (DVec3::from(center), DVec3::from(direction).try_normalize()?);
    let is_valid =
        origin.abs().cmple(DVec3::splat(FURTHEST)).all() && (0.0..=FURTHEST).contains(&radius);
    is_valid.then_some(Sweep {
        origin,
        direction,
        radius,
    })
}

fn hit<'a>(sweep: &Sweep, cell: &'a CellColliders, thing: Thing<'a>, touch: Touch) -> Hit<'a> {
    let normal = touch.normal.normalize_or(-sweep.direction);
    Hit {
        thing,
        cell: &cell.cell,
        distance: touch.distance,
        position: (sweep.origin + sweep.direction * touch.distance - normal * sweep.radius).into(),
        normal: normal.into(),
    }
}

impl std::fmt::Debug for Colliders {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Colliders({} cells)", self.places.len())
    }
}
