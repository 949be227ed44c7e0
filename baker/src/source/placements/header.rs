//! What each column of a table of props means.

use openacre_files::table::{self, plain_title};

/// What a column holds. A number is an axis: x, y, z, then w.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Position(u8),
    Quaternion(u8),
    Euler(u8),
    /// Part of a quaternion if the table has all four, and otherwise an Euler angle.
    Rotation(u8),
    Scale(u8),
    UniformScale,
    Priority,
    Name,
    Mesh,
    Asset,
    Material,
    EngineMaterial,
    Grid,
    Layer,
    OnGround,
}

impl Column {
    fn titled(title: &str) -> Option<Self> {
        let word = plain_title(title, &["m", "metres", "meters", "deg", "degrees", "°"])?;
        Some(match word.as_str() {
            "name" => Self::Name,
            "mesh" | "model" => Self::Mesh,
            "asset" => Self::Asset,
            "material" => Self::Material,
            "enginematerial" => Self::EngineMaterial,
            "grid" => Self::Grid,
            "datalayer" => Self::Layer,
            "priority" => Self::Priority,
            "onground" => Self::OnGround,
            "scale" | "pscale" => Self::UniformScale,
            "pitch" => Self::Euler(0),
            "yaw" => Self::Euler(1),
            "roll" => Self::Euler(2),
            _ => return Self::along_an_axis(&word),
        })
    }

    fn along_an_axis(word: &str) -> Option<Self> {
        let axis = "xyzw".find(word.chars().next_back()?)? as u8;
        match (&word[..word.len() - 1], axis) {
            ("" | "p" | "t" | "pos" | "position" | "loc" | "location", 0..3) => {
                Some(Self::Position(axis))
            }
            ("q" | "quat" | "quaternion" | "orient", _) => Some(Self::Quaternion(axis)),
            ("r" | "rot" | "rotation", _) => Some(Self::Rotation(axis)),
            ("euler", 0..3) => Some(Self::Euler(axis)),
            ("s" | "scale", 0..3) => Some(Self::Scale(axis)),
            _ => None,
        }
    }
}

impl table::Column for Column {
    const NO_HEADER: &'static str =
        "no line names the columns x and z; start the table with a header such as `mesh,x,y,z`";

    fn of_titles(titles: &[String]) -> Option<Vec<Option<Self>>> {
        let mut columns: Vec<_> = titles.iter().map(|title| Column::titled(title)).collect();
        let is_quaternion = columns.contains(&Some(Column::Rotation(3)));
        for column in columns.iter_mut().flatten() {
            if let Column::Rotation(axis) = *column {
                *column = if is_quaternion {
                    Column::Quaternion(axis)
                } else {
                    Column::Euler(axis)
                };
            }
        }
        let has = |axis| columns.contains(&Some(Self::Position(axis)));
        (has(0) && has(2)).then_some(columns)
    }

    fn is_numeric(self) -> bool {
        use Column::{Euler, Position, Priority, Quaternion, Scale, UniformScale};
        matches!(
            self,
            Position(_) | Quaternion(_) | Euler(_) | Scale(_) | UniformScale | Priority
        )
    }
}
