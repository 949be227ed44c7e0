//! Works once on a mesh that several nodes show, so that they go on sharing it.

use glam::DMat4;
use openacre_mesh_core::{IndexedMesh, matrix};

use super::Hierarchy;
use super::copies::{MOST_COMPARED, in_space_of, is_same};
use crate::{Error, Mesh, Model, TriangleId, parts};

/// Runs `work` on the model less all but the largest of each set of equal instances, and then copies
/// the result to the others.
pub(crate) fn once_per_mesh<R, E: From<Error>>(
    model: &mut Model,
    work: impl FnOnce(&mut Model) -> Result<R, E>,
) -> Result<R, E> {
    let is_whole =
        (model.selection.as_ref()).is_none_or(|it| it.len() == model.mesh.triangle_count());
    let hierarchy = model
        .hierarchy
        .clone()
        .filter(|_| is_whole && model.piece_layer().is_none());
    let Some(hierarchy) = hierarchy.filter(|it| it.instances.len() > 1) else {
        return work(model);
    };
    let members = hierarchy.members(&model.mesh);
    let leaders = hierarchy.leaders(&model.mesh, &members)?;
    let is_leader = |instance: &usize| leaders[*instance] == *instance;
    if (0..leaders.len()).all(|it| is_leader(&it)) {
        return work(model);
    }
    let distinct = (0..leaders.len())
        .filter(is_leader)
        .flat_map(|it| &members[it]);
    model.set_mesh(parts::extract(
        &model.mesh,
        &distinct.copied().collect::<Vec<_>>(),
    )?);
    let report = work(model)?;

    let members = hierarchy.members(&model.mesh);
    let copied = (0..leaders.len())
        .filter(|it| !is_leader(it))
        .map(|it| members[leaders[it]].len() as f64);
    Error::check_room(model.mesh.triangle_count(), copied.sum())?;
    let results = parts::extract_each(&model.mesh, members.iter().cloned())?;
    let mut is_chosen = vec![false; model.mesh.slots::<TriangleId>()];
    model
        .selection
        .iter()
        .flatten()
        .for_each(|it| is_chosen[it.index()] = true);
    let (mut whole, mut selection) = (Mesh::new(), Vec::new());
    for (instance, &leader) in leaders.iter().enumerate() {
        let mut copy = results[leader].clone();
        if let Some(back) =
            matrix::inverse(&hierarchy.node(leader).world).filter(|_| leader != instance)
        {
            copy.transform(&matrix::multiply(&hierarchy.node(instance).world, &back));
            hierarchy.label_all(&mut copy, instance)?;
        }
        let added = parts::copy_all(&mut whole, &copy, &[])?
            .into_iter()
            .zip(&members[leader]);
        selection.extend(
            added
                .filter(|(_, old)| is_chosen[old.index()])
                .map(|it| it.0),
        );
    }
    model.mesh.replace(whole);
    model.selection = model.selection.is_some().then_some(selection);
    Ok(report)
}

impl Hierarchy {
    /// The triangles of each instance.
    fn members(&self, mesh: &Mesh) -> Vec<Vec<TriangleId>> {
        let (owners, mut members) = (self.owners(mesh), vec![Vec::new(); self.instances.len()]);
        for triangle in mesh.triangles() {
            owners[triangle.index()]
                .into_iter()
                .for_each(|it| members[it].push(triangle));
        }
        members
    }

    /// For each instance, the largest that still has the same mesh.
    fn leaders(&self, mesh: &Mesh, members: &[Vec<TriangleId>]) -> Result<Vec<usize>, Error> {
        let mut leaders: Vec<_> = (0..members.len()).collect();
        let size = |instance: usize| {
            DMat4::from_cols_array_2d(&self.node(instance).world)
                .determinant()
                .abs() as f32
        };
        let source = |instance: usize| (self.node(instance).mesh, self.node(instance).skin);
        let mut order = leaders.clone();
        order.retain(|&it| {
            !members[it].is_empty() && matrix::inverse(&self.node(it).world).is_some()
        });
        order.sort_by(|&a, &b| source(a).cmp(&source(b)).then(size(b).total_cmp(&size(a))));
        let sets: Vec<_> = order
            .chunk_by(|&a, &b| source(a) == source(b))
            .filter(|it| it.len() > 1)
            .collect();
        let wanted = sets
            .iter()
            .copied()
            .flatten()
            .map(|&it| members[it].clone());
        let mut meshes = parts::extract_each(mesh, wanted)?.into_iter();
        for set in sets {
            let mut known: Vec<(usize, IndexedMesh)> = Vec::new();
            for (&instance, part) in set.iter().zip(meshes.by_ref()) {
                let world = &self.node(instance).world;
                let local = in_space_of(&part, world);
                match known
                    .iter()
                    .find(|it| is_same((&it.1, &self.node(it.0).world), (&local, world)))
                {
                    Some(leader) => leaders[instance] = leader.0,
                    None if known.len() < MOST_COMPARED => known.push((instance, local)),
                    None => {}
                }
            }
        }
        Ok(leaders)
    }
}
