// Meshes, pipelines and navmeshes, judged by arithmetic; and what bad arguments get.
//
//   test_geometry SCRATCH_FOLDER
#include <cstddef>
#include <string>

#include "expect.hpp"

using namespace openacre;

static void bad_arguments_are_refused_with_a_reason() {
    auto* client = reinterpret_cast<OpenacreClient*>(8);
    EXPECT_REFUSED(openacre_client_connect("nowhere", nullptr, &client), INVALID_ARGUMENT, "HOST:PORT");
    EXPECT(client == nullptr);
    EXPECT_REFUSED(openacre_client_open("no such folder", nullptr, &client), DATA, "no such folder");
    EXPECT_REFUSED(openacre_client_open("\xff", nullptr, &client), INVALID_ARGUMENT, "UTF-8");
    EXPECT_REFUSED(openacre_client_open(nullptr, nullptr, &client), INVALID_ARGUMENT, "`folder` is null");
    EXPECT_REFUSED(openacre_client_poll(nullptr, nullptr), INVALID_ARGUMENT, "`client` is null");
    EXPECT_REFUSED(openacre_crowd_new(nullptr), INVALID_ARGUMENT, "`out` is null");
    openacre_client_free(nullptr);
    OpenacrePipeline* pipeline;
    EXPECT_REFUSED(openacre_pipeline_read("absent.toml", &pipeline), DATA, "absent.toml");
    EXPECT(std::strchr(openacre_version(), '.'));

    double positions[] = {0, 0, 0, 0, 0, 1, 1, 0, 0};
    uint32_t indices[] = {0, 1, 3};
    auto arrays = OPENACRE_STRUCT(OpenacreMeshArrays);
    arrays.vertex_count = 3, arrays.positions = positions, arrays.triangle_count = 1, arrays.indices = indices;
    OpenacreMesh* mesh;
    EXPECT_REFUSED(openacre_mesh_new(&arrays, &mesh), INVALID_ARGUMENT, "3");
    indices[2] = 2;
    EXPECT_NEAR(Mesh(openacre_mesh_new, &arrays).info().area, 0.5, 1e-12);
    arrays.vertex_count = SIZE_MAX;
    EXPECT_REFUSED(openacre_mesh_new(&arrays, &mesh), INVALID_ARGUMENT, "impossible");
}

static void a_struct_from_an_older_header_is_not_overrun() {
    // On the heap and no larger, so that the sanitiser sees any byte past it.
    const size_t size = offsetof(OpenacreQuerySettings, include_flags);
    auto* older = static_cast<unsigned char*>(std::calloc(1, size));
    std::memcpy(older, &size, sizeof size);
    check(openacre_query_settings_defaults(reinterpret_cast<OpenacreQuerySettings*>(older)));
    OpenacreQuerySettings whole{};
    std::memcpy(&whole, older, size);
    EXPECT(whole.struct_size == size && whole.snap_distance == 2);
    Query from_older(reinterpret_cast<OpenacreQuerySettings*>(older));
    std::free(older);
    Query ignoring_the_zero_costs_past_its_size(&whole);

    for (size_t wrong : {size_t{0}, sizeof whole + 8}) {
        whole.struct_size = wrong;
        EXPECT_REFUSED(openacre_query_settings_defaults(&whole), INVALID_ARGUMENT, "struct_size");
    }
}

static void operators_change_a_mesh_or_leave_it_whole(const std::string& folder) {
    Mesh block = Mesh::make(R"({"op": "box", "size": [4, 4, 4]})");
    const Mesh drill = Mesh::make(R"({"op": "box", "size": [1, 1, 9]})");
    Mesh core(openacre_mesh_clone, block);
    block.boolean(drill, OPENACRE_OPERATION_DIFFERENCE);
    core.apply(R"({"op": "boolean", "operation": "intersection"})", drill);
    EXPECT_NEAR(core.info().volume, 4, 1e-9);

    EXPECT_REFUSED(openacre_mesh_boolean(block, block, 0), INVALID_ARGUMENT, "same mesh");
    EXPECT_REFUSED(openacre_mesh_boolean(block, drill, 7), INVALID_ARGUMENT, "`operation` is 7");
    EXPECT_REFUSED(openacre_mesh_apply(block, "{", nullptr), INVALID_ARGUMENT, "JSON");
    EXPECT_REFUSED(openacre_mesh_apply(block, R"({"op": "bevel", "width": -1})", nullptr), FAILED, "width");

    const std::string path = folder + "/bl\xc3\xb6" "ck.glb";
    check(openacre_mesh_write(block, path.c_str()));
    Mesh read(openacre_mesh_read, path.c_str());
    EXPECT(read.info().closed);
    EXPECT_NEAR(read.info().volume, 60, 1e-5);

    Vec3 point, normal;
    check(openacre_mesh_raycast(block, {1, 0.2, 9}, {0, 0, -1}, 99, &point, &normal));
    EXPECT(point.z == 2 && normal.z == 1);
    EXPECT_REFUSED(openacre_mesh_raycast(block, {0, 0, 9}, {0, 0, -1}, 99, nullptr, nullptr), NOT_FOUND, "nothing");

    block.apply(R"({"op": "fracture", "pieces": 5})");
    double volume = 0;
    for (size_t index = 0; index < 5; ++index) volume += Mesh(openacre_mesh_piece, block, index).info().volume;
    EXPECT_NEAR(volume, 60, 1e-6);
    OpenacreMesh* sixth;
    EXPECT_REFUSED(openacre_mesh_piece(block, 5, &sixth), NOT_FOUND, "only 5");
}

static void a_pipeline_reruns_only_what_a_variable_changes() {
    Pipeline pipeline(openacre_pipeline_parse, R"({"variables": {"width": 2}, "inputs": {"door": ""}, "step": [
        {"from": "door", "name": "tool", "op": "transform", "scale": [1, 2, 1]},
        {"op": "box", "size": ["= width", 4, 0.5]},
        {"op": "boolean", "with": "tool"}]})", "wall.json");
    check(openacre_pipeline_set_input(pipeline, "door", Mesh::make(R"({"op": "box", "size": [1, 1, 1]})")));
    Mesh wall(openacre_mesh_new, nullptr);
    size_t steps;
    check(openacre_pipeline_run(pipeline, wall, &steps));
    EXPECT(steps == 3 && std::fabs(wall.info().volume - 3) < 1e-9);
    check(openacre_pipeline_set_variable(pipeline, "width", "3"));
    check(openacre_pipeline_run(pipeline, wall, &steps));
    EXPECT(steps == 2 && std::fabs(wall.info().volume - 5) < 1e-9);
    check(openacre_pipeline_set_variable(pipeline, "width", "-1"));
    EXPECT_REFUSED(openacre_pipeline_run(pipeline, wall, nullptr), FAILED, "wall.json");
    EXPECT_NEAR(wall.info().volume, 5, 1e-9);
}

static void paths_heed_links_and_obstacles() {
    Geometry level(openacre_geometry_new);
    Mesh::make(R"({"op": "box", "size": [40, 1, 40], "center": [0, -0.5, 0]})").add_to(level);
    Mesh::make(R"({"op": "box", "size": [8, 1, 8], "center": [30, 4.5, 0]})").add_to(level);
    auto ladder = get<OpenacreLink>(openacre_link_defaults);
    ladder.start = {18, 0, 0}, ladder.end = {28, 5, 0}, ladder.user_id = 42, ladder.flags = 8;
    check(openacre_geometry_add_link(level, &ladder));
    auto marsh = OPENACRE_STRUCT(OpenacreVolume);
    marsh.position = {0, 0, 15}, marsh.half_extents = {5, 1, 5};
    check(openacre_geometry_add_volume(level, &marsh, 3));
    auto settings = get<OpenacreBuildSettings>(openacre_build_settings_defaults);
    settings.cell_size = -1;
    OpenacreNavMesh* refused;
    EXPECT_REFUSED(openacre_navmesh_build(level, &settings, &refused), INVALID_ARGUMENT, "cell_size");
    settings.cell_size = 0.3, settings.tile_size = 9.6, settings.agent_radius = 1;
    NavMesh navmesh(openacre_navmesh_build, level, &settings);

    auto options = get<OpenacreQuerySettings>(openacre_query_settings_defaults);
    options.follow_surface = true;
    Query query(&options);
    const Vec3 west{-10, 0, 0}, east{10, 0, 0}, roof{31, 5, 0};
    const auto climb = query.path(navmesh, west, roof);
    EXPECT(climb.outcome == OPENACRE_OUTCOME_COMPLETE && climb.link_count == 1 && climb.links[0].user_id == 42);
    EXPECT_NEAR(climb.points[climb.links[0].point + 1].y - climb.points[climb.links[0].point].y, 5, 0.3);
    options.area_costs[3] = INFINITY;
    EXPECT(query.path(navmesh, {-9, 0, 16}, {9, 0, 16}).length < 18.1);
    EXPECT(Query(&options).path(navmesh, {-9, 0, 16}, {9, 0, 16}).length > 24);
    options.exclude_flags = 8;
    Query no_ladders(&options);
    bool reachable = true;
    check(openacre_query_is_reachable(no_ladders, navmesh, west, roof, &reachable));
    EXPECT(!reachable && no_ladders.path(navmesh, west, roof).outcome == OPENACRE_OUTCOME_UNREACHABLE);
    EXPECT_REFUSED(openacre_query_nearest(query, navmesh, {99, 0, 0}, nullptr), NOT_FOUND, "within 2 m");

    Obstacles obstacles(openacre_obstacles_new, level, &settings);
    auto post = OPENACRE_STRUCT(OpenacreVolume);
    post.kind = OPENACRE_VOLUME_KIND_CYLINDER, post.radius = 4, post.height = 2;
    uint64_t number;
    size_t stale;
    check(openacre_obstacles_add(obstacles, &post, &number));
    do check(openacre_obstacles_update(obstacles, navmesh, 1, &stale));
    while (stale > 0);
    // Two tangents to a circle of 5 m, and a sixth of it.
    EXPECT_NEAR(query.path(navmesh, west, east).length, 2 * std::sqrt(75.0) + 5 * std::acos(0.5), 0.7);
    const auto ray = get<OpenacreWallHit>(openacre_query_raycast, query, navmesh, west, east);
    EXPECT(ray.hit && ray.normal.x < -0.8 && std::fabs(ray.point.x + 5.2) < 0.4);
    EXPECT_NEAR(get<OpenacreWallHit>(openacre_query_nearest_wall, query, navmesh, west, 7).point.x, ray.point.x, 0.3);
    Vec3 moved, anywhere;
    check(openacre_query_move(query, navmesh, {-6, 0, 0}, {-4, 0, 0}, &moved));
    EXPECT(moved.x > -6 && std::hypot(moved.x, moved.z) > 4.9);
    check(openacre_query_random_point(query, navmesh, west, 3, 1, &anywhere));
    EXPECT(std::hypot(anywhere.x - west.x, anywhere.z) <= 3);
    check(openacre_obstacles_remove(obstacles, number));
    EXPECT_REFUSED(openacre_obstacles_remove(obstacles, number), NOT_FOUND, "obstacle");
    // As a door, the post stops only a query that excludes its flag.
    check(openacre_obstacles_add_door(obstacles, &post, 0, 8, &number));
    check(openacre_obstacles_update(obstacles, navmesh, SIZE_MAX, nullptr));
    EXPECT(query.path(navmesh, west, east).length < 20.1 && no_ladders.path(navmesh, west, east).length > 22);
    check(openacre_obstacles_remove(obstacles, number));
    post.radius = -1;
    EXPECT_REFUSED(openacre_obstacles_add(obstacles, &post, nullptr), INVALID_ARGUMENT, "the obstacle");
    check(openacre_obstacles_update(obstacles, navmesh, SIZE_MAX, nullptr));

    size_t length;
    check(openacre_navmesh_copy_bytes(navmesh, nullptr, 0, &length));
    std::vector<uint8_t> file(length);
    EXPECT_REFUSED(openacre_navmesh_copy_bytes(navmesh, file.data(), length - 1, nullptr), TOO_SMALL, "room for");
    check(openacre_navmesh_copy_bytes(navmesh, file.data(), length, nullptr));
    EXPECT_NEAR(query.path(NavMesh(openacre_navmesh_from_bytes, file.data(), length), west, east).length, 20, 1e-3);
    EXPECT(openacre_navmesh_from_bytes(file.data(), length / 2, &refused) == OPENACRE_STATUS_DATA);

    Crowd crowd(openacre_crowd_new);
    auto walker = get<OpenacreWalker>(openacre_walker_defaults);
    walker.speed = 1.5;
    check(openacre_crowd_add(crowd, navmesh, query, west, &walker, &number));
    check(openacre_crowd_set_target(crowd, number, &east));
    for (int frame = 0; frame < 60; ++frame) check(openacre_crowd_update(crowd, navmesh, 1.0 / 30));
    EXPECT_NEAR(get<OpenacreAgent>(openacre_crowd_agent, crowd, number).velocity.x, 1.5, 0.01);
    check(openacre_crowd_remove(crowd, number));
    EXPECT_REFUSED(openacre_crowd_set_target(crowd, number, &east), NOT_FOUND, "agent");
    EXPECT_REFUSED(openacre_crowd_update(crowd, navmesh, NAN), INVALID_ARGUMENT, "seconds");
}

static NavMesh in_small_tiles(const char* box) {
    Geometry level(openacre_geometry_new);
    Mesh::make(box).add_to(level);
    auto settings = get<OpenacreBuildSettings>(openacre_build_settings_defaults);
    settings.tile_size = 9.6;
    return NavMesh(openacre_navmesh_build, level, &settings);
}

static void searches_are_sliced_and_routes_lead_through_what_is_not_loaded() {
    NavMesh whole = in_small_tiles(R"({"op": "box", "size": [120, 1, 18], "center": [20, -0.5, 0]})");
    NavMesh part = in_small_tiles(R"({"op": "box", "size": [40, 1, 18], "center": [-20, -0.5, 0]})");
    const Vec3 west{-30, 0, 3}, east{70, 0, 3};
    auto options = get<OpenacreQuerySettings>(openacre_query_settings_defaults);
    options.planning = 3;
    OpenacreQuery* refused;
    EXPECT_REFUSED(openacre_query_new(&options, &refused), INVALID_ARGUMENT, "planning");
    options.planning = OPENACRE_PLANNING_TWO_LEVELS, options.area_costs[0] = 2;
    Query query(&options);
    auto path = OPENACRE_STRUCT(OpenacrePath);
    EXPECT_REFUSED(openacre_query_continue_path(query, whole, 1, &path), INVALID_ARGUMENT, "begin_path");
    check(openacre_query_prepare(query, whole));
    check(openacre_query_begin_path(query, whole, west, east));
    int slices = 0;
    do check(openacre_query_continue_path(query, whole, 10, &path));
    while (path.outcome == OPENACRE_OUTCOME_SEARCHING && ++slices < 10000);
    EXPECT(slices > 3 && path.outcome == OPENACRE_OUTCOME_COMPLETE);
    EXPECT_NEAR(path.cost, 200, 0.1);

    CoarseGraph made(openacre_coarse_graph_new, whole);
    size_t count;
    check(openacre_coarse_graph_copy_bytes(made, nullptr, 0, &count));
    std::vector<uint8_t> file(count);
    check(openacre_coarse_graph_copy_bytes(made, file.data(), count, nullptr));
    CoarseGraph graph(openacre_coarse_graph_from_bytes, file.data(), count);
    const auto route = get<OpenacreRoute>(openacre_query_route, query, graph, part, west, east);
    EXPECT(route.found && route.missing_count == 8 && route.missing[0].x == 0 && route.points[0].x == west.x);
    EXPECT_NEAR(route.cost, 200, 6);

    Crowd crowd(openacre_crowd_new);
    auto walker = get<OpenacreWalker>(openacre_walker_defaults);
    uint64_t waiter, traveller;
    check(openacre_crowd_add(crowd, part, query, west, &walker, &waiter));
    walker.travels_unloaded = true;
    check(openacre_crowd_add(crowd, part, query, {-25, 0, 3}, &walker, &traveller));
    check(openacre_crowd_set_budget(crowd, 500));
    for (uint64_t agent : {waiter, traveller}) check(openacre_crowd_set_target(crowd, agent, &east));
    check(openacre_crowd_update_with(crowd, part, graph, 0.1));
    check(openacre_crowd_steps_taken(crowd, &count));
    EXPECT(count > 0 && count < 1000);
    for (int frame = 0; frame < 150; ++frame) check(openacre_crowd_update_with(crowd, part, graph, 0.1));
    EXPECT(get<OpenacreAgent>(openacre_crowd_agent, crowd, waiter).activity == OPENACRE_ACTIVITY_WAITING);
    EXPECT(get<OpenacreAgent>(openacre_crowd_agent, crowd, traveller).activity == OPENACRE_ACTIVITY_TRAVELLING);
    check(openacre_crowd_copy_missing(crowd, part, waiter, nullptr, 0, &count));
    EXPECT(count == 8);

    // The part's last tiles end at a ledge, and taking them in cuts the way.
    check(openacre_coarse_graph_refresh(graph, part, &count));
    EXPECT(count > 0 && !get<OpenacreRoute>(openacre_query_route, query, graph, nullptr, west, east).found);
    check(openacre_coarse_graph_remove(graph, {0, 0, 0}));
    EXPECT_REFUSED(openacre_coarse_graph_remove(graph, {0, 0, 0}), NOT_FOUND, "no tile");
}

int main(int count, char** arguments) {
    EXPECT(count == 2);
    bad_arguments_are_refused_with_a_reason();
    a_struct_from_an_older_header_is_not_overrun();
    operators_change_a_mesh_or_leave_it_whole(arguments[1]);
    a_pipeline_reruns_only_what_a_variable_changes();
    paths_heed_links_and_obstacles();
    searches_are_sliced_and_routes_lead_through_what_is_not_loaded();
}
