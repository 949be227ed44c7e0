//! What a bake has to say of a world that it could bake all the same.

use openacre_navmesh::CellTiles;
use openacre_worldpart::World;

use crate::foliage::FoliagePlan;
use crate::inputs::Inputs;
use crate::navigation::Navigation;
use crate::terrain::{Terrain, seems_swapped};

/// Call it once the cells are built.
pub(crate) fn gather(
    inputs: Inputs<'_>,
    terrain: Option<&Terrain<'_>>,
    foliage: Option<&FoliagePlan<'_>>,
    navigation: Option<&Navigation<'_>>,
) -> Vec<String> {
    let from_files = (inputs.tables.iter().flat_map(|table| &table.warnings))
        .chain(inputs.library.warnings())
        .chain(&inputs.objects.warnings)
        .chain(foliage.iter().flat_map(|it| &it.warnings));
    let mut warnings: Vec<_> = from_files.cloned().collect();
    warnings.extend(inputs.reader.cache.warning());
    let mut warn = |key: &str, message: &str| {
        warnings.push(format!("{}{message}", inputs.source.place_of(key.into())));
    };
    if let Some((table, terrain)) = inputs.source.terrain.as_ref().zip(terrain) {
        if seems_swapped(table, &terrain.original_heights) {
            let message =
                "the ground is very rough, and would be smooth with the other `raw_byte_order`";
            warn("terrain.heightmap", message);
        }
        if terrain.assumes_metres {
            let message = "the heights have no unit, and are taken for metres; add `height_scale`";
            warn("terrain", message);
        }
        for index in foliage.iter().flat_map(|it| it.unused_types(terrain)) {
            let message = "its rules allow no plant anywhere on the terrain";
            warn(&format!("foliage[{index}]"), message);
        }
    }
    for name in navigation.into_iter().flat_map(Navigation::unknown_areas) {
        let message = "no paint layer or solid material has this name";
        warn(&format!("navmesh.areas.{name}"), message);
    }
    for (name, [x, _, z]) in navigation.into_iter().flat_map(Navigation::crowded_layers) {
        let most = CellTiles::MOST_LAYERS;
        let message = format!(
            "near x = {x:.0}, z = {z:.0}, {most} data layers come before {name:?}, so there it blocks but adds no floor; list it earlier, or lower `tile_size`"
        );
        warn("navmesh", &message);
    }
    if navigation.is_some_and(Navigation::is_empty) {
        let message = "there is no solid terrain or prop to build on, or none in its `region`";
        warn("navmesh", message);
    }
    warnings
}

/// Only for a whole world: a shard lacks the floors that others have.
pub(crate) fn of_links(
    inputs: Inputs<'_>,
    navigation: &Navigation<'_>,
    world: &World,
) -> Vec<String> {
    let warning = |(key, radius)| {
        let place = inputs.source.place_of(format!("navmesh.{key}"));
        format!(
            "{place}no floor is within {radius} m of it across and the agent's climb in height, so the link cannot be taken; move it, or raise its `radius`"
        )
    };
    navigation
        .loose_ends(world)
        .into_iter()
        .map(warning)
        .collect()
}

/// Only for a whole world: a shard may well be empty.
pub(crate) fn if_empty(inputs: Inputs<'_>, world: &World) -> Option<String> {
    (world.cell_count() == 0).then(|| {
        let place = inputs.source.place_of(String::new());
        format!("{place}the world has no terrain, props or entities")
    })
}
