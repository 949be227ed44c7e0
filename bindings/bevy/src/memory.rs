//! Keeps the meshes and images that the plugin makes within the client's budget.
//!
//! The daemon charges a cell for its stored bytes, and Bevy's meshes take more, the ground's many times
//! more. So nothing is added until it fits, and the budget that the daemon works to is lowered until it does.

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use openacre_client::Client;

/// Bevy frees an asset some frames after its last entity.
const FRAMES_TO_FREE: u32 = 3;
/// The part of the budget to aim for once it has run out, so that the next few cells fit.
const AIM: f64 = 0.92;

/// The bytes of each mesh and image that the plugin has added, until Bevy frees it.
#[derive(Default)]
pub(crate) struct Memory {
    meshes: HashMap<AssetId<Mesh>, u64>,
    images: HashMap<AssetId<Image>, u64>,
    pub(crate) total: u64,
    /// The client's, if it has one.
    pub(crate) budget: Option<u64>,
    /// What the daemon was last told to work to.
    lowered: Option<u64>,
    /// Since a cell was last despawned.
    pub(crate) calm_frames: u32,
}

/// What the cells take, finer levels aside.
pub(crate) struct Needs {
    /// As the daemon counts them.
    pub(crate) charged: u64,
    /// In Bevy.
    pub(crate) added: u64,
    /// Made, with no room to be added.
    pub(crate) waiting: u64,
}

pub(crate) fn mesh_bytes(mesh: &Mesh) -> u64 {
    let indices = mesh.get_index_buffer_bytes().map_or(0, <[u8]>::len);
    (mesh.get_vertex_buffer_size() + indices) as u64
}

pub(crate) fn image_bytes(image: &Image) -> u64 {
    image.data.as_ref().map_or(0, Vec::len) as u64
}

impl Memory {
    pub(crate) fn forget_freed(&mut self, world: &World) {
        let (meshes, images) = (
            world.resource::<Assets<Mesh>>(),
            world.resource::<Assets<Image>>(),
        );
        self.meshes.retain(|&id, _| meshes.contains(id));
        self.images.retain(|&id, _| images.contains(id));
        self.total = self.meshes.values().chain(self.images.values()).sum();
    }

    pub(crate) fn fits(&self, bytes: u64) -> bool {
        self.budget
            .is_none_or(|budget| self.total + bytes <= budget)
    }

    pub(crate) fn add_mesh(&mut self, world: &mut World, handle: &Handle<Mesh>, mesh: Mesh) {
        self.total += mesh_bytes(&mesh);
        self.meshes.insert(handle.id(), mesh_bytes(&mesh));
        // It cannot fail, as the handle is alive.
        _ = world.resource_mut::<Assets<Mesh>>().insert(handle, mesh);
    }

    /// It takes the place of any that the handle had.
    pub(crate) fn set_image(&mut self, world: &mut World, handle: &Handle<Image>, image: Image) {
        self.total += image_bytes(&image);
        self.total -= (self.images.insert(handle.id(), image_bytes(&image))).unwrap_or(0);
        _ = world.resource_mut::<Assets<Image>>().insert(handle, image);
    }

    /// Tells the daemon how many of its own bytes fit, so that it is the worst cells that go.
    pub(crate) fn steer(&mut self, client: &mut Client, needs: Needs) {
        let Some(budget) = self.budget.filter(|_| self.calm_frames >= FRAMES_TO_FREE) else {
            return;
        };
        let (aim, taken) = (AIM * budget as f64, (needs.added + needs.waiting) as f64);
        let stored_share = (needs.charged.max(1) as f64 / taken.max(1.0)).min(1.0);
        let (now, status) = (self.lowered.unwrap_or(budget), client.status());
        let next = if needs.waiting > 0 {
            ((aim * stored_share) as u64).min(now)
        } else if status.idle && self.lowered.is_some() {
            // More room goes to cells if any is left out, which may take more than those so far; and
            // otherwise to finer levels, which take what they are charged.
            let share = if status.over_budget {
                stored_share / 2.0
            } else {
                1.0
            };
            (needs.charged + ((aim - taken) * share) as u64).max(now)
        } else {
            now
        };
        if next != now {
            self.lowered = (next < budget).then_some(next);
            client.set_budget(self.lowered);
        }
    }

    /// For a new client.
    pub(crate) fn forget_budget(&mut self) {
        (self.budget, self.lowered) = (None, None);
    }
}
