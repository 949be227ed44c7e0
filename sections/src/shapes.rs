//! The shapes of one collision body, as a shared asset.

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::frame::{Form, Span, StoredError};

const FORM: Form = Form {
    name: "shape list",
    tag: ShapesView::TAG,
    version: ShapesView::VERSION as u32,
};

/// What a physics engine should make of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShapeKind {
    /// A triangle mesh, which may be open or hollow.
    Mesh,
    /// The convex hull of the points.
    Hull,
    /// A box of `size`.
    Box,
    /// A sphere of diameter `size[0]`.
    Sphere,
    /// A capsule along y, of diameter `size[0]`, and `size[1]` from tip to tip.
    Capsule,
}

impl ShapeKind {
    /// Every kind, in the order of their stored numbers.
    pub const ALL: &[Self] = &[
        Self::Mesh,
        Self::Hull,
        Self::Box,
        Self::Sphere,
        Self::Capsule,
    ];
}

/// One shape. Every kind has triangles, so an engine that lacks a kind can use its hull.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shape<'a> {
    /// What it is.
    pub kind: ShapeKind,
    /// The middle of a box, a sphere or a capsule.
    pub center: [f32; 3],
    /// How one is turned: x, y, z, w.
    pub rotation: [f32; 4],
    /// The sides of the box round one, before it is turned.
    pub size: [f32; 3],
    /// In the body's space, each once.
    pub points: &'a [[f32; 3]],
    /// Indices into `points`, counter-clockwise from outside. None is repeated, or has no area.
    pub triangles: &'a [[u32; 3]],
}

impl<'a> Shape<'a> {
    /// A shape for [`write_shapes`].
    pub const fn new(
        kind: ShapeKind,
        center: [f32; 3],
        rotation: [f32; 4],
        size: [f32; 3],
        points: &'a [[f32; 3]],
        triangles: &'a [[u32; 3]],
    ) -> Self {
        Self {
            kind,
            center,
            rotation,
            size,
            points,
            triangles,
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    rotation: [f32; 4],
    center: [f32; 3],
    size: [f32; 3],
    points: Span,
    triangles: Span,
    kind: u32,
    reserved: u32,
}

/// The stored form of `shapes`, which [`ShapesView`] reads.
///
/// # Errors
/// If a triangle uses a point that its shape lacks, or it would pass 4 GiB.
pub fn write_shapes(shapes: &[Shape<'_>]) -> Result<Vec<u8>, StoredError> {
    for shape in shapes {
        check_indices(shape.points, shape.triangles)?;
    }
    let (mut points, mut triangles) = (Vec::new(), Vec::new());
    let record = |shape: &Shape<'_>| Record {
        rotation: shape.rotation,
        center: shape.center,
        size: shape.size,
        points: Span::append(&mut points, shape.points),
        triangles: Span::append(&mut triangles, shape.triangles),
        kind: shape.kind as u32,
        reserved: 0,
    };
    let records: Vec<_> = shapes.iter().map(record).collect();
    FORM.write(&[
        cast_slice(&records),
        cast_slice(&points),
        cast_slice(&triangles),
    ])
}

fn check_indices(points: &[[f32; 3]], triangles: &[[u32; 3]]) -> Result<(), StoredError> {
    let highest = triangles.as_flattened().iter().max();
    FORM.require(
        highest.is_none_or(|&it| (it as usize) < points.len()),
        "a triangle uses a point that is not there",
    )
}

/// A body's shapes, read in place.
#[derive(Clone, Copy, Debug)]
pub struct ShapesView<'a> {
    records: &'a [Record],
    points: &'a [[f32; 3]],
    triangles: &'a [[u32; 3]],
}

impl<'a> ShapesView<'a> {
    /// The asset's kind.
    pub const TAG: [u8; 4] = *b"SHAP";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [records, points, triangles] = FORM.open(bytes)?;
        Ok(Self {
            records: FORM.records(records)?,
            points: FORM.records(points)?,
            triangles: FORM.records(triangles)?,
        })
    }

    /// Every shape, with its indices checked. A kind from a later release reads as a hull.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Result<Shape<'a>, StoredError>> + use<'a> {
        let Self {
            records,
            points,
            triangles,
        } = *self;
        records.iter().map(move |record| {
            let spans = record.points.of(points).zip(record.triangles.of(triangles));
            let (points, triangles) =
                spans.ok_or_else(|| FORM.malformed("a shape lies outside its columns"))?;
            check_indices(points, triangles)?;
            let kind = ShapeKind::ALL
                .get(record.kind as usize)
                .copied()
                .unwrap_or(ShapeKind::Hull);
            Ok(Shape {
                kind,
                center: record.center,
                rotation: record.rotation,
                size: record.size,
                points,
                triangles,
            })
        })
    }
}
