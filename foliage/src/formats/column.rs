//! What the title of a CSV column, or the name of a PLY property, means.

use std::iter::zip;

use openacre_files::table::{self, plain_title};

use super::attributes::{Attribute, TYPE_NAMES};

pub(super) const UNITS: [&str; 7] = ["m", "metres", "meters", "cm", "deg", "degrees", "°"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    /// A tuple such as `(1, 2, 3)`, or one number.
    Whole(Attribute),
    Part(Attribute, u8),
    /// A place in [`TYPE_NAMES`].
    Type(usize),
    Id,
    /// A layer file's anchor.
    State,
}

impl Column {
    fn titled(title: &str) -> Option<Self> {
        // Houdini's spreadsheet writes `P[x]` and `orient[0]`.
        let indexed = title
            .strip_suffix(']')
            .and_then(|it| it.rsplit_once('['))
            .filter(|(_, index)| index.len() <= 2 && !UNITS.contains(index));
        let word = plain_title(
            &indexed.map_or(title.to_owned(), |(stem, index)| format!("{stem}{index}")),
            &UNITS,
        )?;
        if let Some(place) = TYPE_NAMES
            .iter()
            .position(|name| name.replace('_', "") == word)
        {
            return Some(Self::Type(place));
        }
        Some(match word.as_str() {
            "id" | "openacreid" => Self::Id,
            "state" => Self::State,
            "pitch" => Self::Part(Attribute::Euler, 0),
            "yaw" => Self::Part(Attribute::Euler, 1),
            "roll" => Self::Part(Attribute::Euler, 2),
            "" | "q" | "r" | "s" | "t" => return None,
            word => return stem_of(word).map(Self::Whole).or_else(|| Self::part(word)),
        })
    }

    /// Whether a title such as `rx` or `rot_x` may be an angle. `rot[0]` is always part of a quaternion.
    pub(super) fn is_turn_about_axis(title: &str) -> bool {
        matches!(Self::titled(title), Some(Self::Part(Attribute::Rot, 0..3)))
            && !title.contains(|letter: char| letter.is_ascii_digit())
    }

    fn part(word: &str) -> Option<Self> {
        let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let (stem, axis) = match word[stem.len()..].parse() {
            Ok(index) if stem.len() > 1 || ["p", "n", "v", "q"].contains(&stem) => (stem, index),
            _ => (
                word.get(..word.len() - 1)?,
                "xyzw".find(word.chars().next_back()?)? as u8,
            ),
        };
        let attribute = stem_of(stem).filter(|_| word != "w")?;
        attribute
            .sizes()
            .iter()
            .any(|&size| size > 1 && usize::from(axis) < size)
            .then_some(Self::Part(attribute, axis))
    }
}

fn stem_of(word: &str) -> Option<Attribute> {
    Some(match word {
        "" | "p" | "t" | "pos" | "position" | "loc" | "location" | "translation" => {
            Attribute::Position
        }
        "n" | "normal" => Attribute::Normal,
        "up" => Attribute::Up,
        "v" => Attribute::Velocity,
        "q" | "quat" | "quaternion" | "orient" => Attribute::Orient,
        "r" | "rot" | "rotation" => Attribute::Rot,
        "euler" | "rotator" => Attribute::Euler,
        "pscale" => Attribute::Pscale,
        "s" | "scale" | "scale3d" => Attribute::Scale,
        "trans" => Attribute::Trans,
        "pivot" => Attribute::Pivot,
        "transform" => Attribute::Transform,
        _ => return None,
    })
}

impl table::Column for Column {
    const NO_HEADER: &'static str = "no line names the columns x, y and z, or P, or Transform; start the table with a header such as `type,x,y,z`";

    fn of_titles(titles: &[String]) -> Option<Vec<Option<Self>>> {
        let mut columns: Vec<_> = titles.iter().map(|title| Self::titled(title)).collect();
        // Beside scales for each axis, a lone `scale` is a factor for all.
        if columns.contains(&Some(Self::Part(Attribute::Scale, 0))) {
            let whole = columns
                .iter_mut()
                .filter(|it| **it == Some(Self::Whole(Attribute::Scale)));
            whole.for_each(|column| *column = Some(Self::Whole(Attribute::Pscale)));
        }
        // With no `rw` or other angles beside them, `rx`, `ry` and `rz` are degrees, as for props.
        let are_angles = zip(titles, &columns).all(|(title, column)| match column {
            Some(Self::Whole(attribute) | Self::Part(attribute, _)) => {
                !matches!(attribute, Attribute::Rot | Attribute::Euler)
                    || Self::is_turn_about_axis(title)
            }
            _ => true,
        });
        for column in columns.iter_mut().flatten() {
            if are_angles && let Self::Part(Attribute::Rot, axis) = *column {
                *column = Self::Part(Attribute::Euler, axis);
            }
        }
        // Houdini has an `id` of its own beside ours.
        if let Some(ours) = titles
            .iter()
            .position(|title| title.eq_ignore_ascii_case("openacre_id"))
        {
            let others = columns
                .iter_mut()
                .enumerate()
                .filter(|(place, it)| *place != ours && **it == Some(Self::Id));
            others.for_each(|(_, column)| *column = None);
        }
        let has = |column| columns.contains(&Some(column));
        // Either y or z may be the height, and so be left out.
        let is_header = has(Self::Whole(Attribute::Position))
            || has(Self::Whole(Attribute::Transform))
            || has(Self::Part(Attribute::Position, 0))
                && (1..3).any(|axis| has(Self::Part(Attribute::Position, axis)));
        is_header.then_some(columns)
    }

    fn is_numeric(self) -> bool {
        matches!(self, Self::Part(..) | Self::Whole(Attribute::Pscale))
    }
}
