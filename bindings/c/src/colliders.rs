//! Rays, sweeps and overlaps against the streamed collision.

use openacre_client::collision::{self as rust, Thing as RustThing};

use crate::client::Client;
use crate::events::EventKind;
use crate::pointers::{Buffer, New, Put};
use crate::status::{Status, bad_data, call, free, given};
use crate::values::{Hash, Text, Vec3};

/// The collision of the active cells. Any number of threads may query it while none changes it, and no
/// query allocates. A query with a number that is not finite hits nothing.
pub struct Colliders(rust::Colliders);

#[unsafe(no_mangle)]
pub extern "C" fn openacre_colliders_new(out: New<Colliders>) -> Status {
    out.make(|| Ok(Colliders(rust::Colliders::default())))
}

/// A copy that shares the cells, for a thread to keep while the game goes on.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_colliders_clone(
    colliders: Option<&Colliders>,
    out: New<Colliders>,
) -> Status {
    out.make(|| Ok(Colliders(given(colliders, "colliders")?.0.clone())))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_colliders_free(colliders: Option<Box<Colliders>>) {
    free(colliders);
}

/// Call it after every event. It attaches an activated cell, and detaches it again.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_colliders_follow(
    colliders: Option<&mut Colliders>,
    client: Option<&Client>,
) -> Status {
    call(|| {
        let Colliders(colliders) = given(colliders, "colliders")?;
        match &given(client, "client")?.current.cell {
            Some((cell, EventKind::Activate)) => colliders.attach(&cell.0).map_err(bad_data)?,
            Some((cell, EventKind::Deactivate)) => colliders.detach(&cell.0),
            _ => {}
        }
        Ok(())
    })
}

/// What was hit; and, as bits, what a query may hit.
#[repr(u32)]
#[derive(Clone, Copy, Default)]
pub enum Thing {
    #[default]
    None = 0,
    Ground = 1,
    Body = 2,
    Trunk = 4,
    Any = 0x7fff_ffff,
}

fn describe(thing: RustThing<'_>) -> (Thing, usize, &str) {
    match thing {
        RustThing::Body { index, name, .. } => (Thing::Body, index, name),
        RustThing::Trunk { index, .. } => (Thing::Trunk, index, ""),
        _ => (Thing::Ground, 0, ""),
    }
}

/// Its name lasts until the colliders change.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Hit {
    pub thing: Thing,
    /// A body's or a trunk's place in its cell.
    pub index: usize,
    /// A body's name.
    pub name: Text,
    /// A trunk's plant, or 0. An edit names it as "i%016llx".
    pub plant: u64,
    pub cell: Hash,
    /// How far the ray, or the sphere's centre, goes first.
    pub distance: f64,
    pub position: Vec3,
    pub normal: Vec3,
}

impl From<rust::Hit<'_>> for Hit {
    fn from(hit: rust::Hit<'_>) -> Self {
        let (thing, index, name) = describe(hit.thing);
        Self {
            thing,
            index,
            name: name.into(),
            plant: match hit.thing {
                RustThing::Trunk {
                    plant: Some(id), ..
                } => id.0,
                _ => 0,
            },
            cell: hit.cell.hash().into(),
            distance: hit.distance,
            position: hit.position.into(),
            normal: hit.normal.into(),
        }
    }
}

/// The first of `things` that a moving sphere touches; with a radius of 0, that a ray meets. If there is
/// none, the hit's `thing` is NONE.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_colliders_cast(
    colliders: Option<&Colliders>,
    origin: Vec3,
    radius: f64,
    direction: Vec3,
    max_distance: f64,
    things: u32,
    hit: Put<Hit>,
) -> Status {
    call(|| {
        let (Colliders(colliders), origin) = (given(colliders, "colliders")?, origin.into());
        let accepts = |it: RustThing<'_>| describe(it).0 as u32 & things != 0;
        let found =
            colliders.sweep_sphere_where(origin, radius, direction.into(), max_distance, accepts);
        hit.set(found.map(Hit::from).unwrap_or_default());
        Ok(())
    })
}

/// Writes what a sphere touches, in no order. `count` is how many there are, even if that is over `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn openacre_colliders_overlap(
    colliders: Option<&Colliders>,
    center: Vec3,
    radius: f64,
    hits: *mut Hit,
    capacity: usize,
    count: Put<usize>,
) -> Status {
    // SAFETY: the header's rule for arrays.
    let (mut hits, mut found) = (unsafe { Buffer::new(hits, capacity) }, 0);
    call(|| {
        (given(colliders, "colliders")?.0).overlap_sphere(center.into(), radius, |hit| {
            hits.set(found, hit.into());
            found += 1;
        });
        count.set(found);
        Ok(())
    })
}

/// The height of the highest ground at a point, as it has been dug; NaN if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_colliders_ground_height(
    colliders: Option<&Colliders>,
    x: f64,
    z: f64,
    height: Put<f64>,
) -> Status {
    call(|| {
        height.set((given(colliders, "colliders")?.0.ground_height(x, z)).unwrap_or(f64::NAN));
        Ok(())
    })
}
