//! Tests on real levels, in the folder that `OPENACRE_DATA` names. Run them with `--ignored`.

mod building;
mod kit;
mod recast_cases;
