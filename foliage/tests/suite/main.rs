//! The crate's tests, as one program.

mod drawing;
mod editing;
mod files;
mod queries;
mod rules;
mod samples;
mod scattering;
