//! The cells that are held, and the order in which their work is done.

use std::collections::VecDeque;

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use openacre_client::{Cell, ContentHash, Receipt};

use crate::library::Library;
use crate::loading::{Loading, Step};
use crate::stream::Budget;
use crate::{ActiveCell, FloatingOrigin, StreamedCell};

#[derive(Resource, Default)]
pub(crate) struct Cells {
    pub(crate) roots: HashMap<ContentHash, Entity>,
    /// In the order in which they were offered, which is the best first.
    loading: Vec<(Loading, Receipt)>,
    /// A cell counts against the client's budget until the last of it is gone.
    leaving: VecDeque<(Entity, Option<Receipt>)>,
    pub(crate) library: Library,
}

impl Cells {
    pub(crate) fn load(&mut self, world: &mut World, cell: Cell, receipt: Receipt) {
        let place = world
            .resource::<FloatingOrigin>()
            .to_local(cell.view().origin().into());
        let root = (
            Name::new(cell.id().to_owned()),
            StreamedCell(cell.clone()),
            Transform::from_translation(place),
            Visibility::Hidden,
        );
        let root = world.spawn(root).id();
        self.roots.insert(cell.hash(), root);
        self.loading.push((Loading::new(cell, root), receipt));
    }

    pub(crate) fn show(&mut self, world: &mut World, cell: &Cell, is_shown: bool) {
        let root = self
            .roots
            .get(&cell.hash())
            .and_then(|&root| world.get_entity_mut(root).ok());
        match root {
            Some(mut root) if is_shown => _ = root.insert((ActiveCell, Visibility::Inherited)),
            Some(mut root) => _ = root.insert(Visibility::Hidden).remove::<ActiveCell>(),
            None => {}
        }
    }

    pub(crate) fn unload(&mut self, cell: &Cell, receipt: Receipt) {
        if let Some(root) = self.roots.remove(&cell.hash()) {
            self.loading.retain(|(loading, _)| loading.root != root);
            self.leaving.push_back((root, Some(receipt)));
        }
    }

    /// Lets go of every cell, as their stream has gone. Returns whether there were any.
    pub(crate) fn abandon(&mut self, world: &mut World) -> bool {
        let had_any = !self.roots.is_empty();
        for (_, root) in self.roots.drain() {
            if let Ok(mut root) = world.get_entity_mut(root) {
                root.insert(Visibility::Hidden).remove::<ActiveCell>();
            }
            self.leaving.push_back((root, None));
        }
        self.loading.clear();
        self.library.forget_assets();
        self.library.memory.forget_budget();
        had_any
    }

    /// Unloading comes first, because loads may be waiting for its room.
    pub(crate) fn work(&mut self, world: &mut World, budget: &Budget) {
        let calm = &mut self.library.memory.calm_frames;
        *calm = if self.leaving.is_empty() {
            calm.saturating_add(1)
        } else {
            0
        };
        budget.spend(|| self.despawn_one(world));
        self.library.collect(world);
        let mut next = 0;
        budget.spend(|| self.load_some(world, &mut next));
        self.library.drop_unused();
    }

    fn despawn_one(&mut self, world: &mut World) -> bool {
        let Some(&(root, _)) = self.leaving.front() else {
            return false;
        };
        let child = world
            .get::<Children>(root)
            .and_then(|children| children.last().copied());
        _ = world.try_despawn(child.unwrap_or(root));
        if child.is_none() {
            self.leaving.pop_front();
        }
        true
    }

    /// One step of the first load, from `next` on, that is not waiting for other threads.
    fn load_some(&mut self, world: &mut World, next: &mut usize) -> bool {
        while let Some((loading, _)) = self.loading.get_mut(*next) {
            match loading.step(world, &mut self.library) {
                Ok(Step::Waiting) => {
                    *next += 1;
                    continue;
                }
                Ok(Step::Working) => {}
                Ok(Step::Done) => _ = self.loading.remove(*next),
                Err(cause) => {
                    let (loading, receipt) = self.loading.remove(*next);
                    warn!("cell {} cannot be spawned: {cause}", loading.cell.id());
                    receipt.fail(cause.to_string());
                }
            }
            return true;
        }
        false
    }
}
