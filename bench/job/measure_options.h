/* The options that control one measurement. The engine copies them by value to vary them. */
#pragma once

#include "arch/modes.h"
#include "bench/stats/stats.h"
#include "lib/string_list.h"

/* The value of a numeric option that the user left for the engine to choose. */
#define AUTOMATIC UINT64_MAX

/* Each enumeration is in the order of its option's choices. The first is the default. */
enum mode {
    MODE_MEASURE,
    MODE_PROFILE,
    MODE_TRACE,
    MODE_SCAN,
    MODE_INSTRUCTIONS,
    MODE_CACHE,
    MODE_COUNT
};
enum baseline { BASELINE_COPIES, BASELINE_EMPTY };
enum cache_state { CACHE_WARM, CACHE_COLD };
enum readings { READINGS_MEMORY, READINGS_REGISTERS };
enum ring { RING_DEFAULT, RING_0, RING_3 };
enum page_size { PAGES_AUTO, PAGES_4K, PAGES_2M, PAGES_1G };

struct measure_options {
    enum mode mode;
    struct string_list events;
    struct string_list event_groups; /* each {...} of -e, as written; `events` has its members */
    struct metrics *metrics;         /* from -m, or null */

    uint64_t unroll, loop_count, sample_count, warm_up_count; /* or AUTOMATIC */
    uint64_t align, align_offset;                             /* in bytes */
    bool has_explicit_alignment; /* the user gave --align or --align-offset */
    uint64_t period;             /* events per profile sample or cycles per trace point; or 0 */
    uint64_t placement_count;    /* or AUTOMATIC */
    unsigned placement_index;    /* selects the addresses; only the engine's copies set it */
    double timeout_seconds;
    double quiet_wait_seconds; /* limits each wait for undisturbed or settled samples */
    enum statistic statistic;
    enum baseline baseline;
    enum cache_state cache;
    enum readings readings;
    bool single, steady_state, raw;

    /* For `profile`. */
    bool precise, memory_access, branches;
    const char *address_range; /* the name of a buffer or a data symbol, or null */

    enum ring ring;
    enum page_size page_size;     /* of buffers */
    enum memory_type memory_type; /* of buffers */

    /* If not null, is called between samples. Returns a cancellation message, or null. */
    const char *(*poll_cancel)(void);
};

extern const struct measure_options default_measure_options;

/* Returns the subcommand that selects `mode`: "run", "profile" and so on. */
const char *mode_get_name(enum mode mode);
