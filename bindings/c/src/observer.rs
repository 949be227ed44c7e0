//! The places round which cells load.

use openacre_client::{self as rust, Shape, Target};

use crate::client::Client;
use crate::pointers::{In, Out, Put, Str, array};
use crate::status::{Fallible, Status, call, choice, given, invalid};
use crate::values::Vec3;

/// What "in range" means for an observer.
#[repr(u32)]
pub enum Reach {
    Cylinder = 0,
    Sphere = 1,
    Square = 2,
    /// A slice of the cylinder, by `facing` and `angle`.
    Sector = 3,
    /// A box of `size`, which pins the cells that it touches.
    Volume = 4,
}

/// A place round which cells load.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Observer {
    pub struct_size: usize,
    pub position: Vec3,
    /// In metres a second.
    pub velocity: Vec3,
    /// It also wants what will be in range within this many seconds. Default 1.
    pub look_ahead: f64,
    /// Every range grows by the distance covered in this many seconds. Default 0.
    pub range_growth: f64,
    /// Multiplies every range. Default 1.
    pub range_scale: f64,
    /// Cells this near come first, and it is blocked without them. Negative, the default, for none.
    pub must_have: f64,
    pub priority: i32,
    /// An OpenacreReach. Default a cylinder.
    pub reach: u32,
    pub facing: Vec3,
    /// A sector's whole width, in degrees.
    pub angle: f64,
    pub size: Vec3,
    /// Its cells are loaded but not shown, as at the destination of a teleport.
    pub load_only: bool,
    /// The names of the grids that it loads; null for all.
    pub grids: *const Str,
    pub grid_count: usize,
}

impl Default for Observer {
    fn default() -> Self {
        let usual = rust::Observer::from([0.0; 3]);
        Self {
            struct_size: 0,
            position: Vec3::default(),
            velocity: Vec3::default(),
            look_ahead: usual.look_ahead,
            range_growth: usual.range_growth,
            range_scale: usual.range_scale,
            must_have: -1.0,
            priority: usual.priority,
            reach: Reach::Cylinder as u32,
            facing: Vec3::default(),
            angle: 360.0,
            size: Vec3::default(),
            load_only: false,
            grids: std::ptr::null(),
            grid_count: 0,
        }
    }
}

fn observer_of(observer: In<Observer>) -> Fallible<rust::Observer> {
    let from = observer.get("observer")?;
    let mut to = rust::Observer::from(<[f64; 3]>::from(from.position));
    (to.velocity, to.look_ahead, to.priority) =
        (from.velocity.into(), from.look_ahead, from.priority);
    (to.range_growth, to.range_scale) = (from.range_growth, from.range_scale);
    to.must_have = (from.must_have >= 0.0 || from.must_have.is_nan()).then_some(from.must_have);
    to.target = if from.load_only {
        Target::Loaded
    } else {
        Target::Active
    };
    let sector = Shape::Sector {
        facing: from.facing.into(),
        angle: from.angle,
    };
    let volume = Shape::Volume {
        size: from.size.into(),
    };
    to.shape = choice(
        [
            Shape::Cylinder,
            Shape::Sphere,
            Shape::Square,
            sector,
            volume,
        ],
        from.reach,
        "reach",
    )?;
    if !from.grids.is_null() {
        // SAFETY: the header's rule for arrays.
        let names = unsafe { array(from.grids, from.grid_count, "grids") }?.iter();
        to.grids = Some(
            names
                .map(|it| it.get("grids").map(String::from))
                .collect::<Fallible<_>>()?,
        );
    }
    Ok(to)
}

fn unknown(id: &str) -> crate::status::Failure {
    Status::NotFound.because(format!("there is no observer {id:?}"))
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_observer_defaults(out: Out<Observer>) -> Status {
    out.fill(|| Ok(Observer::default()))
}

/// Adds an observer, or replaces all its settings. It is sent with the next poll.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_set_observer(
    client: Option<&mut Client>,
    id: Str,
    observer: In<Observer>,
) -> Status {
    call(|| {
        given(client, "client")?
            .inner
            .set_observer(id.get("id")?, observer_of(observer)?)
            .map_err(invalid)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_remove_observer(client: Option<&mut Client>, id: Str) -> Status {
    call(|| {
        let id = id.get("id")?;
        given(client, "client")?
            .inner
            .remove_observer(id)
            .then_some(())
            .ok_or_else(|| unknown(id))
    })
}

/// Where one observer stands, whatever the others wait for.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_client_observer_state(
    client: Option<&Client>,
    id: Str,
    ready: Put<bool>,
    blocked: Put<bool>,
) -> Status {
    call(|| {
        let id = id.get("id")?;
        let state = given(client, "client")?
            .inner
            .observer(id)
            .ok_or_else(|| unknown(id))?;
        ready.set(state.ready);
        blocked.set(state.blocked);
        Ok(())
    })
}
