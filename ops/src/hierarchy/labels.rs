//! Which node each triangle belongs to. One that an operator has made joins the surface beside it.

use std::collections::{BTreeMap, VecDeque};

use glam::DVec3;
use openacre_mesh_core::mesh::Blend;

use super::Hierarchy;
use crate::{Error, Mesh, SplitBy, TriangleId, partition, parts};

/// The name of the triangle layer of labels. A model with one instance needs none.
pub(crate) const NODE: &str = "node";

/// By triangle index: the instance that it belongs to.
pub(super) type Owners = Vec<Option<usize>>;

impl Hierarchy {
    /// All are `None` if there are several instances and no triangle is left of any, as in a hull.
    pub(super) fn owners(&self, mesh: &Mesh) -> Owners {
        let count = self.instances.len();
        let Some(layer) = mesh.layer::<TriangleId, u32>(NODE).filter(|_| count > 1) else {
            return vec![(count == 1).then_some(0); mesh.slots::<TriangleId>()];
        };
        let own = |at| {
            Some(mesh.get(layer, at).wrapping_sub(self.first_label) as usize)
                .filter(|&it| it < count)
        };
        donors(mesh, |at| own(at).is_some())
            .into_iter()
            .map(|donor| own(donor?))
            .collect()
    }

    pub(super) fn label(
        &self,
        mesh: &mut Mesh,
        owner: impl Fn(TriangleId) -> Option<usize>,
    ) -> Result<(), Error> {
        if self.instances.len() > 1 {
            let layer = mesh.add_layer::<TriangleId, u32>(NODE, u32::MAX, Blend::Nearest)?;
            for triangle in mesh.triangles().collect::<Vec<_>>() {
                let label = owner(triangle).map_or(u32::MAX, |it| self.first_label + it as u32);
                if mesh.get(layer, triangle) != label {
                    mesh.set(layer, triangle, label);
                }
            }
        }
        Ok(())
    }

    pub(super) fn label_all(&self, mesh: &mut Mesh, instance: usize) -> Result<(), Error> {
        self.label(mesh, |_| Some(instance))
    }

    /// Labels new triangles now, while they still lie beside those that they came from. With `unite`,
    /// each connected surface goes to one node.
    #[cfg(feature = "pipeline")]
    pub(crate) fn label_new(&self, mesh: &mut Mesh, unite: bool) -> Result<(), Error> {
        if mesh.layer::<TriangleId, u32>(NODE).is_none() {
            return Ok(());
        }
        let mut owners = self.owners(mesh);
        if unite {
            unite_surfaces(mesh, &mut owners, |_| true);
        }
        self.label(mesh, |at| owners[at.index()])
    }
}

/// Gives each connected surface that `is_wanted` to the instance that has most of its area.
pub(super) fn unite_surfaces(
    mesh: &Mesh,
    owners: &mut Owners,
    is_wanted: impl Fn(&[TriangleId]) -> bool,
) {
    for surface in partition(mesh, SplitBy::Connection) {
        let first = owners[surface[0].index()];
        if surface.iter().all(|it| owners[it.index()] == first) || !is_wanted(&surface) {
            continue;
        }
        let mut areas = BTreeMap::new();
        for &triangle in &surface {
            *areas.entry(owners[triangle.index()]).or_insert(0.0) += mesh.triangle_area(triangle);
        }
        let largest = areas
            .into_iter()
            .rev()
            .max_by(|a, b| f64::total_cmp(&a.1, &b.1));
        surface
            .iter()
            .for_each(|it| owners[it.index()] = largest.and_then(|it| it.0));
    }
}

/// By triangle index: itself if it `has` some value, or else the nearest that does, along the surface
/// if it can and through space if not.
pub(crate) fn donors(mesh: &Mesh, has: impl Fn(TriangleId) -> bool) -> Vec<Option<TriangleId>> {
    let mut donors = vec![None; mesh.slots::<TriangleId>()];
    let given: Vec<_> = mesh.triangles().filter(|&it| has(it)).collect();
    given.iter().for_each(|&it| donors[it.index()] = Some(it));
    if given.is_empty() || given.len() == mesh.triangle_count() {
        return donors;
    }
    let mut queue = VecDeque::from(given.clone());
    while let Some(triangle) = queue.pop_front() {
        for next in mesh.triangle_neighbors(triangle).into_iter().flatten() {
            if donors[next.index()].is_none() {
                donors[next.index()] = donors[triangle.index()];
                queue.push_back(next);
            }
        }
    }
    let mut seen: Vec<_> = donors.iter().map(Option::is_some).collect();
    let mut surface = None;
    for triangle in mesh.triangles() {
        if seen[triangle.index()] {
            continue;
        }
        let surface = surface.get_or_insert_with(|| {
            let corners = given
                .iter()
                .map(|&it| mesh.triangle_vertices(it).map(|at| at.index() as u32));
            Mesh::from_arrays(mesh.positions(), &corners.collect::<Vec<_>>()).unwrap_or_default()
        });
        let middle = mesh
            .triangle_positions(triangle)
            .map(DVec3::from)
            .iter()
            .sum::<DVec3>()
            / 3.0;
        let nearest = surface.nearest_point(middle.into(), f64::INFINITY);
        let donor = given[nearest.map_or(0, |it| it.triangle.index())];
        for member in parts::flood(mesh, [triangle], &mut seen, |_| true) {
            donors[member.index()] = Some(donor);
        }
    }
    donors
}
