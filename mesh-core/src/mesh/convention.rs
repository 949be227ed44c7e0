//! Axes and units. A mesh knows which it is in, so a conversion cannot be applied twice.

use super::Mesh;
use super::journal::Entry;
use crate::matrix::{self, Matrix};

/// One way along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// +X.
    PlusX,
    /// -X.
    MinusX,
    /// +Y.
    PlusY,
    /// -Y.
    MinusY,
    /// +Z.
    PlusZ,
    /// -Z.
    MinusZ,
}

impl Axis {
    pub(super) const ALL: [Self; 6] = [
        Self::PlusX,
        Self::MinusX,
        Self::PlusY,
        Self::MinusY,
        Self::PlusZ,
        Self::MinusZ,
    ];
}

/// The axes along which a model's own right, top and front lie, and its unit of length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convention {
    pub(super) axes: [Axis; 3],
    pub(super) unit: f64,
}

impl Convention {
    /// Openacre's, glTF's and Godot's: right-handed, +Y up, facing +Z, in metres.
    pub const OPENACRE: Self = Self {
        axes: [Axis::MinusX, Axis::PlusY, Axis::PlusZ],
        unit: 1.0,
    };
    /// Right-handed, +Z up, facing -Y, in metres.
    pub const BLENDER: Self = Self {
        axes: [Axis::MinusX, Axis::PlusZ, Axis::MinusY],
        unit: 1.0,
    };
    /// Left-handed, +Y up, facing +Z, in metres.
    pub const UNITY: Self = Self {
        axes: [Axis::PlusX, Axis::PlusY, Axis::PlusZ],
        unit: 1.0,
    };
    /// Left-handed, +Z up, facing +X, in centimetres.
    pub const UNREAL: Self = Self {
        axes: [Axis::PlusY, Axis::PlusZ, Axis::PlusX],
        unit: 0.01,
    };

    /// `None` unless the three lie along different axes, and `metres_per_unit` is from 1e-12 to 1e12.
    pub fn new(right: Axis, up: Axis, front: Axis, metres_per_unit: f64) -> Option<Self> {
        let axes = [right, up, front];
        let [a, b, c] = axes.map(|axis| axis as usize / 2);
        (a != b && b != c && c != a && (1e-12..=1e12).contains(&metres_per_unit)).then_some(Self {
            axes,
            unit: metres_per_unit,
        })
    }

    /// The transform that takes coordinates in this convention to another.
    pub fn to(self, other: Self) -> Matrix {
        let mut transform = [[0.0; 4], [0.0; 4], [0.0; 4], matrix::IDENTITY[3]];
        for (from, to) in self.axes.into_iter().zip(other.axes) {
            let (from, to) = (from as usize, to as usize);
            let sign = if from % 2 == to % 2 { 1.0 } else { -1.0 };
            transform[from / 2][to / 2] = sign * self.unit / other.unit;
        }
        transform
    }
}

impl Default for Convention {
    fn default() -> Self {
        Self::OPENACRE
    }
}

impl Mesh {
    /// The axes and unit of the positions. Lengths said to be in metres are in this unit.
    pub fn convention(&self) -> Convention {
        self.convention
    }

    /// Says which convention the positions are in already. Nothing moves.
    pub fn declare_convention(&mut self, convention: Convention) {
        let old = std::mem::replace(&mut self.convention, convention);
        self.journal.note(Entry::Convention(Box::new(old)));
    }

    /// [Transforms](Self::transform) the mesh into a convention, unless it is in it already. By
    /// their coordinates, fronts wind counter-clockwise in every convention.
    pub fn convert(&mut self, convention: Convention) {
        if convention != self.convention {
            self.transform(&self.convention.to(convention));
            self.declare_convention(convention);
        }
    }
}
