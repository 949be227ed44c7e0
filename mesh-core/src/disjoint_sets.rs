//! Union-find, for the connected parts of meshes and navmeshes.

/// Disjoint sets of the numbers below some count. A set is named by one of its members. Unlike union
/// by rank, each way to join says which, so results that depend on the names are reproducible.
#[derive(Clone, Debug)]
pub struct DisjointSets {
    parents: Vec<u32>,
}

impl DisjointSets {
    /// Each number below `count` in a set of its own.
    pub fn new(count: usize) -> Self {
        Self {
            parents: (0..count as u32).collect(),
        }
    }

    /// The name of the set that has `member`.
    ///
    /// # Panics
    /// Unless `member` is below the count, as do the ways to join.
    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// The set of `kept` keeps its name.
    #[inline]
    pub fn join(&mut self, kept: u32, other: u32) {
        let (kept, other) = (self.find(kept), self.find(other));
        self.parents[other as usize] = kept;
    }

    /// The lowest name is kept, which leaves the trees of a mesh in index order shallow.
    #[inline]
    pub fn join_all<const N: usize>(&mut self, mut members: [u32; N]) {
        for member in &mut members {
            *member = self.find(*member);
        }
        let lowest = members.into_iter().fold(u32::MAX, u32::min);
        for root in members {
            self.parents[root as usize] = lowest;
        }
    }

    /// The name of each number's set.
    pub fn into_names(mut self) -> Vec<u32> {
        for member in 0..self.parents.len() {
            self.parents[member] = self.find(member as u32);
        }
        self.parents
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_sets_take_the_lowest_name_or_the_one_that_is_kept() {
        let mut sets = DisjointSets::new(7);
        sets.join_all([4, 2]);
        sets.join_all([5, 4, 1]);
        sets.join(6, 0);
        assert_eq!(sets.into_names(), [6, 1, 1, 3, 1, 1, 6]);
    }
}
