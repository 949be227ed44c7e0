//! Collision bodies: made once for each model, and placed with only what physics engines accept.

pub(crate) mod authored;
mod shape;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use openacre_mesh_core::stored::{self, ShapeKind, ShapesView};
use openacre_mesh_core::{self as mesh_core, IndexedMesh, Matrix, Scene, matrix};
use openacre_navmesh::build::Model as NavModel;
use openacre_worldpart::{Bounds, CellKey, ContentHash};
use rustc_hash::FxHashMap;

pub use shape::HULL_VERTICES;
use shape::Shape;

use super::Asset;
use super::point_tree::{PointTree, about_centre};
use crate::cache::Cache;
use crate::fingerprint::Fingerprint;
use crate::grids::centre;
use crate::parallel::Memo;
use crate::source::Collision;
use crate::spill::{MeshColumns, Spill, SpillFile};

/// The collision shapes of a model, or of a node of a scene.
pub struct Body {
    /// Relative to `centre`, a point of the source's space.
    shapes: Shapes,
    centre: [f64; 3],
    /// The names of the materials that the shapes' triangles number.
    pub materials: Vec<String>,
    points: PointTree,
    /// Covers the shapes. With a transform, that settles all that a cell stores of a placed body.
    pub(crate) hash: ContentHash,
    /// Covers the triangles' material numbers.
    pub(crate) material_hash: ContentHash,
    variants: Mutex<FxHashMap<Variant, Arc<Asset>>>,
    /// By the area type that replaces its own. A cut body keeps none here.
    pub(crate) nav_models: Memo<Option<u8>, Arc<NavModel<'static>>>,
}

enum Shapes {
    Fitted(Arc<[Shape]>),
    /// The one triangle mesh that edits have left.
    Cut(MeshColumns),
}

/// The bits of the transform that is applied to the shapes, and whether primitives become hulls.
type Variant = ([[u64; 4]; 4], bool);

/// A [`Body`] in the world.
#[derive(Clone)]
pub struct PlacedBody<'a> {
    /// The cell that holds it.
    pub cell: CellKey,
    /// The point that decides its quarter of a split cell.
    pub anchor: [f64; 3],
    /// That of its prop or its node; may be empty.
    pub name: Cow<'a, str>,
    /// Its shapes.
    pub body: &'a Body,
    /// From the body's surface to the world.
    pub transform: Matrix,
    /// One that replaces all of the body's own.
    pub(crate) material: Option<&'a str>,
    /// Whether it is the stand-in of an engine's asset.
    pub stands_in: bool,
    /// Its shapes as they are stored, with any mirror or shear applied.
    pub shapes: Arc<Asset>,
    pub(crate) position: [f64; 3],
    pub(crate) rotation: [f32; 4],
    pub(crate) scale: [f32; 3],
    /// In world space.
    pub bounds: Bounds,
    /// If it is set on the ground, the x and z of the ground that it rises and falls with.
    pub foot: Option<[f64; 2]>,
}

impl<'a> PlacedBody<'a> {
    /// `body` under this one's name and material. `transform` is for its source's points.
    pub fn replaced(&self, body: &'a Body, cell: CellKey, transform: &Matrix) -> Self {
        Self {
            material: self.material,
            stands_in: self.stands_in,
            ..body.place(cell, self.name.clone(), transform)
        }
    }

    /// `name` is its own, from where it outlives this copy.
    pub(crate) fn stored<'n>(&self, name: &'n str, origin: [f64; 3]) -> stored::Body<'n> {
        stored::Body::new(
            name,
            self.shapes.hash(),
            [0, 1, 2].map(|axis| (self.position[axis] - origin[axis]) as f32),
            self.rotation,
            self.scale,
        )
    }
}

impl Body {
    /// `None` if the shapes have no points.
    pub(super) fn new(shapes: &[Shape], scene: &Scene) -> Option<Self> {
        Self::named(
            shapes,
            scene.materials.iter().map(|it| it.name.clone()).collect(),
        )
    }

    /// What a cut has left: one triangle mesh, whose material numbers have these names. `None` if it is empty.
    pub fn of_cut(mesh: &IndexedMesh, materials: Vec<String>) -> Option<Self> {
        let shapes = Shape::fit(Collision::Mesh, mesh, &Cache::default());
        let mut body = Self::named(&shapes.ok()?, materials)?;
        body.shapes = Shapes::Cut(body.surface().into());
        Some(body)
    }

    /// Whether edits have made it, so that it lies in one place, whose tiles are likely to be built again.
    pub(crate) fn is_cut(&self) -> bool {
        matches!(self.shapes, Shapes::Cut(_))
    }

    fn shapes(&self) -> Cow<'_, [Shape]> {
        match &self.shapes {
            Shapes::Fitted(shapes) => Cow::Borrowed(shapes),
            Shapes::Cut(mesh) => vec![Shape::of(ShapeKind::Mesh, mesh.to_indexed())].into(),
        }
    }

    /// The transform for its source's points, given one for its surface.
    pub fn source_transform(&self, transform: &Matrix) -> Matrix {
        about_centre(transform, self.centre.map(|at| -at))
    }

    /// The transform for its surface, given one for its source's points.
    pub fn surface_transform(&self, transform: &Matrix) -> Matrix {
        about_centre(transform, self.centre)
    }

    fn named(shapes: &[Shape], materials: Vec<String>) -> Option<Self> {
        let bounds = mesh_core::Bounds::of_points(shapes.iter().flat_map(Shape::reach))?;
        let centre = bounds.center().map(|at| at + 0.0);
        let to_centre = matrix::compose(centre.map(|at| -at), matrix::NO_ROTATION, [1.0; 3]);
        let shapes: Vec<_> = shapes
            .iter()
            .map(|shape| shape.transformed(&to_centre))
            .collect();
        let points = shapes
            .iter()
            .flat_map(Shape::reach)
            .map(|point| point.map(|at| at as f32));
        let mut print = Fingerprint::new();
        shapes.iter().for_each(|it| it.fingerprint(&mut print));
        let mut numbers = Fingerprint::new();
        for Shape { surface, .. } in &shapes {
            let materials = surface.materials.iter().map(|it| it.unwrap_or(u32::MAX));
            numbers.list(&Vec::from_iter(materials));
        }
        Some(Self {
            material_hash: numbers.finish(),
            hash: print.finish(),
            points: PointTree::new(points.collect()),
            shapes: Shapes::Fitted(shapes.into()),
            centre,
            materials,
            variants: Mutex::default(),
            nav_models: Memo::default(),
        })
    }

    /// The triangles of all its shapes.
    pub fn surface(&self) -> IndexedMesh {
        let mut whole = IndexedMesh::default();
        self.shapes()
            .iter()
            .for_each(|shape| whole.append(&shape.surface));
        whole
    }

    pub(crate) fn bounds(&self, transform: &Matrix) -> Bounds {
        self.points.bounds(&about_centre(transform, self.centre))
    }

    /// Puts it in the world. A mirror or a shear goes into the shapes themselves, as no engine takes one on a body.
    pub fn place<'a>(
        &'a self,
        cell: CellKey,
        name: Cow<'a, str>,
        transform: &Matrix,
    ) -> PlacedBody<'a> {
        let [x, y, z, [position @ .., _]] = about_centre(transform, self.centre);
        let linear = [x, y, z, matrix::IDENTITY[3]];
        let (within, rotation, scale) = match matrix::decompose(&linear) {
            Some((_, rotation, scale)) => (
                matrix::compose([0.0; 3], matrix::NO_ROTATION, scale.map(f64::signum)),
                rotation,
                scale.map(f64::abs),
            ),
            None => (linear, matrix::NO_ROTATION, [1.0; 3]),
        };
        let is_even = shape::is_even(scale);
        let bounds = self.bounds(transform);
        PlacedBody {
            cell,
            anchor: centre(&bounds),
            name,
            body: self,
            transform: self.surface_transform(transform),
            material: None,
            stands_in: false,
            foot: None,
            shapes: self.variant(&within, !is_even),
            position,
            rotation: rotation.map(|it| it as f32),
            scale: if is_even { [scale[0]; 3] } else { scale }.map(|it| it as f32),
            bounds,
        }
    }

    fn variant(&self, within: &Matrix, is_stretched: bool) -> Arc<Asset> {
        let as_hulls =
            is_stretched && !self.is_cut() && self.shapes().iter().any(Shape::is_primitive);
        let key = (within.map(|column| column.map(f64::to_bits)), as_hulls);
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let make = || {
            let moved: Vec<_> = self
                .shapes()
                .iter()
                .map(|shape| shape.transformed(within))
                .collect();
            let cooked: Vec<_> = moved.iter().map(Shape::cook).collect();
            let stored = moved
                .iter()
                .zip(&cooked)
                .filter(|(_, (_, triangles))| !triangles.is_empty());
            let stored = stored.map(|(shape, (points, triangles))| {
                stored::Shape::new(
                    if as_hulls && shape.is_primitive() {
                        ShapeKind::Hull
                    } else {
                        shape.kind
                    },
                    shape.center.map(|it| it as f32),
                    shape.rotation.map(|it| it as f32),
                    shape.size.map(|it| it as f32),
                    points,
                    triangles,
                )
            });
            let bytes = stored::write_shapes(&stored.collect::<Vec<_>>());
            Asset::new(
                ShapesView::TAG,
                bytes.expect("a model's triangles take less than 4 GiB"),
                None,
            )
        };
        variants.entry(key).or_insert_with(make).clone()
    }
}

impl Spill for Body {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        // Placing it would otherwise make these on the heap.
        self.variant(&matrix::IDENTITY, false);
        let variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let variants = variants.iter().map(|(&key, it)| (key, it.spilled(file)));
        Self {
            variants: Mutex::new(variants.collect()),
            shapes: match &self.shapes {
                Shapes::Fitted(shapes) => Shapes::Fitted(shapes.clone()),
                Shapes::Cut(mesh) => Shapes::Cut(mesh.spilled(file)),
            },
            points: self.points.spilled(file),
            materials: self.materials.clone(),
            nav_models: Memo::default(),
            ..*self
        }
    }
}
