/* The hardware prefetchers, as --prefetch names them. */
#pragma once

#include "arch/switch_list.h"

enum prefetcher {
    PREFETCHER_L1_STREAM,
    PREFETCHER_L1_IP,
    PREFETCHER_L1_PAGE,
    PREFETCHER_L1_REGION,
    PREFETCHER_L2_STREAM,
    PREFETCHER_L2_ADJACENT,
    PREFETCHER_L2_AMP,
    PREFETCHER_L2_UP_DOWN,
    PREFETCHER_COUNT,
};

extern const char *const prefetcher_names[PREFETCHER_COUNT];

/*
 * Parses `list`, comma-separated items `on`, `off`, NAME=on and NAME=off, into `request`. A later
 * item overrides an earlier one. Returns false and sets `error` if an item is invalid.
 */
bool prefetch_parse(const char *list, struct switch_list *request, struct error *error);
