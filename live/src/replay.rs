//! Applies a world's journal during a bake.

use openacre_baker::terrain::Terrain;
use openacre_baker::{Edits, Error, Inputs, NoEdits, Output, WorldState};

use crate::checkpoints::Checkpoints;
use crate::journal::{Journal, Scrutiny};
use crate::world::EditedWorld;

/// The edits in the journal that a world names, for [`openacre_baker::bake`]. A journal that does not
/// exist has none. The default keeps no checkpoints, and so does all the geometry in each bake.
#[derive(Clone, Debug, Default)]
pub struct Replay {
    checkpoints: Checkpoints,
}

impl Replay {
    /// For a bake into `output`. In a folder it keeps checkpoints, so that the next bake does only the
    /// edits that are new.
    pub fn for_output(output: Output<'_>) -> Self {
        let checkpoints = match output {
            Output::Folder(folder) => Checkpoints::inside(folder),
            Output::Memory(_) => Checkpoints::default(),
        };
        Self { checkpoints }
    }
}

impl Edits for Replay {
    fn apply<'a, T>(
        &self,
        inputs: Inputs<'a>,
        terrain: Option<Terrain<'a>>,
        bake: impl FnOnce(WorldState<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if inputs.settings.force {
            self.checkpoints.clear();
        }
        let path = (inputs.source.edits.as_ref()).map(|it| inputs.source.folder.join(it));
        let journal = path.map(|it| inputs.listing_files(|| Journal::open(&it)));
        let Some(journal) = journal.transpose()?.filter(Journal::has_unread) else {
            return NoEdits.apply(inputs, terrain, bake);
        };
        let (mut world, warnings) = EditedWorld::open(
            inputs,
            terrain,
            vec![journal],
            self.checkpoints.clone(),
            Scrutiny::Always,
        )?;
        world.save_all();
        world.with_state(None, |mut state| {
            state.warnings = warnings;
            bake(state)
        })
    }
}
