//! What the fuzz targets share: seeding, mutation, a small world, and the checks of both wire forms.

mod mutation;
pub mod wire;
pub mod world;

use std::fs;
use std::path::Path;

pub use mutation::mutate;

/// Declares a target, given a function that makes its seeds and one that tries an input.
#[macro_export]
macro_rules! target {
    ($seeds:expr, $run:expr) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::sow(env!("CARGO_BIN_NAME"), $seeds),
            |data: &[u8]| { _ = ($run)(data) }
        );
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate(data, size, most, seed)
        });
    };
}

/// The bytes of one of the repository's golden files.
#[macro_export]
macro_rules! golden {
    ($path:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/../", $path)).as_slice()
    };
}

/// Writes a target's seeds into its corpus, before libFuzzer reads that.
pub fn sow(target: &str, seeds: impl FnOnce() -> Vec<Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus");
    fs::create_dir_all(corpus.join(target)).unwrap();
    for (number, seed) in seeds().iter().enumerate() {
        fs::write(corpus.join(format!("{target}/seed-{number}")), seed).unwrap();
    }
}

const DIVIDER: &[u8] = b"\n-- next file --\n";

/// Several files as one input. With a divider and no lengths, each can grow and shrink.
pub fn join(files: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let files: Vec<_> = files.iter().map(AsRef::as_ref).collect();
    files.join(DIVIDER)
}

/// The files that [`join`] joined; at least one.
pub fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut files = Vec::new();
    while let Some(at) = memchr::memmem::find(input, DIVIDER) {
        files.push(&input[..at]);
        input = &input[at + DIVIDER.len()..];
    }
    files.push(input);
    files
}

/// An input whose first byte is the place of `name` in `names`.
pub fn named(names: &[&str], name: &str, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let place = names.iter().position(|&it| it == name).unwrap();
    [&[place as u8], bytes.as_ref()].concat()
}

/// The name that an input's first byte picks, the rest of that byte for settings, and the file.
pub fn pick<'a>(names: &[&'static str], input: &'a [u8]) -> Option<(&'static str, u8, &'a [u8])> {
    let (&choice, bytes) = input.split_first()?;
    Some((names.get(usize::from(choice & 7))?, choice >> 3, bytes))
}
