#include "host/results/record_upgrade.h"

#include "bench/metrics/shares.h"
#include "host/os/scoped.h"
#include "lib/libc.h"

/* The built-in figures that had another name or unit up to version 0.2.0. */
static const struct renamed_figure {
    const char *kernel, *old_name, *name;
    const char *unit; /* null if it is unchanged */
} renamed_figures[] = {
    {"branch/btb", "Taken jump", "Taken branch latency", nullptr},
    {"branch/btb", "Jumps at that speed", "L1 BTB entries", nullptr},
    {"branch/btb", "BTB, all levels", "Total BTB entries", ""},
    {"branch/history", "History", "Branch history", nullptr},
    {"branch/indirect", "Indirect jump", "Indirect predictor", nullptr},
    {"branch/penalty", "Misprediction", "Misprediction penalty", nullptr},
    {"branch/return-stack", "Return stack", "Return address stack", "entries"},
    {"core/integer-registers", "Integer registers in flight", "Integer rename registers", nullptr},
    {"core/load-queue", "Loads in flight", "Load queue", "entries"},
    {"core/move-elimination", "Moves are eliminated", "Move elimination", nullptr},
    {"core/rename", "Rename width", "Rename width", "per cycle"},
    {"core/store-queue", "Stores in flight", "Store queue", "entries"},
    {"core/vector-registers", "Vector registers in flight", "Vector rename registers", nullptr},
    {"core/warm-up", "Cold vectors take", "Vector warm-up slowdown", nullptr},
    {"core/warm-up-512", "Cold AVX-512 takes", "AVX-512 warm-up slowdown", nullptr},
    {"core/zero-idiom", "Xor with itself ends a chain", "Zeroing idiom", nullptr},
    {"frontend/decode", "Decode width", "Decode width", "per cycle"},
    {"frontend/fetch", "Fetch, 8 KiB", "Fetch bandwidth, 8K", nullptr},
    {"frontend/fetch", "Fetch, 128 KiB", "Fetch bandwidth, 128K", nullptr},
    {"frontend/fusion", "Compare and branch fuse", "Macro-op fusion", nullptr},
    {"memory/copy", "Copy, 16 KiB", "Copy bandwidth, 16K", nullptr},
    {"memory/copy", "Copy, 256 MiB", "Copy bandwidth, 256M", nullptr},
    {"memory/copy-nt", "Copy NT, 256 MiB", "Non-temporal copy", nullptr},
    {"memory/fence", "Full fence", "Memory fence", nullptr},
    {"memory/forward", "Failed forwarding", "Store forwarding stall", nullptr},
    {"memory/large-page", "TLB takes 2 MiB pages", "Huge pages in TLB", nullptr},
    {"memory/line", "Cache line", "Cache line size", nullptr},
    {"memory/page-walk", "Page walk", "Page walk latency", nullptr},
    {"memory/parallel", "Misses in flight", "Memory-level parallelism", nullptr},
    {"memory/prefetch", "Prefetched stride (to 256K)", "Stride prefetcher (to 256K)", nullptr},
    {"memory/read", "Read, 16 KiB", "Read bandwidth, 16K", nullptr},
    {"memory/read", "Read, 128 KiB", "Read bandwidth, 128K", nullptr},
    {"memory/read", "Read, 4 MiB", "Read bandwidth, 4M", nullptr},
    {"memory/read", "Read, 256 MiB", "Read bandwidth, 256M", nullptr},
    {"memory/ways-l1", "L1D ways", "L1D associativity", "ways"},
    {"memory/ways-l2", "L2 ways", "L2 associativity", "ways"},
    {"memory/write", "Write, 16 KiB", "Write bandwidth, 16K", nullptr},
    {"memory/write", "Write, 128 KiB", "Write bandwidth, 128K", nullptr},
    {"memory/write", "Write, 4 MiB", "Write bandwidth, 4M", nullptr},
    {"memory/write", "Write, 256 MiB", "Write bandwidth, 256M", nullptr},
    {"memory/write-nt", "Write NT, 256 MiB", "Non-temporal write", nullptr},
};

static void set_string_field(struct record *record, const char *key, const char *value)
{
    SCOPED_TEXT quoted = {};
    json_put_string(&quoted, nullptr, value);
    record_set_field(record, key, quoted.data);
}

/* The kernel must match too, since a user's figure may have any name. */
static void rename_figure(struct record *figure)
{
    const struct json *json = record_get_json(figure);
    for (size_t i = 0; i < ARRAY_SIZE(renamed_figures); i++) {
        const struct renamed_figure *renamed = &renamed_figures[i];
        if (strcmp(json_get_string(json, "kernel"), renamed->kernel) != 0 ||
            strcmp(json_get_string(json, "name"), renamed->old_name) != 0)
            continue;
        set_string_field(figure, "name", renamed->name);
        if (renamed->unit)
            set_string_field(figure, "unit", renamed->unit);
    }
}

void record_upgrade(struct record *record)
{
    if (record->type == RECORD_FIGURE)
        rename_figure(record);
    shares_enforce_range(record);
}
