//! Moving a whole mesh, with the layers that hold directions.

use super::Mesh;
use crate::matrix::{self, Matrix};

impl Mesh {
    /// Moves positions, normals and tangents. A mirror also reverses the winding, so fronts stay
    /// fronts. The user's own layers are left as they are.
    pub fn transform(&mut self, transform: &Matrix) {
        for position in self.positions_mut() {
            *position = matrix::apply(transform, *position);
        }
        if transform[..3] == matrix::IDENTITY[..3] {
            return;
        }
        let mirrors = matrix::mirrors(transform);
        // Adding zero turns -0 into 0, which would otherwise look like a seam.
        let turn = |linear, direction| matrix::turn(linear, direction).map(|x| x + 0.0);
        let (along, across) = (
            matrix::linear_part(transform),
            matrix::normal_part(transform),
        );
        if let Some(layer) = self.normals() {
            for normal in self.values_mut(layer) {
                *normal = turn(&across, *normal);
            }
        }
        if let Some(layer) = self.tangents() {
            for [x, y, z, w] in self.values_mut(layer) {
                [*x, *y, *z] = turn(&along, [*x, *y, *z]);
                *w = if mirrors { 0.0 - *w } else { *w };
            }
        }
        if mirrors {
            self.reverse_winding();
        }
    }
}
