//! Roads, lakes and rivers. They shape the terrain in that order, before anything is placed on it or
//! any edit is made, and they give props of their own.

mod files;
mod line;
mod patch;
mod roads;
mod roadside;
mod surface;
mod water;

use std::sync::Arc;

use crate::assets::read_drawn;
use crate::error::Fault;
use crate::source::{Prop, Reader};
use crate::terrain::Terrain;
use roads::LaidRoad;

/// What the splines add to the world, beside its terrain.
#[derive(Default)]
pub(crate) struct Made {
    /// Each list with the key of the table that it is from.
    pub(crate) props: Vec<(String, Vec<Prop>)>,
    pub(crate) warnings: Vec<String>,
}

impl Made {
    fn add(&mut self, key: String, name: &str, mut props: Vec<Prop>) {
        props.iter_mut().for_each(|it| it.name = name.to_owned());
        self.props.push((key, props));
    }
}

pub(crate) fn shape(terrain: &mut Terrain<'_>, reader: &Reader<'_>) -> Result<Made, Fault> {
    let (source, mut made) = (reader.source, Made::default());
    if terrain.height_scale == 0.0 && source.roads.len() + source.rivers.len() > 0 {
        return Err(Fault::new(
            "terrain.height_scale",
            "it is 0, so no road or river can shape the terrain",
        ));
    }
    let _span = tracing::info_span!("splines").entered();
    let roads = roads::lay(terrain, reader)?;
    let mut waters = Vec::new();
    for (index, lake) in source.lakes.iter().enumerate() {
        let key = format!("lake[{index}]");
        water::fill_lake(terrain, reader, lake, waters.len() as u32)
            .map_err(|it| it.within(&key))?;
        waters.push((key, &lake.name, &lake.material, Vec::new()));
    }
    for (index, river) in source.rivers.iter().enumerate() {
        let key = format!("river[{index}]");
        water::cut_river(terrain, reader, river, waters.len() as u32)
            .map_err(|it| it.within(&key))?;
        waters.push((key, &river.name, &river.material, Vec::new()));
    }
    terrain.original_heights = terrain.heights.clone();
    Arc::make_mut(&mut terrain.shaping).exclusions =
        roads.iter().flat_map(LaidRoad::exclusions).collect();

    for (number, mut prop) in surface::props(terrain) {
        let (_, _, material, props) = &mut waters[number as usize];
        prop.material.clone_from(material);
        props.push(prop);
    }
    for (key, name, _, props) in waters {
        if props.is_empty() {
            let place = source.place_of(key.clone());
            (made.warnings).push(format!(
                "{place}none of it shows, since no ground or other water is below it"
            ));
        }
        made.add(key, name, props);
    }
    for lines in roads.chunk_by(|a, b| a.table.0 == b.table.0) {
        add_roadside(lines, terrain, reader, &mut made)?;
    }
    Ok(made)
}

/// `lines` are those of one table.
fn add_roadside(
    lines: &[LaidRoad<'_>],
    terrain: &Terrain<'_>,
    reader: &Reader<'_>,
    made: &mut Made,
) -> Result<(), Fault> {
    let (table, road) = lines[0].table;
    for (index, sweep) in road.sweep.iter().enumerate() {
        let key = format!("road[{table}].sweep[{index}]");
        let input = sweep.mesh.as_ref().expect("it was checked");
        let props = read_drawn(input, reader, &mut made.warnings)
            .and_then(|(scene, model)| roadside::swept(lines, sweep, &scene, model));
        let props = props.map_err(|it| it.within(&key))?;
        made.add(key, &road.name, props);
    }
    for (index, repeat) in road.repeat.iter().enumerate() {
        let key = format!("road[{table}].repeat[{index}]");
        let props = roadside::repeated(lines, repeat, terrain).map_err(|it| it.within(&key))?;
        made.add(key, &road.name, props);
    }
    Ok(())
}
