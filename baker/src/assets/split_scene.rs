//! An editor's scene, as a model for each distinct thing that it draws and a body for each that is solid.

use std::sync::Arc;

use openacre_mesh_core::{IndexedMesh, Matrix, Node, Scene, matrix};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::authored_lods::{LodGroup, keep_finest_lods};
use super::collision::{Body, authored};
use super::lod_chain::{AuthoredLod, Lods};
use super::model::{Model, materials_of};
use super::node_names::{is_drawn, mesh_of};
use super::recipe::{fault_in, read_scene};
use crate::error::Fault;
use crate::parallel::in_order;
use crate::source::{Collision, Input, Reader};

pub(crate) struct SplitScene {
    /// A drawn node's `mesh` is an index into `models`.
    pub(crate) nodes: Vec<Node>,
    pub(crate) models: Vec<Option<Model>>,
    /// One for each node.
    pub(crate) bodies: Vec<Option<Arc<Body>>>,
}

/// The meshes of each level of a model, from the finest, each with the bits of its transform.
type Levels = Vec<Vec<(usize, [[u64; 4]; 4])>>;

impl SplitScene {
    pub(super) fn read(
        (input, collision): (&Input<Scene>, Collision),
        reader: &Reader<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let mut scene = read_scene("file", input, reader, warnings)?;
        let groups = keep_finest_lods(&mut scene);
        Self::new(&scene, &groups, collision, reader)
            .map_err(|cause| fault_in("file", Some(input), &reader.source.folder, cause))
    }

    fn new(
        scene: &Scene,
        groups: &[LodGroup],
        collision: Collision,
        reader: &Reader<'_>,
    ) -> Result<Self, String> {
        let (mut nodes, cache) = (scene.nodes.clone(), &reader.cache);
        let models = models_of(scene, groups, &mut nodes, reader)?;

        // Nodes that share a mesh share its body.
        let (mut indices, mut firsts) = (FxHashMap::default(), Vec::new());
        let compounds = authored::compounds(scene, collision);
        let index_of = |(node, compound): (usize, &authored::Compound)| {
            let key = (!compound.is_empty()).then(|| format!("{compound:?}"))?;
            Some(*indices.entry(key).or_insert_with(|| {
                firsts.push(node);
                firsts.len() - 1
            }))
        };
        let indices: Vec<_> = compounds.iter().enumerate().map(index_of).collect();
        let bodies = in_order(firsts.par_iter().map(|&node| {
            match authored::shapes_of(&compounds[node], scene, cache) {
                Ok(shapes) => Ok(Body::new(&shapes, scene).map(Arc::new)),
                Err(cause) => Err(format!("node {:?}: {cause}", scene.nodes[node].name)),
            }
        }))?;
        Ok(Self {
            nodes,
            models,
            bodies: indices
                .into_iter()
                .map(|index| bodies[index?].clone())
                .collect(),
        })
    }
}

/// Points each drawn node of `nodes` at its model. The first node of a group of LODs draws all of it.
fn models_of(
    scene: &Scene,
    groups: &[LodGroup],
    nodes: &mut [Node],
    reader: &Reader<'_>,
) -> Result<Vec<Option<Model>>, String> {
    let placed = |node: usize, first: usize| {
        let (node, first) = (&scene.nodes[node], &scene.nodes[first]);
        let transform = transform_between(node, first);
        Some((
            mesh_of(node)?,
            transform.map(|column| column.map(f64::to_bits)),
        ))
    };
    let mut grouped = FxHashMap::default();
    for LodGroup { levels } in groups {
        let first = levels[0][0];
        for &other in &levels[0][1..] {
            nodes[other].hidden_mesh = nodes[other].mesh.take();
        }
        let of_level =
            |level: &Vec<usize>| level.iter().filter_map(|&it| placed(it, first)).collect();
        grouped.insert(first, levels.iter().map(of_level).collect());
    }
    let (mut indices, mut distinct) = (FxHashMap::<Levels, usize>::default(), Vec::new());
    for (index, node) in nodes.iter_mut().enumerate().filter(|it| is_drawn(it.1)) {
        let levels =
            (grouped.remove(&index)).unwrap_or_else(|| vec![Vec::from_iter(placed(index, index))]);
        node.mesh = Some(*indices.entry(levels).or_insert_with_key(|levels| {
            distinct.push(levels.clone());
            distinct.len() - 1
        }));
    }
    let materials = materials_of(scene, reader)?;
    in_order(distinct.par_iter().map(|levels| {
        let authored = levels[1..].iter().map(|it| AuthoredLod {
            mesh: joined(scene, it),
            error: None,
        });
        let authored: Vec<_> = authored.collect();
        let lods = Lods::new(&authored, &reader.source.detail);
        Model::with_lods(&joined(scene, &levels[0]), lods, &materials, &reader.cache)
            .and_then(|model| model.map(|it| it.with_impostor(reader)).transpose())
            .map_err(|cause| format!("mesh {:?}: {cause}", scene.meshes[levels[0][0].0].name))
    }))
}

/// From the space of `node` to that of `first`. Copies of a group must get the very same numbers.
fn transform_between(node: &Node, first: &Node) -> Matrix {
    let (from, to) = if node.parent == first.parent {
        (&node.local, &first.local)
    } else {
        (&node.world, &first.world)
    };
    let back = matrix::inverse(to).filter(|_| from != to);
    back.map_or(matrix::IDENTITY, |back| matrix::multiply(&back, from))
}

fn joined(scene: &Scene, meshes: &[(usize, [[u64; 4]; 4])]) -> IndexedMesh {
    let placed = meshes.iter().map(|(mesh, bits)| {
        let (mut mesh, transform) = (
            scene.meshes[*mesh].clone(),
            bits.map(|it| it.map(f64::from_bits)),
        );
        if transform != matrix::IDENTITY {
            mesh.transform(&transform);
        }
        mesh
    });
    let whole = placed.reduce(|mut whole, mesh| {
        whole.append(&mesh);
        whole
    });
    whole.unwrap_or_default()
}
