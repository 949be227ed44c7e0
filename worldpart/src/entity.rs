//! Things with no mesh, such as spawn points and triggers, and their section of a cell.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};

use crate::{CellView, FormatError, Tag, records::Records};

/// A placed thing that only the game gives meaning to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entity<'a> {
    /// Unique in the world, and the same in every bake.
    pub id: Cow<'a, str>,
    /// What sort of thing it is.
    pub class: Cow<'a, str>,
    /// In world space, in metres.
    pub position: [f64; 3],
    /// A quaternion, `[x, y, z, w]`. Default none.
    pub rotation: [f64; 4],
    /// Default 1 on each axis.
    pub scale: [f64; 3],
    /// A JSON object. Default `{}`.
    pub properties: Cow<'a, str>,
}

impl<'a> Entity<'a> {
    /// An entity with no rotation, scale or properties.
    pub fn new(
        id: impl Into<Cow<'a, str>>,
        class: impl Into<Cow<'a, str>>,
        position: [f64; 3],
    ) -> Self {
        Self {
            id: id.into(),
            class: class.into(),
            position,
            rotation: [0.0, 0.0, 0.0, 1.0],
            scale: [1.0; 3],
            properties: "{}".into(),
        }
    }

    /// A copy that outlives the cell it was read from.
    pub fn into_owned(self) -> Entity<'static> {
        Entity {
            id: self.id.into_owned().into(),
            class: self.class.into_owned().into(),
            properties: self.properties.into_owned().into(),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    position: [f64; 3],
    rotation: [f64; 4],
    scale: [f64; 3],
    /// Where the id starts in the text, and where id, class and properties end.
    cuts: [u32; 4],
}

/// The entities of one cell, read in place.
#[derive(Clone, Copy, Debug, Default)]
pub struct EntitiesView<'a> {
    records: &'a [Record],
    text: &'a str,
}

impl<'a> EntitiesView<'a> {
    /// The section's tag.
    pub const TAG: Tag = *b"ENTS";
    /// The section's version.
    pub const VERSION: u16 = 1;

    /// The entities of `cell`; none if it has no such section.
    ///
    /// # Errors
    /// If the section is malformed, or from a later release.
    pub fn of(cell: &CellView<'a>) -> Result<Self, FormatError> {
        let Some(section) = cell.section(Self::TAG) else {
            return Ok(Self::default());
        };
        FormatError::check_version(section.version.into(), Self::VERSION.into())?;
        let mut reader = Records(section.bytes);
        let &[count, text_length] = reader.one::<[u32; 2]>()?;
        let records: &[Record] = reader.take(count)?;
        let fits = |text: &&str| {
            let mut spans = records.iter().flat_map(|record| record.cuts.windows(2));
            spans.all(|cut| text.get(cut[0] as usize..cut[1] as usize).is_some())
        };
        match str::from_utf8(reader.take(text_length)?).ok().filter(fits) {
            Some(text) => Ok(Self { records, text }),
            None => Err(FormatError::malformed(
                "an entity's text is not whole UTF-8",
            )),
        }
    }

    /// Each entity, in the order in which they were stored.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entity<'a>> + use<'a> {
        let text = self.text;
        self.records.iter().map(move |record| {
            let part = |n: usize| text[record.cuts[n] as usize..record.cuts[n + 1] as usize].into();
            Entity {
                id: part(0),
                class: part(1),
                position: record.position,
                rotation: record.rotation,
                scale: record.scale,
                properties: part(2),
            }
        })
    }
}

#[cfg(feature = "write")]
impl crate::CellBuilder {
    /// Adds the entity section, unless there are none. Call it once.
    ///
    /// To find them by id, also tell [`WorldWriter::list_entity`](crate::WorldWriter::list_entity).
    pub fn entities<'e>(
        &mut self,
        entities: impl IntoIterator<Item = &'e Entity<'e>>,
    ) -> &mut Self {
        use crate::records::append;

        let (mut records, mut text) = (Vec::new(), String::new());
        for entity in entities {
            let cuts = ["", &entity.id, &entity.class, &entity.properties].map(|part| {
                text.push_str(part);
                text.len() as u32
            });
            let &Entity {
                position,
                rotation,
                scale,
                ..
            } = entity;
            records.push(Record {
                position,
                rotation,
                scale,
                cuts,
            });
        }
        if records.is_empty() {
            return self;
        }
        let mut bytes = Vec::new();
        append(&mut bytes, &[records.len() as u32, text.len() as u32]);
        append(&mut bytes, &records);
        append(&mut bytes, text.as_bytes());
        self.section(
            EntitiesView::TAG,
            EntitiesView::VERSION,
            crate::Channel::GAME,
            bytes,
        )
    }
}
