//! Cutting small holes in a large slab, and undoing them.

use std::rc::Rc;
use std::time::Duration;

use openacre_ops::{Boolean, Mesh, boolean};

use crate::solids::Solid;
use crate::{Sides, time};

const HOLES: u32 = 100;
/// Squares along each side, for 200,000 triangles and for ten times as many.
const CELLS: [u32; 2] = [223, 706];

/// A slab one metre thick, and the holes to cut, which are spread over all of it.
struct Wall {
    slab: Solid,
    holes: Vec<Solid>,
}

impl Wall {
    fn new(cells: u32) -> Self {
        let (side, mut random) = (
            100.0 * f64::from(cells) / f64::from(CELLS[0]),
            fastrand::Rng::with_seed(1),
        );
        let hole = |at: u32| {
            let [x, z] = [at % 10, at / 10]
                .map(|cell| (f64::from(cell) + 0.1 + 0.8 * random.f64()) * side / 10.0);
            Solid::prism([x, 0.5, z], 0.5, 1.0)
        };
        Self {
            slab: Solid::slab([0.0; 3], [side, 1.0, side], cells),
            holes: (0..HOLES).map(hole).collect(),
        }
    }

    fn ready(&self) -> Mesh {
        let mesh = self.slab.ours();
        mesh.prepare_queries();
        mesh
    }

    /// Each hole includes building the tool, and bringing the BVH up to date.
    fn cut(mesh: &mut Mesh, holes: &[Solid]) {
        for hole in holes {
            boolean(mesh, &hole.ours(), &Boolean::default()).unwrap();
            mesh.prepare_queries();
        }
    }

    /// The time for one hole, in a fresh slab each round.
    fn into_side(self) -> impl FnMut() -> Duration {
        let mut mesh = self.ready();
        let whole = mesh.volume();
        Self::cut(&mut mesh, &self.holes);
        let removed = f64::from(HOLES) * self.holes[0].ours().volume() / 2.0;
        assert!(mesh.is_closed() && (whole - removed - mesh.volume()).abs() < 1e-4);
        move || {
            let mut mesh = self.ready();
            time(|| Self::cut(&mut mesh, &self.holes)) / HOLES
        }
    }
}

pub(super) fn hole_scale() -> Sides {
    let [small, large] = CELLS.map(|cells| Wall::new(cells).into_side());
    Sides::new(small, large)
}

pub(super) fn rollback() -> Sides {
    let wall = Wall::new(CELLS[0]);
    let (mut mesh, original) = (wall.ready(), Rc::new(wall.ready()));
    let before = original.clone();
    let undo = move || {
        let undo_one = |hole: &Solid| {
            let checkpoint = mesh.begin();
            Wall::cut(&mut mesh, std::slice::from_ref(hole));
            assert_ne!(mesh.triangle_count(), before.triangle_count());
            time(|| {
                mesh.rollback(checkpoint);
                mesh.prepare_queries();
            })
        };
        let total: Duration = wall.holes.iter().map(undo_one).sum();
        assert!(mesh == *before);
        total / HOLES
    };
    Sides::new(move || time(|| Mesh::clone(&original)), undo)
}
