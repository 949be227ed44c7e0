//! 500 agents swap rooms through three doorways, and some drop from a balcony on the way.
//!
//! `cargo run --release -p openacre-navmesh --example crowd` writes `crowd.png`.

use std::error::Error;

use openacre_mesh_core::{Attribute, Bounds, IndexedMesh, preview};
use openacre_navmesh::build::{Geometry, Settings, build};
use openacre_navmesh::{Activity, Crowd, Filter, Walker};

const FRAME: f64 = 1.0 / 30.0;

/// A box of one colour.
fn block(min: [f64; 3], max: [f64; 3], color: [f32; 4]) -> IndexedMesh {
    let mut mesh = Bounds { min, max }.to_mesh();
    mesh.colors = Some(Attribute::per_vertex(vec![color; 8]));
    mesh
}

fn hall() -> IndexedMesh {
    let stone = [0.35, 0.33, 0.3, 1.0];
    let mut hall = block(
        [-45.0, -1.0, -30.0],
        [45.0, 0.0, 30.0],
        [0.7, 0.7, 0.65, 1.0],
    );
    for [from, to] in [[-30.0, -20.0], [-16.0, -1.5], [1.5, 16.0], [20.0, 30.0]] {
        hall.append(&block([-0.4, -0.5, from], [0.4, 4.0, to], stone));
    }
    hall.append(&block([-45.0, -0.5, -30.0], [-36.5, 2.5, 30.0], stone));
    hall
}

fn main() -> Result<(), Box<dyn Error>> {
    let hall = hall();
    let (mut geometry, mut settings) = (Geometry::new(), Settings::default());
    geometry.add_triangles(&hall.positions, &hall.triangles)?;
    (settings.agent_radius, settings.max_drop) = (0.4, 3.0);
    let mesh = build(&geometry, &settings)?;

    let (mut crowd, mut walker, mut teams) = (Crowd::new(), Walker::default(), Vec::new());
    walker.radius = 0.4;
    for index in 0..500 {
        let (side, row, column) = (
            [-1.0, 1.0][index % 2],
            (index / 2 % 25) as f64,
            (index / 50) as f64,
        );
        let (x, z) = (14.0 + 3.0 * column, 2.2 * row - 26.4);
        let start = mesh.nearest([side * x, 2.0, z], 3.0, &Filter::default());
        let id = crowd.add(&mesh, start.ok_or("no floor to start on")?, &walker)?;
        crowd.set_target(id, Some([-side * (34.0 - 2.0 * column), 0.0, z]))?;
        teams.push((
            id,
            [[0.9, 0.25, 0.05, 1.0], [0.05, 0.3, 0.9, 1.0]][index % 2],
        ));
    }

    let (mut scene, mut frames, mut busy) = (hall.clone(), 0, std::time::Duration::ZERO);
    while crowd
        .agents()
        .any(|(_, agent)| agent.activity() != Activity::Arrived)
    {
        let start = std::time::Instant::now();
        crowd.update(&mesh, FRAME)?;
        (frames, busy) = (frames + 1, busy + start.elapsed());
        if frames == 900 {
            for &(id, color) in &teams {
                let [x, y, z] = crowd.agent(id).ok_or("an agent is missing")?.position();
                scene.append(&block(
                    [x - 0.28, y, z - 0.28],
                    [x + 0.28, y + 1.7, z + 0.28],
                    color,
                ));
            }
        } else if frames > 9000 {
            return Err("the crowd has jammed".into());
        }
    }
    println!(
        "All 500 arrived in {:.0} s, at {:.2?} a frame.",
        f64::from(frames) * FRAME,
        busy / frames
    );

    let mut view = preview::Settings::default();
    (view.size, view.eye) = ([1280, 800], Some([0.0, 100.0, 50.0]));
    std::fs::write("crowd.png", preview::render_mesh(&scene, &view)?.to_png()?)?;
    println!("crowd.png shows them after 30 s.");
    Ok(())
}
