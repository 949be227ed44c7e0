//! Reads MTL material libraries. A fault in one is a warning: the geometry is still good.

use openacre_files::decode_text;
use rustc_hash::FxHashMap;

use super::definition::Definition;
use super::textures::Textures;
use crate::Material;
use crate::formats::side_files::{SideFiles, forward_slashes};
use crate::formats::text::{Lines, Words, quoted, without_comment};

/// One material for each of `names`, from the files that the `mtllib` statements name.
pub(super) fn read(
    statements: &[String],
    names: &[String],
    sides: &mut SideFiles<'_>,
) -> Vec<Material> {
    let (mut definitions, mut has_library) = (FxHashMap::default(), false);
    for statement in statements {
        for (path, bytes) in load(statement, sides) {
            has_library = true;
            parse(&path, &decode_text(&bytes), &mut definitions, sides);
        }
    }
    let mut textures = Textures::new(sides);
    let define = |name: &String| {
        let found = definitions
            .get(name)
            .or_else(|| definitions.get(without_comment(name)));
        if found.is_none() && has_library {
            textures.sides.warn(format_args!(
                "the material {} is in no library",
                quoted(name)
            ));
        }
        let material = found.map_or_else(undefined, |definition| {
            definition.to_material(&mut textures)
        });
        Material {
            name: name.clone(),
            ..material
        }
    };
    names.iter().map(define).collect()
}

/// MTL's default grey, for a material that no library defines.
fn undefined() -> Material {
    Material {
        base_color: [0.8, 0.8, 0.8, 1.0],
        ..Material::default()
    }
}

/// A statement holds either one name, perhaps with spaces, or several names.
fn load(statement: &str, sides: &mut SideFiles<'_>) -> Vec<(String, Vec<u8>)> {
    let whole = statement.trim_matches('"');
    let cause = match sides.load(whole) {
        Ok(bytes) => return vec![(forward_slashes(whole), bytes)],
        Err(cause) => cause,
    };
    let names = Words(statement)
        .map(|word| word.trim_matches('"'))
        .filter(|&name| name != whole);
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for name in names {
        match sides.load(name) {
            Ok(bytes) => found.push((forward_slashes(name), bytes)),
            Err(cause) => failures.push((name, cause)),
        }
    }
    if found.is_empty() {
        failures = vec![(whole, cause)];
    }
    for (name, cause) in failures {
        sides.warn(format_args!(
            "cannot read the material library `{name}`: {cause}"
        ));
    }
    found
}

fn parse(
    path: &str,
    text: &str,
    definitions: &mut FxHashMap<String, Definition>,
    sides: &mut SideFiles<'_>,
) {
    let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
    let mut lines = Lines::new(text);
    let mut current = None;
    let mut comments = Lines::new(text).take_while(|line| line.starts_with('#'));
    let is_blenders = comments.any(|line| line.contains("Blender"));
    while let Some(line) = lines.next() {
        let mut words = Words(line);
        let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
        if keyword == "newmtl" {
            current = Some(
                definitions
                    .entry(words.rest().to_owned())
                    .insert_entry(Definition::new(is_blenders))
                    .into_mut(),
            );
        } else if let Some(definition) = &mut current
            && let Err(error) = definition.set(&keyword, words, folder)
        {
            sides.warn(error.at_line(lines.number).in_file(path));
        }
    }
}
