//! Plants that are too small to see one by one, as layers of paint on a proxy's ground.

use openacre_mesh_core::stored::lattice::locate;

use super::{Lines, Vertices, nearest};

/// The plants of one type, in one proxy.
pub(in crate::hlod) struct Canopy {
    /// Of its layer.
    pub(in crate::hlod) name: String,
    /// The proxy's number for a plain material of their colour.
    pub(in crate::hlod) material: u32,
    /// Each one's x and z, and the square metres of ground that it hides.
    pub(in crate::hlod) crowns: Vec<[f32; 3]>,
}

impl Canopy {
    /// After any of the world's own layers, and the same in every proxy.
    pub(super) fn index(&self) -> u32 {
        let [a, b, c, ..] = openacre_worldpart::ContentHash::of(self.name.as_bytes()).to_bytes();
        u32::from_be_bytes([0xFF, a, b, c])
    }

    /// How many crowns deep it is over each sample.
    fn depths(&self, [across, down]: &[Lines; 2]) -> Vec<f32> {
        let width = across.kept.len();
        let mut depths = vec![0.0; width * down.kept.len()];
        let spread = |line: &[f32], at: f32| {
            let (gap, share) = locate(line, at.clamp(line[0], line[line.len() - 1]));
            let reach = |it: usize| line[(it + 1).min(line.len() - 1)] - line[it.saturating_sub(1)];
            [(gap, 1.0 - share), (gap + 1, share)].map(|(it, share)| (it, 2.0 * share / reach(it)))
        };
        for &[x, z, area] in &self.crowns {
            for (row, along) in spread(&down.kept, z) {
                for (column, share) in spread(&across.kept, x) {
                    depths[row * width + column] += area * along * share;
                }
            }
        }
        depths
    }

    /// Paints it over the other layers, as the layer `layer`.
    pub(super) fn paint(&self, layer: usize, lines: &[Lines; 2], vertices: &mut Vertices) {
        let depths = self.depths(lines);
        let free = vertices.rim.iter().map(|&[x, _, z]| {
            depths[nearest(&lines[1].kept, z) * lines[0].kept.len() + nearest(&lines[0].kept, x)]
        });
        for (vertex, depth) in depths.iter().copied().chain(free).enumerate() {
            // Crowns that stand at random leave this share of the ground in sight.
            let open = libm::expf(-depth);
            for weights in &mut vertices.weights {
                weights[vertex] = (f32::from(weights[vertex]) * open) as u8;
            }
            let own = &mut vertices.weights[layer][vertex];
            *own = own.saturating_add((255.0 * (1.0 - open)) as u8);
        }
    }
}
