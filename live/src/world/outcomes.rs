//! The part of an operation that reads the world round it. It is done once, when the edit is made, and
//! the journal keeps the outcome. No cell's history then depends on another's.

use std::collections::BTreeSet;

use openacre_baker::foliage::FoliagePlan;
use openacre_foliage::Region;
use openacre_protocol::edit::{EditError, ErrorCode, Op, Piece};
use openacre_worldpart::ContentHash;

use super::EditedWorld;
use crate::changes::Scope;
use crate::foliage::{plant_changes, region_of};
use crate::journal::{Outcome, PlantChange};
use crate::terrain::smoothing;
use crate::tool;

impl EditedWorld<'_> {
    /// Also returns the pieces of a prop that the operation breaks.
    pub(super) fn outcome_of(
        &mut self,
        op: &Op,
        edit_id: &str,
    ) -> Result<(Outcome, Vec<Piece>), EditError> {
        let (mut outcome, mut pieces) = (Outcome::default(), Vec::new());
        match op {
            Op::Subtract(carve) | Op::Add(carve) => tool::check(&carve.shape)?,
            Op::Smooth(brush) => {
                self.rebuild();
                outcome.shifts = self.terrain.as_ref().map(|it| smoothing(brush, it));
            }
            Op::Fracture(asked) => {
                self.rebuild();
                pieces = self.prop_edits.fracture(asked)?;
            }
            _ => {}
        }
        if let Some(region) = region_of(op)?.filter(|_| self.foliage_edits.is_some()) {
            self.rebuild();
            outcome.plants = self.plant_changes(op, region, edit_id)?;
        }
        Ok((outcome, pieces))
    }

    fn plant_changes(
        &self,
        op: &Op,
        region: Region,
        edit_id: &str,
    ) -> Result<Vec<PlantChange>, EditError> {
        // Spacing is kept from plants just outside the brush too.
        let near = region.bounds().grown(self.plant_reach);
        let scope = Scope {
            cells: BTreeSet::new(),
            areas: vec![near.grown(self.plant_reach)],
        };
        let props = self.prop_edits.avoided_by_plants(Some(&scope));
        let files = (self.foliage_edits.as_ref()).map(|it| it.files(Some(&scope.areas)));
        let plan = FoliagePlan::new(self.inputs, self.terrain.as_ref(), &props, files);
        let plan = plan
            .map_err(|cause| EditError::new(ErrorCode::InvalidValue, cause))?
            .expect("the world has foliage");
        let seed = u128::from_be_bytes(ContentHash::of(edit_id.as_bytes()).to_bytes()) as u64;
        plan.with_site(near, |site| {
            plant_changes(op, region, seed, site, plan.layers())
        })
    }
}
