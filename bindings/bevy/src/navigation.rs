//! The navmesh of the cells that are shown.

use bevy::prelude::*;
use openacre_client::Event;
use openacre_client::navmesh::{NavError, NavMesh, PathOptions, Scratch};

use crate::FloatingOrigin;

/// One agent's navmesh over the active cells. It is in world coordinates: see [`FloatingOrigin`].
#[derive(Resource, Debug, Default)]
pub struct Navigation {
    agent: usize,
    tiles: openacre_client::Navigation,
}

impl Navigation {
    /// For another agent of the world file than the first, insert this before the stream.
    pub fn for_agent(agent: usize) -> Self {
        Self {
            agent,
            tiles: openacre_client::Navigation::new(agent),
        }
    }

    /// For every kind of query, and for crowds.
    pub fn mesh(&self) -> &NavMesh {
        self.tiles.mesh()
    }

    /// The same, to mark polygons.
    pub fn mesh_mut(&mut self) -> &mut NavMesh {
        self.tiles.mesh_mut()
    }

    /// A path along the ground between two translations, each within `reach` metres of the navmesh.
    /// Keep the scratch in a `Local`.
    pub fn path(
        &self,
        origin: &FloatingOrigin,
        ends: [Vec3; 2],
        reach: f32,
        scratch: &mut Scratch,
    ) -> Option<Vec<Vec3>> {
        let (mesh, options, mut points) = (self.mesh(), PathOptions::default(), Vec::new());
        let [start, end] = ends
            .map(|end| mesh.nearest(origin.to_world(end).into(), reach.into(), &options.filter));
        let path = mesh
            .find_path(start?, end?, &options, scratch)
            .ok()
            .filter(|it| it.is_complete())?;
        mesh.follow_surface(path, &mut points).ok()?;
        Some(
            points
                .into_iter()
                .map(|point| origin.to_local(point.into()))
                .collect(),
        )
    }

    pub(crate) fn follow(&mut self, event: &Event) -> Result<(), NavError> {
        self.tiles.follow(event)
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::for_agent(self.agent);
    }
}
