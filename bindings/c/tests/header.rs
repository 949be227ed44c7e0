//! The header is what cbindgen makes of the sources.

use std::path::Path;
use std::{env, fs};

/// In the order of the header.
const MODULES: &[&str] = &[
    "status",
    "values",
    "client",
    "remote",
    "in_process",
    "observer",
    "events",
    "cell",
    "drawing",
    "assets",
    "foliage",
    "draw_list",
    "collision",
    "colliders",
    "edits",
    "players",
    "mesh",
    "pipeline",
    "navmesh",
    "query",
    "routes",
    "crowd",
    "navmesh_build",
    "obstacles",
];

const CONFIGURATION: &str = r##"
language = "C"
include_guard = "OPENACRE_H"
cpp_compat = true
style = "both"
documentation_style = "c99"
usize_is_size_t = true
line_length = 120
no_includes = true
sys_includes = ["stdbool.h", "stddef.h", "stdint.h"]
after_includes = """

#ifdef __cplusplus
#define OPENACRE_STRUCT(type) ([] { type value{}; value.struct_size = sizeof value; return value; }())
#else
#define OPENACRE_STRUCT(type) ((type){.struct_size = sizeof(type)})
#endif"""

[export]
prefix = "Openacre"
item_types = ["enums", "structs", "opaque", "functions"]
# Arguments take these as plain numbers, since C could pass any.
include = ["Delivery", "Channel", "LayerState", "Reach", "Operation", "Partition", "Planning", "VolumeKind", "Language"]

[enum]
rename_variants = "QualifiedScreamingSnakeCase"
"##;

/// Spells the transparent types of `pointers.rs` as the pointers that they are.
fn with_plain_pointers(source: &str) -> String {
    let mut text = source.to_owned();
    for (wrapper, pointer) in [
        (": In<", ": *const "),
        (": Out<", ": *mut "),
        (": Put<", ": *mut "),
        (": New<", ": *mut *mut "),
    ] {
        let mut pieces = text.split(wrapper);
        let first = pieces.next().unwrap().to_owned();
        text = pieces.fold(first, |all, piece| {
            all + pointer + &piece.replacen('>', "", 1)
        });
    }
    text.replace(": Str,", ": *const c_char,")
        .replace(": Str)", ": *const c_char)")
        .replace("*const Str,", "*const *const c_char,")
}

#[test]
fn the_header_matches_the_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |name: &str| fs::read_to_string(root.join(name)).unwrap();
    let declared = read("src/lib.rs").matches("\nmod ").count();
    assert_eq!(
        MODULES.len() + 1,
        declared,
        "list every module but `pointers`"
    );

    let sources = MODULES.iter().map(|name| {
        let source = with_plain_pointers(&read(&format!("src/{name}.rs")));
        format!("pub mod {name} {{\n{source}}}\n")
    });
    let folder = tempfile::tempdir().unwrap();
    let [source, configuration] = ["all.rs", "cbindgen.toml"].map(|name| folder.path().join(name));
    fs::write(&source, sources.collect::<String>()).unwrap();
    fs::write(&configuration, CONFIGURATION).unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(configuration).unwrap())
        .with_header(read("src/preamble.h").trim_end())
        .with_src(source)
        .generate()
        .unwrap()
        .write(&mut header);

    if env::var_os("OPENACRE_BLESS").is_some() {
        fs::write(root.join("include/openacre.h"), &header).unwrap();
    }
    assert!(
        read("include/openacre.h").as_bytes() == header,
        "the header is out of date: run this test with OPENACRE_BLESS=1"
    );
}
