//! The ids of the plants under one glTF node. GPU instances have no extras, so their parent lists
//! the ids, and with each its place, by which a plant is known after an editor has changed the list.

use std::collections::HashMap;

use openacre_mesh_core::Node;
use serde_json::Value;

/// A plant's x and z within its parent, in centimetres.
pub(super) fn place_of(node: &Node) -> [i64; 2] {
    [0, 2].map(|axis| (node.local[3][axis] * 100.0).round() as i64)
}

/// For each child, its place in the list `ids` of its parent's extras, if that can be told.
pub(super) fn assign(extras: &Value, children: &[&Node]) -> Vec<Option<usize>> {
    let count = extras["ids"].as_array().map_or(0, Vec::len);
    let mut found = by_place(&extras["places"], count, children);
    // Plants that were moved are known by their order, as long as the others bear that order out.
    let is_borne_out = |order: &Vec<usize>| {
        let mut pairs = found.iter().zip(order);
        pairs.all(|(found, &expected)| found.is_none_or(|found| found == expected))
    };
    // Editors put new nodes last, where they find no id.
    let as_listed = (children.len() >= count).then(|| Vec::from_iter(0..children.len()));
    let mut orders = [by_name(count, children), as_listed].into_iter().flatten();
    if let Some(order) = orders.find(is_borne_out) {
        found = order.into_iter().map(Some).collect();
    }
    found
}

fn by_place(places: &Value, count: usize, children: &[&Node]) -> Vec<Option<usize>> {
    let numbers = places.as_array().map_or(&[][..], Vec::as_slice);
    let mut unclaimed = HashMap::<_, Vec<_>>::new();
    for (index, pair) in numbers
        .as_chunks::<2>()
        .0
        .iter()
        .enumerate()
        .take(count)
        .rev()
    {
        let place = pair.each_ref().map(|it| it.as_f64().map(|it| it as i64));
        unclaimed.entry(place).or_default().push(index);
    }
    let mut found = vec![None; children.len()];
    // Exact places come first. Rounding to `f32` may carry the rest into the next centimetre.
    for step in [
        [0, 0],
        [0, 1],
        [1, 0],
        [0, -1],
        [-1, 0],
        [1, 1],
        [1, -1],
        [-1, 1],
        [-1, -1],
    ] {
        for (found, child) in found.iter_mut().zip(children).filter(|it| it.0.is_none()) {
            let place = place_of(child);
            let near = [0, 1].map(|axis| place[axis].checked_add(step[axis]));
            *found = unclaimed.get_mut(&near).and_then(Vec::pop);
        }
    }
    found
}

/// Importers name the instances of a node `pine.0`, `pine.1` and so on, and editors keep those names.
fn by_name(count: usize, children: &[&Node]) -> Option<Vec<usize>> {
    let mut is_taken = vec![false; count];
    let number = |child: &&Node| {
        let digits = child.name.rsplit_once('.')?.1;
        // `pine.001` is an editor's copy.
        let number: usize = digits
            .parse()
            .ok()
            .filter(|it: &usize| it.to_string() == digits)?;
        (!std::mem::replace(is_taken.get_mut(number)?, true)).then_some(number)
    };
    let numbers: Vec<_> = children.iter().map(number).collect::<Option<_>>()?;
    // Fewer plants with no gap in their numbers may have been numbered after the deletion.
    let has_gap = numbers.iter().any(|&number| number >= numbers.len());
    (has_gap || numbers.len() == count).then_some(numbers)
}
