//! Disjoint sets of small integers.

#[derive(Debug)]
pub(super) struct Sets {
    parents: Vec<u32>,
}

impl Sets {
    pub(super) fn new(count: usize) -> Self {
        Self {
            parents: (0..count as u32).collect(),
        }
    }

    #[inline]
    pub(super) fn find(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// The set of `kept` keeps its name.
    #[inline]
    pub(super) fn join(&mut self, kept: u32, other: u32) {
        let (kept, other) = (self.find(kept), self.find(other));
        self.parents[other as usize] = kept;
    }

    /// The lowest name is kept, which leaves the trees of a mesh in index order shallow.
    #[inline]
    pub(super) fn join_all(&mut self, members: [u32; 3]) {
        let (a, b, c) = (
            self.find(members[0]),
            self.find(members[1]),
            self.find(members[2]),
        );
        for root in [a, b, c] {
            self.parents[root as usize] = a.min(b).min(c);
        }
    }
}
