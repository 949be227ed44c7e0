//! The edited props and bodies as a snapshot holds them.

use std::collections::BTreeSet;

use openacre_protocol::edit::Op;

use super::object::{CutMesh, Object};
use super::{ObjectId, PropEdits};
use crate::history::Content;
use crate::journal::{FoldedMesh, FoldedPose, Packed, Part, Record};
use crate::log::EditLog;

/// An object is still the one that a snapshot's mesh was cut from if its bounds are within this, in metres.
const SAME_PLACE: f64 = 1e-4;

impl Object<'_> {
    /// Only for an object that no edit has moved.
    pub(super) fn is_origin_of(&self, folded: &FoldedMesh) -> bool {
        let corners = [self.bounds().min, self.bounds().max];
        let mut pairs = corners
            .as_flattened()
            .iter()
            .zip(folded.bounds.as_flattened());
        (self.name(), self.as_prop().is_none()) == (&*folded.name, folded.is_body)
            && self.material_count() == folded.material_count
            && pairs.all(|(a, b)| (a - b).abs() <= SAME_PLACE)
    }
}

/// `None` if it is malformed.
pub(super) fn unfold(folded: &FoldedMesh) -> Option<CutMesh> {
    let cut = CutMesh::from_bytes(&folded.mesh.bytes()?)?;
    let mesh = cut.0.as_ref()?;
    let mut materials = mesh.triangles().filter_map(|it| mesh.material(it));
    let is_whole = materials.all(|it| (it as usize) < folded.material_count)
        && mesh
            .vertices()
            .flat_map(|it| mesh.position(it))
            .all(|it| it.abs() < 1e10);
    drop(materials);
    is_whole.then_some(cut)
}

impl PropEdits<'_> {
    /// Records that bring the world file's objects to what they were last rebuilt as; `None` if a mesh is
    /// too large to store. Placed props keep their order.
    pub(crate) fn folded(&self, log: &EditLog) -> Option<Vec<Record>> {
        let (mut records, mut meshes, mut named) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (&id, (edited, _)) in &self.edited {
            let object = &edited.placement.object;
            let op = if edited.edits.is_removed {
                Some(Op::Remove {
                    prop: object.name().to_owned(),
                })
            } else {
                // Its properties are in its pose.
                self.placing(id, log).map(|mut place| {
                    place.properties = None;
                    Op::Place(place)
                })
            };
            records.extend(
                op.filter(|_| object.as_prop().is_some())
                    .map(Record::folded),
            );
            meshes.extend(
                self.folded_mesh(id, log)?
                    .map(|it| Record::of_part(Part::Mesh(it))),
            );
            if edited.placement.pose != FoldedPose::default() {
                named.insert(object.name());
            }
        }
        let poses = named.into_iter().map(|name| {
            let poses = self.objects_named(name).into_iter().map(|it| it.1.pose);
            Record::of_part(Part::Poses {
                prop: name.to_owned(),
                poses: poses.collect(),
            })
        });
        Some(records.into_iter().chain(meshes).chain(poses).collect())
    }

    /// The inner `None` is for an object that is not cut.
    fn folded_mesh(&self, id: ObjectId, log: &EditLog) -> Option<Option<FoldedMesh>> {
        let cut = (self.built.get(&id).map(|it| &it.state.content)).filter(|it| it.0.is_some());
        let Some((cut, first)) = cut.and_then(|it| Some((it, self.as_it_first_was(id, log)?)))
        else {
            return Some(None);
        };
        Some(Some(FoldedMesh {
            name: first.name().to_owned(),
            is_body: first.as_prop().is_none(),
            bounds: [first.bounds().min, first.bounds().max],
            material_count: first.material_count(),
            mesh: Packed::of(&cut.to_bytes()?),
        }))
    }
}
