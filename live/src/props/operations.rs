//! What an operation does to the placements of the objects that it names. One that fails has changed
//! nothing.

use glam::DVec3;
use openacre_baker::assets::PlacedBody;
use openacre_baker::props::{Objects, PlacedProp, Pose};
use openacre_mesh_core::matrix;
use openacre_protocol::edit::{EditError, ErrorCode, Move, Op, Place, Properties};
use openacre_worldpart::Bounds;

use super::edited::{Placement, touch};
use super::object::Object;
use super::{ObjectId, PropEdits};
use crate::journal::{FoldedPose, Operation, Part};
use crate::{limits, tool};

/// The objects that share one name, in order of id: a prop comes before its bodies.
pub(crate) type NamedObjects<'a> = Vec<(ObjectId, Placement<'a>)>;

/// Every later change to a prop looks at all the cells under it.
const MAX_PROP_SIZE: f64 = 2048.0;

fn check_size(bounds: Bounds) -> Result<(), EditError> {
    if bounds.size().iter().all(|&side| side <= MAX_PROP_SIZE) {
        return Ok(());
    }
    Err(EditError::new(
        ErrorCode::TooLarge,
        format!("the prop would be over {MAX_PROP_SIZE} m across"),
    ))
}

fn change_properties(prop: &mut Placement<'_>, changes: &Properties) -> Result<(), EditError> {
    let merged = limits::merged_properties(&prop.pose.properties, changes)?;
    prop.pose.properties = if merged == "{}" {
        String::new()
    } else {
        merged
    };
    Ok(())
}

/// The one prop among `objects`.
fn prop_of<'o, 'a>(
    objects: &'o NamedObjects<'a>,
    name: &str,
) -> Result<&'o Placement<'a>, EditError> {
    match (objects.iter().filter_map(|it| it.1.object.as_prop())).count() {
        0 => Err(EditError::new(
            ErrorCode::NoSuchProp,
            format!("no prop is called {name:?}"),
        )),
        1 => Ok(&objects[0].1),
        count => Err(EditError::new(
            ErrorCode::NotApplicable,
            format!("{count} props are called {name:?}; give this one a name of its own"),
        )),
    }
}

/// As [`prop_of`], for an operation that needs its shape.
pub(super) fn cuttable_prop_of<'o, 'a>(
    objects: &'o NamedObjects<'a>,
    name: &str,
) -> Result<&'o Placement<'a>, EditError> {
    let prop = prop_of(objects, name)?;
    prop.object.can_be_cut().then_some(prop).ok_or_else(|| {
        EditError::new(
            ErrorCode::NotApplicable,
            format!("{name:?} is water, or an engine's asset, whose shape only the engine has"),
        )
    })
}

impl<'a> PropEdits<'a> {
    /// `objects` are those with the name that the operation gives. No geometry is touched.
    pub(crate) fn apply_named(
        &self,
        operation: Operation<'_>,
        objects: &mut NamedObjects<'a>,
    ) -> Result<(), EditError> {
        let name = operation.prop_name().unwrap_or_default();
        if let Some(Part::Poses { poses, .. }) = operation.part {
            return self.set_poses(objects, name, poses);
        }
        match operation.op {
            Op::Subtract(_) => _ = cuttable_prop_of(objects, name)?,
            Op::Add(carve) => {
                let shape = tool::bounds_of(&carve.shape);
                let shape = shape
                    .ok_or_else(|| EditError::new(ErrorCode::InvalidValue, "shape: it is empty"))?;
                let before = cuttable_prop_of(objects, name)?
                    .at_time_of(operation)
                    .largest_bounds();
                let after = before.union(shape);
                if after != before {
                    check_size(after)?;
                }
                objects
                    .iter_mut()
                    .for_each(|(_, it)| it.grow(shape, operation));
            }
            Op::Place(_) if !objects.is_empty() => {
                return Err(EditError::new(
                    ErrorCode::AlreadyExists,
                    format!("there is a prop called {name:?} already"),
                ));
            }
            Op::Place(place) => {
                let mut new = Vec::from_iter(
                    self.objects_placed_by(place)?
                        .into_iter()
                        .map(Placement::new),
                );
                (place.properties.iter()).try_for_each(|it| change_properties(&mut new[0], it))?;
                objects.extend(self.id_placed_by(operation.id).onwards().zip(new));
            }
            Op::Move(to) => self.move_all(objects, to)?,
            Op::ChangeProp { properties, .. } => {
                prop_of(objects, name)?;
                change_properties(&mut objects[0].1, properties)?;
            }
            // Removing and fracturing.
            _ => {
                prop_of(objects, name)?;
                objects.clear();
            }
        }
        Ok(())
    }

    fn set_poses(
        &self,
        objects: &mut NamedObjects<'a>,
        name: &str,
        poses: &[FoldedPose],
    ) -> Result<(), EditError> {
        let prop = prop_of(objects, name)?.object.as_prop();
        let prop = prop.expect("a prop comes before its bodies");
        if poses.len() != objects.len() {
            let message = format!("{name:?} no longer has the bodies that it had");
            return Err(EditError::new(ErrorCode::NotApplicable, message));
        }
        let anchor = poses[0].moved_to.map_or(prop.anchor, |it| it.1);
        let cell = (self.inputs.grids).cell_after_move(prop.cell, prop.anchor, anchor);
        for ((_, placement), pose) in objects.iter_mut().zip(poses) {
            placement.set_pose(pose.clone(), cell);
        }
        Ok(())
    }

    /// Moves the prop, and its bodies with it.
    fn move_all(&self, objects: &mut NamedObjects<'a>, to: &Move) -> Result<(), EditError> {
        let prop = prop_of(objects, &to.prop)?.object.as_prop();
        let prop = prop.expect("a prop comes before its bodies");
        let pose = prop.model.source_transform(&prop.transform);
        let (old_rotation, new_rotation) = match to.rotation {
            None => (matrix::NO_ROTATION, matrix::NO_ROTATION),
            Some(new) => {
                let (_, old, _) = matrix::decompose(&pose).ok_or_else(|| {
                    EditError::new(
                        ErrorCode::NotApplicable,
                        "it is sheared, so it has no rotation to replace",
                    )
                })?;
                (old, new)
            }
        };
        let rigid = |position, rotation| matrix::compose(position, rotation, [1.0; 3]);
        let [x, y, z, _] = pose[3];
        let back = matrix::inverse(&rigid([x, y, z], old_rotation));
        let back = back.expect("a rigid move can be undone");
        let motion = matrix::multiply(&rigid(to.position, new_rotation), &back);

        let anchor = matrix::apply(&motion, prop.bounds.center());
        let cell = (self.inputs.grids).cell_after_move(prop.cell, prop.anchor, anchor);
        for (_, placement) in objects {
            let transform = matrix::multiply(&motion, &placement.object.transform());
            placement.move_to(transform, cell, anchor);
        }
        Ok(())
    }

    /// The new prop, and then its body if it has one.
    pub(super) fn objects_placed_by(&self, place: &Place) -> Result<Vec<Object<'a>>, EditError> {
        let namesakes = self.originals_by_name.get(&*place.like);
        let template = namesakes.and_then(|ids| self.inputs.objects.props.get(ids[0].0 as usize));
        let asset = self.inputs.library.engine_asset(&place.like).ok();
        let model = template
            .as_ref()
            .map(|it| it.model)
            .or(asset)
            .ok_or_else(|| {
                EditError::new(
                    ErrorCode::NoSuchProp,
                    format!(
                        "the world file has no prop or asset called {:?}",
                        place.like
                    ),
                )
            })?;
        let scale = place.scale.unwrap_or([1.0; 3]);
        let transform = Pose::new(place.position, place.rotation, None, scale).matrix();
        let (name, layer) = (place.prop.clone().into(), place.data_layer.as_deref());
        let prop = PlacedProp::new(name, model, &transform, layer, self.inputs.grids);
        let mut prop = prop.map_err(limits::refuse_placing)?;
        check_size(prop.bounds)?;

        let mut body = match template {
            Some(template) => {
                prop.material = template.material;
                prop.engine_material = template.engine_material;
                prop.priority = template.priority;
                let back = matrix::inverse(&template.transform).ok_or_else(|| {
                    EditError::new(ErrorCode::NotApplicable, "the prop that it is like is flat")
                })?;
                let motion = matrix::multiply(&prop.transform, &back);
                self.body_of(&template).map(|it| {
                    let transform = matrix::multiply(&motion, &it.transform);
                    Object::Body(it).moved(transform, prop.cell)
                })
            }
            None => (model.body_at(prop.cell, prop.name.clone(), &transform)).map(Object::Body),
        };
        if let Some(Object::Body(body)) = &mut body {
            body.name = place.prop.clone().into();
        }
        Ok([Object::Prop(prop)].into_iter().chain(body).collect())
    }

    /// The body of one of the world file's props. A scene's bodies are not its models' own, so it is
    /// the nearest with the same name, rotation and scale that shares its cell or touches it.
    fn body_of(&self, prop: &PlacedProp<'a>) -> Option<PlacedBody<'a>> {
        let Objects { props, bodies, .. } = self.inputs.objects;
        let ids = self.originals_by_name[&*prop.name].iter();
        let namesakes = ids.filter_map(|id| bodies.get((id.0 as usize).checked_sub(props.len())?));
        namesakes
            .filter(|it| it.transform[..3] == prop.transform[..3])
            .filter(|it| it.cell == prop.cell || touch(it.bounds, prop.bounds))
            .min_by_key(|it| {
                DVec3::from(it.anchor)
                    .distance(prop.anchor.into())
                    .to_bits()
            })
    }
}
