//! The shapes of one asset, ready for queries. Bodies share them.

use std::ops::Range;

use glam::{DVec3, Quat, Vec3, Vec3A};
use openacre_mesh_core::stored::{ShapeKind, ShapesView, StoredError};

use super::{
    sweep::{Sweep, Touch},
    tree::{Extent, Tree},
};

pub(super) struct Shapes {
    /// Its items are the triangles, and then the solids.
    pub(super) tree: Tree,
    triangles: Vec<[Vec3; 3]>,
    solids: Vec<Solid>,
}

enum Solid {
    /// The inside of these triangles, and the box round them.
    Hull(Range<usize>, Extent),
    /// Its ends and its radius. A sphere's ends are the same.
    Capsule([Vec3; 2], f32),
}

impl Shapes {
    pub(super) fn new(view: ShapesView<'_>) -> Result<Self, StoredError> {
        let (mut triangles, mut solids) = (Vec::new(), Vec::new());
        for shape in view.iter() {
            let (shape, first) = (shape?, triangles.len());
            let [width, height, _] = shape.size;
            if matches!(shape.kind, ShapeKind::Sphere | ShapeKind::Capsule) {
                let length = if shape.kind == ShapeKind::Capsule {
                    height - width
                } else {
                    0.0
                };
                let half = Quat::from_array(shape.rotation) * Vec3::Y * length.max(0.0) / 2.0;
                let ends = [-half, half].map(|it| Vec3::from(shape.center) + it);
                solids.push(Solid::Capsule(ends, width / 2.0));
                continue;
            }
            let corners = |it: &[u32; 3]| it.map(|at| Vec3::from(shape.points[at as usize]));
            triangles.extend(shape.triangles.iter().map(corners));
            if shape.kind != ShapeKind::Mesh && first < triangles.len() {
                let extent = Extent::of(shape.points.iter().map(|&it| it.into()));
                solids.push(Solid::Hull(first..triangles.len(), extent));
            }
        }
        let extents = (triangles.iter()).map(|it: &[Vec3; 3]| Extent::of(it.map(Vec3A::from)));
        let extents = extents.chain(solids.iter().map(|it| match *it {
            Solid::Hull(_, extent) => extent,
            Solid::Capsule(ends, radius) => {
                Extent::of(ends.map(Vec3A::from)).grown(Vec3A::splat(radius))
            }
        }));
        Ok(Self {
            tree: Tree::new(&extents.collect::<Vec<_>>()),
            triangles,
            solids,
        })
    }

    /// The sweep and the touch are in the body's space, but in metres.
    pub(super) fn cast(&self, sweep: &Sweep, scale: DVec3, mut limit: f64) -> Option<Touch> {
        let (mut first, scaled) = (None, |it: Vec3| it.as_dvec3() * scale);
        self.tree
            .cast(sweep.in_tree(scale), &mut limit, |item, limit| {
                let touch = match self.triangles.get(item) {
                    Some(corners) => sweep.triangle(corners.map(scaled), *limit),
                    None => match &self.solids[item - self.triangles.len()] {
                        Solid::Capsule(ends, radius) => {
                            sweep.capsule(ends.map(scaled), f64::from(*radius) * scale.x, *limit)
                        }
                        Solid::Hull(faces, extent) => {
                            let at = (sweep.origin / scale).as_vec3a();
                            let is_in_box = (extent.min.cmple(at) & at.cmple(extent.max)).all();
                            let faces = self.triangles[faces.clone()]
                                .iter()
                                .map(|it| it.map(scaled));
                            (is_in_box && sweep.starts_within(faces)).then(|| sweep.at_start())
                        }
                    },
                };
                if let Some(touch) = touch {
                    (first, *limit) = (Some(touch), touch.distance);
                }
            });
        first
    }
}
