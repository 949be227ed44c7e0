//! What one client takes of the world: its channels, and the states of the data layers.

use rustc_hash::FxHashMap;

use crate::schedule::{
    resident::{Chunk, ResidentIndex},
    tables::{CellMask, mask_of},
};
use crate::{Channel, Channels, LayerState, NameId, World};

pub(crate) struct Subscription {
    pub(crate) channels: Channels,
    /// The layers whose state the client has chosen. The others have the world's initial state.
    chosen_layers: FxHashMap<NameId, LayerState>,
}

impl Subscription {
    pub(super) fn new(channels: Channels) -> Self {
        Self {
            channels,
            chosen_layers: FxHashMap::default(),
        }
    }

    /// Proxies are only for drawing.
    #[inline]
    pub(crate) fn takes_proxies(&self) -> bool {
        self.channels.contains(Channel::RENDER)
    }

    #[inline]
    pub(crate) fn layer_state(&self, layer: NameId, world: &World) -> LayerState {
        if layer == NameId::NONE {
            return LayerState::Active;
        }
        let initial = || Some(world.layers().iter().find(|it| it.id() == layer)?.initial);
        let chosen = self.chosen_layers.get(&layer).copied();
        chosen.or_else(initial).unwrap_or_default()
    }

    /// Returns whether that is a change.
    pub(super) fn set_layer(&mut self, layer: NameId, state: LayerState, world: &World) -> bool {
        let before = self.layer_state(layer, world);
        self.chosen_layers.insert(layer, state);
        before != state
    }

    /// The cells with no parent. For a client that takes no proxies, that is all of them.
    pub(crate) fn roots_of(&self, chunk: &Chunk) -> CellMask {
        let links = chunk.hlod.as_ref().filter(|_| self.takes_proxies());
        !links.map_or(0, |links| links.has_parent)
    }

    /// The cells that have nothing in the client's channels.
    pub(crate) fn empty_cells_of(&self, chunk: &Chunk, index: &ResidentIndex) -> CellMask {
        if chunk.every_cell_has_one_of(self.channels) {
            return 0;
        }
        mask_of(chunk.present, |bit| {
            !index.cell(chunk, bit).channels().intersects(self.channels)
        })
    }
}
