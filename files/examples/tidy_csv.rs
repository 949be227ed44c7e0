//! Turns a spreadsheet's list of points, in any encoding and notation, into plain UTF-8 CSV.
//!
//! `cargo run -p openacre-files --example tidy_csv -- survey.csv points.csv`

use std::error::Error;
use std::path::PathBuf;

use openacre_files::table::{Column, Table, plain_title};
use openacre_files::{decode_text, protect_inputs, read_ordinary, write_whole};

/// Column x, y or z.
#[derive(Clone, Copy, PartialEq)]
struct Axis(usize);

impl Column for Axis {
    const NO_HEADER: &'static str = "no line names the columns x, y and z";

    fn of_titles(titles: &[String]) -> Option<Vec<Option<Self>>> {
        let meaning = |title: &String| {
            let title = plain_title(title, &["m"])?;
            ["x", "y", "z"].iter().position(|it| *it == title).map(Self)
        };
        let columns: Vec<_> = titles.iter().map(meaning).collect();
        let is_header = (0..3).all(|axis| columns.contains(&Some(Self(axis))));
        is_header.then_some(columns)
    }

    fn is_numeric(self) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = paths.as_slice() else {
        return Err("usage: tidy_csv INPUT OUTPUT".into());
    };
    // The other columns are dropped, so a slip must not replace the original.
    protect_inputs();
    let bytes = read_ordinary(input)?;
    let text = decode_text(&bytes);
    let table = Table::open(&text, None)?;
    for warning in table.ignored(input.display()) {
        eprintln!("{warning}");
    }

    let mut tidy = String::from("x,y,z\n");
    table.each_row(|row| {
        let [x, y, z] = [0, 1, 2].map(|axis| row.required(Axis(axis)));
        tidy += &format!("{},{},{}\n", x?, y?, z?);
        Ok(())
    })?;
    write_whole(output, tidy.as_bytes())?;
    println!("wrote {}", output.display());
    Ok(())
}
