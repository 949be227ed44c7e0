//! Deltas between revisions, from their bytes and from signatures.

use openacre_worldpart::delta::{self, Signature};

fn noise(random: &mut fastrand::Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| random.u8(..)).collect()
}

fn both(old: &[u8], new: &[u8]) -> [Vec<u8>; 2] {
    let signature = Signature::from_bytes(&Signature::of(old).to_bytes()).unwrap();
    let deltas = [
        delta::between(old, new),
        delta::from_signature(&signature, new),
    ];
    for sent in &deltas {
        assert!(delta::apply(old, sent).unwrap() == new);
    }
    deltas
}

#[test]
fn a_delta_gives_the_new_bytes_and_costs_about_what_changed() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let length = [0, 10, 300, 5000, 90_000][random.usize(..5)];
        let mut old = noise(&mut random, length);
        old[length / 3..length / 2].fill(seed as u8 % 2);
        let (mut new, edits, mut added) = (old.clone(), random.usize(..6), 0);
        for _ in 0..edits {
            let at = random.usize(..=new.len());
            let end = new.len().min(at + random.usize(..400));
            let count = [0, end - at, random.usize(..200)][random.usize(..3)];
            let removed: Vec<_> = new.splice(at..end, noise(&mut random, count)).collect();
            new.extend(removed.iter().filter(|_| seed % 3 == 0));
            added += count;
        }
        let [exact, signed] = both(&old, &new).map(|it| it.len());
        assert!(exact < 120 + added + 90 * edits, "seed {seed}: {exact}");
        assert!(signed < 450 + added + 1100 * edits, "seed {seed}: {signed}");
    }
}

#[test]
fn renumbered_indices_cost_little() {
    let mut random = fastrand::Rng::with_seed(1);
    let indices: Vec<u32> = (0..20_000).map(|_| random.u32(..50_000)).collect();
    let bytes = |by: u32| Vec::from_iter(indices.iter().flat_map(|it| (it + by).to_le_bytes()));
    let head = noise(&mut random, 500);
    let [exact, signed] = both(
        &[&head, &bytes(0)[..]].concat(),
        &[&[7; 36], &head[..], &bytes(3)].concat(),
    );
    assert!(exact.len() < 2000 && signed.len() > 30_000);
}

#[test]
fn a_damaged_delta_or_another_base_is_an_error() {
    let mut random = fastrand::Rng::with_seed(2);
    let old = noise(&mut random, 4000);
    let new = [&old[..1000], &noise(&mut random, 50), &old[1020..]].concat();
    for sent in both(&old, &new) {
        assert!(delta::apply(&old[1..], &sent).is_err());
        for at in 0..sent.len() {
            let mut damaged = sent.clone();
            damaged[at] ^= random.u8(1..);
            for bytes in [&damaged, &sent[..at]] {
                assert!(delta::apply(&old, bytes).ok().is_none_or(|it| it == new));
            }
        }
        assert!(delta::apply(&old, &sent[..sent.len() / 2]).is_err());
    }
    for bad in [&[0; 19][..], &[0; 20], &[255; 20], &[1; 21]] {
        assert!(Signature::from_bytes(bad).is_err());
    }
}

#[test]
fn the_golden_delta_applies() {
    let old = Vec::from_iter((0..3000_u32).map(|it| (it * it / 7) as u8));
    let mut new = [&old[..900], b"a new door", &old[1000..]].concat();
    new[2000..2400]
        .iter_mut()
        .step_by(4)
        .for_each(|it| *it ^= 1);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/delta-v1.bin");
    assert_eq!(
        delta::apply(&old, &std::fs::read(path).unwrap()).unwrap(),
        new
    );
}
