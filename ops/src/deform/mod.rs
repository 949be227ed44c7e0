//! Vertex deformers: wind, shockwaves, trampling and your own, on the CPU or in a shader.
//!
//! A [`Stack`] holds the layers. Once a frame it gives a [`Frame`], which deforms [`Vertices`] on the
//! CPU, or supplies the numbers that the function from [`Stack::shader`] reads.
//!
//! ```
//! use openacre_mesh_core::matrix;
//! use openacre_ops::deform::{Deformed, ObjectPoint, Stack, Vertices, Wind, WorldPoint};
//!
//! // A blade of grass: fixed at its foot, and free at its tip.
//! let points = [[-0.1, 0.0, 0.0], [0.1, 0.0, 0.0], [0.0, 1.0, 0.0]].map(ObjectPoint);
//! let blade = Vertices::new(&points, &[[0.0, 0.0, 1.0]; 3], &[0.0, 0.0, 1.0], &[[0, 1, 2]])?;
//! let mut stack = Stack::default();
//! let wind = stack.push(Wind::default());
//! stack[wind].direction = [0.0, 0.0, 1.0];
//!
//! let far = [100_000.0, 0.0, 0.0];
//! let mut moved = Deformed::default();
//! let frame = stack.frame(3600.0, WorldPoint(far))?;
//! frame.deform(&blade, &matrix::compose(far, [0.0, 0.0, 0.0, 1.0], [1.0; 3]), &mut moved);
//! assert!(moved.offsets[0] == [0.0; 3] && moved.offsets[2][2] > 0.0);
//! # Ok::<(), openacre_ops::Error>(())
//! ```

mod dual;
mod kernel;
mod layer;
mod real;
mod shader;
mod shockwave;
mod stack;
mod trample;
mod vertices;
mod wind;

mod sealed {
    /// Keeps a trait's implementations in this crate, so that the trait can gain methods.
    pub trait Sealed {}
}

pub use kernel::Deformed;
pub use layer::{Deformer, Moment, Parameters};
pub use real::Real;
pub use shader::Language;
pub use shockwave::Shockwave;
pub use stack::{Frame, LayerId, Stack};
pub use trample::Trample;
pub use vertices::{CameraPoint, ObjectPoint, Vertices, WorldPoint};
pub use wind::Wind;
