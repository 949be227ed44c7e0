//! Divides the overall budget between clients, max-min fairly.

/// How each client's allowance follows from its demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shares {
    /// All demands are met, and each client may keep this much more in lingering cells.
    Spare(u64),
    /// Demands above this level are cut to it.
    Level(u64),
}

impl Shares {
    /// Reorders `demands`.
    pub(super) fn divide(budget: u64, demands: &mut [u64]) -> Self {
        let total = demands
            .iter()
            .fold(0, |sum: u64, &demand| sum.saturating_add(demand));
        if total <= budget {
            return Self::Spare((budget - total) / demands.len().max(1) as u64);
        }
        demands.sort_unstable();
        let (mut left, mut level) = (budget, 0);
        for (served, &demand) in demands.iter().enumerate() {
            level = left / (demands.len() - served) as u64;
            if demand > level {
                break;
            }
            left -= demand;
        }
        Self::Level(level)
    }

    pub(super) fn allowance(self, demand: u64) -> u64 {
        match self {
            Self::Spare(spare) => demand + spare,
            Self::Level(level) => demand.min(level),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_modest_clients_leave_is_split_evenly_between_the_rest() {
        assert_eq!(Shares::divide(100, &mut [90, 10, 70]), Shares::Level(45));
        assert_eq!(Shares::divide(100, &mut [30, 10]), Shares::Spare(30));
        assert_eq!(Shares::divide(1, &mut [5, 5]), Shares::Level(0));
    }
}
