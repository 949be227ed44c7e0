//! One cell's ground, bodies and trunks, ready for queries.

use std::{
    ops::Range,
    sync::{Arc, Weak},
};

use glam::{DMat3, DVec3, Mat3A, Quat, Vec3, Vec3A};
use openacre_foliage::{Id, stored::Trunk};
use openacre_mesh_core::stored::{CollisionView, StoredError};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

use super::{
    Thing,
    ground::Ground,
    shapes::Shapes,
    sweep::{Sweep, Touch},
    tree::{Extent, Tree},
};
use crate::Cell;

/// What the bake calls the bodies that stand in for dug squares of the heightfield.
const DUG_GROUND: &str = "terrain";

pub(super) type SharedShapes = FxHashMap<ContentHash, Weak<Shapes>>;

pub(super) struct CellColliders {
    pub(super) cell: Cell,
    pub(super) origin: DVec3,
    /// Its items are the trunks, the bodies, and then the ground's patches.
    pub(super) tree: Tree,
    trunks: Vec<(Trunk, Option<Id>)>,
    bodies: Vec<Body>,
    names: String,
    ground: Option<Ground>,
    /// Where the collision section lies in the cell's bytes.
    section: Range<usize>,
}

struct Body {
    shapes: Arc<Shapes>,
    position: Vec3,
    rotation: Quat,
    scale: Vec3,
    name: Range<usize>,
}

impl Body {
    fn extent(&self) -> Extent {
        let Extent { min, max } = self.shapes.tree.extent;
        let matrix = Mat3A::from_quat(self.rotation) * Mat3A::from_diagonal(self.scale);
        let center = matrix * min.midpoint(max) + Vec3A::from(self.position);
        Extent::of([center]).grown(matrix.abs() * (max - min) / 2.0)
    }

    fn cast(&self, sweep: &Sweep, limit: f64) -> Option<Touch> {
        let turn = DMat3::from_quat(self.rotation.as_dquat().normalize());
        let own = Sweep {
            origin: turn.transpose() * (sweep.origin - self.position.as_dvec3()),
            direction: turn.transpose() * sweep.direction,
            ..*sweep
        };
        let touch = self.shapes.cast(&own, self.scale.as_dvec3(), limit)?;
        let normal = turn * touch.normal;
        Some(Touch { normal, ..touch })
    }
}

impl CellColliders {
    /// `None` if the cell has nothing to collide with.
    pub(super) fn new(cell: &Cell, shared: &mut SharedShapes) -> Result<Option<Self>, StoredError> {
        let (collision, trunks) = (cell.collision()?, cell.trunks()?);
        let ids = (0..).map(|index| trunks.id(index));
        let trunks: Vec<_> = trunks.trunks().iter().copied().zip(ids).collect();
        let (mut bodies, mut names) = (Vec::new(), String::new());
        for body in collision.bodies() {
            let body = body?;
            let shapes = match shared.get(&body.shapes).and_then(Weak::upgrade) {
                Some(shapes) => shapes,
                None => {
                    let bytes = cell.asset(body.shapes).map_or(&[][..], |it| it.data());
                    let shapes = Arc::new(Shapes::new(
                        openacre_mesh_core::stored::ShapesView::open(bytes)?,
                    )?);
                    shared.insert(body.shapes, Arc::downgrade(&shapes));
                    shapes
                }
            };
            names.push_str(body.name);
            bodies.push(Body {
                shapes,
                position: body.position.into(),
                rotation: Quat::from_array(body.rotation),
                scale: body.scale.into(),
                name: names.len() - body.name.len()..names.len(),
            });
        }
        let ground = Ground::of(&collision);
        let round = |(it, _): &(Trunk, _)| {
            Extent::of([it.base.into(), it.top.into()]).grown(Vec3A::splat(it.radius))
        };
        let extents: Vec<_> = (trunks.iter().map(round))
            .chain(bodies.iter().map(Body::extent))
            .chain(ground.iter().flat_map(|it| it.patches(collision.heights())))
            .collect();
        let section = cell.section_range(CollisionView::TAG).unwrap_or_default();
        Ok((!extents.is_empty()).then(|| Self {
            cell: cell.clone(),
            origin: cell.view().origin().into(),
            tree: Tree::new(&extents),
            trunks,
            bodies,
            names,
            ground,
            section,
        }))
    }

    /// Shows `found` what the sweep touches within `limit`, which it may lower. The ground may come
    /// more than once.
    #[inline]
    pub(super) fn cast<'a>(
        &'a self,
        sweep: &Sweep,
        limit: &mut f64,
        accepts: &impl Fn(Thing<'_>) -> bool,
        mut found: impl FnMut(Thing<'a>, Touch, &mut f64),
    ) {
        let (sweep, mut collision) = (sweep.from(self.origin), None);
        self.tree
            .cast(sweep.in_tree(DVec3::ONE), limit, |item, limit| {
                let index = item.wrapping_sub(self.trunks.len());
                let (trunk, body) = (self.trunks.get(item), self.bodies.get(index));
                let thing = match (trunk, body.map(|it| &self.names[it.name.clone()])) {
                    (Some(&(_, plant)), _) => Thing::Trunk { index: item, plant },
                    (_, Some(name)) if name != DUG_GROUND => Thing::Body { index, name },
                    _ => Thing::Ground,
                };
                let touch = match (trunk, body, &self.ground) {
                    _ if !accepts(thing) => None,
                    (Some((it, _)), ..) => {
                        let ends = [it.base, it.top].map(|it| Vec3::from(it).as_dvec3());
                        sweep.cylinder(ends, it.radius.into(), *limit)
                    }
                    (_, Some(body), _) => body.cast(&sweep, *limit),
                    (.., ground) => ground.and_then(|ground| {
                        let open = || CollisionView::open(&self.cell.data()[self.section.clone()]);
                        let collision = collision.get_or_insert_with(open).as_ref().ok()?;
                        ground.cast(collision, index - self.bodies.len(), &sweep, *limit)
                    }),
                };
                touch.into_iter().for_each(|it| found(thing, it, limit));
            });
    }
}
