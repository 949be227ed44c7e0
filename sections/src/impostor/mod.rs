//! Octahedral impostors: pictures of a model from many sides, in one atlas.
//!
//! The directions are those of a square lattice, folded onto an octahedron (Engelhardt and Dachsbacher,
//! "Octahedron Environment Maps", 2008).

mod section;
mod shader;

pub use section::{ImpostorEntry, ImpostorsView, write_impostors};
pub use shader::{ImpostorShader, Language};

/// How the frames of an atlas lie round a model. Lengths are in the units of its mesh.
///
/// The atlas is an ordinary cut-out material. Its normal texture has each frame's own axes for a
/// tangent space, and in its alpha the depth: from 0 at the back of the sphere to 1 at its front.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Impostor {
    /// The middle of the sphere that each frame shows.
    pub center: [f32; 3],
    /// Its radius.
    pub radius: f32,
    /// Frames along each side of the atlas; 2 or more.
    pub frames: u32,
    /// Whether it has only the views from level and above.
    pub is_hemisphere: bool,
    /// How far it is from full detail. Default 0.
    pub error: f32,
}

/// One picture of an atlas. Its axes are unit vectors in the model's space.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// Along the picture's rows.
    pub right: [f32; 3],
    /// Towards its top.
    pub up: [f32; 3],
    /// Towards its camera.
    pub back: [f32; 3],
    /// Its top left and its bottom right corner in the atlas.
    pub uvs: [[f32; 2]; 2],
}

impl Impostor {
    /// With an error of 0.
    pub const fn new(center: [f32; 3], radius: f32, frames: u32, is_hemisphere: bool) -> Self {
        Self {
            center,
            radius,
            frames,
            is_hemisphere,
            error: 0.0,
        }
    }

    /// The centre and then the radius, as the shader takes them.
    pub fn sphere(&self) -> [f32; 4] {
        let [x, y, z] = self.center;
        [x, y, z, self.radius]
    }

    /// The frame in this column and row.
    pub fn frame(&self, place: [u32; 2]) -> Frame {
        let [u, v] = place.map(|at| at as f32 / (self.frames - 1) as f32 * 2.0 - 1.0);
        let [x, z] = if self.is_hemisphere {
            [(u + v) / 2.0, (u - v) / 2.0]
        } else {
            [u, v]
        };
        let y = 1.0 - x.abs() - z.abs();
        let [x, z] = if y < 0.0 { unfolded([x, z]) } else { [x, z] };
        let back = unit([x, y, z]).unwrap_or([0.0, 1.0, 0.0]);
        let right = unit([back[2], 0.0, -back[0]]).unwrap_or([1.0, 0.0, 0.0]);
        let up = [(1, 2), (2, 0), (0, 1)].map(|(a, b)| back[a] * right[b] - back[b] * right[a]);
        Frame {
            right,
            up,
            back,
            uvs: [0, 1].map(|end| place.map(|at| (at + end) as f32 / self.frames as f32)),
        }
    }

    /// The column and row of the frame that is nearest to the view from `eye`, in the model's space.
    pub fn nearest_frame(&self, eye: [f32; 3]) -> [u32; 2] {
        let [x, y, z] = [0, 1, 2].map(|axis| eye[axis] - self.center[axis]);
        let y = if self.is_hemisphere { y.max(0.0) } else { y };
        let sum = (x.abs() + y.abs() + z.abs()).max(f32::MIN_POSITIVE);
        let flat = [x / sum, z / sum];
        let square = match flat {
            [x, z] if self.is_hemisphere => [x + z, x - z],
            _ if y < 0.0 => unfolded(flat),
            _ => flat,
        };
        let last = self.frames - 1;
        let [column, row] =
            square.map(|at| (((at + 1.0) / 2.0 * last as f32) as u32).min(last - 1));
        // The lattice is stretched on the sphere, so rounding does not always find the nearest.
        let nearness = |&place: &[u32; 2]| {
            let back = self.frame(place).back;
            back[0] * x + back[1] * y + back[2] * z
        };
        let corners = [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[a, b]| [column + a, row + b]);
        (corners.into_iter())
            .max_by(|a, b| nearness(a).total_cmp(&nearness(b)))
            .unwrap_or_default()
    }
}

/// Between the octahedron's lower half and the square's corners, either way.
fn unfolded([x, z]: [f32; 2]) -> [f32; 2] {
    [(1.0 - z.abs()).copysign(x), (1.0 - x.abs()).copysign(z)]
}

fn unit(vector: [f32; 3]) -> Option<[f32; 3]> {
    let length = vector.iter().map(|it| it * it).sum::<f32>().sqrt();
    (length > 1e-6).then(|| vector.map(|it| it / length))
}
