// Streams the world of `bindings/tests`, and judges what arrives by its heightmap.
//
//   test_streaming daemon|folder|storage|reopen|edits|live|players SOURCE HEIGHTMAP
#include <atomic>
#include <chrono>
#include <cinttypes>
#include <fstream>
#include <map>
#include <set>
#include <string>

#include "expect.hpp"

using namespace openacre;

static const Vec3 home{1000, 0, 1000};
static std::vector<unsigned char> heightmap(2 * 1201 * 1201);

static double sample(double column, double row) {
    const auto* bytes = &heightmap[2 * (std::lround(row) * 1201 + std::lround(column))];
    return 0.05 * int16_t(bytes[0] << 8 | bytes[1]);
}

// On the triangles that the terrain is cut into.
static double height(double x, double z) {
    const double column = std::floor(x / 4), row = std::floor(z / 4), u = x / 4 - column, v = z / 4 - row;
    const double across = sample(column + 1, row), down = sample(column, row + 1);
    if (u + v <= 1) return (1 - u - v) * sample(column, row) + u * across + v * down;
    return (u + v - 1) * sample(column + 1, row + 1) + (1 - v) * across + (1 - u) * down;
}

static std::string key(OpenacreHash hash) { return {std::begin(hash.bytes), std::end(hash.bytes)}; }

struct Game {
    Client client;
    NavMesh navmesh{openacre_navmesh_new, 0};
    Colliders colliders{openacre_colliders_new};
    std::map<std::string, Cell> shown{};
    std::map<std::string, double> errors{};
    std::vector<Receipt> kept{};
    bool keeps_receipts = false;
    int loaded = 0, assets = 0, levels = 0;
    std::map<OpenacreEventKind, std::string> news{};
    std::string answered{}, history{}, proposed{};
    uint64_t request = 0;
    OpenacreErrorCode code = OPENACRE_ERROR_CODE_UNKNOWN;
    double rubble = 0;

    void hear_of_edits(const OpenacreEvent& event) {
        if (event.edit.length > 0) answered = text(event.edit);
        if (event.kind == OPENACRE_EVENT_KIND_EDITED) {
            for (size_t index = 0; index < get<OpenacreEdited>(openacre_client_edited, client).piece_count; ++index) {
                const auto piece = get<OpenacrePiece>(openacre_client_edited_piece, client, index);
                EXPECT(std::fabs(piece.positions[3 * piece.indices[3 * piece.triangle_count - 1] + 2]) < 2);
                rubble += piece.volume;
            }
        }
        if (event.kind == OPENACRE_EVENT_KIND_ERROR) code = event.code;
        if (event.kind == OPENACRE_EVENT_KIND_PROPOSAL) {
            const auto proposal = get<OpenacreProposal>(openacre_client_proposal, client);
            request = proposal.request, proposed = text(proposal.edit);
        }
        auto entry = OPENACRE_STRUCT(OpenacreEditEntry);
        for (size_t index = 0; openacre_client_listed_edit(client, index, &entry) == OPENACRE_STATUS_OK; ++index) {
            EXPECT(entry.time > 0 && text(entry.edit).find(text(entry.op)) != std::string::npos);
            history.append(entry.applied ? "+" : "-").append(text(entry.id));
        }
    }

    void handle(const OpenacreEvent& event) {
        const std::string name(text(event.text));
        check(openacre_navmesh_follow(navmesh, client));
        check(openacre_colliders_follow(colliders, client));
        hear_of_edits(event);
        news[event.kind] = event.entity ? std::string(text(event.entity->properties)) : name;
        loaded += (event.kind == OPENACRE_EVENT_KIND_LOAD) - (event.kind == OPENACRE_EVENT_KIND_UNLOAD);
        assets += (event.kind == OPENACRE_EVENT_KIND_ASSET) - (event.kind == OPENACRE_EVENT_KIND_DROP_ASSET);
        if (event.kind == OPENACRE_EVENT_KIND_ASSET || event.kind == OPENACRE_EVENT_KIND_LEVEL) {
            const auto info = get<OpenacreAssetInfo>(openacre_asset_info, event.asset);
            if (!std::strcmp(info.kind, "MESH")) errors[key(info.hash)] = get<OpenacreMeshAsset>(openacre_asset_mesh, event.asset).error;
        }
        if (event.kind == OPENACRE_EVENT_KIND_LEVEL) {
            const auto level = get<OpenacreAssetInfo>(openacre_asset_info, event.asset);
            EXPECT(std::memcmp(&level.level_of, &level.hash, sizeof level.hash));
            if (!std::strcmp(level.kind, "MIPS")) {
                const uint32_t width = get<OpenacreMip>(openacre_asset_mip, event.asset, 0).width;
                EXPECT(width > 64u << level.level && width <= 128u << level.level);
            } else {
                EXPECT(!std::strcmp(level.kind, "MESH"));
            }
        }
        levels += (event.kind == OPENACRE_EVENT_KIND_LEVEL) - (event.kind == OPENACRE_EVENT_KIND_DROP_LEVEL);
        if (event.kind == OPENACRE_EVENT_KIND_LOAD && keeps_receipts) kept.emplace_back(openacre_client_keep_receipt, client);
        if (event.kind == OPENACRE_EVENT_KIND_ACTIVATE) EXPECT(shown.emplace(name, Cell(openacre_cell_retain, event.cell)).second);
        if (event.kind == OPENACRE_EVENT_KIND_DEACTIVATE) EXPECT(shown.erase(name) == 1);
    }

    template <class Condition>
    void run_until(Condition is_met) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(120);
        do {
            EXPECT(std::chrono::steady_clock::now() < deadline);
            check(openacre_client_wait(client, 0.02));
            client.poll([&](const OpenacreEvent& event) { handle(event); });
        } while (!is_met());
    }

    void settle() {
        run_until([&] { return client.progress().idle; });
    }
};

static void the_ground_is_the_heightmap(const Cell& cell, const OpenacreCellInfo& info) {
    const Ground ground(cell);
    const auto collision = get<OpenacreCollision>(openacre_cell_collision, cell);
    EXPECT(ground.indices.size() == 3 * 2 * 32 * 32 && collision.columns * collision.rows == 33 * 33);
    for (uint32_t index : ground.indices) {
        const float* at = &ground.positions.at(3 * index);
        EXPECT_NEAR(info.origin.y + at[1], height(info.origin.x + at[0], info.origin.z + at[2]), 0.002);
        EXPECT(ground.normals[3 * index + 1] > 0 && collision.heights[index] == at[1]);
    }
    bool holes[32 * 32];
    check(openacre_cell_copy_holes(cell, holes, 32 * 32));
    EXPECT(!std::memchr(holes, true, sizeof holes));
    float three[3];
    EXPECT_REFUSED(openacre_cell_copy_terrain_vertices(cell, three, nullptr, nullptr, 1), TOO_SMALL, "1089");
}

static size_t plants_stand_on_it(const Cell& cell, const OpenacreCellInfo& info) {
    const auto batch = get<OpenacrePlantBatch>(openacre_cell_plant_batch, cell, 0);
    EXPECT(text(batch.name) == "pine" && batch.cull_distance == 180);
    std::vector<OpenacrePlant> plants(batch.plant_count);
    check(openacre_cell_copy_plants(cell, 0, plants.data(), plants.size()));
    for (const auto& plant : plants) {
        const float* at = plant.position;
        EXPECT_NEAR(info.origin.y + at[1], height(info.origin.x + at[0], info.origin.z + at[2]), 0.05);
    }
    const auto lod = get<OpenacrePlantLod>(openacre_cell_plant_lod, cell, 0, 0);
    const Asset model(openacre_cell_asset, cell, lod.mesh);
    EXPECT(get<OpenacreMeshAsset>(openacre_asset_mesh, model).part_count == lod.material_count);
    EXPECT(get<OpenacreCollision>(openacre_cell_collision, cell).trunk_count == plants.size());
    return plants.size();
}

static void the_house_is_whole_textured_and_solid(const Cell& cell) {
    const auto house = get<OpenacreProp>(openacre_cell_prop, cell, 0);
    EXPECT(text(house.name) == "house" && !house.mirrored);
    EXPECT_NEAR(house.transform[2][0], 0.5, 1e-6);
    const Asset model(openacre_cell_asset, cell, house.mesh);
    const auto mesh = get<OpenacreMeshAsset>(openacre_asset_mesh, model);
    float lowest = INFINITY;
    for (size_t corner = 0; corner < 3 * mesh.triangle_count; ++corner) {
        lowest = std::fmin(lowest, mesh.positions[3 * mesh.indices[corner] + 1] + house.transform[3][1]);
    }
    EXPECT_NEAR(lowest, house.bounds[0][1], 1e-3 + 2 * mesh.error);
    EXPECT(mesh.part_count == house.material_count && mesh.parts[0].triangle_count > 0);

    const auto rock = get<OpenacrePaintLayer>(openacre_cell_paint_layer, cell, 0);
    const auto material = get<OpenacreMaterial>(openacre_cell_material, cell, rock.surface.material);
    const Asset image(openacre_cell_asset, cell, material.textures[0].image);
    const auto file = get<OpenacreAssetInfo>(openacre_asset_info, image);
    EXPECT(text(material.name) == "rock" && rock.surface.tile_size == 8);
    EXPECT(!std::strcmp(file.kind, "IMAG") && file.level == 0);
    const auto mip = get<OpenacreMip>(openacre_asset_mip, image, 1);
    EXPECT(mip.format == OPENACRE_TEXTURE_FORMAT_BC1 && mip.srgb && mip.count == 8);
    EXPECT(mip.width == 64 && mip.height == 64 && mip.data.length == 64 * 64 / 2);
    auto wrong = OPENACRE_STRUCT(OpenacreMeshAsset);
    EXPECT_REFUSED(openacre_asset_mesh(image, &wrong), DATA, "mesh asset");

    const auto body = get<OpenacreBody>(openacre_cell_body, cell, 0);
    const Asset shapes(openacre_asset_retain, Asset(openacre_cell_asset, cell, body.shapes));
    size_t shape_count;
    check(openacre_asset_shape_count(shapes, &shape_count));
    const auto shape = get<OpenacreShape>(openacre_asset_shape, shapes, shape_count - 1);
    EXPECT(shape.kind == OPENACRE_SHAPE_KIND_MESH && shape.triangle_count > mesh.triangle_count / 2);
    EXPECT(text(get<OpenacreEntity>(openacre_cell_entity, cell, 0).class_name) == "spawn");
    OpenacreBytes bytes;
    check(openacre_cell_section(cell, "PROP", &bytes));
    EXPECT(!std::memcmp(bytes.data, "PROP", 4));
    EXPECT_REFUSED(openacre_cell_section(cell, "mine", &bytes), NOT_FOUND, "near.7.7");
}

static void rays_and_spheres_find_the_ground(const Game& game) {
    const Colliders copy(openacre_colliders_clone, game.colliders);
    const Vec3 above{1013, height(1013, 986) + 50, 986};
    double ground;
    check(openacre_colliders_ground_height(copy, above.x, above.z, &ground));
    EXPECT_NEAR(ground, above.y - 50, 0.002);
    OpenacreHit hit;
    check(openacre_colliders_cast(copy, above, 0, {0, -1, 0}, 100, OPENACRE_THING_GROUND, &hit));
    EXPECT(hit.thing == OPENACRE_THING_GROUND && hit.normal.y > 0);
    EXPECT_NEAR(hit.distance, 50, 0.002);
    size_t count;
    check(openacre_colliders_overlap(copy, hit.position, 60, &hit, 1, &count));
    EXPECT(count > 1);
    check(openacre_colliders_cast(copy, above, 1, {0, 1, 0}, 100, OPENACRE_THING_ANY, &hit));
    EXPECT(hit.thing == OPENACRE_THING_NONE);
}

static void plants_are_drawn_on_the_ground_within_a_pixel(const Game& game) {
    DrawList list(openacre_draw_list_new, nullptr);
    auto camera = get<OpenacreCamera>(openacre_camera_defaults);
    camera.eye = {1010, height(1010, 1010) + 2, 1010};
    size_t draws, grounds, counts[3] = {};
    check(openacre_draw_list_update(list, game.client, &camera, 0, &draws, &grounds));
    EXPECT(grounds == game.shown.size() && get<OpenacreGroundDraw>(openacre_draw_list_ground, list, 0).triangle_count > 100);
    for (size_t index = 0; index < draws; ++index) {
        const auto draw = get<OpenacreDraw>(openacre_draw_list_draw, list, index);
        counts[draw.kind] += draw.instance_count;
        if (draw.kind != OPENACRE_DRAW_KIND_PLANT) continue;
        const auto material = get<OpenacreMaterial>(openacre_draw_list_material, list, index, 0);
        EXPECT(text(draw.name) == "pine" && (text(material.name) == "impostor") == (draw.impostor_frames > 0));
        for (const OpenacreDrawInstance* it = draw.instances; it < draw.instances + draw.instance_count; ++it) {
            double root[3];
            for (int axis = 0; axis < 3; ++axis) {
                const float* row = it->rows[axis];
                root[axis] = row[0] * draw.root[0] + row[1] * draw.root[1] + row[2] * draw.root[2] + row[3];
            }
            EXPECT_NEAR(camera.eye.y + root[1], height(camera.eye.x + root[0], camera.eye.z + root[2]), 0.5);
            EXPECT(draw.impostor_frames > 0 || game.errors.at(key(draw.mesh)) < 0.0011 * std::hypot(root[0], root[1], root[2]));
        }
    }
    EXPECT(counts[OPENACRE_DRAW_KIND_PROP] == 3 && counts[OPENACRE_DRAW_KIND_PLANT] > 50 && counts[OPENACRE_DRAW_KIND_GRASS] > 50);
    camera.distance_scale = 0;
    EXPECT_REFUSED(openacre_draw_list_update(list, game.client, &camera, 0, nullptr, nullptr), INVALID_ARGUMENT, "distance_scale");
    OpenacreText vertex;
    check(openacre_impostor_shader(OPENACRE_LANGUAGE_HLSL, &vertex, nullptr));
    EXPECT(text(vertex).find("float3 impostor_corner(") != std::string_view::npos);
}

static void stream(Client client) {
    Game game{std::move(client)};
    game.client.set_observer("player", home);
    game.keeps_receipts = true;
    game.run_until([&] { return game.kept.size() >= 9; });
    EXPECT(game.shown.empty() && !game.client.progress().ready);
    check(openacre_receipt_fail(game.kept[0].release(), "out of video memory"));
    game.keeps_receipts = false;
    game.kept.clear();
    game.run_until([&] { return game.client.progress().ready; });

    game.run_until([&] {
        bool is_ready;
        check(openacre_client_observer_state(game.client, "player", &is_ready, nullptr));
        return is_ready;
    });

    size_t cells = 0, plants = 0;
    for (const auto& [id, cell] : game.shown) {
        const auto info = get<OpenacreCellInfo>(openacre_cell_info, cell);
        if (info.level > 0) continue;
        the_ground_is_the_heightmap(cell, info);
        cells += 1, plants += plants_stand_on_it(cell, info);
    }
    EXPECT(cells >= 12 && plants > 10 * cells);

    auto options = get<OpenacreQuerySettings>(openacre_query_settings_defaults);
    options.follow_surface = true, options.snap_distance = 8;
    Query query(&options);
    const auto path = query.path(game.navmesh, {980, height(980, 1040), 1040}, {1070, height(1070, 1010), 1010});
    EXPECT(path.outcome == OPENACRE_OUTCOME_COMPLETE && path.length > 85);
    for (const Vec3* at = path.points; at < path.points + path.point_count; ++at) EXPECT_NEAR(at->y, height(at->x, at->z), 1);

    // An obstacle is cut out of streamed tiles.
    Obstacles obstacles(openacre_obstacles_new_empty);
    auto cart = OPENACRE_STRUCT(OpenacreVolume);
    cart.kind = OPENACRE_VOLUME_KIND_CYLINDER, cart.position = path.points[0], cart.radius = 2, cart.height = 2;
    uint64_t number;
    check(openacre_obstacles_add(obstacles, &cart, &number));
    const auto distance_to_floor = [&] {
        check(openacre_obstacles_update(obstacles, game.navmesh, SIZE_MAX, nullptr));
        Vec3 near;
        check(openacre_query_nearest(query, game.navmesh, cart.position, &near));
        return std::hypot(near.x - cart.position.x, near.z - cart.position.z);
    };
    EXPECT(distance_to_floor() > 2.2);
    check(openacre_obstacles_remove(obstacles, number));
    EXPECT(distance_to_floor() < 0.01);

    check(openacre_client_find_entity(game.client, "start"));
    check(openacre_client_set_layer(game.client, "day", OPENACRE_LAYER_STATE_ACTIVE));
    game.run_until([&] { return game.news.count(OPENACRE_EVENT_KIND_ENTITY) && game.news.count(OPENACRE_EVENT_KIND_ERROR); });
    EXPECT(game.news[OPENACRE_EVENT_KIND_ENTITY] == R"({"team":"blue"})");

    game.settle();
    EXPECT(game.levels >= 2);
    plants_are_drawn_on_the_ground_within_a_pixel(game);
    rays_and_spheres_find_the_ground(game);
    const int sharp = game.levels;
    check(openacre_client_set_budget(game.client, 1));
    game.run_until([&] { return game.levels == 0 && game.shown.empty(); });
    check(openacre_client_set_budget(game.client, 0));
    game.run_until([&] { return game.levels == sharp && game.client.progress().idle; });

    const Cell outlives(openacre_cell_retain, game.shown.at("near.7.7"));
    check(openacre_client_remove_observer(game.client, "player"));
    game.settle();
    size_t triangles;
    check(openacre_navmesh_copy_triangles(game.navmesh, nullptr, 0, &triangles));
    EXPECT(game.shown.empty() && game.loaded == 0 && game.assets == 0 && game.levels == 0 && triangles == 0);
    openacre_client_free(game.client.release());
    the_house_is_whole_textured_and_solid(outlives);
}

// The lowest of the ground's corners within 3 m of a place, seen from above.
static double floor_at(const Cell& cell, double x, double z) {
    const Vec3 origin = get<OpenacreCellInfo>(openacre_cell_info, cell).origin;
    const Ground ground(cell);
    double lowest = INFINITY;
    for (uint32_t index : ground.indices) {
        const float* at = &ground.positions.at(3 * index);
        if (std::hypot(origin.x + at[0] - x, origin.z + at[2] - z) < 3) lowest = std::fmin(lowest, origin.y + at[1]);
    }
    return lowest;
}

static void edit(Client client) {
    Game game{std::move(client)};
    game.client.set_observer("player", home);
    game.run_until([&] { return game.client.progress().ready; });
    EXPECT(game.client.progress().may_edit);
    EXPECT_REFUSED(openacre_client_edit(game.client, R"({"id": "e", "op": "melt"})"), INVALID_ARGUMENT, "melt");
    const auto make = [&](const std::string& id, const std::string& rest) {
        game.client.edit(("{\"id\": \"" + id + "\", " + rest + "}").c_str());
        game.run_until([&] { return game.answered == id; });
        game.settle();
    };

    const double surface = height(1060, 1060);
    make("shell", R"("op": "subtract", "shape": {"sphere": {"radius": 6, "center": [1060, )" + std::to_string(surface) + ", 1060]}}");
    EXPECT_NEAR(floor_at(game.shown.at("near.8.8"), 1060, 1060), surface - 6, 0.3);
    make("oops", R"("op": "undo", "edit": "shell")");
    EXPECT_NEAR(floor_at(game.shown.at("near.8.8"), 1060, 1060), surface, 0.002);
    make("absent", R"("op": "remove", "prop": "castle")");
    EXPECT(game.news[OPENACRE_EVENT_KIND_ERROR].find("castle") != std::string::npos);
    make("smash", R"("op": "fracture", "prop": "crate", "pieces": 6)");
    EXPECT_NEAR(game.rubble, 8, 1e-4);

    check(openacre_client_list_edits(game.client, 0));
    game.run_until([&] { return game.news.count(OPENACRE_EVENT_KIND_EDITS); });
    EXPECT(game.history == "-shell+oops+smash");

    make("sold", R"("op": "change_prop", "prop": "house", "properties": {"owner": "p1"})");
    EXPECT(text(get<OpenacreProp>(openacre_cell_prop, game.shown.at("near.7.7"), 0).properties) == R"({"owner":"p1"})");
    const auto plants = [&] {
        const Cell& cell = game.shown.at("near.8.8");
        std::vector<uint64_t> ids(get<OpenacreCollision>(openacre_cell_collision, cell).trunk_count);
        for (size_t index = 0; index < ids.size(); ++index) check(openacre_cell_trunk_plant(cell, index, &ids[index]));
        EXPECT_REFUSED(openacre_cell_trunk_plant(cell, ids.size(), nullptr), NOT_FOUND, "trunk");
        return std::set<uint64_t>(ids.begin(), ids.end());
    };
    auto standing = plants();
    char felled[18];
    std::snprintf(felled, sizeof felled, "i%016" PRIx64, standing.extract(standing.begin()).value());
    make("timber", R"("op": "remove_plant", "plant": ")" + std::string(felled) + "\"");
    EXPECT(plants() == standing);
}

// The environment has the operator's token, and two tickets of `p1`: the second may dig, if that is approved.
static void play(const char* address) {
    const auto connect = [&](const char* variable) {
        auto settings = get<OpenacreClientSettings>(openacre_client_settings_defaults);
        settings.token = std::getenv(variable);
        return Client::connect(address, &settings);
    };
    Game server{connect("OPERATOR_TOKEN")}, player{connect("FIRST_TICKET")};
    const auto run_both_until = [&](auto is_met) {
        player.run_until([&] { return server.run_until([] { return true; }), is_met(); });
    };
    check(openacre_client_review_edits(server.client));
    check(openacre_client_pin(server.client, "p1", &home));
    player.client.set_observer("player", {3000, 0, 3000});
    run_both_until([&] { return player.shown.count("near.7.7") && !player.shown.count("near.23.23"); });
    check(openacre_client_pin(server.client, "p1", nullptr));
    run_both_until([&] { return player.shown.count("near.23.23"); });

    const auto dig = [&](const std::string& id) {
        const std::string center = "[3000, " + std::to_string(height(3000, 3000)) + ", 3000]";
        player.client.edit((R"({"op": "subtract", "shape": {"sphere": {"radius": 2, "center": )" + center + R"(}}, "id": ")" + id + "\"}").c_str());
        server.proposed.clear();
        run_both_until([&] { return player.answered == id || !server.proposed.empty(); });
    };
    dig("unlicensed");
    EXPECT(player.code == OPENACRE_ERROR_CODE_UNAUTHORIZED);

    check(openacre_client_renew_ticket(player.client, std::getenv("SECOND_TICKET")));
    dig("trespass");
    EXPECT(server.news[OPENACRE_EVENT_KIND_PROPOSAL] == "p1" && server.proposed.find("trespass") != std::string::npos);
    check(openacre_client_give_verdict(server.client, server.request, "not your land"));
    run_both_until([&] { return player.answered == "trespass"; });
    EXPECT(player.code == OPENACRE_ERROR_CODE_DENIED && player.news[OPENACRE_EVENT_KIND_ERROR].find("not your land") != std::string::npos);

    dig("well");
    check(openacre_client_give_verdict(server.client, server.request, nullptr));
    run_both_until([&] { return player.news.count(OPENACRE_EVENT_KIND_EDITED); });
    player.settle();
    EXPECT(floor_at(player.shown.at("near.23.23"), 3000, 3000) < height(3000, 3000) - 1.8);
}

// The later bake, in the current folder, has the house 3 m higher.
static void reopen(const char* folder) {
    Game game{Client::open(folder)};
    game.client.set_observer("player", home);
    const auto house_level = [&] {
        game.settle();
        const Cell& cell = game.shown.at("near.7.7");
        return get<OpenacreCellInfo>(openacre_cell_info, cell).origin.y + get<OpenacreProp>(openacre_cell_prop, cell, 0).bounds[0][1];
    };
    const double before = house_level();
    check(openacre_client_reopen(game.client, "baked"));
    game.run_until([&] { return game.news.count(OPENACRE_EVENT_KIND_REVISED); });
    EXPECT_NEAR(house_level(), before + 3, 0.002);
}

struct Archive {
    std::string folder;
    std::atomic<int> releases{0};

    static std::ifstream open(void* user, const char* file) {
        return std::ifstream(static_cast<Archive*>(user)->folder + "/" + file, std::ios::binary | std::ios::ate);
    }
};

static void stream_from_storage(const char* folder) {
    Archive archive{folder};
    auto storage = OPENACRE_STRUCT(OpenacreStorage);
    storage.user = &archive;
    storage.length = [](void* user, const char* file) -> int64_t { return Archive::open(user, file).tellg(); };
    storage.read = [](void* user, const char* file, uint64_t offset, uint8_t* into, size_t length) {
        return Archive::open(user, file).seekg(offset).read(reinterpret_cast<char*>(into), length).good();
    };
    storage.release = [](void* user) { ++static_cast<Archive*>(user)->releases; };
    auto settings = get<OpenacreClientSettings>(openacre_client_settings_defaults);
    settings.threads = 0;
    stream(Client(openacre_client_open_storage, &storage, &settings));
    EXPECT(archive.releases == 1);
}

int main(int count, char** arguments) {
    EXPECT(count == 4);
    const std::string mode = arguments[1];
    EXPECT(std::ifstream(arguments[3], std::ios::binary).read(reinterpret_cast<char*>(heightmap.data()), heightmap.size()));
    if (mode == "daemon") stream(Client::connect(arguments[2]));
    else if (mode == "folder") stream(Client::open(arguments[2]));
    else if (mode == "storage") stream_from_storage(arguments[2]);
    else if (mode == "reopen") reopen(arguments[2]);
    else if (mode == "edits") edit(Client::connect(arguments[2]));
    else if (mode == "live") edit(Client(openacre_client_open_live, "world.toml", arguments[2], nullptr, nullptr));
    else if (mode == "players") play(arguments[2]);
    else EXPECT(!"a known mode");
}
