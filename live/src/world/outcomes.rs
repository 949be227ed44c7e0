//! The part of an operation that reads the world round it. It is done once, when the edit is made, and
//! the journal keeps the outcome. No cell's history then depends on another's.

use std::collections::BTreeSet;

use openacre_baker::foliage::FoliagePlan;
use openacre_foliage::{Area, Id, Layers, Site};
use openacre_protocol::edit::{EditError, ErrorCode, Op, Piece};

use super::EditedWorld;
use crate::changes::Scope;
use crate::foliage::{change_of_one_plant, plant_changes, plant_named_by, region_of};
use crate::journal::{Operation, Outcome, seed_of};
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
            Op::Subtract(carve) | Op::Add(carve) => {
                tool::check(&carve.shape)?;
                outcome.tolerance = tool::default_tolerance(carve);
                if self.has_stale_heights {
                    self.rebuild();
                }
                self.prop_edits.note_targets(op, &mut outcome);
            }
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
        if let Some(region) =
            region_of(Operation::proposed(op))?.filter(|_| self.foliage_edits.is_some())
        {
            self.rebuild();
            outcome.plants = self.with_plants(region.bounds(), |site, layers| {
                plant_changes(op, region, seed_of(edit_id), site, layers)
            })?;
        }
        if let Some(id) = plant_named_by(op) {
            outcome = self.outcome_for_plant(op, id)?;
        }
        Ok((outcome, pieces))
    }

    /// A scattered plant's id tells where it may stand, so only those few spots are looked at.
    fn outcome_for_plant(&mut self, op: &Op, id: Id) -> Result<Outcome, EditError> {
        self.rebuild();
        let missing = || {
            EditError::new(
                ErrorCode::NotApplicable,
                format!("no plant has the id {id}"),
            )
        };
        let point = |at| Area::new(at, at);
        let stored = self
            .foliage_edits
            .as_ref()
            .ok_or_else(missing)?
            .stored_position(id);
        let scattered = |site: &Site<'_>, _: &_| Ok(Vec::from_iter(site.scattered_positions(id)));
        let spots = stored.map_or_else(
            || self.with_plants(point([0.0; 2]), scattered),
            |it| Ok(vec![it]),
        );
        for at in spots? {
            let change = |site: &Site<'_>, layers: &_| change_of_one_plant(op, id, site, layers);
            let found = self.with_plants(point(at), change)?;
            if let Some(outcome) = found
                && (outcome.plant_at).is_some_and(|it| point(at).distance(it) < 0.01)
            {
                return Ok(outcome);
            }
        }
        Err(missing())
    }

    /// Runs `work` on the foliage in `area`, as it was last rebuilt. The world must have some.
    fn with_plants<T>(
        &self,
        area: Area,
        work: impl FnOnce(&Site<'_>, &Layers) -> Result<T, EditError>,
    ) -> Result<T, EditError> {
        // Spacing is kept from plants just outside too.
        let near = area.grown(self.plant_reach);
        let scope = Scope {
            cells: BTreeSet::new(),
            areas: vec![near.grown(self.plant_reach)],
        };
        let props = self.prop_edits.avoided_by_plants(Some(&scope));
        let files = (self.foliage_edits.as_ref()).map(|it| it.files(Some(&scope.areas)));
        let shown = self.prop_edits.objects(Some(&scope)).props;
        let plan = FoliagePlan::new(self.inputs, self.terrain.as_ref(), [&props, &shown], files);
        let plan = plan
            .map_err(|cause| EditError::new(ErrorCode::InvalidValue, cause))?
            .expect("the world has foliage");
        plan.with_site(near, |site| work(site, plan.layers()))
    }
}
