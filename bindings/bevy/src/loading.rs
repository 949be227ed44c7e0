//! Spawns one cell, in steps that are small enough to spread over frames.

use bevy::math::{DQuat, DVec3};
use bevy::prelude::*;
use openacre_client::Cell;
use openacre_client::stored::PropModel;

use crate::library::Library;
use crate::{EngineAsset, Placed, Prop, ground};

pub(crate) type Fault = Box<dyn std::error::Error>;

pub(crate) enum Step {
    Working,
    /// For meshes or images that other threads are making.
    Waiting,
    Done,
}

enum Stage {
    Ground,
    Props(usize),
    Entities(usize),
    Assets,
}

/// The images of a cell's props and plants.
#[derive(Component)]
struct Held(#[expect(dead_code, reason = "they only have to live")] Vec<Handle<Image>>);

pub(crate) struct Loading {
    pub(crate) cell: Cell,
    pub(crate) root: Entity,
    stage: Stage,
}

impl Loading {
    pub(crate) fn new(cell: Cell, root: Entity) -> Self {
        Self {
            cell,
            root,
            stage: Stage::Ground,
        }
    }

    pub(crate) fn step(&mut self, world: &mut World, library: &mut Library) -> Result<Step, Fault> {
        let (cell, root) = (&self.cell, self.root);
        if world.get_entity(root).is_err() {
            return Err("the game despawned it".into());
        }
        self.stage = match self.stage {
            Stage::Ground => {
                ground::spawn(world, library, cell, root)?;
                Stage::Props(0)
            }
            // A proxy's props are copies of others.
            Stage::Props(next)
                if next < cell.drawing()?.props.len() && cell.view().key().level == 0 =>
            {
                spawn_prop(world, cell, root, next)?;
                Stage::Props(next + 1)
            }
            Stage::Props(_) => Stage::Entities(0),
            Stage::Entities(next) => match cell.entities()?.iter().nth(next) {
                Some(entity) => {
                    let transform = Transform {
                        translation: (DVec3::from(entity.position)
                            - DVec3::from(cell.view().origin()))
                        .as_vec3(),
                        rotation: DQuat::from_array(entity.rotation).as_quat(),
                        scale: DVec3::from(entity.scale).as_vec3(),
                    };
                    let name = Name::new(entity.id.to_string());
                    world.spawn((
                        name,
                        Placed(entity.into_owned()),
                        transform,
                        Visibility::Inherited,
                        ChildOf(root),
                    ));
                    Stage::Entities(next + 1)
                }
                None => {
                    // They are made before the cell shows, so that nothing blinks when revisions swap.
                    let held = Held(library.prepare(world, cell)?);
                    world.entity_mut(root).insert(held);
                    Stage::Assets
                }
            },
            Stage::Assets if library.is_busy_for(cell) => return Ok(Step::Waiting),
            Stage::Assets => return Ok(Step::Done),
        };
        Ok(Step::Working)
    }
}

fn spawn_prop(world: &mut World, cell: &Cell, root: Entity, number: usize) -> Result<(), Fault> {
    let prop = cell.drawing()?.props.get(number)?;
    let [x, y, z, translation] = prop.transform.map(Vec3::from);
    let mut entity = world.spawn((
        Prop(number),
        Name::new(prop.name.to_owned()),
        Transform::from_matrix(Mat4::from_mat3_translation(
            Mat3::from_cols(x, y, z),
            translation,
        )),
        Visibility::Inherited,
        ChildOf(root),
    ));
    if let PropModel::Engine { asset, .. } = prop.model {
        entity.insert(EngineAsset(asset.into()));
    }
    Ok(())
}
