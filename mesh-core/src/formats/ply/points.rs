//! Reads the vertex table of a PLY file as it stands, for point clouds.

use super::header::Header;
use super::rows::{Body, Rows, UNCOUNTED_ROWS, each_row, read_body};
use crate::Error;

struct Vertices(Vec<(String, Vec<f64>)>);

/// Each property of a PLY file's vertices that is one number: its name in lower case, and its values.
///
/// # Errors
/// If the bytes are not a well-formed PLY file.
pub fn read_ply_vertices(bytes: &[u8]) -> Result<Vec<(String, Vec<f64>)>, Error> {
    read_body(bytes).map(|(_, Vertices(columns))| columns)
}

impl Body for Vertices {
    fn read(header: &Header, rows: &mut impl Rows) -> Result<Self, Error> {
        for element in header
            .elements
            .iter()
            .filter(|it| !it.properties.is_empty())
        {
            if element.name != "vertex" {
                each_row(element, rows, |_| Ok(()))?;
                continue;
            }
            let mut columns = vec![Vec::new(); element.properties.len()];
            each_row(element, rows, |row| {
                columns
                    .iter_mut()
                    .zip(&row.scalars)
                    .for_each(|(column, &value)| column.push(value));
                Ok(())
            })?;
            let is_last = (header.elements.iter().rfind(|it| it.count > 0))
                .is_none_or(|last| std::ptr::eq(last, element));
            if is_last && rows.has_more() {
                return Err(Error::invalid(UNCOUNTED_ROWS));
            }
            let scalars = element
                .properties
                .iter()
                .zip(columns)
                .filter(|(it, _)| it.length.is_none());
            return Ok(Self(
                scalars
                    .map(|(it, values)| (it.name.clone(), values))
                    .collect(),
            ));
        }
        Err(Error::invalid("the header lists no vertices"))
    }
}
