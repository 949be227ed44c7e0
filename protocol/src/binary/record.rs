//! Records, which can gain fields, and choices, which can gain values.

use super::values::{Field, Reader, encode};

/// A message, or a record nested in one.
///
/// Its tail is the tails of the records in its first fields, and then each later field, followed by
/// the tails of the records in that.
pub(crate) trait Record: Field {
    fn write_own_tail(&self, _into: &mut Vec<u8>) {}

    /// It stops where the bytes do, and leaves those after the last field that it knows.
    fn read_own_tail(&mut self, _from: &mut Reader<'_>) -> Result<(), String> {
        Ok(())
    }
}

pub(crate) fn write_counted_tail(record: &impl Record, into: &mut Vec<u8>) {
    let mut tail = Vec::new();
    if record.has_tail() {
        record.write_own_tail(&mut tail);
    }
    encode(&tail[..], into);
}

#[inline]
pub(crate) fn read_counted_tail(
    record: &mut impl Record,
    from: &mut Reader<'_>,
) -> Result<(), String> {
    if from.is_at_end() {
        return Ok(());
    }
    from.read_counted(|tail| record.read_own_tail(tail))
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Gives a struct its layout, and does not compile unless it lists every field.
///
/// - The first fields must be there.
/// - A message may end before any `optional` one. A nested record has none.
/// - `later` ones go in the tail. **A new field goes at the end of these,** and nowhere else.
macro_rules! record {
    ($record:ty {
        $($first:ident),*
        $(; optional $($optional:ident),+)?
        $(; later $($later:ident),+)?
    }) => {
        impl $crate::binary::Field for $record {
            #[inline]
            fn write(&self, into: &mut Vec<u8>) {
                $(self.$first.write(into);)*
                $($(self.$optional.write(into);)+)?
            }

            #[inline]
            fn read(from: &mut $crate::binary::Reader<'_>) -> Result<Self, String> {
                Ok(Self {
                    $($first: $crate::binary::Field::read(from)?,)*
                    $($($optional: from.read_or_default()?,)+)?
                    $($($later: Default::default(),)+)?
                })
            }

            #[inline]
            fn has_tail(&self) -> bool {
                false $(|| self.$first.has_tail())*
                    $($(|| self.$optional.has_tail())+)?
                    $($(|| !$crate::binary::record::is_default(&self.$later))+)?
            }

            fn write_tails(&self, into: &mut Vec<u8>) {
                $crate::binary::record::write_counted_tail(self, into);
            }

            #[inline]
            fn read_tails(&mut self, from: &mut $crate::binary::Reader<'_>) -> Result<(), String> {
                $crate::binary::record::read_counted_tail(self, from)
            }
        }

        impl $crate::binary::Record for $record {
            fn write_own_tail(&self, into: &mut Vec<u8>) {
                $(self.$first.write_tails(into);)*
                $($(self.$optional.write_tails(into);)+)?
                $($(
                    self.$later.write(into);
                    self.$later.write_tails(into);
                )+)?
            }

            #[inline]
            fn read_own_tail(&mut self, from: &mut $crate::binary::Reader<'_>) -> Result<(), String> {
                $(self.$first.read_tails(from)?;)*
                $($(self.$optional.read_tails(from)?;)+)?
                $($(
                    self.$later = from.read_or_default()?;
                    self.$later.read_tails(from)?;
                )+)?
                Ok(())
            }
        }
    };
}

/// Numbers an enum's values from 0. **A new value goes at the end.** One that is not listed is read as
/// the value after `else`, or without that is an error.
macro_rules! choice {
    ($choice:ty: $($value:ident),+ $(; else $unknown:ident)?) => {
        const _: () = {
            const VALUES: &[$choice] = &[$(<$choice>::$value),+];

            impl $crate::binary::Field for $choice {
                fn write(&self, into: &mut Vec<u8>) {
                    let number = VALUES.iter().position(|value| value == self);
                    number.map_or(u32::MAX, |number| number as u32).write(into);
                }

                fn read(from: &mut $crate::binary::Reader<'_>) -> Result<Self, String> {
                    let number = u32::read(from)?;
                    let value = VALUES.get(number as usize).copied()$(.or(Some(Self::$unknown)))?;
                    value.ok_or_else(|| format!("{number} is not a {}", stringify!($choice)))
                }
            }
        };
    };
}

pub(crate) use {choice, record};

#[cfg(test)]
mod tests {
    use super::Field;
    use crate::binary::{self, Record};

    /// One message in three releases, each of which adds fields at every depth.
    macro_rules! release {
        ($name:ident: $($leaf:ident: $a:ty)*; $($branch:ident: $b:ty)*; $($message:ident: $c:ty)*) => {
            mod $name {
                use super::Field;

                #[derive(Clone, Debug, Default, PartialEq)]
                pub(crate) struct Leaf { pub(crate) id: u32, $(pub(crate) $leaf: $a),* }
                #[derive(Clone, Debug, Default, PartialEq)]
                pub(crate) struct Branch { pub(crate) leaves: Vec<Leaf>, $(pub(crate) $branch: $b),* }
                #[derive(Clone, Debug, Default, PartialEq)]
                pub(crate) struct Message { pub(crate) branches: Vec<Branch>, pub(crate) last: u32, $(pub(crate) $message: $c),* }

                release!(@record Leaf { id } $($leaf)*);
                release!(@record Branch { leaves } $($branch)*);
                release!(@record Message { branches, last } $($message)*);
            }
        };
        (@record $name:ident { $($first:ident),* } $($($later:ident)+)?) => {
            crate::binary::record!($name { $($first),* $(; later $($later),+)? });
        };
    }

    release!(first: ; ; );
    release!(second: name: String; ; spare: Option<Leaf>);
    release!(third: name: String size: u64; depth: u32; spare: Option<Leaf> note: String);

    fn pass_on<T: Record>(message: &impl Record) -> T {
        let mut frame = Vec::new();
        binary::write(1, message, &mut frame);
        binary::read(&frame[5..]).unwrap()
    }

    #[test]
    fn each_release_reads_what_it_knows_of_another_and_gives_defaults_for_the_rest() {
        let leaf = |id| third::Leaf {
            id,
            name: format!("leaf {id}"),
            size: 70_000,
        };
        let branch = |depth, leaves| third::Branch { leaves, depth };
        let newest = third::Message {
            branches: vec![
                branch(1, vec![leaf(1), third::Leaf::default(), leaf(2)]),
                branch(0, vec![]),
                branch(0, vec![leaf(3)]),
            ],
            last: 9,
            spare: Some(leaf(4)),
            note: "new".into(),
        };
        assert_eq!(pass_on::<third::Message>(&newest), newest);

        let mut expected = newest.clone();
        let for_each_leaf = |message: &mut third::Message, change: fn(&mut third::Leaf)| {
            let leaves = message.branches.iter_mut().flat_map(|it| &mut it.leaves);
            leaves.chain(&mut message.spare).for_each(change);
        };
        for_each_leaf(&mut expected, |leaf| leaf.size = 0);
        expected.branches[0].depth = 0;
        expected.note.clear();
        let through_second: third::Message = pass_on(&pass_on::<second::Message>(&newest));
        assert_eq!(through_second, expected);

        for_each_leaf(&mut expected, |leaf| leaf.name.clear());
        expected.spare = None;
        let through_first: third::Message = pass_on(&pass_on::<first::Message>(&newest));
        assert_eq!(through_first, expected);
    }
}
