/* Merges the repeats of a measurement in one file, and gives each number its spread. */
#include "bench/record/schema.h"
#include "bench/stats/stats.h"
#include "host/compare/compare.h"
#include "lib/libc.h"

#include <math.h>

/* The minimum relative error of a value that is estimated from the clock. */
#define ESTIMATE_ERROR 0.005

int compare_within_subject(const struct entry *a, const struct entry *b)
{
    int order = strcmp(a->params, b->params);
    order = order ? order : strcmp(a->location, b->location);
    order = order ? order : strcmp(a->build_name, b->build_name);
    return order ? order : strcasecmp(a->label, b->label);
}

static int compare_entry_keys(const struct entry *a, const struct entry *b)
{
    int order = a->subject == b->subject ? 0 : strcmp(a->subject, b->subject);
    return order ? order : compare_within_subject(a, b);
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    int order = compare_entry_keys(a, b);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static bool is_repeat(const struct entry *a, const struct entry *b)
{
    return !strcmp(a->code_hash, b->code_hash) && !strcmp(a->method, b->method) && has_value(a) &&
           has_value(b);
}

/*
 * Selects the last of `count` `entries` and its repeats just before it, without the noisy ones if
 * any is clean. Moves them to the front, and returns their number.
 */
static size_t select_repeats(struct entry *entries, size_t count)
{
    size_t start = count - 1, selected_count = 0;
    bool has_clean = !entries[start].quantity.is_noisy;
    while (start > 0 && is_repeat(&entries[start - 1], &entries[count - 1]))
        has_clean |= !entries[--start].quantity.is_noisy;
    for (size_t i = start; i < count; i++)
        if (!has_clean || !entries[i].quantity.is_noisy)
            entries[selected_count++] = entries[i];
    return selected_count;
}

static bool depends_on_placement(const struct entry *entry)
{
    return entry->is_kernel && !entry->quantity.is_emulated &&
           !event_is_exact_when_emulated(entry->label);
}

/* Sets the spread of `pooled` from the sorted `values` of all its repeats. */
static void set_spread(struct entry *pooled, const double *values)
{
    double value = pooled->quantity.value, uncertainty = pooled->quantity.uncertainty;
    double half_width =
        MAX(uncertainty, pooled->quantity.is_estimate ? ESTIMATE_ERROR * fabs(value) : 0);
    /* The uncertainty of one placement adds to the range of all, and a combined one includes it. */
    double padding = pooled->is_combined ? 0 : uncertainty;
    pooled->low = MIN(value - half_width, values[0] - padding);
    pooled->high = MAX(value + half_width, values[pooled->value_count - 1] + padding);
    pooled->has_spread =
        !depends_on_placement(pooled) ||
        pooled->placement_count >= (pooled->is_combined ? 2 : MIN_PLACEMENTS_FOR_SPREAD);
}

static struct entry pool_repeats(const struct entry *entries, size_t count)
{
    struct entry pooled = entries[count - 1];
    for (const struct entry *entry = entries; entry < entries + count - 1; entry++) {
        pooled.value_count += entry->value_count;
        pooled.placement_count += entry->placement_count;
        pooled.is_combined &= entry->is_combined;
        quantity_merge_flags(&pooled.quantity, &entry->quantity);
    }
    double *values = xrealloc(nullptr, (pooled.value_count + count) * sizeof(*values));
    double *uncertainties = values + pooled.value_count, *end = values;
    for (size_t i = 0; i < count; i++) {
        end = mempcpy(end, entries[i].values, entries[i].value_count * sizeof(*values));
        uncertainties[i] = entries[i].quantity.uncertainty;
    }
    pooled.quantity.value = stats_get_median(values, pooled.value_count);
    /*
     * The errors of consecutive runs are correlated, so their number does not reduce the
     * uncertainty.
     */
    pooled.quantity.uncertainty = stats_get_median(uncertainties, count);
    set_spread(&pooled, values);
    free(values);
    return pooled;
}

void side_pool_repeats(struct side *side)
{
    if (side->count > 0)
        qsort(side->entries, side->count, sizeof(*side->entries), compare_entries);
    size_t kept_count = 0;
    for (size_t start = 0, end = 0; start < side->count; start = end) {
        struct entry *first = &side->entries[start];
        while (end < side->count && compare_entry_keys(first, &side->entries[end]) == 0)
            end++;
        side->entries[kept_count++] = pool_repeats(first, select_repeats(first, end - start));
    }
    side->count = kept_count;
}
