// A thin C++17 layer over openacre.h: handles that free themselves, and failures as exceptions.
// Every handle converts to its C pointer, so whatever has no method here is one C call away.
#pragma once

#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "openacre.h"

namespace openacre {

using Vec3 = OpenacreVec3;

struct Error : std::runtime_error {
    explicit Error(OpenacreStatus status) : std::runtime_error(openacre_last_error()), status(status) {}
    OpenacreStatus status;
};

inline void check(OpenacreStatus status) {
    if (status != OPENACRE_STATUS_OK) throw Error(status);
}

inline std::string_view text(OpenacreText text) { return {text.data, text.length}; }

// Calls a function that fills in a struct, and returns that: get<OpenacreProp>(openacre_cell_prop, cell, 0).
template <class Struct, class Function, class... Arguments>
Struct get(Function function, Arguments&&... arguments) {
    Struct out = OPENACRE_STRUCT(Struct);
    check(function(arguments..., &out));
    return out;
}

// Owns what a function makes: Asset asset(openacre_cell_asset, cell, hash).
template <class T, void (*Free)(T*)>
class Handle {
public:
    template <class... Parameters, class... Arguments>
    explicit Handle(OpenacreStatus (*make)(Parameters...), Arguments&&... arguments) {
        T* made = nullptr;
        check(make(arguments..., &made));
        pointer.reset(made);
    }
    operator T*() { return pointer.get(); }
    operator const T*() const { return pointer.get(); }
    T* release() { return pointer.release(); }

private:
    struct Deleter {
        void operator()(T* handle) const { Free(handle); }
    };
    std::unique_ptr<T, Deleter> pointer;
};

using Asset = Handle<OpenacreAsset, openacre_asset_free>;
using Cell = Handle<OpenacreCell, openacre_cell_free>;
using CoarseGraph = Handle<OpenacreCoarseGraph, openacre_coarse_graph_free>;
using Crowd = Handle<OpenacreCrowd, openacre_crowd_free>;
using DrawList = Handle<OpenacreDrawList, openacre_draw_list_free>;
using Geometry = Handle<OpenacreGeometry, openacre_geometry_free>;
using Colliders = Handle<OpenacreColliders, openacre_colliders_free>;
using NavMesh = Handle<OpenacreNavMesh, openacre_navmesh_free>;
using Obstacles = Handle<OpenacreObstacles, openacre_obstacles_free>;
using Pipeline = Handle<OpenacrePipeline, openacre_pipeline_free>;
using Receipt = Handle<OpenacreReceipt, openacre_receipt_free>;

struct Client : Handle<OpenacreClient, openacre_client_free> {
    using Handle::Handle;

    static Client connect(const char* address, const OpenacreClientSettings* settings = nullptr) {
        return Client(openacre_client_connect, address, settings);
    }
    static Client open(const char* folder, const OpenacreClientSettings* settings = nullptr) {
        return Client(openacre_client_open, folder, settings);
    }

    void set_observer(const char* id, Vec3 position, Vec3 velocity = {}) {
        auto observer = get<OpenacreObserver>(openacre_observer_defaults);
        observer.position = position;
        observer.velocity = velocity;
        check(openacre_client_set_observer(*this, id, &observer));
    }

    // Calls `handle(const OpenacreEvent&)` for each of this frame's events.
    template <class Handler>
    void poll(Handler&& handle) {
        check(openacre_client_poll(*this, nullptr));
        for (;;) {
            const auto event = get<OpenacreEvent>(openacre_client_next_event, *this);
            if (event.kind == OPENACRE_EVENT_KIND_NONE) return;
            handle(event);
        }
    }

    void edit(const char* json) { check(openacre_client_edit(*this, json)); }

    OpenacreProgress progress() const { return get<OpenacreProgress>(openacre_client_progress, *this); }
};

// A cell's ground as triangles, from the cell's origin.
struct Ground {
    explicit Ground(const OpenacreCell* cell) {
        const auto terrain = get<OpenacreTerrain>(openacre_cell_terrain, cell);
        const size_t count = terrain.vertex_count;
        positions.resize(3 * count);
        normals.resize(3 * count);
        uvs.resize(2 * count);
        indices.resize(3 * terrain.triangle_count);
        check(openacre_cell_copy_terrain_vertices(cell, positions.data(), normals.data(), uvs.data(), count));
        check(openacre_cell_copy_terrain_triangles(cell, indices.data(), terrain.triangle_count));
    }
    std::vector<float> positions, normals, uvs;
    std::vector<uint32_t> indices;
};

struct Mesh : Handle<OpenacreMesh, openacre_mesh_free> {
    using Handle::Handle;

    // From a step that makes a shape, such as {"op": "box", "size": [1, 2, 3]}.
    static Mesh make(const char* step) {
        Mesh mesh(openacre_mesh_new, nullptr);
        mesh.apply(step);
        return mesh;
    }
    void apply(const char* step, const OpenacreMesh* tool = nullptr) { check(openacre_mesh_apply(*this, step, tool)); }
    void boolean(const Mesh& tool, OpenacreOperation operation) { check(openacre_mesh_boolean(*this, tool, operation)); }
    OpenacreMeshInfo info() const { return get<OpenacreMeshInfo>(openacre_mesh_info, *this); }

    void add_to(Geometry& geometry) {
        const auto drawn = get<OpenacreMeshBuffers>(openacre_mesh_buffers, *this);
        check(openacre_geometry_add_triangles(geometry, drawn.positions, drawn.vertex_count, drawn.indices,
                                              drawn.triangle_count, nullptr));
    }
};

struct Query : Handle<OpenacreQuery, openacre_query_free> {
    explicit Query(const OpenacreQuerySettings* settings = nullptr) : Handle(openacre_query_new, settings) {}

    // Its arrays last until the next path.
    OpenacrePath path(const NavMesh& navmesh, Vec3 start, Vec3 end) {
        return get<OpenacrePath>(openacre_query_path, *this, navmesh, start, end);
    }
};

}  // namespace openacre
