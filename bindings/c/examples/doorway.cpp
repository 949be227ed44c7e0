// Cuts a doorway in a wall, builds a navmesh, and walks a crowd through it.
#include <cstdio>

#include "openacre.hpp"

using namespace openacre;

int main() try {
    Mesh floor = Mesh::make(R"({"op": "box", "size": [30, 1, 30], "center": [0, -0.5, 0]})");
    Mesh wall = Mesh::make(R"({"op": "box", "size": [1, 4, 30], "center": [0, 2, 0]})");
    wall.boolean(Mesh::make(R"({"op": "box", "size": [2, 4, 4], "center": [0, 1, 8]})"), OPENACRE_OPERATION_DIFFERENCE);

    Geometry level(openacre_geometry_new);
    floor.add_to(level);
    wall.add_to(level);
    const NavMesh navmesh(openacre_navmesh_build, level, nullptr);
    Query query;
    std::printf("The way round is %.1f m.\n", query.path(navmesh, {-10, 0, 0}, {10, 0, 0}).length);

    Crowd crowd(openacre_crowd_new);
    std::vector<uint64_t> agents(8);
    for (size_t place = 0; place < agents.size(); ++place) {
        const Vec3 start{-10, 0, 2.0 * place - 8}, target{10, 0, start.z};
        check(openacre_crowd_add(crowd, navmesh, query, start, nullptr, &agents[place]));
        check(openacre_crowd_set_target(crowd, agents[place], &target));
    }
    for (int frame = 0; frame < 60 * 30; ++frame) check(openacre_crowd_update(crowd, navmesh, 1.0 / 30));
    size_t arrived = 0;
    for (uint64_t number : agents) {
        const auto agent = get<OpenacreAgent>(openacre_crowd_agent, crowd, number);
        arrived += agent.activity == OPENACRE_ACTIVITY_ARRIVED && agent.position.x > 8;
    }
    std::printf("%zu of %zu arrived.\n", arrived, agents.size());
} catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
