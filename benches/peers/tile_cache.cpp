// DetourTileCache, for the row `nav.obstacle`. Its layers are kept uncompressed, which is its fastest.
//
//   tile_cache FOLDER TILE_CELLS
//
// FOLDER has `positions`, `triangles` and `trials` as raw arrays. For each line of input it runs every
// trial, and prints the seconds that they took, and how many paths went round their box and then straight.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "DetourNavMesh.h"
#include "DetourNavMeshBuilder.h"
#include "DetourNavMeshQuery.h"
#include "DetourTileCache.h"
#include "DetourTileCacheBuilder.h"
#include "Recast.h"

// The defaults of Recast's demo, and ours.
static const float CELL = 0.3f, CELL_HEIGHT = 0.2f, RADIUS = 0.6f;
static const int HEIGHT_CELLS = 10, CLIMB_CELLS = 4, RADIUS_CELLS = 2, BORDER = RADIUS_CELLS + 3;

struct Trial {
    float center[3], half[3], yaw, start[3], end[3];
};

static void require(bool holds, const char* what) {
    if (holds) return;
    std::cerr << "tile_cache: cannot " << what << "\n";
    std::exit(1);
}

template <typename T>
static std::vector<T> read(const std::string& path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    require(bool(file), "read its input");
    std::vector<T> values(size_t(file.tellg()) / sizeof(T));
    file.seekg(0).read(reinterpret_cast<char*>(values.data()), std::streamsize(values.size() * sizeof(T)));
    return values;
}

struct Copier : dtTileCacheCompressor {
    int maxCompressedSize(const int size) override { return size; }
    dtStatus compress(const unsigned char* from, const int size, unsigned char* to, const int, int* written) override {
        std::memcpy(to, from, size_t(*written = size));
        return DT_SUCCESS;
    }
    dtStatus decompress(const unsigned char* from, const int size, unsigned char* to, const int room, int* written) override {
        return compress(from, size, to, room, written);
    }
};

struct Arena : dtTileCacheAlloc {
    std::vector<unsigned char> bytes = std::vector<unsigned char>(4 << 20);
    size_t used = 0;
    void reset() override { used = 0; }
    void free(void*) override {}
    void* alloc(const size_t size) override {
        void* first = &bytes[used];
        used += (size + 15) / 16 * 16;
        require(used < bytes.size(), "fit a tile in its arena");
        return first;
    }
};

struct Walkable : dtTileCacheMeshProcess {
    void process(dtNavMeshCreateParams* tile, unsigned char*, unsigned short* flags) override {
        std::fill_n(flags, tile->polyCount, 1);
    }
};

static void add_layers(dtTileCache& cache, int x, int z, const std::vector<float>& positions, const std::vector<int>& triangles, float top) {
    const dtTileCacheParams& grid = *cache.getParams();
    const int side = grid.width + 2 * BORDER, count = int(triangles.size() / 3), vertices = int(positions.size() / 3);
    const float low[3] = {grid.orig[0] + CELL * float(x * grid.width - BORDER), grid.orig[1], grid.orig[2] + CELL * float(z * grid.width - BORDER)};
    const float high[3] = {low[0] + CELL * float(side), top, low[2] + CELL * float(side)};
    rcContext context(false);
    rcHeightfield solid;
    rcCompactHeightfield floors;
    rcHeightfieldLayerSet layers;
    std::vector<unsigned char> areas(size_t(count), 0);
    require(rcCreateHeightfield(&context, solid, side, side, low, high, CELL, CELL_HEIGHT), "allocate voxels");
    rcMarkWalkableTriangles(&context, 45, positions.data(), vertices, triangles.data(), count, areas.data());
    rcRasterizeTriangles(&context, positions.data(), vertices, triangles.data(), areas.data(), count, solid, CLIMB_CELLS);
    rcFilterLowHangingWalkableObstacles(&context, CLIMB_CELLS, solid);
    rcFilterLedgeSpans(&context, HEIGHT_CELLS, CLIMB_CELLS, solid);
    rcFilterWalkableLowHeightSpans(&context, HEIGHT_CELLS, solid);
    require(rcBuildCompactHeightfield(&context, HEIGHT_CELLS, CLIMB_CELLS, solid, floors) &&
                rcErodeWalkableArea(&context, RADIUS_CELLS, floors) &&
                rcBuildHeightfieldLayers(&context, floors, BORDER, HEIGHT_CELLS, layers),
            "build a tile's layers");
    for (int number = 0; number < layers.nlayers; ++number) {
        const rcHeightfieldLayer& layer = layers.layers[number];
        dtTileCacheLayerHeader head{};
        head.magic = DT_TILECACHE_MAGIC, head.version = DT_TILECACHE_VERSION;
        head.tx = x, head.ty = z, head.tlayer = number;
        std::copy_n(layer.bmin, 3, head.bmin), std::copy_n(layer.bmax, 3, head.bmax);
        head.width = layer.width, head.height = layer.height, head.hmin = layer.hmin, head.hmax = layer.hmax;
        head.minx = layer.minx, head.maxx = layer.maxx, head.miny = layer.miny, head.maxy = layer.maxy;
        unsigned char* bytes;
        int size;
        require(dtStatusSucceed(dtBuildTileCacheLayer(cache.getCompressor(), &head, layer.heights, layer.areas, layer.cons, &bytes, &size)) &&
                    dtStatusSucceed(cache.addTile(bytes, size, DT_COMPRESSEDTILE_FREE_DATA, nullptr)),
                "store a layer");
    }
}

// Seen from above; 0 if there is no path.
static float path_length(const dtNavMeshQuery& query, const Trial& trial) {
    const dtQueryFilter filter;
    const float reach[3] = {1, 1, 1};
    dtPolyRef first = 0, last = 0, corridor[256];
    float start[3], end[3], corners[3 * 256], length = 0;
    int count = 0;
    query.findNearestPoly(trial.start, reach, &filter, &first, start);
    query.findNearestPoly(trial.end, reach, &filter, &last, end);
    query.findPath(first, last, start, end, &filter, corridor, &count, 256);
    if (count == 0 || corridor[count - 1] != last) return 0;
    query.findStraightPath(start, end, corridor, count, corners, nullptr, nullptr, &count, 256);
    for (int at = 3; at < 3 * count; at += 3) length += std::hypot(corners[at] - corners[at - 3], corners[at + 2] - corners[at - 1]);
    return length;
}

int main(int count, char** arguments) {
    require(count == 3, "understand its arguments");
    const std::string folder = arguments[1];
    const auto positions = read<float>(folder + "/positions");
    const auto triangles = read<std::array<int, 3>>(folder + "/triangles");
    const auto trials = read<Trial>(folder + "/trials");

    dtTileCacheParams grid{};
    float high[3];
    rcCalcBounds(positions.data(), int(positions.size() / 3), grid.orig, high);
    grid.cs = CELL, grid.ch = CELL_HEIGHT, grid.width = grid.height = std::atoi(arguments[2]);
    grid.walkableHeight = 2, grid.walkableRadius = RADIUS, grid.walkableClimb = 0.9f;
    grid.maxSimplificationError = 1.3f, grid.maxTiles = 1 << 14, grid.maxObstacles = 4;
    const float side = CELL * float(grid.width);
    const auto tile = [&](float at, int axis) { return std::max(0, int((std::min(at, high[axis]) - grid.orig[axis]) / side)); };
    const int across = tile(high[0], 0) + 1;
    std::vector<std::vector<int>> bins(size_t(across * (tile(high[2], 2) + 1)));
    for (const auto& corners : triangles) {
        const auto range = [&](int axis) {
            const auto at = [&](int corner) { return positions[size_t(3 * corners[size_t(corner)] + axis)]; };
            const auto ends = std::minmax({at(0), at(1), at(2)});
            return std::make_pair(tile(ends.first - CELL * BORDER, axis), tile(ends.second + CELL * BORDER, axis));
        };
        const auto xs = range(0), zs = range(2);
        for (int z = zs.first; z <= zs.second; ++z)
            for (int x = xs.first; x <= xs.second; ++x)
                for (int corner : corners) bins[size_t(z * across + x)].push_back(corner);
    }

    Copier copier;
    Arena arena;
    Walkable walkable;
    dtTileCache cache;
    dtNavMesh mesh;
    dtNavMeshQuery query;
    const dtNavMeshParams layout{{grid.orig[0], grid.orig[1], grid.orig[2]}, side, side, 1 << 14, 1 << 8};
    require(dtStatusSucceed(cache.init(&grid, &arena, &copier, &walkable)) && dtStatusSucceed(mesh.init(&layout)) &&
                dtStatusSucceed(query.init(&mesh, 2048)),
            "start Detour");
    for (int at = 0; at < int(bins.size()); ++at) {
        add_layers(cache, at % across, at / across, positions, bins[size_t(at)], high[1]);
        cache.buildNavMeshTilesAt(at % across, at / across, &mesh);
    }

    const auto length_when_done = [&](const Trial& trial) {
        for (bool is_done = false; !is_done;) cache.update(0, &mesh, &is_done);
        return path_length(query, trial);
    };
    for (std::string line; std::getline(std::cin, line);) {
        const auto began = std::chrono::steady_clock::now();
        int heeded = 0;
        for (const Trial& trial : trials) {
            // It leaves the agent's radius to its caller.
            const float half[3] = {trial.half[0] + RADIUS, trial.half[1], trial.half[2] + RADIUS};
            dtObstacleRef box;
            cache.addBoxObstacle(trial.center, half, trial.yaw, &box);
            const float blocked = length_when_done(trial);
            cache.removeObstacle(box);
            heeded += blocked > length_when_done(trial) + 0.3f;
        }
        std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() << " " << heeded << std::endl;
    }
}
