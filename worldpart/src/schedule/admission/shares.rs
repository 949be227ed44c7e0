//! Divides the overall budget between clients, max-min fairly.

/// How each client's allowance follows from its demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shares {
    /// All demands are met, and each client may keep this much more in lingering cells.
    Surplus(u64),
    /// Demands above this cap are cut to it.
    Cap(u64),
}

impl Shares {
    /// Reorders `demands`.
    pub(crate) fn divide(budget: u64, demands: &mut [u64]) -> Self {
        let total = demands
            .iter()
            .fold(0, |sum: u64, &demand| sum.saturating_add(demand));
        if total <= budget {
            return Self::Surplus((budget - total) / demands.len().max(1) as u64);
        }
        demands.sort_unstable();
        let (mut left, mut cap) = (budget, 0);
        for (served, &demand) in demands.iter().enumerate() {
            cap = left / (demands.len() - served) as u64;
            if demand > cap {
                break;
            }
            left -= demand;
        }
        Self::Cap(cap)
    }

    pub(crate) fn allowance(self, demand: u64) -> u64 {
        match self {
            Self::Surplus(surplus) => demand + surplus,
            Self::Cap(cap) => demand.min(cap),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_modest_clients_leave_is_split_evenly_between_the_rest() {
        assert_eq!(Shares::divide(100, &mut [90, 10, 70]), Shares::Cap(45));
        assert_eq!(Shares::divide(100, &mut [30, 10]), Shares::Surplus(30));
        assert_eq!(Shares::divide(1, &mut [5, 5]), Shares::Cap(0));
    }
}
