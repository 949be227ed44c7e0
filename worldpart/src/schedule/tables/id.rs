//! Positions in a table, with a type for each table so that they cannot be mixed up.

pub(crate) trait Id: Copy {
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an [`Id`] that wraps an integer.
macro_rules! id_type {
    ($(#[$attribute:meta])* $name:ident($integer:ty)) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name($integer);

        impl $crate::schedule::tables::Id for $name {
            #[inline(always)]
            fn from_index(index: usize) -> Self {
                Self(index as $integer)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

pub(crate) use id_type;
