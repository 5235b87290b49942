#include "arch/prefetch.h"

const char *const prefetcher_names[PREFETCHER_COUNT] = {
    "l1-stream", "l1-ip",       "l1-page", "l1-region",
    "l2-stream", "l2-adjacent", "l2-amp",  "l2-up-down",
};

bool prefetch_parse(const char *list, struct switch_list *request, struct error *error)
{
    static const struct switch_names names = {"prefetcher", prefetcher_names, PREFETCHER_COUNT,
                                              .has_wildcard = true};
    *request = (struct switch_list){.text = list};
    return switch_list_parse(list, &names, request, error);
}
