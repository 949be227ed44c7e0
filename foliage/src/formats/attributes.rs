//! Houdini's instancing attributes, which every format is read into, and the pose that they mean.
//! SideFX's manual has the rules under "Copying and instancing point attributes".

use std::collections::{HashMap, HashSet};
use std::path::Path;

use glam::{DMat3, DQuat, DVec3, DVec4};
use openacre_mesh_core::{Matrix, matrix};

use super::{MAX_POINTS, Points, Settings, Space};
use crate::chance::{join, of_text};
use crate::{Error, ErrorKind, Id, Instance};

/// The attributes that may name a point's type, the likeliest first.
pub(super) const TYPE_NAMES: [&str; 9] = [
    "unreal_instance",
    "unity_instance",
    "instance",
    "instancefile",
    "type",
    "species",
    "mesh",
    "name",
    "path",
];

/// One name may serve any number of points, each of which copies or hashes it.
const MAX_NAME_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attribute {
    Position,
    Normal,
    Up,
    Velocity,
    Orient,
    Rot,
    Pscale,
    Scale,
    Trans,
    Pivot,
    Transform,
    /// Pitch, yaw and roll, in degrees. It is not one of Houdini's.
    Euler,
}

impl Attribute {
    /// Each with its name in Houdini, and the sizes that it may have there.
    pub(super) const HOUDINI: [(Self, &'static str, &'static [usize]); 11] = [
        (Self::Position, "P", &[3, 4]),
        (Self::Normal, "N", &[3]),
        (Self::Up, "up", &[3]),
        (Self::Velocity, "v", &[3]),
        (Self::Orient, "orient", &[4]),
        (Self::Rot, "rot", &[4]),
        (Self::Pscale, "pscale", &[1]),
        (Self::Scale, "scale", &[3, 1]),
        (Self::Trans, "trans", &[3]),
        (Self::Pivot, "pivot", &[3]),
        (Self::Transform, "transform", &[9, 16]),
    ];

    pub(super) fn sizes(self) -> &'static [usize] {
        Self::HOUDINI
            .iter()
            .find(|it| it.0 == self)
            .map_or(&[3], |it| it.2)
    }
}

/// One point's attributes. One that it lacks is empty, and the rest have one of their sizes.
#[derive(Default)]
pub(super) struct Point([Vec<f64>; 12]);

impl Point {
    pub(super) fn values(&mut self, attribute: Attribute) -> &mut Vec<f64> {
        &mut self.0[attribute as usize]
    }

    fn vector(&self, attribute: Attribute) -> Option<DVec3> {
        match self.0[attribute as usize][..] {
            [] => None,
            [all] => Some(DVec3::splat(all)),
            ref parts => Some(DVec3::from_slice(parts)),
        }
    }

    fn quaternion(&self, attribute: Attribute) -> Option<DQuat> {
        let parts = self.0[attribute as usize].first_chunk::<4>()?;
        DVec4::from(*parts).try_normalize().map(DQuat::from_vec4)
    }

    /// `ahead` is the axis that `N` turns and `above` the one that `up` does.
    fn aim(&self, ahead: DVec3, above: DVec3) -> Option<DQuat> {
        let direction = |attribute| self.vector(attribute)?.try_normalize();
        let toward = direction(Attribute::Normal).or_else(|| direction(Attribute::Velocity))?;
        Some(
            match direction(Attribute::Up).and_then(|up| up.cross(toward).try_normalize()) {
                Some(side) => {
                    let own = DMat3::from_cols(above.cross(ahead), above, ahead);
                    DQuat::from_mat3(
                        &(DMat3::from_cols(side, toward.cross(side), toward) * own.transpose()),
                    )
                }
                None => DVec4::from((ahead.cross(toward), 1.0 + ahead.dot(toward)))
                    .try_normalize()
                    .map_or(DQuat::from_vec4(above.extend(0.0)), DQuat::from_vec4),
            },
        )
    }

    fn euler(&self, space: Space) -> Option<DQuat> {
        let degrees = self.vector(Attribute::Euler)?.to_array();
        Some(match space {
            Space::Houdini => turn(degrees),
            Space::Unreal => rotator(degrees),
        })
    }

    /// In the file's space.
    fn pose(&self, space: Space) -> Pose {
        let [position, trans, pivot] = [Attribute::Position, Attribute::Trans, Attribute::Pivot]
            .map(|it| self.vector(it).unwrap_or_default());
        let cells = &self.0[Attribute::Transform as usize];
        if !cells.is_empty() {
            // Houdini's rows are our columns.
            let width = cells.len().isqrt();
            let [x, y, z, shift] = [0, 1, 2, 3].map(|row| {
                cells
                    .get(row * width..row * width + 3)
                    .map_or(DVec3::ZERO, DVec3::from_slice)
            });
            let linear = DMat3::from_cols(x, y, z);
            return Pose::nearest(position + trans + shift - linear * pivot, linear);
        }
        let scale =
            [Attribute::Scale, Attribute::Pscale].map(|it| self.vector(it).unwrap_or(DVec3::ONE));
        let (ahead, above) = if space == Space::Unreal {
            (DVec3::Y, DVec3::Z)
        } else {
            (DVec3::Z, DVec3::Y)
        };
        let orient = self
            .quaternion(Attribute::Orient)
            .or_else(|| self.euler(space))
            .or_else(|| self.aim(ahead, above));
        let rotation =
            self.quaternion(Attribute::Rot).unwrap_or_default() * orient.unwrap_or_default();
        let scale = scale[0] * scale[1];
        Pose {
            position: position + trans - rotation * (scale * pivot),
            rotation,
            scale,
            is_sheared: false,
        }
    }
}

fn turn(degrees: [f64; 3]) -> DQuat {
    DQuat::from_array(matrix::quaternion(degrees))
}

/// Unreal's angles, as a rotation in its own space.
pub(super) fn rotator([pitch, yaw, roll]: [f64; 3]) -> DQuat {
    turn([0.0, 0.0, yaw]) * turn([0.0, -pitch, 0.0]) * turn([-roll, 0.0, 0.0])
}

#[derive(Clone, Copy)]
struct Pose {
    position: DVec3,
    rotation: DQuat,
    scale: DVec3,
    /// Whether a shear was lost.
    is_sheared: bool,
}

impl Pose {
    /// A rotation and a scale for any matrix, keeping its up.
    fn nearest(position: DVec3, linear: DMat3) -> Self {
        let y = linear.y_axis.normalize_or(DVec3::Y);
        let z = linear
            .z_axis
            .reject_from_normalized(y)
            .normalize_or(y.any_orthonormal_vector());
        let turn = DMat3::from_cols(y.cross(z), y, z);
        let rest = turn.transpose() * linear;
        let scale = DVec3::new(rest.x_axis.x, rest.y_axis.y, rest.z_axis.z);
        let tolerance = 1e-3 * scale.abs().max_element();
        Self {
            position,
            rotation: DQuat::from_mat3(&turn),
            scale,
            is_sheared: !rest.abs_diff_eq(DMat3::from_diagonal(scale), tolerance),
        }
    }

    /// From a file's space to ours.
    fn converted(self, space: Space) -> Self {
        let swapped = |it: DVec3| DVec3::new(it.x, it.z, it.y);
        match space {
            Space::Houdini => self,
            Space::Unreal => Self {
                position: swapped(self.position) / 100.0,
                rotation: DQuat::from_vec4((-swapped(self.rotation.xyz())).extend(self.rotation.w)),
                scale: swapped(self.scale),
                ..self
            },
        }
    }
}

/// Gathers a file's points.
pub(super) struct Cloud<'a> {
    pub(super) name: &'a Path,
    pub(super) settings: &'a Settings,
    pub(super) points: Points,
    numbers: HashMap<String, u32>,
    ids: HashSet<Id>,
    /// How often each id has been asked for again.
    repeats: HashMap<Id, u64>,
    sheared: usize,
}

impl<'a> Cloud<'a> {
    pub(super) fn new(name: &'a Path, settings: &'a Settings) -> Self {
        Self {
            name,
            settings,
            points: Points::default(),
            numbers: HashMap::new(),
            ids: HashSet::new(),
            repeats: HashMap::new(),
            sheared: 0,
        }
    }

    pub(super) fn warn(&mut self, warning: impl std::fmt::Display) {
        self.points
            .warnings
            .push(format!("{}: {warning}", self.name.display()));
    }

    pub(super) fn push(
        &mut self,
        point: &Point,
        species: &str,
        id: Option<&str>,
    ) -> Result<(), Error> {
        let space = self.settings.space;
        let pose = point.pose(space).converted(space);
        let id = self.unique(id, species, pose.position)?;
        self.push_pose(pose, species, id)
    }

    /// The id is the point's, whose type is `of_point`, whatever primitive stands on it.
    pub(super) fn push_packed(
        &mut self,
        point: &Point,
        packed: &PackedTransform,
        [of_point, species]: [&str; 2],
        id: Option<&str>,
    ) -> Result<(), Error> {
        let space = self.settings.space;
        let own = point.pose(space);
        let (position, linear) = if packed.follows_point {
            let outer = DMat3::from_quat(own.rotation) * DMat3::from_diagonal(own.scale);
            (own.position, outer * packed.linear)
        } else {
            let position = point.vector(Attribute::Position).unwrap_or_default();
            (position, packed.linear)
        };
        let mut pose = Pose::nearest(position - linear * packed.pivot, linear);
        pose.is_sheared |= packed.follows_point && own.is_sheared;
        let id = self.unique(id, of_point, own.converted(space).position)?;
        self.push_pose(pose.converted(space), species, id)
    }

    pub(super) fn push_matrix(
        &mut self,
        transform: &Matrix,
        species: &str,
        id: Option<&str>,
    ) -> Result<(), Error> {
        let [x, y, z, position] = transform.map(|column| DVec3::from_slice(&column));
        let id = self.unique(id, species, position)?;
        let pose = Pose::nearest(position, DMat3::from_cols(x, y, z));
        self.push_pose(pose, species, id)
    }

    fn push_pose(&mut self, pose: Pose, species: &str, id: Id) -> Result<(), Error> {
        if self.points.instances.len() == MAX_POINTS {
            return Err(
                Error::new("", format!("there are more than {MAX_POINTS} points"))
                    .of_kind(ErrorKind::TooLarge),
            );
        }
        check_length("type", species)?;
        self.sheared += usize::from(pose.is_sheared);
        let number = self.numbers.get(species).copied().unwrap_or_else(|| {
            self.numbers
                .insert(species.to_owned(), self.points.types.len() as u32);
            self.points.types.push(species.to_owned());
            self.points.types.len() as u32 - 1
        });
        let instance = Instance {
            id,
            species: number,
            // Adding zero turns -0 into 0.
            position: (pose.position + 0.0).into(),
            rotation: (pose.rotation)
                .normalize()
                .to_array()
                .map(|part| part as f32 + 0.0),
            scale: pose.scale.as_vec3().into(),
        };
        crate::layers::check_pose(&instance)?;
        self.points.instances.push(instance);
        Ok(())
    }

    /// Another program's id is taken with the file's name and the type, since each of its scatters counts from 0.
    fn unique(&mut self, id: Option<&str>, species: &str, position: DVec3) -> Result<Id, Error> {
        check_length("type", species)?;
        check_length("id", id.unwrap_or_default())?;
        self.points.has_own_ids |= id.and_then(Id::parse).is_some();
        let of_place = || {
            [position.x, position.z]
                .iter()
                .fold(of_text(1, species), |hash, at| {
                    join(hash, (at * 1000.0).round() as i64 as u64)
                })
        };
        let stem = super::stem_of(self.name);
        let under = |stem: &str| {
            let Some(id) = id else { return Id(of_place()) };
            // Spreadsheets and data frames save the id 7 as `7.0`.
            let whole = id.strip_suffix(".0").or(id.strip_suffix(",0"));
            let id = whole.filter(|it| it.parse::<i64>().is_ok()).unwrap_or(id);
            Id::parse(id).unwrap_or_else(|| Id(of_text(of_text(of_text(2, stem), species), id)))
        };
        let name = super::without_version(&stem);
        let wanted = under(name);
        let first = if name == stem { wanted } else { under(&stem) };
        let (mut id, mut former) = (wanted, first);
        while !self.ids.insert(id) {
            let repeats = self.repeats.entry(wanted).or_default();
            *repeats += 1;
            [id, former] = [wanted, first].map(|it| Id(join(it.0, *repeats)));
        }
        (self.points.former_ids).extend((former != id).then_some((former, id)));
        Ok(id)
    }

    pub(super) fn finish(mut self) -> Points {
        if self.sheared > 0 {
            self.warn(format!(
                "{} points are sheared, and take the nearest rotation and scale",
                self.sheared
            ));
        }
        if self.points.instances.is_empty() {
            self.warn("there are no points");
        }
        self.points
    }
}

fn check_length(key: &str, name: &str) -> Result<(), Error> {
    if name.len() > MAX_NAME_BYTES {
        let message = format!("it is longer than the limit of {MAX_NAME_BYTES} bytes");
        return Err(Error::new(key, message).of_kind(ErrorKind::TooLarge));
    }
    Ok(())
}

/// How a packed primitive stands on its point.
#[derive(Clone, Copy)]
pub(super) struct PackedTransform {
    pub(super) linear: DMat3,
    /// The place in the model that stands on the point.
    pub(super) pivot: DVec3,
    /// Whether the point's instancing attributes apply too, and not only its position.
    pub(super) follows_point: bool,
}
