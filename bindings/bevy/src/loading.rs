//! Spawns one cell, in steps that are small enough to spread over frames.

use bevy::math::{DQuat, DVec3};
use bevy::prelude::*;
use openacre_client::Cell;
use openacre_client::stored::PropModel;

use crate::library::Library;
use crate::plants::{Planting, View};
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
    Plants,
}

pub(crate) struct Loading {
    pub(crate) cell: Cell,
    pub(crate) root: Entity,
    pub(crate) planting: Option<Planting>,
    stage: Stage,
}

impl Loading {
    pub(crate) fn new(cell: Cell, root: Entity) -> Self {
        Self {
            cell,
            root,
            planting: None,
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
            Stage::Props(next) if next < cell.drawing()?.props.len() => {
                spawn_prop(world, library, cell, root, next)?;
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
                    // Plants are in place before the cell shows, so that none blinks when revisions swap.
                    self.planting = Planting::of(world, library, cell, root)?;
                    if let Some((planting, view)) = self.planting.as_mut().zip(View::of(world)) {
                        planting.survey(&view, None);
                    }
                    Stage::Plants
                }
            },
            Stage::Plants
                if self
                    .planting
                    .as_mut()
                    .is_some_and(|it| it.change_one(world)) =>
            {
                Stage::Plants
            }
            Stage::Plants if library.is_busy_for(cell) => return Ok(Step::Waiting),
            Stage::Plants => return Ok(Step::Done),
        };
        Ok(Step::Working)
    }
}

fn spawn_prop(
    world: &mut World,
    library: &mut Library,
    cell: &Cell,
    root: Entity,
    number: usize,
) -> Result<(), Fault> {
    let prop = cell.drawing()?.props.get(number)?;
    let [x, y, z, translation] = prop.transform.map(Vec3::from);
    let linear = Mat3::from_cols(x, y, z);
    let placed = |linear| Transform::from_matrix(Mat4::from_mat3_translation(linear, translation));
    let common = (
        Prop,
        Name::new(prop.name.to_owned()),
        Visibility::Inherited,
        ChildOf(root),
    );
    match prop.model {
        PropModel::Engine { asset, .. } => {
            _ = world.spawn((common, placed(linear), EngineAsset(asset.into())))
        }
        PropModel::Mesh(mesh) => {
            let (in_transform, in_mesh) = split(linear, prop.mirrored);
            let parts = library.model(world, cell, mesh, in_mesh, prop.materials)?;
            world.spawn((
                common,
                placed(in_transform),
                Children::spawn(SpawnIter(parts.into_iter())),
            ));
        }
    }
    Ok(())
}

/// A `Transform` cannot shear, and Bevy draws a mirrored mesh inside out, so those go into a copy of the mesh.
fn split(linear: Mat3, is_mirrored: bool) -> (Mat3, Mat3) {
    let [x, y, z] = [linear.x_axis, linear.y_axis, linear.z_axis].map(Vec3::try_normalize);
    let is_square = [(x, y), (y, z), (z, x)]
        .into_iter()
        .all(|(a, b)| a.zip(b).is_some_and(|(a, b)| a.dot(b).abs() < 1e-5));
    let mirror = Mat3::from_diagonal(vec3(-1.0, 1.0, 1.0));
    match (is_square, is_mirrored) {
        (false, _) => (Mat3::IDENTITY, linear),
        (true, true) => (linear * mirror, mirror),
        (true, false) => (linear, Mat3::IDENTITY),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transform_is_left_with_no_shear_or_mirror() {
        let (turn, stretch) = (
            Mat3::from_rotation_y(0.6),
            Mat3::from_diagonal(vec3(1.0, -2.0, 3.0)),
        );
        for linear in [turn, turn * stretch, stretch * turn] {
            let (outer, inner) = split(linear, linear.determinant() < 0.0);
            let transform = Transform::from_matrix(Mat4::from_mat3(outer));
            assert!(transform.scale.min_element() > 0.0);
            assert!((Mat3::from_mat4(transform.to_matrix()) * inner).abs_diff_eq(linear, 1e-5));
        }
    }
}
