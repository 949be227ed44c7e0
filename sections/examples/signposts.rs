//! A game's own section, of signposts. Its second release adds a column, and each release still
//! reads what the other wrote.
//!
//! `cargo run -p openacre-sections --example signposts`

use bytemuck::cast_slice;
use openacre_sections::{Form, Span, StoredError};

const SIGNS: Form = Form {
    name: "signpost list",
    tag: *b"SIGN",
    version: 1,
};
/// Positions, spans of the text, and the text. The fourth column, of headings, came later.
const REQUIRED_COLUMNS: usize = 3;

fn write(signs: &[([f32; 3], &str)], headings: Option<&[f32]>) -> Result<Vec<u8>, StoredError> {
    let (mut positions, mut labels, mut text) = (Vec::new(), Vec::new(), Vec::new());
    for (position, label) in signs {
        positions.push(*position);
        labels.push(Span::append(&mut text, label.as_bytes()));
    }
    let mut columns = vec![cast_slice(&positions), cast_slice(&labels), &text[..]];
    columns.extend(headings.map(cast_slice::<f32, u8>));
    SIGNS.write(&columns)
}

fn print_as_first_release(bytes: &[u8]) -> Result<(), StoredError> {
    let [positions, labels, text] = SIGNS.open(bytes)?;
    let positions: &[[f32; 3]] = SIGNS.records(positions)?;
    for (position, &label) in positions.iter().zip(SIGNS.records(labels)?) {
        println!("  {} at {position:?}", SIGNS.text(text, label)?);
    }
    Ok(())
}

fn print_as_second_release(bytes: &[u8]) -> Result<(), StoredError> {
    let [_, labels, text, headings] = SIGNS.open_with_optional(bytes, REQUIRED_COLUMNS)?;
    let headings: &[f32] = SIGNS.records(headings)?;
    for (index, &label) in SIGNS.records(labels)?.iter().enumerate() {
        let heading = headings.get(index).unwrap_or(&0.0);
        println!("  {} faces {heading} degrees", SIGNS.text(text, label)?);
    }
    Ok(())
}

fn main() -> Result<(), StoredError> {
    let signs = [([4.0, 0.0, 9.0], "Harbour"), ([60.0, 2.5, 31.0], "Mill")];
    let old = write(&signs, None)?;
    let new = write(&signs, Some(&[90.0, 215.0]))?;

    println!("The first release reads the second's bytes:");
    print_as_first_release(&new)?;
    println!("The second release reads the first's:");
    print_as_second_release(&old)?;
    println!("And its own:");
    print_as_second_release(&new)
}
