//! The solid that a shape stands for.

use glam::{DMat4, DQuat, DVec3};
use openacre_mesh_core::{Bounds, IndexedMesh, Matrix, Mesh, matrix};
use openacre_ops::{self as ops, Operation};
use openacre_protocol::edit::{Carve, EditError, ErrorCode, Op, Shape};

use crate::journal;
use crate::limits::MAX_TOLERANCE;

/// The default tolerance of a round shape, as a share of its radius, and at most in metres.
const TOLERANCE_SHARE: f64 = 0.08;
const LARGEST_DEFAULT_TOLERANCE: f64 = 0.06;

/// A shape, and what is done with it.
pub(crate) struct Tool {
    pub(crate) shape: Shape,
    pub(crate) operation: Operation,
    pub(crate) bounds: Bounds,
    /// How far the new faces may stray from the shape, in metres.
    pub(crate) tolerance: f64,
}

impl Tool {
    /// `None` for an operation that has no shape.
    pub(crate) fn of(source: journal::Operation<'_>) -> Option<Self> {
        let (carve, operation) = match source.op {
            Op::Subtract(carve) => (carve, Operation::Difference),
            Op::Add(carve) => (carve, Operation::Union),
            _ => return None,
        };
        Some(Self {
            shape: carve.shape.clone(),
            operation,
            bounds: bounds_of(&carve.shape)?,
            tolerance: (carve.tolerance.or(source.outcome.tolerance))
                .map_or(0.0, |it| it.clamp(0.0, MAX_TOLERANCE)),
        })
    }
}

/// `None` if it has a tolerance of its own, or is to be exact.
pub(crate) fn default_tolerance(carve: &Carve) -> Option<f64> {
    match carve.shape {
        Shape::Sphere { radius, .. } | Shape::Cylinder { radius, .. }
            if carve.tolerance.is_none() =>
        {
            Some((radius * TOLERANCE_SHARE).min(LARGEST_DEFAULT_TOLERANCE))
        }
        _ => None,
    }
}

/// The same shape, measured from `origin`. Its mesh then has the same digits anywhere in the world.
pub(crate) fn measured_from(origin: [f64; 3], shape: &Shape) -> Shape {
    let mut shape = shape.clone();
    let points = match &mut shape {
        Shape::Box { min, max } => vec![min, max],
        Shape::Sphere { center, .. } => vec![center],
        Shape::Cylinder { start, end, .. } => vec![start, end],
        Shape::Mesh { positions, .. } => positions.iter_mut().collect(),
        _ => Vec::new(),
    };
    for point in points {
        *point = [0, 1, 2].map(|axis| point[axis] - origin[axis]);
    }
    shape
}

/// The bounds of a shape that is within the limits.
pub(crate) fn bounds_of(shape: &Shape) -> Option<Bounds> {
    let round =
        |point: [f64; 3], radius: f64| [point.map(|at| at - radius), point.map(|at| at + radius)];
    match *shape {
        Shape::Box { min, max } => Bounds::of_points([min, max]),
        Shape::Sphere { center, radius } => Bounds::of_points(round(center, radius)),
        Shape::Cylinder { start, end, radius } => {
            Bounds::of_points([start, end].into_iter().flat_map(|it| round(it, radius)))
        }
        Shape::Mesh { ref positions, .. } => Bounds::of_points(positions.iter().copied()),
        _ => None,
    }
}

fn cuboid(Bounds { min, max }: Bounds) -> Result<IndexedMesh, ops::Error> {
    let mut mesh = without_attributes(&ops::cuboid(&ops::Cuboid::default())?);
    // Setting the corners, not scaling them, keeps flush faces exactly flush.
    let corner =
        |at: [f64; 3]| [0, 1, 2].map(|axis| if at[axis] < 0.0 { min[axis] } else { max[axis] });
    mesh.positions.iter_mut().for_each(|at| *at = corner(*at));
    Ok(mesh)
}

fn without_attributes(mesh: &Mesh) -> IndexedMesh {
    let indexed = mesh.to_indexed();
    IndexedMesh::new(indexed.positions, indexed.triangles)
}

/// Its triangles, with no attributes. It is made anew each time, so a long history holds no meshes.
pub(crate) fn mesh_of(shape: &Shape, transform: &Matrix) -> Result<IndexedMesh, ops::Error> {
    let (mut mesh, pose) = match *shape {
        Shape::Box { min, max } => (cuboid(Bounds { min, max })?, matrix::IDENTITY),
        Shape::Sphere { center, radius } => {
            let mut sphere = ops::Sphere::default();
            (sphere.radius, sphere.center, sphere.segments, sphere.rings) =
                (radius, center, 20, 10);
            (without_attributes(&ops::sphere(&sphere)?), matrix::IDENTITY)
        }
        Shape::Cylinder { start, end, radius } => {
            let (start, end, mut cylinder) = (
                DVec3::from(start),
                DVec3::from(end),
                ops::Cylinder::default(),
            );
            (cylinder.radius, cylinder.height, cylinder.segments) =
                (radius, start.distance(end), 20);
            let turn = DQuat::from_rotation_arc(DVec3::Y, (end - start).normalize());
            let pose = DMat4::from_rotation_translation(turn, start.midpoint(end));
            (
                without_attributes(&ops::cylinder(&cylinder)?),
                pose.to_cols_array_2d(),
            )
        }
        Shape::Mesh {
            ref positions,
            ref triangles,
        } => (
            IndexedMesh::new(positions.clone(), triangles.clone()),
            matrix::IDENTITY,
        ),
        _ => (IndexedMesh::default(), matrix::IDENTITY),
    };
    mesh.validate()
        .map_err(openacre_mesh_core::MeshError::from)?;
    mesh.transform(&matrix::multiply(transform, &pose));
    Ok(mesh)
}

/// Joins the vertices that a file or a GPU's layout had split.
pub(crate) fn welded(mesh: &IndexedMesh) -> Result<Mesh, ops::Error> {
    let mut mesh = Mesh::from_indexed(mesh)?.0;
    if !mesh.is_closed() {
        ops::weld(&mut mesh, &ops::Weld::default())?;
    }
    Ok(mesh)
}

/// Refuses a shape that no boolean would take: one that is a sheet, flat or inside out.
pub(crate) fn check(shape: &Shape) -> Result<(), EditError> {
    let solid = mesh_of(shape, &matrix::IDENTITY).and_then(|it| welded(&it));
    let tried = solid.and_then(|it| ops::boolean(&mut Mesh::new(), &it, &Operation::Union.into()));
    tried
        .map(drop)
        .map_err(|cause| EditError::new(ErrorCode::InvalidValue, format!("shape: {cause}")))
}
