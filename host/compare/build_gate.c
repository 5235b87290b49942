/* --fail-above for `run` and `report`: compares each build of --variant with the first. */
#include "bench/record/string_set.h"
#include "host/compare/compare.h"
#include "lib/libc.h"

struct collector {
    struct side side; /* the entries of all builds */
    struct sink *sink;
};

/* The verdict of an earlier gate is dropped, since this one replaces it. */
static bool collect_record(void *context, struct record *record, struct error *error)
{
    struct collector *collector = context;
    if (record->type == RECORD_COMPARISON || record->type == RECORD_CHANGE ||
        record->type == RECORD_TALLY)
        return true;
    return sink_write(collector->sink, record, error) &&
           side_add_record(&collector->side, record, error);
}

static bool is_baseline(const struct entry *entry)
{
    return *entry->build_name && strcmp(entry->build_name, entry->baseline_name) == 0;
}

/*
 * Leaves the entries of the other builds in `new`, and gives `old` a copy of each entry of the
 * baseline under each of their names. Returns false if there is no other build.
 */
static bool split_builds(struct side *old, struct side *new)
{
    struct entry *all = new->entries;
    size_t total = new->count;
    struct string_list names = {};
    new->entries = nullptr;
    new->count = 0;
    for (const struct entry *entry = all; entry < all + total; entry++) {
        if (!*entry->build_name || is_baseline(entry))
            continue;
        if (names.count < JOB_MAX_BUILDS * JOB_MAX_BUILDS)
            string_set_add(&new->arena, &names, entry->build_name);
        ARENA_PUSH(&new->arena, new->entries, new->count, *entry);
    }
    for (const struct entry *entry = all; entry < all + total; entry++) {
        for (size_t i = 0; is_baseline(entry) && i < names.count; i++) {
            old->name = entry->baseline_name;
            ARENA_PUSH(&old->arena, old->entries, old->count, *entry);
            old->entries[old->count - 1].build_name = names.items[i];
        }
    }
    if (names.count == 0)
        return false;
    old->name = arena_printf(&old->arena, "variant %s", old->name);
    new->name = names.count > 1 ? "each other variant"
                                : arena_printf(&new->arena, "variant %s", names.items[0]);
    return true;
}

int compare_gate_builds(struct job *job, record_producer *produce, struct sink *sink,
                        int *gate_status, struct error *error)
{
    *gate_status = EXIT_MEASURED;
    if (job->context == CONTEXT_RUN && job->build_count == 0) {
        error_set(error, "--fail-above needs --variant to name the builds to compare; for two "
                         "saved runs, use `barecount compare`");
        return EXIT_USAGE;
    }
    struct collector collector = {{.selected = &job->compare.names}, sink};
    int status = produce(job, &(struct sink){collect_record, &collector}, error);
    struct side *new = &collector.side, old = {.name = "", .machine = new->machine};
    struct error gate_error = {""};
    /* A failed kernel fails the gate by its own entry, and a failed run by `status`. */
    if (job->context == CONTEXT_REPORT)
        new->status = status;
    if (status != EXIT_USAGE && split_builds(&old, new)) {
        *gate_status = compare_sides(job, &old, new, sink, &gate_error);
    } else {
        *gate_status = EXIT_USAGE;
        error_set(&gate_error,
                  "--fail-above: the results have no variant to compare with the first");
    }
    if (status == EXIT_MEASURED)
        *error = gate_error;
    side_free(&old);
    side_free(new);
    return status;
}
