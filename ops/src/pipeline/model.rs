//! What a pipeline needs of the model that flows from step to step: a check, a hash and a size.

use openacre_mesh_core::Shading;
use twox_hash::XxHash3_128;

use crate::{Error, Model, Normals, TriangleId, VertexId, recompute_normals};

impl Model {
    /// Stores the normals of a smooth model, so that faces which are added later meet it at hard edges.
    pub(super) fn store_smooth_normals(&mut self) -> Result<(), Error> {
        if self.shading == Shading::Smooth {
            let smooth = Normals {
                crease_angle: 180.0,
                only_broken: true,
            };
            recompute_normals(&mut self.mesh, None, &smooth)?;
            self.shading = Shading::Creased;
        }
        Ok(())
    }

    /// Gives the triangles that a step has made their nodes. With `unite`, each connected surface
    /// goes to one node.
    pub(super) fn label_new_triangles(&mut self, unite: bool) -> Result<(), Error> {
        (self.hierarchy.as_ref()).map_or(Ok(()), |it| it.label_new(&mut self.mesh, unite))
    }

    /// Covers ids too, because results may depend on them.
    pub(super) fn content_hash(&self) -> u128 {
        let (mesh, mut hasher) = (&self.mesh, XxHash3_128::new());
        let mut field = |bytes: &[u8]| {
            hasher.write(&bytes.len().to_le_bytes());
            hasher.write(bytes);
        };
        field(bytemuck::cast_slice(mesh.positions()));
        let corners = mesh.corners().map(|it| {
            [
                it.index(),
                mesh.corner_vertex(it).index(),
                mesh.corner_edge(it).index(),
            ]
        });
        field(bytemuck::cast_slice(
            &corners
                .map(|ids| ids.map(|id| id as u32))
                .collect::<Vec<_>>(),
        ));
        for layer in mesh.layers() {
            field(
                format!(
                    "{:?}",
                    (
                        layer.name,
                        layer.domain,
                        layer.scalar,
                        layer.width,
                        layer.blend
                    )
                )
                .as_bytes(),
            );
            field(bytemuck::cast_slice(layer.words));
        }
        field(format!("{:?}", (&self.materials, &self.images, &self.selection)).as_bytes());
        field(format!("{:?}", (self.shading, &self.metadata, &self.hierarchy)).as_bytes());
        self.images.iter().for_each(|image| field(&image.bytes));
        hasher.finish_128()
    }

    /// Its size in memory, with room for a BVH. Images are shared with the inputs, and not counted.
    pub(super) fn bytes(&self) -> usize {
        let layers: usize = self
            .mesh
            .layers()
            .map(|layer| size_of_val(layer.words))
            .sum();
        let selection = size_of_val(self.selection.as_deref().unwrap_or_default());
        let tables = 100 * self.mesh.slots::<TriangleId>() + 32 * self.mesh.slots::<VertexId>();
        size_of::<Self>()
            + size_of_val(&self.materials[..])
            + layers
            + selection
            + tables
            + self.hierarchy.as_ref().map_or(0, |it| it.bytes())
    }
}
