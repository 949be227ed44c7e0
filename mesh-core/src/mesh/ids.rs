//! A type of id for each kind of element.

use std::fmt;

/// A kind of element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Domain {
    /// Vertices.
    Vertex,
    /// Edges.
    Edge,
    /// Triangles.
    Triangle,
    /// The corners of triangles.
    Corner,
}

impl Domain {
    pub(super) const ALL: [Self; 4] = [Self::Vertex, Self::Edge, Self::Triangle, Self::Corner];
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["vertex", "edge", "triangle", "corner"][*self as usize])
    }
}

/// One of the four id types.
pub trait Element: Copy + Ord + fmt::Display + sealed::Sealed {
    /// The kind of element.
    const DOMAIN: Domain;
}

pub(super) mod sealed {
    pub trait Sealed {
        fn raw(self) -> u32;
        fn from_raw(raw: u32) -> Self;
    }
}

macro_rules! id {
    ($name:ident, $domain:ident, $doc:literal) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub(super) u32);

        impl $name {
            /// The id whose values lie at this index of the bulk slices.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(if index > u32::MAX as usize {
                    u32::MAX
                } else {
                    index as u32
                })
            }

            /// Where this element's values lie in the bulk slices.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Element for $name {
            const DOMAIN: Domain = Domain::$domain;
        }

        impl sealed::Sealed for $name {
            #[inline]
            fn from_raw(raw: u32) -> Self {
                Self(raw)
            }

            #[inline]
            fn raw(self) -> u32 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{} {}", Self::DOMAIN, self.0)
            }
        }
    };
}

id!(VertexId, Vertex, "A vertex of one mesh.");
id!(EdgeId, Edge, "An edge of one mesh.");
id!(TriangleId, Triangle, "A triangle of one mesh.");
id!(
    CornerId,
    Corner,
    "A corner of a triangle, and also the half-edge that runs from it to the next corner."
);

impl TriangleId {
    /// The corners, counter-clockwise. Their indices are `3 * index`, plus 0, 1 and 2.
    #[inline]
    pub const fn corners(self) -> [CornerId; 3] {
        let first = self.0 * 3;
        [CornerId(first), CornerId(first + 1), CornerId(first + 2)]
    }
}

impl CornerId {
    /// The triangle that has this corner.
    #[inline]
    pub const fn triangle(self) -> TriangleId {
        TriangleId(self.0 / 3)
    }

    /// Which of its triangle's corners this is: 0, 1 or 2.
    #[inline]
    pub const fn place(self) -> usize {
        (self.0 % 3) as usize
    }

    /// The next corner of the same triangle, counter-clockwise.
    #[inline]
    #[must_use]
    pub const fn next(self) -> Self {
        Self(if self.0 % 3 == 2 {
            self.0 - 2
        } else {
            self.0 + 1
        })
    }

    /// The corner before this one.
    #[inline]
    #[must_use]
    pub const fn previous(self) -> Self {
        Self(if self.0.is_multiple_of(3) {
            self.0 + 2
        } else {
            self.0 - 1
        })
    }
}
