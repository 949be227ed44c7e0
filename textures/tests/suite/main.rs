//! The crate's promises, on files that the tests make.

mod damage;
mod encoding;
mod mips;
mod reading;
mod samples;
