//! An example for each operator's help.

/// Each operator, and the words that follow it.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &str)] = &[
    ("append", "house.glb chimney.obj -o house.glb"),
    ("bake-maps", "rock_far.glb rock.glb --resolution 512 -o rock_baked.glb"),
    ("bend", "plank.glb --angle 45 --toward 0,1,0 -o bent.glb"),
    ("bevel", "crate.obj --width 0.02 --segments 3 -o crate.glb"),
    ("boolean", "difference wall.glb door.obj -o wall_with_door.glb"),
    ("box", "--size 2,1,1 -o block.obj"),
    ("cone", "--height 3 --top-radius 0.15 -o spire.obj"),
    ("cut", "log.glb --normal 1,0,0 --material inside -o stump.glb"),
    ("cylinder", "--segments 16 -o post.obj"),
    ("decompose", "arch.glb --max-hulls 8 -o arch_hulls.glb"),
    ("delete", "house.glb --select materials=roof -o ruin.glb"),
    ("displace", "wall.glb bricks.png --distance 0.03 -o rough.glb"),
    ("extrude", "house.glb --select materials=roof --distance 0.2 -o house.glb"),
    ("fill-holes", "scan.ply -o closed.ply"),
    ("fit", "barrel.glb --shape capsule -o barrel_capsule.obj"),
    ("fracture", "statue.obj --pieces 30 --seed 7 -o rubble.glb"),
    ("hull", "rubble.glb --each -o hulls.glb"),
    ("inset", "door.obj --select facing=0,0,1 --distance 0.1 -o door.obj"),
    ("lathe", "--profile '[[0,0],[1,0],[1.4,1],[0,1]]' -o pot.obj"),
    ("lattice", "house.glb --moves '[[-1,2,-1,0.5,0,0]]' -o crooked.glb"),
    ("loft", "--sections '[[[0,0,0],[2,0,0],[0,0,2]],[[0,3,0]]]' -o spike.obj"),
    ("material", "rock.glb --select facing=0,1,0 --material moss --color 0.1,0.4,0.05 -o rock.glb"),
    ("mirror", "half.obj -o whole.obj"),
    ("normals", "tower.obj --crease-angle 30 -o tower.glb"),
    ("offset", "statue.glb --distance 0.05 -o mould.glb"),
    ("orient", "scan.stl -o scan.glb"),
    ("plane", "--size 4,3 --segments 8,6 -o floor.obj"),
    ("prism", "--outline '[[0,0],[4,0],[2,3]]' --height 2 -o wedge.obj"),
    ("refine", "ground.obj --select sphere=0,0,0,5 --levels 2 -o ground.obj"),
    ("remesh", "scan.ply --edge-length 0.05 -o even.ply"),
    ("remove-degenerates", "scan.stl --tolerance 0.001 -o clean.glb"),
    ("sculpt", "ground.obj --radius 3 --amount 0.8 -o mound.obj"),
    ("shell", "sail.glb --thickness 0.01 -o thick.glb"),
    ("simplify", "rock.glb --ratio 0.1 --lock-border -o rock_far.glb"),
    ("smooth", "scan.ply --iterations 8 -o smooth.ply"),
    ("solidify", "house.glb -o solid.glb"),
    ("sphere", "--radius 2 -o ball.obj"),
    ("split", "village.glb --by group -o parts.glb"),
    ("subdivide", "cage.obj --scheme catmull-clark --levels 2 -o smooth.glb"),
    ("sweep", "--path '[[0,0,0],[2,1,0],[4,0,2]]' --radius 0.2 -o pipe.glb"),
    ("tangents", "crate.glb -o crate.glb"),
    ("taper", "tower.glb --scale 0.6 -o tower.glb"),
    ("torus", "--radius 2 -o ring.obj"),
    ("transform", "chair.obj --scale 0.01 --rotate -90,0,0 -o chair.glb"),
    ("twist", "column.glb --angle 180 -o twisted.glb"),
    ("unwrap", "statue.stl -o statue.glb"),
    ("uv-project", "wall.obj --shape box --size 3 -o wall.glb"),
    ("uv-transform", "wall.glb --scale 0.5,0.5 --rotate 30 -o wall.glb"),
    ("weld", "soup.stl -o joined.glb"),
];

pub(super) fn of(operator: &str) -> String {
    let own = EXAMPLES.iter().filter(|(name, _)| *name == operator);
    own.map(|(name, words)| format!("Example:\n  openacre mesh {name} {words}"))
        .collect()
}
