/* Openacre's C interface. docs/c.md is the manual.
 * Generated from bindings/c/src: OPENACRE_BLESS=1 cargo test --test header
 *
 * - A function returns an OpenacreStatus. None aborts on bad input, and no panic leaves one.
 * - Handles come through the argument `out`, and go to their _free function, which takes null too. Never free
 *   a const one. Threads may share a handle while all pass it as const; otherwise it is for one at a time.
 * - A struct with a `struct_size` can grow. Start each as OPENACRE_STRUCT(type), whether it goes in or comes out,
 *   and fill settings with their _defaults function before changing them.
 * - An array has as many items as its count or capacity says. Text is UTF-8. What goes in is not kept.
 * - A pointer for a plain result may be null, if the result is not wanted.
 */

#ifndef OPENACRE_H
#define OPENACRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define OPENACRE_STRUCT(type) ([] { type value{}; value.struct_size = sizeof value; return value; }())
#else
#define OPENACRE_STRUCT(type) ((type){.struct_size = sizeof(type)})
#endif

// What a call came to. After anything but OK, `openacre_last_error` says why.
enum OpenacreStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_STATUS_OK = 0,
  // A null pointer, a wrong `struct_size`, text that is not UTF-8, or a value out of range.
  OPENACRE_STATUS_INVALID_ARGUMENT = 1,
  // There is no such item, or no navmesh near a point.
  OPENACRE_STATUS_NOT_FOUND = 2,
  // A file, a world or stored bytes cannot be read or written.
  OPENACRE_STATUS_DATA = 3,
  // A buffer is too small.
  OPENACRE_STATUS_TOO_SMALL = 4,
  // The work could not be done with this input.
  OPENACRE_STATUS_FAILED = 5,
  // A bug in Openacre. The handles that the call was given can only be freed.
  OPENACRE_STATUS_PANIC = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreStatus OpenacreStatus;
#else
typedef uint32_t OpenacreStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Each cell goes LOAD, ACTIVATE, DEACTIVATE, UNLOAD. Ignore kinds that you do not know.
enum OpenacreEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // This poll has no more events.
  OPENACRE_EVENT_KIND_NONE = 0,
  // Take `asset`; a load that needs it follows.
  OPENACRE_EVENT_KIND_ASSET = 1,
  // Prepare `cell`.
  OPENACRE_EVENT_KIND_LOAD = 2,
  OPENACRE_EVENT_KIND_ACTIVATE = 3,
  OPENACRE_EVENT_KIND_DEACTIVATE = 4,
  OPENACRE_EVENT_KIND_UNLOAD = 5,
  OPENACRE_EVENT_KIND_DROP_ASSET = 6,
  // `text` is the id that was asked for. `entity` is null if there is none.
  OPENACRE_EVENT_KIND_ENTITY = 7,
  // The observer `text` has changed its state.
  OPENACRE_EVENT_KIND_OBSERVER = 8,
  // The world has a new revision, `hash`. The cells that changed follow.
  OPENACRE_EVENT_KIND_REVISED = 9,
  // The world, `hash`, is not the one in the settings. Streaming goes on.
  OPENACRE_EVENT_KIND_WORLD_MISMATCH = 10,
  OPENACRE_EVENT_KIND_CONNECTED = 11,
  // `code` and `text` say why. Loaded cells stay, and the client keeps trying.
  OPENACRE_EVENT_KIND_DISCONNECTED = 12,
  // A cell is damaged, or a request was refused. `code` and `text` say why.
  OPENACRE_EVENT_KIND_ERROR = 13,
  // `edit` is durable. `text` is empty, or a warning.
  OPENACRE_EVENT_KIND_EDITED = 14,
  // The answer to `openacre_client_list_edits`.
  OPENACRE_EVENT_KIND_EDITS = 15,
  // Take `asset`, a finer level of another, such as a texture's next mip. An asset's levels come in order.
  OPENACRE_EVENT_KIND_LEVEL = 16,
  // Free `asset`, the finest level of another.
  OPENACRE_EVENT_KIND_DROP_LEVEL = 17,
  // An edit by the player `text` waits for a verdict. `openacre_client_proposal` has the rest.
  OPENACRE_EVENT_KIND_PROPOSAL = 18,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreEventKind OpenacreEventKind;
#else
typedef uint32_t OpenacreEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why an ERROR or a DISCONNECTED event came. Later releases may add codes.
enum OpenacreErrorCode
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // No code was given, or one that this release does not know.
  OPENACRE_ERROR_CODE_UNKNOWN = 0,
  // The message cannot be read, or came out of turn.
  OPENACRE_ERROR_CODE_BAD_MESSAGE = 1,
  // The daemon does not know this version, type of message or operation.
  OPENACRE_ERROR_CODE_UNSUPPORTED = 2,
  // A value is out of range, or does not go with the others.
  OPENACRE_ERROR_CODE_INVALID_VALUE = 3,
  // A token is missing or wrong, or does not allow this.
  OPENACRE_ERROR_CODE_UNAUTHORIZED = 4,
  // Too much is waiting. The same request may be sent again later.
  OPENACRE_ERROR_CODE_BUSY = 5,
  // The request, or a wanted cell, is too large ever to be taken.
  OPENACRE_ERROR_CODE_TOO_LARGE = 6,
  // There is no room for another connection or observer, or for this one's buffers.
  OPENACRE_ERROR_CODE_LIMIT_REACHED = 7,
  // The other end did not say hello, ack, read or answer in time.
  OPENACRE_ERROR_CODE_TIMED_OUT = 8,
  // The daemon, or its editor, is stopping.
  OPENACRE_ERROR_CODE_STOPPING = 9,
  // The connection could not be made, or was lost.
  OPENACRE_ERROR_CODE_DISCONNECTED = 10,
  // A file of the world is damaged or missing.
  OPENACRE_ERROR_CODE_DAMAGED = 11,
  // A file cannot be read or written, for another reason.
  OPENACRE_ERROR_CODE_IO = 12,
  // The disk, or the quota on it, is full.
  OPENACRE_ERROR_CODE_DISK_FULL = 13,
  // The client has no observer with this id.
  OPENACRE_ERROR_CODE_NO_SUCH_OBSERVER = 14,
  // No ack is owed for this ticket.
  OPENACRE_ERROR_CODE_NO_SUCH_TICKET = 15,
  // The world has no grid of this name.
  OPENACRE_ERROR_CODE_NO_SUCH_GRID = 16,
  // The world has no data layer of this name.
  OPENACRE_ERROR_CODE_NO_SUCH_LAYER = 17,
  // No cell has this id, or lies at this point.
  OPENACRE_ERROR_CODE_NO_SUCH_CELL = 18,
  // No client has this name or number.
  OPENACRE_ERROR_CODE_NO_SUCH_CLIENT = 19,
  // No prop, or engine's asset, has this name.
  OPENACRE_ERROR_CODE_NO_SUCH_PROP = 20,
  // No edit has this id.
  OPENACRE_ERROR_CODE_NO_SUCH_EDIT = 21,
  // The terrain has no paint layer of this name.
  OPENACRE_ERROR_CODE_NO_SUCH_PAINT = 22,
  // The world has no type of foliage of this name.
  OPENACRE_ERROR_CODE_NO_SUCH_FOLIAGE = 23,
  // A prop has this name already.
  OPENACRE_ERROR_CODE_ALREADY_EXISTS = 24,
  // The edit is well formed, but cannot apply to the world as it is.
  OPENACRE_ERROR_CODE_NOT_APPLICABLE = 25,
  // The daemon takes no edits.
  OPENACRE_ERROR_CODE_EDITS_DISABLED = 26,
  // The edit's geometry or cells cannot be built.
  OPENACRE_ERROR_CODE_BUILD_FAILED = 27,
  // The player's ticket has expired.
  OPENACRE_ERROR_CODE_EXPIRED = 28,
  // The game's server refused the edit.
  OPENACRE_ERROR_CODE_DENIED = 29,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreErrorCode OpenacreErrorCode;
#else
typedef uint32_t OpenacreErrorCode;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How a GPU holds a texture. Later releases may add formats.
enum OpenacreTextureFormat
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_TEXTURE_FORMAT_RGBA8 = 0,
  OPENACRE_TEXTURE_FORMAT_BC1 = 1,
  OPENACRE_TEXTURE_FORMAT_BC3 = 3,
  // Red alone.
  OPENACRE_TEXTURE_FORMAT_BC4 = 4,
  // Red and green. For a normal map, work out z in the shader.
  OPENACRE_TEXTURE_FORMAT_BC5 = 5,
  OPENACRE_TEXTURE_FORMAT_BC7 = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreTextureFormat OpenacreTextureFormat;
#else
typedef uint32_t OpenacreTextureFormat;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreDrawKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_DRAW_KIND_PROP = 0,
  OPENACRE_DRAW_KIND_PLANT = 1,
  OPENACRE_DRAW_KIND_GRASS = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreDrawKind OpenacreDrawKind;
#else
typedef uint32_t OpenacreDrawKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreShapeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_SHAPE_KIND_MESH = 0,
  OPENACRE_SHAPE_KIND_HULL = 1,
  OPENACRE_SHAPE_KIND_BOX = 2,
  OPENACRE_SHAPE_KIND_SPHERE = 3,
  // Along y. Its height includes its caps.
  OPENACRE_SHAPE_KIND_CAPSULE = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreShapeKind OpenacreShapeKind;
#else
typedef uint32_t OpenacreShapeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What was hit; and, as bits, what a query may hit.
enum OpenacreThing
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_THING_NONE = 0,
  OPENACRE_THING_GROUND = 1,
  OPENACRE_THING_BODY = 2,
  OPENACRE_THING_TRUNK = 4,
  OPENACRE_THING_ANY = 2147483647,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreThing OpenacreThing;
#else
typedef uint32_t OpenacreThing;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreOutcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_OUTCOME_COMPLETE = 0,
  // It stops as near to the end as one can get.
  OPENACRE_OUTCOME_PARTIAL = 1,
  // It has no points.
  OPENACRE_OUTCOME_UNREACHABLE = 2,
  // A sliced search has more to do, and has no points yet.
  OPENACRE_OUTCOME_SEARCHING = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreOutcome OpenacreOutcome;
#else
typedef uint32_t OpenacreOutcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreActivity
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_ACTIVITY_IDLE = 0,
  OPENACRE_ACTIVITY_PLANNING = 1,
  OPENACRE_ACTIVITY_WALKING = 2,
  OPENACRE_ACTIVITY_ON_LINK = 3,
  OPENACRE_ACTIVITY_ARRIVED = 4,
  // There is no way to its target. It sets off again if one opens.
  OPENACRE_ACTIVITY_BLOCKED = 5,
  // The tile under it is gone. It waits for another.
  OPENACRE_ACTIVITY_STRANDED = 6,
  // Its route goes on through tiles that are not loaded, and it waits at the edge for them.
  OPENACRE_ACTIVITY_WAITING = 7,
  // It follows its route where tiles are not loaded.
  OPENACRE_ACTIVITY_TRAVELLING = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreActivity OpenacreActivity;
#else
typedef uint32_t OpenacreActivity;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How the bytes of cells reach the game.
enum OpenacreDelivery
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Read in place. On Unix, touching a mapped file that something else has cut short kills the game.
  OPENACRE_DELIVERY_MAPPED = 0,
  // Copied from the files and checked again.
  OPENACRE_DELIVERY_COPIED = 1,
  // Sent through the socket.
  OPENACRE_DELIVERY_INLINE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreDelivery OpenacreDelivery;
#else
typedef uint32_t OpenacreDelivery;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Bits for `channels`. Bits 16 to 31 are yours.
enum OpenacreChannel
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_CHANNEL_RENDER = 1,
  OPENACRE_CHANNEL_COLLISION = 2,
  OPENACRE_CHANNEL_NAVIGATION = 4,
  OPENACRE_CHANNEL_GAME = 8,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreChannel OpenacreChannel;
#else
typedef uint32_t OpenacreChannel;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreLayerState
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_LAYER_STATE_UNLOADED = 0,
  // Held, but not shown.
  OPENACRE_LAYER_STATE_LOADED = 1,
  OPENACRE_LAYER_STATE_ACTIVE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreLayerState OpenacreLayerState;
#else
typedef uint32_t OpenacreLayerState;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What "in range" means for an observer.
enum OpenacreReach
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_REACH_CYLINDER = 0,
  OPENACRE_REACH_SPHERE = 1,
  OPENACRE_REACH_SQUARE = 2,
  // A slice of the cylinder, by `facing` and `angle`.
  OPENACRE_REACH_SECTOR = 3,
  // A box of `size`, which pins the cells that it touches.
  OPENACRE_REACH_VOLUME = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreReach OpenacreReach;
#else
typedef uint32_t OpenacreReach;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreOperation
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_OPERATION_UNION = 0,
  OPENACRE_OPERATION_DIFFERENCE = 1,
  OPENACRE_OPERATION_INTERSECTION = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreOperation OpenacreOperation;
#else
typedef uint32_t OpenacreOperation;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacrePartition
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_PARTITION_LAYERS = 0,
  OPENACRE_PARTITION_WATERSHED = 1,
  OPENACRE_PARTITION_MONOTONE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacrePartition OpenacrePartition;
#else
typedef uint32_t OpenacrePartition;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacrePlanning
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Two levels where costs differ and the ends are over half a tile apart, or where one level would take long.
  OPENACRE_PLANNING_AUTO = 0,
  // Polygon by polygon. It keeps nothing between searches, so it suits costs that are used once.
  OPENACRE_PLANNING_ONE_LEVEL = 1,
  // Over the borders of tiles first, and then along that route.
  OPENACRE_PLANNING_TWO_LEVELS = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacrePlanning OpenacrePlanning;
#else
typedef uint32_t OpenacrePlanning;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreVolumeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Upright: `position` is its middle; `half_extents`; `yaw` in degrees.
  OPENACRE_VOLUME_KIND_BOX = 0,
  // Upright: `position` is the middle of its foot; `radius`; `height`.
  OPENACRE_VOLUME_KIND_CYLINDER = 1,
  // The outline of `points` from above, from the lowest to `height` over the highest.
  OPENACRE_VOLUME_KIND_CONVEX = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreVolumeKind OpenacreVolumeKind;
#else
typedef uint32_t OpenacreVolumeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

enum OpenacreLanguage
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  OPENACRE_LANGUAGE_WGSL = 0,
  OPENACRE_LANGUAGE_GLSL = 1,
  OPENACRE_LANGUAGE_HLSL = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum OpenacreLanguage OpenacreLanguage;
#else
typedef uint32_t OpenacreLanguage;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A mesh, image or body that cells share. What is read from it lasts as long as it does.
typedef struct OpenacreAsset OpenacreAsset;

// One revision of a cell, with its assets. What is read from it lasts as long as it does.
typedef struct OpenacreCell OpenacreCell;

// One game's view of a streamed world.
typedef struct OpenacreClient OpenacreClient;

// A summary of all of a world's tiles. Any number of threads may use it while none changes it.
typedef struct OpenacreCoarseGraph OpenacreCoarseGraph;

// The collision of the active cells. Any number of threads may query it while none changes it, and no
// query allocates. A query with a number that is not finite hits nothing.
typedef struct OpenacreColliders OpenacreColliders;

// Agents that avoid each other, take links, and plan again when tiles change.
typedef struct OpenacreCrowd OpenacreCrowd;

// What one camera draws. What is read from it lasts until its next update.
typedef struct OpenacreDrawList OpenacreDrawList;

// All that a navmesh is built from. It owns copies of what it is given.
typedef struct OpenacreGeometry OpenacreGeometry;

// An editable triangle mesh, with its materials.
typedef struct OpenacreMesh OpenacreMesh;

// Tiles, joined. Any number of threads may query it while none changes it.
typedef struct OpenacreNavMesh OpenacreNavMesh;

// One navmesh's temporary obstacles and doors. They are cut out of its polygons, whether it was built,
// read or streamed. Adding and removing only take note.
typedef struct OpenacreObstacles OpenacreObstacles;

// A chain of operators with its variables and inputs, and a cache of its steps' results.
typedef struct OpenacrePipeline OpenacrePipeline;

// Settings and working memory for queries. Keep one for each thread.
typedef struct OpenacreQuery OpenacreQuery;

// A step that the game has yet to finish.
typedef struct OpenacreReceipt OpenacreReceipt;

// Names an asset, or a revision of a cell or a world. All zeros stands for none.
typedef struct OpenacreHash {
  uint8_t bytes[16];
} OpenacreHash;

// A client's budgets and connection. Each limit is hard, and 0 means none.
typedef struct OpenacreClientSettings {
  size_t struct_size;
  // An OpenacreDelivery. Default mapped.
  uint32_t delivery;
  // OpenacreChannel bits. Default all.
  uint32_t channels;
  // What the daemon's log calls this client; may be null.
  const char *name;
  // The daemon's token, or the player's ticket; may be null.
  const char *token;
  // Its token for editing; may be null.
  const char *edit_token;
  // The world that the game was made for. Any other gives a WORLD_MISMATCH event.
  struct OpenacreHash world;
  uint64_t resident_bytes;
  // Default 64.
  uint64_t loads_in_flight;
  uint64_t bytes_in_flight;
  uint64_t loads_per_tick;
  uint64_t bytes_per_tick;
  // Seconds after which a silent daemon is taken to be gone. Default 15.
  double silence_timeout;
  // In-process: threads that read, at most 256. With 0 there are none, and each poll reads. Default 2.
  uint32_t threads;
  // With no threads, the most cells and assets that one poll reads. Default 4.
  uint32_t reads_per_poll;
  // If not 0, a daemon compresses what it sends inline, even if the world was baked plain. Default 0.
  uint64_t compress;
  // The most that a daemon sends in a second, if at least 4,000.
  uint64_t bytes_per_second;
  // A baked world that came with the game; may be null. What it has is not downloaded.
  const char *installed;
  // A folder in which to keep downloads between runs; may be null. Games may share one.
  const char *cache;
  // The most that it holds. Default, and if 0, 2 GiB.
  uint64_t cache_bytes;
} OpenacreClientSettings;

// A point or direction in the world, in metres: right-handed, with +Y up.
typedef struct OpenacreVec3 {
  double x;
  double y;
  double z;
} OpenacreVec3;

// Where a client stands.
typedef struct OpenacreProgress {
  size_t struct_size;
  bool connected;
  // Every cell in range is active. It turns false at once after a teleport.
  bool ready;
  // Nothing more will come until something changes.
  bool idle;
  // A cell within some observer's must-have radius is missing.
  bool blocked;
  bool over_budget;
  bool may_edit;
  // These two make a progress bar.
  uint64_t wanted_cells;
  uint64_t active_cells;
  uint64_t resident_bytes;
  // The world's hash, size and bounds; zeros with no connection.
  struct OpenacreHash world;
  uint64_t world_cells;
  struct OpenacreVec3 world_min;
  struct OpenacreVec3 world_max;
} OpenacreProgress;

// The files of a baked world, wherever the game keeps them. A `file` is a path below the world's
// folder, with "/" between its parts. Any thread may call these, and several at once.
typedef struct OpenacreStorage {
  size_t struct_size;
  void *user;
  // Returns the file's length, or -1 if there is no such file.
  int64_t (*length)(void *user, const char *file);
  // Fills all of `into`, and returns whether it could.
  bool (*read)(void *user, const char *file, uint64_t offset, uint8_t *into, size_t length);
  // Called once, when the other two will be called no more; that may be after the client is freed.
  // A failed open calls it too, unless this struct is what was refused. It may be null.
  void (*release)(void *user);
} OpenacreStorage;

// A place round which cells load.
typedef struct OpenacreObserver {
  size_t struct_size;
  struct OpenacreVec3 position;
  // In metres a second.
  struct OpenacreVec3 velocity;
  // It also wants what will be in range within this many seconds. Default 1.
  double look_ahead;
  // Every range grows by the distance covered in this many seconds. Default 0.
  double range_growth;
  // Multiplies every range. Default 1.
  double range_scale;
  // Cells this near come first, and it is blocked without them. Negative, the default, for none.
  double must_have;
  int32_t priority;
  // An OpenacreReach. Default a cylinder.
  uint32_t reach;
  struct OpenacreVec3 facing;
  // A sector's whole width, in degrees.
  double angle;
  struct OpenacreVec3 size;
  // Its cells are loaded but not shown, as at the destination of a teleport.
  bool load_only;
  // The names of the grids that it loads; null for all.
  const char *const *grids;
  size_t grid_count;
} OpenacreObserver;

// UTF-8 that is read in place, so it has no terminating zero. Print it with "%.*s".
typedef struct OpenacreText {
  const char *data;
  size_t length;
} OpenacreText;

// A spawn point, trigger or other thing with no mesh, in world space.
typedef struct OpenacreEntity {
  size_t struct_size;
  struct OpenacreText id;
  struct OpenacreText class_name;
  struct OpenacreVec3 position;
  // A quaternion: x, y, z, w.
  double rotation[4];
  struct OpenacreVec3 scale;
  // A JSON object.
  struct OpenacreText properties;
} OpenacreEntity;

// Its pointers last until this client's next poll, wait or event.
typedef struct OpenacreEvent {
  size_t struct_size;
  OpenacreEventKind kind;
  const struct OpenacreCell *cell;
  const struct OpenacreAsset *asset;
  const struct OpenacreEntity *entity;
  struct OpenacreText text;
  // Also that of `cell` or `asset`.
  struct OpenacreHash hash;
  // Steps with the same number above 0 belong in one frame. They always come in one poll.
  uint64_t swap;
  // The id of the edit that was made or refused.
  struct OpenacreText edit;
  // That edit was refused only because it came too fast.
  bool retry;
  // The id of the wanted cell that an ERROR is about, if any.
  struct OpenacreText refused_cell;
  // For an ERROR or a DISCONNECTED event.
  OpenacreErrorCode code;
} OpenacreEvent;

typedef struct OpenacreCellInfo {
  size_t struct_size;
  // Such as "near.3.-4"; the same in every bake.
  struct OpenacreText id;
  struct OpenacreHash hash;
  // Every `float` position in the cell counts from here.
  struct OpenacreVec3 origin;
  struct OpenacreVec3 min;
  struct OpenacreVec3 max;
  // What it counts for in the budget.
  uint64_t bytes;
  // 0 at full detail, and more for a proxy.
  uint32_t level;
  size_t entity_count;
} OpenacreCellInfo;

// Bytes that are read in place.
typedef struct OpenacreBytes {
  const uint8_t *data;
  size_t length;
} OpenacreBytes;

typedef struct OpenacreAssetInfo {
  size_t struct_size;
  struct OpenacreHash hash;
  // "MESH", "IMAG", "MIPS", "SHAP" or "ENGN", with a terminating zero.
  char kind[8];
  // An image's are those of a file: KTX2, unless the world keeps the originals.
  struct OpenacreBytes data;
  // What it counts for in the budget.
  uint64_t bytes;
  // For a finer level, the asset that it adds to; otherwise zeros.
  struct OpenacreHash level_of;
  // 0 for an asset that cells need. Its finer levels count up from 1.
  uint32_t level;
} OpenacreAssetInfo;

// How many of each thing a cell draws.
typedef struct OpenacreDrawing {
  size_t struct_size;
  bool has_terrain;
  size_t prop_count;
  size_t material_count;
  size_t plant_batch_count;
} OpenacreDrawing;

// A material on the ground. With a `tile_size` above 0 its UVs are phase + (x, z) / tile_size;
// otherwise they are the terrain's.
typedef struct OpenacreSurface {
  uint32_t material;
  float tile_size;
  float phase[2];
} OpenacreSurface;

// The ground. Sample `row * columns + column` lies at (xs[column], heights[sample], zs[row]).
// Holes, craters and a proxy's rim show only in its triangles.
typedef struct OpenacreTerrain {
  size_t struct_size;
  size_t columns;
  size_t rows;
  const float *xs;
  const float *zs;
  const float *heights;
  // The samples, and then any free vertices.
  size_t vertex_count;
  size_t triangle_count;
  // What shows where no layer is painted.
  struct OpenacreSurface base;
  size_t layer_count;
} OpenacreTerrain;

typedef struct OpenacrePaintLayer {
  size_t struct_size;
  struct OpenacreText name;
  // Its place among all of the world's layers.
  uint32_t index;
  struct OpenacreSurface surface;
  // For each vertex, out of 255. The base takes what the layers leave.
  const uint8_t *weights;
} OpenacrePaintLayer;

// A placed model.
typedef struct OpenacreProp {
  size_t struct_size;
  struct OpenacreText name;
  // Its coarsest mesh asset, whose finer levels are its other LODs; or an engine asset's stand-in.
  struct OpenacreHash mesh;
  // If not empty, the engine draws its own asset of this name.
  struct OpenacreText engine_asset;
  // Added to a stand-in's positions before the transform.
  float stand_in_offset[3];
  // Where the x, y and z axes go, then the translation. It may shear.
  float transform[4][3];
  // Whether front faces become clockwise.
  bool mirrored;
  float bounds[2][3];
  // One of the cell's materials for each part of the mesh.
  const uint32_t *materials;
  size_t material_count;
  // A JSON object of the game's own keys and values; or empty.
  struct OpenacreText properties;
} OpenacreProp;

// An image, and how it is sampled.
typedef struct OpenacreTexture {
  // Its image asset; zeros if the material has no such texture.
  struct OpenacreHash image;
  uint32_t uv_set;
  // Along u and v: 0, repeat; 1, mirror; 2, clamp.
  uint8_t wrap[2];
  // Magnifying and minifying: 0, nearest; 1, linear.
  uint8_t filter[2];
  // These three are as in KHR_texture_transform.
  float offset[2];
  float rotation;
  float scale[2];
} OpenacreTexture;

// In glTF's metallic-roughness terms. Colours are linear.
typedef struct OpenacreMaterial {
  size_t struct_size;
  struct OpenacreText name;
  // If not empty, the engine's own material to draw with.
  struct OpenacreText engine_material;
  float base_color[4];
  float emissive[3];
  float metallic;
  float roughness;
  // 0, opaque; 1, mask; 2, blend.
  uint32_t alpha_mode;
  float alpha_cutoff;
  float normal_scale;
  float occlusion_strength;
  bool double_sided;
  bool unlit;
  // Base colour, metallic-roughness, normal, occlusion and emission.
  struct OpenacreTexture textures[5];
} OpenacreMaterial;

// One mip, ready to upload.
typedef struct OpenacreMip {
  size_t struct_size;
  OpenacreTextureFormat format;
  bool srgb;
  uint32_t width;
  uint32_t height;
  // How many mips the asset has. A finer level has one.
  uint32_t count;
  // Rows of blocks from the top, with no padding.
  struct OpenacreBytes data;
} OpenacreMip;

// A run of triangles that share a material.
typedef struct OpenacrePart {
  uint32_t first_triangle;
  uint32_t triangle_count;
} OpenacrePart;

// Buffers that are ready for a GPU. An attribute that the mesh lacks is null.
typedef struct OpenacreMeshAsset {
  size_t struct_size;
  size_t vertex_count;
  // 3 floats a vertex, from the mesh's centre.
  const float *positions;
  // 3 floats a vertex.
  const float *normals;
  // 4 floats a vertex, the last of which is the bitangent's sign.
  const float *tangents;
  // 2 floats a vertex: all of the first set, then the next.
  const float *uvs;
  size_t uv_set_count;
  // 4 floats a vertex.
  const float *colors;
  size_t triangle_count;
  // 3 a triangle, counter-clockwise from the front.
  const uint32_t *indices;
  const struct OpenacrePart *parts;
  size_t part_count;
  // How far it is from its model's full detail, in its own units.
  double error;
} OpenacreMeshAsset;

// The plants of one type in one cell.
typedef struct OpenacrePlantBatch {
  size_t struct_size;
  struct OpenacreText name;
  size_t plant_count;
  size_t lod_count;
  // Round every LOD, from a plant's root.
  float bounds[2][3];
  float fade_distance;
  float cull_distance;
} OpenacrePlantBatch;

// One level of detail of a plant: a mesh asset, or else an engine's.
typedef struct OpenacrePlantLod {
  size_t struct_size;
  struct OpenacreHash mesh;
  struct OpenacreText engine_asset;
  // It is drawn from this distance until the next one is.
  float distance;
  // Added to the mesh's positions, to put its root at the origin.
  float offset[3];
  // One of the cell's materials for each part of the mesh.
  const uint32_t *materials;
  size_t material_count;
} OpenacrePlantLod;

// A plant is scaled, rotated, then moved.
typedef struct OpenacrePlant {
  // The same in every bake.
  uint64_t id;
  float position[3];
  float rotation[4];
  float scale[3];
} OpenacrePlant;

typedef struct OpenacreDrawSettings {
  size_t struct_size;
  // How long one LOD takes to fade into another. With 0, every weight is 1. Default 0.25.
  float fade_seconds;
  // An instance keeps its LOD until it is this share further away than it need be. Default 0.1.
  float hysteresis;
  // The most tufts of grass that one update generates. With 0 there is no grass. Default 2,000.
  size_t tufts_per_update;
  // Multiplies the LOD and cull distances of plants and grass. With 0 there are none. Default 1.
  float foliage_distance;
} OpenacreDrawSettings;

typedef struct OpenacreCamera {
  size_t struct_size;
  struct OpenacreVec3 eye;
  // The columns of a matrix from metres from the eye to clip space, with any depth range. Default all
  // zeros, which sees in every direction.
  float view_projection[4][4];
  // Multiplies every LOD and cull distance. Default 1, for a screen 1,080 high at 60 degrees.
  float distance_scale;
  // How far wind moves a vertex of a plant of scale 1, in metres. Default 0.
  float sway;
} OpenacreCamera;

// 52 bytes, for a vertex buffer.
typedef struct OpenacreDrawInstance {
  // The rows of a matrix from the shape's own space to metres from the eye.
  float rows[3][4];
  // 1, unless it is fading. With a dither value d from 0 to 1, keep a pixel if d < weight, or if
  // weight < 0 and d >= 1 + weight.
  float weight;
} OpenacreDrawInstance;

// The instances of one LOD of one model: a mesh, an impostor, or else an engine's asset.
typedef struct OpenacreDraw {
  size_t struct_size;
  // Covers all but the instances.
  struct OpenacreHash id;
  OpenacreDrawKind kind;
  // Of a type of plant or grass.
  struct OpenacreText name;
  // A mesh that came with an ASSET or a LEVEL event; or zeros.
  struct OpenacreHash mesh;
  // Not 0 for an impostor. These three are what its shader takes.
  uint32_t impostor_frames;
  float impostor_sphere[4];
  bool impostor_hemisphere;
  struct OpenacreText engine_asset;
  // One for each part of the mesh, or an impostor's atlas.
  uint32_t material_count;
  // Whether front faces become clockwise.
  bool mirrored;
  // A plant's root in the shape's own space, and its height above that.
  float root[3];
  float height;
  const struct OpenacreDrawInstance *instances;
  size_t instance_count;
} OpenacreDraw;

// The ground of one cell in view.
typedef struct OpenacreGroundDraw {
  size_t struct_size;
  // The revision of the active cell whose terrain has the vertices.
  struct OpenacreHash cell;
  // Covers the indices.
  struct OpenacreHash id;
  // 3 a triangle.
  const uint32_t *indices;
  size_t triangle_count;
} OpenacreGroundDraw;

typedef struct OpenacreCollision {
  size_t struct_size;
  // Evenly spaced heights, row after row; null if there is no ground.
  const float *heights;
  uint32_t columns;
  uint32_t rows;
  // The x and z of the first sample, and of the last.
  float min[2];
  float max[2];
  size_t body_count;
  // 7 floats for each cylinder: the middle of its foot, the middle of its top, and its radius.
  const float *trunks;
  size_t trunk_count;
} OpenacreCollision;

// A body is scaled, rotated, then moved. It is never mirrored or sheared.
typedef struct OpenacreBody {
  size_t struct_size;
  struct OpenacreText name;
  // The asset that has its shapes.
  struct OpenacreHash shapes;
  float position[3];
  float rotation[4];
  float scale[3];
} OpenacreBody;

// Every kind has points and triangles, so treat one that you lack as a hull.
typedef struct OpenacreShape {
  size_t struct_size;
  OpenacreShapeKind kind;
  float center[3];
  float rotation[4];
  // The sides of the box round it.
  float size[3];
  const float *points;
  size_t point_count;
  const uint32_t *indices;
  size_t triangle_count;
} OpenacreShape;

// Its name lasts until the colliders change.
typedef struct OpenacreHit {
  OpenacreThing thing;
  // A body's or a trunk's place in its cell.
  size_t index;
  // A body's name.
  struct OpenacreText name;
  // A trunk's plant, or 0. An edit names it as "i%016llx".
  uint64_t plant;
  struct OpenacreHash cell;
  // How far the ray, or the sphere's centre, goes first.
  double distance;
  struct OpenacreVec3 position;
  struct OpenacreVec3 normal;
} OpenacreHit;

// More about the current EDITED event. It lasts as long as that does.
typedef struct OpenacreEdited {
  size_t struct_size;
  // Its place in the world's history, from 1.
  uint64_t number;
  // An edit with this id had been made already, so nothing was done.
  bool repeated;
  // A revision of the world that shows it.
  struct OpenacreHash world;
  // What a fracture left.
  size_t piece_count;
} OpenacreEdited;

// One piece of a broken prop. Its points count from `center`.
typedef struct OpenacrePiece {
  size_t struct_size;
  struct OpenacreVec3 center;
  double volume;
  // At most 64 points of its convex hull.
  const float *hull;
  size_t hull_point_count;
  size_t vertex_count;
  const float *positions;
  const float *normals;
  // Null if the prop had none.
  const float *uvs;
  size_t triangle_count;
  const uint32_t *indices;
  // For each triangle, the part of the prop's mesh whose material it has.
  const uint32_t *parts;
} OpenacrePiece;

// One edit of the current EDITS event. It lasts as long as that does.
typedef struct OpenacreEditEntry {
  size_t struct_size;
  uint64_t number;
  // How many edits the world has in all.
  uint64_t total;
  struct OpenacreText id;
  struct OpenacreText layer;
  struct OpenacreText op;
  // False if it is undone, switched off or stranded.
  bool applied;
  // Why it is stranded.
  struct OpenacreText problem;
  // The whole edit, as JSON; "null" from a daemon of 0.1.0.
  struct OpenacreText edit;
  // Who made it, and when, in milliseconds since 1970; empty and 0 if that is not known.
  struct OpenacreText author;
  uint64_t time;
} OpenacreEditEntry;

// More about the current PROPOSAL event. It lasts as long as that does.
typedef struct OpenacreProposal {
  size_t struct_size;
  // What the verdict names.
  uint64_t request;
  // A JSON object.
  struct OpenacreText edit;
} OpenacreProposal;

// Triangles to copy. Front faces are counter-clockwise, and vertices that coincide stay distinct.
typedef struct OpenacreMeshArrays {
  size_t struct_size;
  size_t vertex_count;
  // 3 a vertex.
  const double *positions;
  // 3 a vertex; may be null.
  const float *normals;
  // 2 a vertex; may be null.
  const float *uvs;
  size_t triangle_count;
  // 3 a triangle.
  const uint32_t *indices;
} OpenacreMeshArrays;

typedef struct OpenacreMeshInfo {
  size_t struct_size;
  size_t vertex_count;
  size_t triangle_count;
  bool closed;
  double area;
  // Of a closed mesh; negative if it is inside out.
  double volume;
  struct OpenacreVec3 min;
  struct OpenacreVec3 max;
} OpenacreMeshInfo;

// A mesh with its vertices split at seams, to draw. The arrays last until the mesh is asked again, or freed.
typedef struct OpenacreMeshBuffers {
  size_t struct_size;
  size_t vertex_count;
  const double *positions;
  // Generated where the mesh has none.
  const float *normals;
  // The first set, or null.
  const float *uvs;
  size_t triangle_count;
  const uint32_t *indices;
  const struct OpenacrePart *parts;
  // Each part's material; UINT32_MAX for none.
  const uint32_t *part_materials;
  size_t part_count;
} OpenacreMeshBuffers;

// Where an agent may go, and how paths are found.
typedef struct OpenacreQuerySettings {
  size_t struct_size;
  // A point is moved on to the navmesh from at most this far. Default 2.
  double snap_distance;
  // If not 0, only what has one of these flags is allowed: 1, walking; 2, drops; 4, jumps.
  uint16_t include_flags;
  uint16_t exclude_flags;
  // The shortest path, which ignores costs and links. By default it heeds both, and is within 3%.
  bool exact;
  // Go as near as can be to an end that cannot be reached.
  bool partial;
  // Add a point wherever the slope changes, so that the path lies on the ground.
  bool follow_surface;
  // What a metre of each area type costs. Default 1; infinity forbids it.
  float area_costs[64];
  // An `OpenacrePlanning`.
  uint32_t planning;
} OpenacreQuerySettings;

// An off-mesh link that leads from one of a path's points to the next.
typedef struct OpenacreLinkCrossing {
  uint32_t point;
  uint32_t user_id;
} OpenacreLinkCrossing;

// Its arrays last until the query's next path.
typedef struct OpenacrePath {
  size_t struct_size;
  OpenacreOutcome outcome;
  const struct OpenacreVec3 *points;
  size_t point_count;
  const struct OpenacreLinkCrossing *links;
  size_t link_count;
  // In metres, seen from above.
  double length;
  double cost;
} OpenacrePath;

// Where a ray stopped, or where the nearest wall is.
typedef struct OpenacreWallHit {
  size_t struct_size;
  // Whether there is a wall. A ray that meets none ends at its target.
  bool hit;
  struct OpenacreVec3 point;
  // Level, and into the walkable side.
  struct OpenacreVec3 normal;
} OpenacreWallHit;

// Names a tile. `face` is 0, except on a planet.
typedef struct OpenacreTileId {
  uint8_t face;
  int32_t x;
  int32_t z;
} OpenacreTileId;

// Its arrays last until the query's next route.
typedef struct OpenacreRoute {
  size_t struct_size;
  // If there is no way, the rest is empty.
  bool found;
  // The start, where it leaves each tile or area, the ends of links, and the end.
  const struct OpenacreVec3 *points;
  size_t point_count;
  // The tiles that it needs and the navmesh lacks, the first needed first.
  const struct OpenacreTileId *missing;
  size_t missing_count;
  // In metres along the points.
  double length;
  // An estimate of what the path will cost.
  double cost;
} OpenacreRoute;

// How an agent moves.
typedef struct OpenacreWalker {
  size_t struct_size;
  // Half the distance that it keeps from others. Default 0.6.
  double radius;
  // Default 2.
  double height;
  // Default 3.5.
  double speed;
  // Default 8.
  double acceleration;
  // Go on along the coarse route where tiles are not loaded. By default it waits for them.
  bool travels_unloaded;
} OpenacreWalker;

typedef struct OpenacreAgent {
  size_t struct_size;
  struct OpenacreVec3 position;
  struct OpenacreVec3 velocity;
  OpenacreActivity activity;
  // The user id of the link that it is on.
  uint32_t link;
} OpenacreAgent;

typedef struct OpenacreVolume {
  size_t struct_size;
  // An OpenacreVolumeKind.
  uint32_t kind;
  struct OpenacreVec3 position;
  struct OpenacreVec3 half_extents;
  double yaw;
  double radius;
  double height;
  const struct OpenacreVec3 *points;
  size_t point_count;
} OpenacreVolume;

// A way between two points that is not walked, such as a ladder.
typedef struct OpenacreLink {
  size_t struct_size;
  struct OpenacreVec3 start;
  struct OpenacreVec3 end;
  // Each end joins the navmesh within this distance. Default 1.
  double radius;
  // Comes back in paths.
  uint32_t user_id;
  // Default 1.
  uint16_t flags;
  uint8_t area;
  // Default true.
  bool two_way;
} OpenacreLink;

// In metres and degrees. docs/navmesh.md explains each, beside its name in Recast.
typedef struct OpenacreBuildSettings {
  size_t struct_size;
  double cell_size;
  double cell_height;
  double agent_height;
  double agent_radius;
  double agent_climb;
  double max_slope;
  double min_island_area;
  double region_merge_area;
  double max_edge_length;
  double max_edge_error;
  double detail_spacing;
  double detail_error;
  double max_drop;
  double max_jump;
  double link_spacing;
  // 0 for one tile round all the input; negative, the default, for 128 cells.
  double tile_size;
  struct OpenacreVec3 up;
  // With `is_planet`, up points away from here.
  struct OpenacreVec3 gravity_center;
  // An OpenacrePartition.
  uint32_t partition;
  uint32_t max_polygon_corners;
  uint8_t link_area;
  bool fill_solids;
  bool is_planet;
  double max_climb;
} OpenacreBuildSettings;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last failed call failed. It is never null, and lasts until the next one fails.
const char *openacre_last_error(void);

// The library's version, such as "0.1.0".
const char *openacre_version(void);

OpenacreStatus openacre_client_settings_defaults(struct OpenacreClientSettings *out);

// Ends the session. Cells, assets and receipts that the game has kept stay valid.
void openacre_client_free(struct OpenacreClient *client);

// Sleeps until there may be a reason to poll, or for `timeout` seconds: for tools and loading screens.
OpenacreStatus openacre_client_wait(struct OpenacreClient *client, double timeout);

OpenacreStatus openacre_client_progress(const struct OpenacreClient *client, struct OpenacreProgress *out);

// Sets a data layer to an OpenacreLayerState. An unknown name comes back as an ERROR event.
OpenacreStatus openacre_client_set_layer(struct OpenacreClient *client, const char *name, uint32_t state);

// Lowers the budget from the one in the settings; 0 restores that. What no longer fits is unloaded.
OpenacreStatus openacre_client_set_budget(struct OpenacreClient *client, uint64_t bytes);

// Asks for an entity by id, whether or not its cell is loaded. An ENTITY event answers.
OpenacreStatus openacre_client_find_entity(struct OpenacreClient *client, const char *id);

// Connects to "HOST:PORT" or "local:PATH" in the background, now and whenever the connection is lost.
// The daemon need not be running yet. `settings` may be null.
OpenacreStatus openacre_client_connect(const char *address,
                                       const struct OpenacreClientSettings *settings,
                                       struct OpenacreClient **out);

// Streams a baked folder with no daemon. `settings` may be null.
OpenacreStatus openacre_client_open(const char *folder,
                                    const struct OpenacreClientSettings *settings,
                                    struct OpenacreClient **out);

// The same, from the game's own storage.
OpenacreStatus openacre_client_open_storage(const struct OpenacreStorage *storage,
                                            const struct OpenacreClientSettings *settings,
                                            struct OpenacreClient **out);

// Bakes a world file into `folder`, which may take long, then streams it and takes edits with no daemon.
// They are kept in the world file's journal, or else in `journal` if that is not null.
OpenacreStatus openacre_client_open_live(const char *world_file,
                                         const char *folder,
                                         const char *journal,
                                         const struct OpenacreClientSettings *settings,
                                         struct OpenacreClient **out);

// Goes on with a later bake of the world. Only the cells that changed are loaded.
OpenacreStatus openacre_client_reopen(struct OpenacreClient *client, const char *folder);

OpenacreStatus openacre_observer_defaults(struct OpenacreObserver *out);

// Adds an observer, or replaces all its settings. It is sent with the next poll.
OpenacreStatus openacre_client_set_observer(struct OpenacreClient *client,
                                            const char *id,
                                            const struct OpenacreObserver *observer);

OpenacreStatus openacre_client_remove_observer(struct OpenacreClient *client, const char *id);

// Where one observer stands, whatever the others wait for.
OpenacreStatus openacre_client_observer_state(const struct OpenacreClient *client,
                                              const char *id,
                                              bool *ready,
                                              bool *blocked);

// Sends what has changed and queues what has arrived, `count` events in all. It never blocks.
// Call it once a frame, then take the events.
OpenacreStatus openacre_client_poll(struct OpenacreClient *client, size_t *count);

// Finishes the last event's step, and gives the next. With none left, its kind is NONE.
OpenacreStatus openacre_client_next_event(struct OpenacreClient *client, struct OpenacreEvent *out);

// Leaves the current event's step unfinished until the receipt is freed, which any thread may do.
// A daemon drops a client that keeps one for over a minute.
OpenacreStatus openacre_client_keep_receipt(struct OpenacreClient *client, struct OpenacreReceipt **out);

// Finishes the step.
void openacre_receipt_free(struct OpenacreReceipt *receipt);

// Frees the receipt, and says that its load could not be done. The cell is unloaded, and offered again later.
OpenacreStatus openacre_receipt_fail(struct OpenacreReceipt *receipt, const char *reason);

// Another handle to the same bytes, which the game owns. Nothing is copied.
OpenacreStatus openacre_cell_retain(const struct OpenacreCell *cell, struct OpenacreCell **out);

void openacre_cell_free(struct OpenacreCell *cell);

OpenacreStatus openacre_cell_info(const struct OpenacreCell *cell, struct OpenacreCellInfo *out);

// The section with a tag of four letters, your own included. It is aligned to 16 bytes.
OpenacreStatus openacre_cell_section(const struct OpenacreCell *cell, const char *tag, struct OpenacreBytes *out);

OpenacreStatus openacre_cell_entity(const struct OpenacreCell *cell, size_t index, struct OpenacreEntity *out);

// A handle, which the game owns, to an asset that one of the cell's props, plants, bodies or materials names.
OpenacreStatus openacre_cell_asset(const struct OpenacreCell *cell,
                                   struct OpenacreHash hash,
                                   struct OpenacreAsset **out);

OpenacreStatus openacre_asset_retain(const struct OpenacreAsset *asset, struct OpenacreAsset **out);

void openacre_asset_free(struct OpenacreAsset *asset);

OpenacreStatus openacre_asset_info(const struct OpenacreAsset *asset, struct OpenacreAssetInfo *out);

OpenacreStatus openacre_cell_drawing(const struct OpenacreCell *cell, struct OpenacreDrawing *out);

OpenacreStatus openacre_cell_terrain(const struct OpenacreCell *cell, struct OpenacreTerrain *out);

// Writes 3, 3 and 2 floats for each vertex into those of the arrays that are not null.
// The UVs run from 0 to 1 across the whole terrain. `capacity` counts vertices.
OpenacreStatus openacre_cell_copy_terrain_vertices(const struct OpenacreCell *cell,
                                                   float *positions,
                                                   float *normals,
                                                   float *uvs,
                                                   size_t capacity);

// Writes 3 indices for each triangle, counter-clockwise from above. `capacity` counts triangles.
OpenacreStatus openacre_cell_copy_terrain_triangles(const struct OpenacreCell *cell,
                                                    uint32_t *indices,
                                                    size_t capacity);

OpenacreStatus openacre_cell_paint_layer(const struct OpenacreCell *cell, size_t index, struct OpenacrePaintLayer *out);

OpenacreStatus openacre_cell_prop(const struct OpenacreCell *cell, size_t index, struct OpenacreProp *out);

OpenacreStatus openacre_cell_material(const struct OpenacreCell *cell, uint32_t index, struct OpenacreMaterial *out);

// A mip of an image or of a finer level; 0 is its largest. It fails for an original file.
OpenacreStatus openacre_asset_mip(const struct OpenacreAsset *asset, uint32_t index, struct OpenacreMip *out);

// Every index is checked, so call it once for each asset.
OpenacreStatus openacre_asset_mesh(const struct OpenacreAsset *asset, struct OpenacreMeshAsset *out);

OpenacreStatus openacre_cell_plant_batch(const struct OpenacreCell *cell, size_t batch, struct OpenacrePlantBatch *out);

OpenacreStatus openacre_cell_plant_lod(const struct OpenacreCell *cell,
                                       size_t batch,
                                       size_t index,
                                       struct OpenacrePlantLod *out);

// Unpacks a batch's plants.
OpenacreStatus openacre_cell_copy_plants(const struct OpenacreCell *cell,
                                         size_t batch,
                                         struct OpenacrePlant *plants,
                                         size_t capacity);

OpenacreStatus openacre_draw_settings_defaults(struct OpenacreDrawSettings *out);

// `settings` may be null.
OpenacreStatus openacre_draw_list_new(const struct OpenacreDrawSettings *settings, struct OpenacreDrawList **out);

void openacre_draw_list_free(struct OpenacreDrawList *list);

OpenacreStatus openacre_camera_defaults(struct OpenacreCamera *out);

// Culls the client's active cells and chooses their LODs. Call it once a frame, after taking all events.
// It fails once for a cell that is malformed, and lists all else all the same.
OpenacreStatus openacre_draw_list_update(struct OpenacreDrawList *list,
                                         const struct OpenacreClient *client,
                                         const struct OpenacreCamera *camera,
                                         float seconds,
                                         size_t *draw_count,
                                         size_t *ground_count);

OpenacreStatus openacre_draw_list_draw(const struct OpenacreDrawList *list, size_t index, struct OpenacreDraw *out);

OpenacreStatus openacre_draw_list_material(const struct OpenacreDrawList *list,
                                           size_t draw,
                                           uint32_t index,
                                           struct OpenacreMaterial *out);

// Hides or shows one prop of a cell's revision. The list is empty until its next update.
OpenacreStatus openacre_draw_list_set_hidden(struct OpenacreDrawList *list,
                                             struct OpenacreHash cell,
                                             size_t prop,
                                             bool hidden);

// Nearest first.
OpenacreStatus openacre_draw_list_ground(const struct OpenacreDrawList *list,
                                         size_t index,
                                         struct OpenacreGroundDraw *out);

// The functions that draw an impostor, in an OpenacreLanguage, to paste into shaders. They last for good.
OpenacreStatus openacre_impostor_shader(uint32_t language, struct OpenacreText *vertex, struct OpenacreText *fragment);

OpenacreStatus openacre_cell_collision(const struct OpenacreCell *cell, struct OpenacreCollision *out);

// The id of a trunk's plant, or 0 in a cell that 0.1.0 baked. An edit names it as "i%016llx".
OpenacreStatus openacre_cell_trunk_plant(const struct OpenacreCell *cell, size_t index, uint64_t *plant);

// Writes whether each of the heightfield's (columns - 1) * (rows - 1) squares is a hole.
OpenacreStatus openacre_cell_copy_holes(const struct OpenacreCell *cell, bool *holes, size_t capacity);

OpenacreStatus openacre_cell_body(const struct OpenacreCell *cell, size_t index, struct OpenacreBody *out);

OpenacreStatus openacre_asset_shape_count(const struct OpenacreAsset *asset, size_t *count);

OpenacreStatus openacre_asset_shape(const struct OpenacreAsset *asset, size_t index, struct OpenacreShape *out);

OpenacreStatus openacre_colliders_new(struct OpenacreColliders **out);

// A copy that shares the cells, for a thread to keep while the game goes on.
OpenacreStatus openacre_colliders_clone(const struct OpenacreColliders *colliders, struct OpenacreColliders **out);

void openacre_colliders_free(struct OpenacreColliders *colliders);

// Call it after every event. It attaches an activated cell, and detaches it again.
OpenacreStatus openacre_colliders_follow(struct OpenacreColliders *colliders, const struct OpenacreClient *client);

// The first of `things` that a moving sphere touches; with a radius of 0, that a ray meets. If there is
// none, the hit's `thing` is NONE.
OpenacreStatus openacre_colliders_cast(const struct OpenacreColliders *colliders,
                                       struct OpenacreVec3 origin,
                                       double radius,
                                       struct OpenacreVec3 direction,
                                       double max_distance,
                                       uint32_t things,
                                       struct OpenacreHit *hit);

// Writes what a sphere touches, in no order. `count` is how many there are, even if that is over `capacity`.
OpenacreStatus openacre_colliders_overlap(const struct OpenacreColliders *colliders,
                                          struct OpenacreVec3 center,
                                          double radius,
                                          struct OpenacreHit *hits,
                                          size_t capacity,
                                          size_t *count);

// The height of the highest ground at a point, as it has been dug; NaN if there is none.
OpenacreStatus openacre_colliders_ground_height(const struct OpenacreColliders *colliders,
                                                double x,
                                                double z,
                                                double *height);

// Changes the world for every client. `edit` is a JSON object, as in docs/live.md:
// {"id": "e1", "op": "subtract", "shape": {"sphere": {"center": [0, 0, 0], "radius": 4}}}
// An EDITED event answers, or an ERROR whose `edit` is the id. Until then it outlasts lost connections.
OpenacreStatus openacre_client_edit(struct OpenacreClient *client, const char *edit);

// Asks for at most 1,000 edits, from the one after number `after`. An EDITS event answers.
OpenacreStatus openacre_client_list_edits(struct OpenacreClient *client, uint64_t after);

OpenacreStatus openacre_client_edited(const struct OpenacreClient *client, struct OpenacreEdited *out);

OpenacreStatus openacre_client_edited_piece(const struct OpenacreClient *client,
                                            size_t index,
                                            struct OpenacrePiece *out);

// Ask for each index in turn, until NOT_FOUND.
OpenacreStatus openacre_client_listed_edit(const struct OpenacreClient *client,
                                           size_t index,
                                           struct OpenacreEditEntry *out);

// Gives a player a newer ticket, for this session and any later one.
OpenacreStatus openacre_client_renew_ticket(struct OpenacreClient *client, const char *token);

// For an operator: keeps a player's observers near `position`, or with null frees them.
OpenacreStatus openacre_client_pin(struct OpenacreClient *client,
                                   const char *player,
                                   const struct OpenacreVec3 *position);

// For an operator: asks for a PROPOSAL event of each edit by a player whose ticket has `approve`.
OpenacreStatus openacre_client_review_edits(struct OpenacreClient *client);

OpenacreStatus openacre_client_proposal(const struct OpenacreClient *client, struct OpenacreProposal *out);

// Approves a proposal if `refusal` is null. Otherwise that is what the player is told.
OpenacreStatus openacre_client_give_verdict(struct OpenacreClient *client, uint64_t request, const char *refusal);

// With null `arrays` the mesh is empty, as for a pipeline that makes its own.
OpenacreStatus openacre_mesh_new(const struct OpenacreMeshArrays *arrays, struct OpenacreMesh **out);

// Reads the whole scene of an OBJ, glTF, GLB, PLY or STL file.
OpenacreStatus openacre_mesh_read(const char *path, struct OpenacreMesh **out);

// Writes any of those formats, by its extension, whole or not at all.
OpenacreStatus openacre_mesh_write(const struct OpenacreMesh *mesh, const char *path);

OpenacreStatus openacre_mesh_clone(const struct OpenacreMesh *mesh, struct OpenacreMesh **out);

void openacre_mesh_free(struct OpenacreMesh *mesh);

// It reads every triangle.
OpenacreStatus openacre_mesh_info(const struct OpenacreMesh *mesh, struct OpenacreMeshInfo *out);

OpenacreStatus openacre_mesh_buffers(struct OpenacreMesh *mesh, struct OpenacreMeshBuffers *out);

// A copy of one piece, as after a fracture. Ask for each index in turn, until NOT_FOUND.
OpenacreStatus openacre_mesh_piece(const struct OpenacreMesh *mesh, size_t index, struct OpenacreMesh **out);

// Where a ray first meets the mesh, and that face's normal; or NOT_FOUND.
OpenacreStatus openacre_mesh_raycast(const struct OpenacreMesh *mesh,
                                     struct OpenacreVec3 origin,
                                     struct OpenacreVec3 direction,
                                     double max_distance,
                                     struct OpenacreVec3 *point,
                                     struct OpenacreVec3 *normal);

// An OpenacreOperation with a solid tool, in place: the cost follows the cut, not the mesh.
// The tool's material numbers are copied as they are.
OpenacreStatus openacre_mesh_boolean(struct OpenacreMesh *mesh, const struct OpenacreMesh *tool, uint32_t operation);

// Runs one step of a pipeline, such as {"op": "simplify", "ratio": 0.5}. `tool`, which may be null,
// is its `with`. After a failure the mesh is as it was.
OpenacreStatus openacre_mesh_apply(struct OpenacreMesh *mesh, const char *step, const struct OpenacreMesh *tool);

OpenacreStatus openacre_pipeline_read(const char *path, struct OpenacrePipeline **out);

// Parses TOML or JSON. Errors call it `path`, and its inputs' paths start from there.
OpenacreStatus openacre_pipeline_parse(const char *text, const char *path, struct OpenacrePipeline **out);

void openacre_pipeline_free(struct OpenacrePipeline *pipeline);

// `value` is JSON, such as "2.4". Null goes back to the pipeline's own.
OpenacreStatus openacre_pipeline_set_variable(struct OpenacrePipeline *pipeline, const char *name, const char *value);

// Copies the mesh.
OpenacreStatus openacre_pipeline_set_input(struct OpenacrePipeline *pipeline,
                                           const char *name,
                                           const struct OpenacreMesh *mesh);

// Turns `mesh` into the result; after a failure it is as it was. Only the steps that follow from a
// change run again, and `steps_run` counts them.
OpenacreStatus openacre_pipeline_run(struct OpenacrePipeline *pipeline, struct OpenacreMesh *mesh, size_t *steps_run);

// An empty navmesh that will follow a client's cells. Agent 0 is the world file's `[navmesh]`, and 1 its
// first `[[navmesh.agent]]`.
OpenacreStatus openacre_navmesh_new(size_t agent, struct OpenacreNavMesh **out);

// Call it after every event. It attaches an activated cell's tiles in place, and detaches them again.
// So the navmesh follows the client's data layers too.
OpenacreStatus openacre_navmesh_follow(struct OpenacreNavMesh *navmesh, const struct OpenacreClient *client);

// Copies and checks the bytes of a navmesh file.
OpenacreStatus openacre_navmesh_from_bytes(const uint8_t *bytes, size_t length, struct OpenacreNavMesh **out);

// Writes the navmesh file. With null `bytes` it only gives the `length`.
OpenacreStatus openacre_navmesh_copy_bytes(const struct OpenacreNavMesh *navmesh,
                                           uint8_t *bytes,
                                           size_t capacity,
                                           size_t *length);

// Writes 3 corners for each triangle of the surface, to draw it. With null `corners` it only gives the
// `count`. That and `capacity` count triangles.
OpenacreStatus openacre_navmesh_copy_triangles(const struct OpenacreNavMesh *navmesh,
                                               struct OpenacreVec3 *corners,
                                               size_t capacity,
                                               size_t *count);

void openacre_navmesh_free(struct OpenacreNavMesh *navmesh);

OpenacreStatus openacre_query_settings_defaults(struct OpenacreQuerySettings *out);

// `settings` may be null.
OpenacreStatus openacre_query_new(const struct OpenacreQuerySettings *settings, struct OpenacreQuery **out);

void openacre_query_free(struct OpenacreQuery *query);

// Where on the navmesh a point stands. Here and below, a point too far from it gives NOT_FOUND.
OpenacreStatus openacre_query_nearest(struct OpenacreQuery *query,
                                      const struct OpenacreNavMesh *navmesh,
                                      struct OpenacreVec3 point,
                                      struct OpenacreVec3 *nearest);

OpenacreStatus openacre_query_path(struct OpenacreQuery *query,
                                   const struct OpenacreNavMesh *navmesh,
                                   struct OpenacreVec3 start,
                                   struct OpenacreVec3 end,
                                   struct OpenacrePath *out);

// Sets up a search for `openacre_query_continue_path` to carry out. The query may answer anything but another path
// meanwhile.
OpenacreStatus openacre_query_begin_path(struct OpenacreQuery *query,
                                         const struct OpenacreNavMesh *navmesh,
                                         struct OpenacreVec3 start,
                                         struct OpenacreVec3 end);

// Takes `steps`, each about the work of looking across one polygon. The outcome is SEARCHING until the path is
// found. Tiles may change between calls; if one held the start or the end, that gives NOT_FOUND.
OpenacreStatus openacre_query_continue_path(struct OpenacreQuery *query,
                                            const struct OpenacreNavMesh *navmesh,
                                            size_t steps,
                                            struct OpenacrePath *out);

// Works out now, for every tile, the costs that this query's searches in two levels use. Otherwise each search
// works out those that it is the first to need.
OpenacreStatus openacre_query_prepare(const struct OpenacreQuery *query, const struct OpenacreNavMesh *navmesh);

// Much faster than finding the path.
OpenacreStatus openacre_query_is_reachable(struct OpenacreQuery *query,
                                           const struct OpenacreNavMesh *navmesh,
                                           struct OpenacreVec3 start,
                                           struct OpenacreVec3 end,
                                           bool *reachable);

// Walks straight towards `target`, seen from above, until it is reached or a wall is met.
OpenacreStatus openacre_query_raycast(struct OpenacreQuery *query,
                                      const struct OpenacreNavMesh *navmesh,
                                      struct OpenacreVec3 start,
                                      struct OpenacreVec3 target,
                                      struct OpenacreWallHit *out);

OpenacreStatus openacre_query_nearest_wall(struct OpenacreQuery *query,
                                           const struct OpenacreNavMesh *navmesh,
                                           struct OpenacreVec3 center,
                                           double radius,
                                           struct OpenacreWallHit *out);

// A frame's worth of movement, which slides along walls.
OpenacreStatus openacre_query_move(struct OpenacreQuery *query,
                                   const struct OpenacreNavMesh *navmesh,
                                   struct OpenacreVec3 start,
                                   struct OpenacreVec3 target,
                                   struct OpenacreVec3 *end);

// A point that can be walked to, within `radius` of `center`. The same `seed` gives the same point.
OpenacreStatus openacre_query_random_point(struct OpenacreQuery *query,
                                           const struct OpenacreNavMesh *navmesh,
                                           struct OpenacreVec3 center,
                                           double radius,
                                           uint64_t seed,
                                           struct OpenacreVec3 *point);

// Sums up every attached tile.
OpenacreStatus openacre_coarse_graph_new(const struct OpenacreNavMesh *navmesh, struct OpenacreCoarseGraph **out);

// Reads and checks what `openacre nav export --as coarse` writes.
OpenacreStatus openacre_coarse_graph_from_bytes(const uint8_t *bytes, size_t length, struct OpenacreCoarseGraph **out);

// Writes the stored form. With null `bytes` it only gives the `length`.
OpenacreStatus openacre_coarse_graph_copy_bytes(const struct OpenacreCoarseGraph *graph,
                                                uint8_t *bytes,
                                                size_t capacity,
                                                size_t *length);

// Takes in the attached tiles that digs, obstacles or layers have changed, and gives their `count`. Call it
// each frame: with no change it costs nothing.
OpenacreStatus openacre_coarse_graph_refresh(struct OpenacreCoarseGraph *graph,
                                             const struct OpenacreNavMesh *navmesh,
                                             size_t *count);

// Forgets a tile that the world no longer has.
OpenacreStatus openacre_coarse_graph_remove(struct OpenacreCoarseGraph *graph, struct OpenacreTileId tile);

void openacre_coarse_graph_free(struct OpenacreCoarseGraph *graph);

// A cheap route under the query's costs and flags. `navmesh` may be null, or hold any part of the world.
OpenacreStatus openacre_query_route(struct OpenacreQuery *query,
                                    const struct OpenacreCoarseGraph *graph,
                                    const struct OpenacreNavMesh *navmesh,
                                    struct OpenacreVec3 start,
                                    struct OpenacreVec3 end,
                                    struct OpenacreRoute *out);

OpenacreStatus openacre_walker_defaults(struct OpenacreWalker *out);

OpenacreStatus openacre_crowd_new(struct OpenacreCrowd **out);

void openacre_crowd_free(struct OpenacreCrowd *crowd);

// Adds an idle agent, which plans by the settings of `query`. `walker` may be null. Numbers count up
// from 1, and are never used again.
OpenacreStatus openacre_crowd_add(struct OpenacreCrowd *crowd,
                                  const struct OpenacreNavMesh *navmesh,
                                  const struct OpenacreQuery *query,
                                  struct OpenacreVec3 position,
                                  const struct OpenacreWalker *walker,
                                  uint64_t *agent);

OpenacreStatus openacre_crowd_remove(struct OpenacreCrowd *crowd, uint64_t agent);

// Sends an agent to a point, or with null stops it.
OpenacreStatus openacre_crowd_set_target(struct OpenacreCrowd *crowd,
                                         uint64_t agent,
                                         const struct OpenacreVec3 *target);

// Moves everyone on by `seconds`, from 0 to 10.
OpenacreStatus openacre_crowd_update(struct OpenacreCrowd *crowd,
                                     const struct OpenacreNavMesh *navmesh,
                                     double seconds);

// The same, in a world of which `navmesh` holds only a part. Agents plan on `graph`, and follow those routes as
// tiles come.
OpenacreStatus openacre_crowd_update_with(struct OpenacreCrowd *crowd,
                                          const struct OpenacreNavMesh *navmesh,
                                          const struct OpenacreCoarseGraph *graph,
                                          double seconds);

// The steps of planning that one update may take; what does not fit goes on in the next. 0 is the default: 3 for
// each agent, and at least 3,000.
OpenacreStatus openacre_crowd_set_budget(struct OpenacreCrowd *crowd, size_t steps);

// The steps of planning that the last update took.
OpenacreStatus openacre_crowd_steps_taken(const struct OpenacreCrowd *crowd, size_t *steps);

// Writes the tiles that an agent's route needs and `navmesh` lacks, the first needed first. With null `tiles` it
// only gives the `count`.
OpenacreStatus openacre_crowd_copy_missing(const struct OpenacreCrowd *crowd,
                                           const struct OpenacreNavMesh *navmesh,
                                           uint64_t agent,
                                           struct OpenacreTileId *tiles,
                                           size_t capacity,
                                           size_t *count);

OpenacreStatus openacre_crowd_agent(const struct OpenacreCrowd *crowd, uint64_t agent, struct OpenacreAgent *out);

OpenacreStatus openacre_geometry_new(struct OpenacreGeometry **out);

void openacre_geometry_free(struct OpenacreGeometry *geometry);

// Adds 3 coordinates a vertex and 3 indices a triangle, counter-clockwise from above. `areas`, which may
// be null, has each triangle's area type: 0 to 63, or 255 for what is never walked on.
OpenacreStatus openacre_geometry_add_triangles(struct OpenacreGeometry *geometry,
                                               const double *positions,
                                               size_t vertex_count,
                                               const uint32_t *indices,
                                               size_t triangle_count,
                                               const uint8_t *areas);

// Gives the floors in a volume an area type. With 255 it is a lasting obstacle.
OpenacreStatus openacre_geometry_add_volume(struct OpenacreGeometry *geometry,
                                            const struct OpenacreVolume *volume,
                                            uint8_t area);

OpenacreStatus openacre_link_defaults(struct OpenacreLink *out);

OpenacreStatus openacre_geometry_add_link(struct OpenacreGeometry *geometry, const struct OpenacreLink *link);

OpenacreStatus openacre_build_settings_defaults(struct OpenacreBuildSettings *out);

// As `openacre_obstacles_new_empty`. The geometry and the settings are not read, and may be null.
OpenacreStatus openacre_obstacles_new(const struct OpenacreGeometry *_geometry,
                                      const struct OpenacreBuildSettings *_settings,
                                      struct OpenacreObstacles **out);

// Builds on every core. `settings` may be null.
OpenacreStatus openacre_navmesh_build(const struct OpenacreGeometry *geometry,
                                      const struct OpenacreBuildSettings *settings,
                                      struct OpenacreNavMesh **out);

OpenacreStatus openacre_obstacles_new_empty(struct OpenacreObstacles **out);

void openacre_obstacles_free(struct OpenacreObstacles *obstacles);

OpenacreStatus openacre_obstacles_add(struct OpenacreObstacles *obstacles,
                                      const struct OpenacreVolume *volume,
                                      uint64_t *obstacle);

// The floor within the agent's radius of the volume stays, with this area type and these flags, so that
// each query's options decide who may pass. It is removed as an obstacle is.
OpenacreStatus openacre_obstacles_add_door(struct OpenacreObstacles *obstacles,
                                           const struct OpenacreVolume *volume,
                                           uint8_t area,
                                           uint16_t flags,
                                           uint64_t *obstacle);

OpenacreStatus openacre_obstacles_remove(struct OpenacreObstacles *obstacles, uint64_t obstacle);

// Brings up to `most_tiles` tiles of the navmesh up to date, those attached since the last call among them.
// `stale_tiles` are still out of date.
OpenacreStatus openacre_obstacles_update(struct OpenacreObstacles *obstacles,
                                         struct OpenacreNavMesh *navmesh,
                                         size_t most_tiles,
                                         size_t *stale_tiles);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* OPENACRE_H */
