//! One collision shape: fitted to a mesh, moved, and cleaned for a physics engine.

use openacre_mesh_core::stored::ShapeKind;
use openacre_mesh_core::{Bounds, IndexedMesh, Matrix, Mesh, matrix};
use openacre_ops as ops;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::cache::{Cache, Cached, Decoder, Encoder};
use crate::fingerprint::Fingerprint;
use crate::source::Collision;

/// Within what every common physics engine takes in one hull.
pub const HULL_VERTICES: usize = 64;

/// To fewer triangles than this, one shape is fitted sooner than it is read from the cache.
const FEWEST_CACHED_TRIANGLES: usize = 200;

#[derive(Clone)]
pub(crate) struct Shape {
    pub(super) kind: ShapeKind,
    pub(super) center: [f64; 3],
    pub(super) rotation: [f64; 4],
    pub(super) size: [f64; 3],
    pub(super) surface: IndexedMesh,
}

/// Without what only drawing needs. Materials stay, since they give navigation its area types.
pub(super) fn bare(source: &IndexedMesh) -> IndexedMesh {
    let mut bare = IndexedMesh::new(source.positions.clone(), source.triangles.clone());
    bare.materials.clone_from(&source.materials);
    bare
}

pub(super) fn is_even(scale: [f64; 3]) -> bool {
    scale
        .iter()
        .all(|it| ((it / scale[0]).abs() - 1.0).abs() < 1e-6)
}

impl Shape {
    /// The shapes of this kind for a mesh; none if it has no triangles.
    pub(crate) fn fit(
        kind: Collision,
        source: &IndexedMesh,
        cache: &Cache,
    ) -> Result<Vec<Self>, ops::Error> {
        let is_slow = match kind {
            Collision::None | Collision::Auto | Collision::Mesh => false,
            Collision::Hulls => !source.triangles.is_empty(),
            _ => source.triangles.len() >= FEWEST_CACHED_TRIANGLES,
        };
        if !is_slow || !cache.is_on() {
            return Self::fit_afresh(kind, source);
        }
        let mut print = Fingerprint::new();
        print.text(&format!("{kind:?}"));
        let key = print.list(&source.positions).list(&source.triangles);
        let fit = || Self::fit_afresh(kind, source).map(Fitted);
        Ok(cache.get_or_make("shapes", key.finish(), fit)?.0)
    }

    fn fit_afresh(kind: Collision, source: &IndexedMesh) -> Result<Vec<Self>, ops::Error> {
        let mesh = || Mesh::from_arrays(&source.positions, &source.triangles);
        Ok(match kind {
            _ if source.triangles.is_empty() => Vec::new(),
            Collision::None => Vec::new(),
            Collision::Auto | Collision::Mesh => {
                vec![Self::of(ShapeKind::Mesh, bare(source))]
            }
            Collision::Hull => vec![Self::hull(&mesh()?)?],
            Collision::Hulls => {
                let hulls = ops::decompose(&mesh()?, &ops::Decompose::default())?;
                hulls
                    .iter()
                    .map(|it| Self::of(ShapeKind::Hull, it.to_indexed()))
                    .collect()
            }
            Collision::Box => {
                let fitted = ops::fit_box(&mesh()?)?;
                // A flat box would let things through.
                let least = fitted.size.into_iter().fold(1e-6, f64::max) / 1000.0;
                let shape = Self::cuboid(fitted.size.map(|side| side.max(least)))?;
                vec![shape.transformed(&matrix::compose(fitted.center, fitted.rotation, [1.0; 3]))]
            }
            Collision::Sphere => {
                let fitted = ops::fit_sphere(&mesh()?)?;
                vec![
                    Self::capsule(fitted.radius, 0.0)?.transformed(&matrix::compose(
                        fitted.center,
                        matrix::NO_ROTATION,
                        [1.0; 3],
                    )),
                ]
            }
            Collision::Capsule => {
                let fitted = ops::fit_capsule(&mesh()?)?;
                let shape = Self::capsule(fitted.radius, fitted.length)?;
                vec![shape.transformed(&matrix::compose(fitted.center, fitted.rotation, [1.0; 3]))]
            }
        })
    }

    pub(super) fn of(kind: ShapeKind, surface: IndexedMesh) -> Self {
        Self {
            kind,
            center: [0.0; 3],
            rotation: matrix::NO_ROTATION,
            size: [0.0; 3],
            surface,
        }
    }

    pub(super) fn hull(mesh: &Mesh) -> Result<Self, ops::Error> {
        let mut settings = ops::ConvexHull::default();
        settings.max_vertices = Some(HULL_VERTICES);
        Ok(Self::of(
            ShapeKind::Hull,
            ops::convex_hull(mesh, &settings)?.to_indexed(),
        ))
    }

    pub(super) fn cuboid(size: [f64; 3]) -> Result<Self, ops::Error> {
        let mut settings = ops::Cuboid::default();
        settings.size = size;
        Ok(Self {
            kind: ShapeKind::Box,
            size,
            ..Self::hull(&ops::cuboid(&settings)?)?
        })
    }

    /// A sphere, if its length is 0.
    pub(super) fn capsule(radius: f64, length: f64) -> Result<Self, ops::Error> {
        let mut settings = ops::Sphere::default();
        (settings.radius, settings.segments, settings.rings) = (radius.max(1e-6), 10, 7);
        let mut mesh = ops::sphere(&settings)?;
        mesh.positions_mut()
            .iter_mut()
            .for_each(|at| at[1] += length.copysign(at[1]) / 2.0);
        let kind = if length > 0.0 {
            ShapeKind::Capsule
        } else {
            ShapeKind::Sphere
        };
        Ok(Self {
            kind,
            size: [0.0, length, 0.0].map(|it| it + 2.0 * settings.radius),
            ..Self::hull(&mesh)?
        })
    }

    /// Adds all but its materials.
    pub(super) fn fingerprint(&self, print: &mut Fingerprint) {
        (print.value(self.kind as u32).value(self.rotation))
            .value([self.center, self.size])
            .list(&self.surface.positions)
            .list(&self.surface.triangles);
    }

    pub(super) fn is_primitive(&self) -> bool {
        !matches!(self.kind, ShapeKind::Mesh | ShapeKind::Hull)
    }

    fn frame(&self) -> Matrix {
        matrix::compose(self.center, self.rotation, [1.0; 3])
    }

    /// Points whose hull holds the shape.
    pub(super) fn reach(&self) -> Vec<[f64; 3]> {
        if !self.is_primitive() {
            let mut is_seen = vec![false; self.surface.positions.len()];
            let corners = self.surface.triangles.as_flattened().iter();
            let used = corners.filter(|&&it| !std::mem::replace(&mut is_seen[it as usize], true));
            return used
                .map(|&it| self.surface.positions[it as usize])
                .collect();
        }
        let own = Bounds {
            min: self.size.map(|side| -side / 2.0),
            max: self.size.map(|side| side / 2.0),
        };
        own.corners()
            .map(|corner| matrix::apply(&self.frame(), corner))
            .to_vec()
    }

    /// A primitive that the transform would bend out of shape becomes a hull.
    pub(crate) fn transformed(&self, transform: &Matrix) -> Self {
        let mut surface = self.surface.clone();
        surface.transform(transform);
        match matrix::decompose(&matrix::multiply(transform, &self.frame())) {
            _ if !self.is_primitive() => Self::of(self.kind, surface),
            Some((center, rotation, scale)) if self.kind == ShapeKind::Box || is_even(scale) => {
                let size = [0, 1, 2].map(|axis| self.size[axis] * scale[axis].abs());
                Self {
                    kind: self.kind,
                    center,
                    rotation,
                    size,
                    surface,
                }
            }
            _ => Self::of(ShapeKind::Hull, surface),
        }
    }

    /// Welded as stored, with no triangle that is repeated or has no area: engines refuse those, or
    /// catch on their edges.
    pub(super) fn cook(&self) -> (Vec<[f32; 3]>, Vec<[u32; 3]>) {
        let (mut points, mut triangles) = (Vec::new(), Vec::new());
        let rounded = |position: &[f64; 3]| position.map(|at| at as f32 + 0.0);
        let positions = Vec::from_iter(self.surface.positions.iter().map(rounded));
        // By vertex, which saves looking a position up for each of its corners.
        let mut welded = vec![None; positions.len()];
        let mut indices = FxHashMap::with_capacity_and_hasher(positions.len(), FxBuildHasher);
        let mut seen =
            FxHashSet::with_capacity_and_hasher(self.surface.triangles.len(), FxBuildHasher);
        for vertices in &self.surface.triangles {
            let corners = vertices.map(|it| positions[it as usize]);
            let [a, b] = [1, 2].map(|end| {
                [0, 1, 2].map(|axis| f64::from(corners[end][axis]) - f64::from(corners[0][axis]))
            });
            if (0..3).all(|axis| a[axis] * b[(axis + 1) % 3] == b[axis] * a[(axis + 1) % 3]) {
                continue;
            }
            let mut weld = |point: [f32; 3]| {
                *indices.entry(point.map(f32::to_bits)).or_insert_with(|| {
                    points.push(point);
                    points.len() as u32 - 1
                })
            };
            let mut triangle = vertices
                .map(|it| *welded[it as usize].get_or_insert_with(|| weld(positions[it as usize])));
            let lowest = (0..3).min_by_key(|&index| triangle[index]).unwrap_or(0);
            triangle.rotate_left(lowest);
            if seen.insert(triangle) {
                triangles.push(triangle);
            }
        }
        (points, triangles)
    }
}

/// Hulls or primitives, whose surfaces have no materials.
struct Fitted(Vec<Shape>);

impl Cached for Fitted {
    fn encode(&self, out: &mut Encoder) {
        out.each(&self.0, |shape, out| {
            out.choice(ShapeKind::ALL, shape.kind)
                .value(shape.center)
                .value(shape.rotation)
                .value(shape.size)
                .list(&shape.surface.positions)
                .list(&shape.surface.triangles);
        });
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let shapes = from.each(|from| {
            let shape = Shape {
                kind: from.choice(ShapeKind::ALL)?,
                center: from.value()?,
                rotation: from.value()?,
                size: from.value()?,
                surface: IndexedMesh::new(from.list()?, from.list()?),
            };
            shape.surface.validate().is_ok().then_some(shape)
        });
        shapes.map(Self)
    }
}
