//! Reads and writes glTF's animations.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{self, Whole, item};
use super::motion_writer::push_numbers;
use super::writer::{Builder, set_extras};
use crate::formats::side_files::SideFiles;
use crate::{AnimatedProperty, Animation, AnimationChannel, Error, Interpolation, Scene};

/// In the enum's order: each with its path, and the numbers in one element of its accessor.
const PROPERTIES: [(AnimatedProperty, &str, usize); 4] = [
    (AnimatedProperty::Translation, "translation", 3),
    (AnimatedProperty::Rotation, "rotation", 4),
    (AnimatedProperty::Scale, "scale", 3),
    (AnimatedProperty::Weights, "weights", 1),
];
const INTERPOLATIONS: [(Interpolation, &str); 3] = [
    (Interpolation::Linear, "LINEAR"),
    (Interpolation::Step, "STEP"),
    (Interpolation::CubicSpline, "CUBICSPLINE"),
];

/// For each of the file's nodes, `places` starts with the scene's node, and `holders` has the one
/// that was given its mesh. What cannot be read is left out with a warning.
pub(super) fn read(
    scene: &mut Scene,
    places: &[Option<Range<usize>>],
    holders: &BTreeMap<usize, usize>,
    buffers: &Buffers<'_>,
    sides: &mut SideFiles<'_>,
) {
    let text = buffers.document.animations.text();
    let parsed = text.map(|it| serde_json::from_str::<Vec<document::Animation>>(&it));
    let Ok(sources) = parsed.transpose() else {
        return sides.warn("animations are left out, since their JSON is not valid");
    };
    for (at, source) in sources.into_iter().flatten().enumerate() {
        let (mut channels, mut fault) = (Vec::new(), None);
        for channel in &source.channels {
            let mut read = match read_channel(channel, &source, buffers) {
                Ok(read) => read,
                Err(cause) => {
                    fault = Some(cause);
                    continue;
                }
            };
            // A node of another scene is gone, and so is its motion.
            let placed = |Whole(target)| Some((target, places.get(target)?.as_ref()?.start));
            let Some((target, node)) = channel.target.node.and_then(placed) else {
                continue;
            };
            if read.property == AnimatedProperty::Weights {
                read.node = holders.get(&target).copied().unwrap_or(node);
            } else {
                read.node = node;
                scene.nodes[node].rest = buffers.document.nodes[target].rest();
            }
            channels.push(read);
        }
        if let Some(cause) = fault {
            sides.warn(format_args!(
                "some of animations[{at}] is left out: {cause}"
            ));
        }
        if !channels.is_empty() {
            let name = source.name.as_str().unwrap_or_default().to_owned();
            scene.animations.push(Animation {
                name,
                channels,
                extras: source.extras.text(),
            });
        }
    }
}

fn read_channel(
    source: &document::Channel,
    animation: &document::Animation,
    buffers: &Buffers<'_>,
) -> Result<AnimationChannel, Error> {
    let known = PROPERTIES.into_iter().find(|it| it.1 == source.target.path);
    let (property, _, width) =
        known.ok_or_else(|| Error::unsupported("only nodes' transforms and weights are read"))?;
    let sampler = item(&animation.samplers, source.sampler, "samplers")?;
    let numbers = |index: Whole, width: usize| {
        let accessor = Accessor::open(buffers, index, width..=width)?;
        buffers.spend(accessor.count)?;
        let elements =
            (0..accessor.count).flat_map(|at| accessor.get::<4>(at).into_iter().take(width));
        Ok::<Vec<f32>, Error>(elements.map(|it| it as f32).collect())
    };
    let interpolation = INTERPOLATIONS
        .into_iter()
        .find(|it| it.1 == sampler.interpolation);
    let channel = AnimationChannel {
        node: 0,
        property,
        interpolation: interpolation.map_or(Interpolation::Linear, |it| it.0),
        times: numbers(sampler.input, 1)?,
        values: numbers(sampler.output, width)?,
    };
    let unsound = || Error::invalid("a channel needs rising times, and a finite value for each");
    channel.width().ok_or_else(unsound)?;
    Ok(channel)
}

/// The scene's nodes must have been written under their own indices.
pub(super) fn write(builder: &mut Builder, scene: &Scene) -> Result<(), Error> {
    let mut known_times = BTreeMap::new();
    for animation in &scene.animations {
        let (mut channels, mut samplers) = (Vec::new(), Vec::new());
        for channel in &animation.channels {
            let node = &scene.nodes[channel.node];
            let mesh = node.mesh.or(node.hidden_mesh).map(|it| &scene.meshes[it]);
            let targets = mesh
                .filter(|it| !it.triangles.is_empty())
                .map(|it| it.morph_targets.len());
            // glTF forbids weights for targets that are not there.
            if channel.property == AnimatedProperty::Weights && channel.width() != targets {
                continue;
            }
            let (_, path, width) = PROPERTIES[channel.property as usize];
            let times = &channel.times;
            let input = *known_times
                .entry(bytemuck::cast_slice::<_, u32>(times))
                .or_insert_with(|| {
                    let limits = json!({ "min": [times[0]], "max": [times[times.len() - 1]] });
                    push_numbers(builder, times, 1, limits)
                });
            channels.push(json!({ "sampler": samplers.len(), "target": { "node": channel.node, "path": path } }));
            samplers.push(json!({
                "input": input,
                "output": push_numbers(builder, &channel.values, width, json!({})),
                "interpolation": INTERPOLATIONS[channel.interpolation as usize].1,
            }));
        }
        if !channels.is_empty() {
            let mut entry = json!({ "channels": channels, "samplers": samplers });
            if !animation.name.is_empty() {
                entry["name"] = Value::from(animation.name.as_str());
            }
            set_extras(&mut entry, &animation.extras).map_err(|it| it.within("an animation"))?;
            builder.push("animations", entry);
        }
    }
    Ok(())
}
