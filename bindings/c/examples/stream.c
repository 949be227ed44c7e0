/* Streams the cells round a point, and prints the ground of each as it is shown.
 *
 *   stream HOST:PORT|FOLDER X Z
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "openacre.h"

static void check(OpenacreStatus status) {
    if (status != OPENACRE_STATUS_OK) {
        fprintf(stderr, "%s\n", openacre_last_error());
        exit(1);
    }
}

static void show(const OpenacreCell *cell) {
    OpenacreCellInfo info = OPENACRE_STRUCT(OpenacreCellInfo);
    OpenacreDrawing drawing = OPENACRE_STRUCT(OpenacreDrawing);
    check(openacre_cell_info(cell, &info));
    check(openacre_cell_drawing(cell, &drawing));
    printf("show %.*s: %zu props", (int)info.id.length, info.id.data, drawing.prop_count);
    if (drawing.has_terrain) {
        /* These arrays are the mapped file itself. */
        OpenacreTerrain ground = OPENACRE_STRUCT(OpenacreTerrain);
        check(openacre_cell_terrain(cell, &ground));
        size_t column = ground.columns / 2, row = ground.rows / 2;
        printf(", %zu triangles through %.3f %.3f %.3f", ground.triangle_count, info.origin.x + ground.xs[column],
               info.origin.y + ground.heights[row * ground.columns + column], info.origin.z + ground.zs[row]);
    }
    printf("\n");
}

static void run_frame(OpenacreClient *client) {
    OpenacreEvent event = OPENACRE_STRUCT(OpenacreEvent);
    check(openacre_client_poll(client, NULL));
    do {
        check(openacre_client_next_event(client, &event));
        switch (event.kind) {
        case OPENACRE_EVENT_KIND_ACTIVATE:
            show(event.cell);
            break;
        case OPENACRE_EVENT_KIND_DEACTIVATE:
            printf("hide %.*s\n", (int)event.text.length, event.text.data);
            break;
        case OPENACRE_EVENT_KIND_DISCONNECTED:
        case OPENACRE_EVENT_KIND_ERROR:
            fprintf(stderr, "%.*s\n", (int)event.text.length, event.text.data);
            break;
        default:
            break;
        }
    } while (event.kind != OPENACRE_EVENT_KIND_NONE);
}

int main(int count, char **arguments) {
    if (count != 4) {
        fprintf(stderr, "usage: stream HOST:PORT|FOLDER X Z\n");
        return 2;
    }
    OpenacreClientSettings settings = OPENACRE_STRUCT(OpenacreClientSettings);
    check(openacre_client_settings_defaults(&settings));
    settings.resident_bytes = 256 << 20;

    OpenacreClient *client;
    bool is_address = strchr(arguments[1], ':') && !strpbrk(arguments[1], "/\\");
    check((is_address ? openacre_client_connect : openacre_client_open)(arguments[1], &settings, &client));

    OpenacreObserver player = OPENACRE_STRUCT(OpenacreObserver);
    check(openacre_observer_defaults(&player));
    player.position = (OpenacreVec3){atof(arguments[2]), 0, atof(arguments[3])};
    check(openacre_client_set_observer(client, "player", &player));

    OpenacreProgress progress = OPENACRE_STRUCT(OpenacreProgress);
    for (time_t start = time(NULL); !progress.idle && difftime(time(NULL), start) < 30;) {
        check(openacre_client_wait(client, 0.1)); /* A game draws its frame instead. */
        run_frame(client);
        check(openacre_client_progress(client, &progress));
    }
    openacre_client_free(client);
    return progress.ready ? 0 : 1;
}
