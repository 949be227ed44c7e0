//! The operators, through the public API: a module for each family.
