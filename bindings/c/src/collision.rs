//! What a physics engine is given: a heightfield, bodies and trunks.

use openacre_client::stored::{CollisionView, ShapeKind as Kind};

use crate::cell::{Asset, Cell};
use crate::pointers::{Buffer, Out, Put};
use crate::status::{Fallible, Status, bad_data, call, given, missing, nth};
use crate::values::{Hash, Text, first_of};

fn collision_of(cell: Option<&Cell>) -> Fallible<CollisionView<'_>> {
    given(cell, "cell")?.0.collision().map_err(bad_data)
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Collision {
    pub struct_size: usize,
    /// Evenly spaced heights, row after row; null if there is no ground.
    pub heights: *const f32,
    pub columns: u32,
    pub rows: u32,
    /// The x and z of the first sample, and of the last.
    pub min: [f32; 2],
    pub max: [f32; 2],
    pub body_count: usize,
    /// 7 floats for each cylinder: the middle of its foot, the middle of its top, and its radius.
    pub trunks: *const f32,
    pub trunk_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_collision(cell: Option<&Cell>, out: Out<Collision>) -> Status {
    out.fill(|| {
        let (collision, trunks) = (
            collision_of(cell)?,
            given(cell, "cell")?.0.trunks().map_err(bad_data)?.trunks(),
        );
        let ([columns, rows], min, max) = collision
            .ground()
            .map(|it| (it.samples, it.min, it.max))
            .unwrap_or_default();
        Ok(Collision {
            struct_size: 0,
            heights: first_of(collision.heights()),
            columns,
            rows,
            min,
            max,
            body_count: collision.bodies().len(),
            trunks: first_of(trunks),
            trunk_count: trunks.len(),
        })
    })
}

/// The id of a trunk's plant, or 0 in a cell that 0.1.0 baked. An edit names it as "i%016llx".
#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_trunk_plant(
    cell: Option<&Cell>,
    index: usize,
    plant: Put<u64>,
) -> Status {
    call(|| {
        let trunks = given(cell, "cell")?.0.trunks().map_err(bad_data)?;
        if index >= trunks.trunks().len() {
            return Err(missing(index, trunks.trunks().len(), "trunk"));
        }
        plant.set(trunks.id(index).map_or(0, |it| it.0));
        Ok(())
    })
}

/// Writes whether each of the heightfield's (columns - 1) * (rows - 1) squares is a hole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_cell_copy_holes(
    cell: Option<&Cell>,
    holes: *mut bool,
    capacity: usize,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let holes = unsafe { Buffer::new(holes, capacity) };
    call(|| {
        let collision = collision_of(cell)?;
        let [across, down] = collision
            .ground()
            .map_or([0; 2], |it| it.samples.map(|count| count as usize - 1));
        let squares =
            (0..across * down).map(|square| collision.is_hole(square % across, square / across));
        holes.fill(squares, "holes").map(drop)
    })
}

/// A body is scaled, rotated, then moved. It is never mirrored or sheared.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Body {
    pub struct_size: usize,
    pub name: Text,
    /// The asset that has its shapes.
    pub shapes: Hash,
    pub position: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_body(cell: Option<&Cell>, index: usize, out: Out<Body>) -> Status {
    out.fill(|| {
        let body = nth(collision_of(cell)?.bodies(), index, "body")?.map_err(bad_data)?;
        Ok(Body {
            struct_size: 0,
            name: body.name.into(),
            shapes: body.shapes.into(),
            position: body.position,
            rotation: body.rotation,
            scale: body.scale,
        })
    })
}

#[repr(u32)]
#[derive(Clone, Copy)]
pub enum ShapeKind {
    Mesh = 0,
    Hull = 1,
    Box = 2,
    Sphere = 3,
    /// Along y. Its height includes its caps.
    Capsule = 4,
}

/// Every kind has points and triangles, so treat one that you lack as a hull.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Shape {
    pub struct_size: usize,
    pub kind: ShapeKind,
    pub center: [f32; 3],
    pub rotation: [f32; 4],
    /// The sides of the box round it.
    pub size: [f32; 3],
    pub points: *const f32,
    pub point_count: usize,
    pub indices: *const u32,
    pub triangle_count: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_shape_count(asset: Option<&Asset>, count: Put<usize>) -> Status {
    call(|| {
        count.set(
            given(asset, "asset")?
                .0
                .shapes()
                .map_err(bad_data)?
                .iter()
                .len(),
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_shape(
    asset: Option<&Asset>,
    index: usize,
    out: Out<Shape>,
) -> Status {
    out.fill(|| {
        let shapes = given(asset, "asset")?.0.shapes().map_err(bad_data)?;
        let shape = nth(shapes.iter(), index, "shape")?.map_err(bad_data)?;
        Ok(Shape {
            struct_size: 0,
            kind: match shape.kind {
                Kind::Mesh => ShapeKind::Mesh,
                Kind::Box => ShapeKind::Box,
                Kind::Sphere => ShapeKind::Sphere,
                Kind::Capsule => ShapeKind::Capsule,
                _ => ShapeKind::Hull,
            },
            center: shape.center,
            rotation: shape.rotation,
            size: shape.size,
            points: first_of(shape.points),
            point_count: shape.points.len(),
            indices: first_of(shape.triangles),
            triangle_count: shape.triangles.len(),
        })
    })
}
