/* Decides whether a number changed, and whether its change passes the gate of --fail-above. */
#include "bench/stats/stats.h"
#include "host/compare/compare.h"

#include <math.h>

/*
 * Fractions of a value by which its interval is widened for errors that it does not cover. A busy
 * SMT sibling can double a noisy count, or lower an estimate by slowing its calibration. A
 * placement that was not tried can be a fifth faster or slower, so each of two sides gets a tenth.
 */
#define NOISY_OVERESTIMATE 0.5
#define NOISY_UNDERESTIMATE 0.25
#define PLACEMENT_ERROR 0.1

/* Two repeats differ by more than the sum of their uncertainties in at most 5% of pairs. With
 * normal errors, one exceeds the other by this multiple of that sum in under 1%. */
#define COVERAGE_FACTOR 1.25

double match_get_rise(const struct match *match)
{
    double old = match->old->quantity.value;
    return match->ratio ? (match->ratio->value - 1) * fabs(old) : match->new->quantity.value - old;
}

static enum change_kind get_change_kind(const struct match *match)
{
    const struct entry *old = match->old, *new = match->new;
    if (!has_value(old))
        return CHANGE_ADDED;
    if (!has_value(new))
        return new ? CHANGE_LOST : CHANGE_REMOVED;
    if (match->ratio && fabs(match->ratio->value - 1) <= match->ratio->uncertainty)
        return CHANGE_NONE;
    if (match->ratio)
        return match->ratio->value > 1 ? CHANGE_HIGHER : CHANGE_LOWER;
    if (fabs(new->quantity.value - old->quantity.value) <= MIN_VISIBLE_COUNT)
        return CHANGE_NONE;
    if (new->low > old->high)
        return CHANGE_HIGHER;
    return new->high < old->low ? CHANGE_LOWER : CHANGE_NONE;
}

void match_classify(struct match *match)
{
    match->kind = get_change_kind(match);
    match->has_percent = has_value(match->old) && has_value(match->new) &&
                         fabs(match->old->quantity.value) >= MIN_VISIBLE_COUNT;
}

/* A kernel's outputs have no per-placement values, so they are exempt. */
static bool needs_placements(const struct entry *entry)
{
    return !entry->has_spread && !entry->is_output;
}

/*
 * Returns how far the true value of `entry` may lie above its value if `is_above`, or else below.
 */
static double get_error_bound(const struct entry *entry, bool is_above)
{
    double value = entry->quantity.value, fraction = needs_placements(entry) ? PLACEMENT_ERROR : 0;
    if (entry->quantity.is_noisy)
        fraction = is_above ? NOISY_UNDERESTIMATE : NOISY_OVERESTIMATE;
    return (is_above ? entry->high - value : value - entry->low) + fraction * fabs(value);
}

/*
 * The runs' errors are independent, so they add in quadrature. The second term takes over where
 * they are large beside `limit`. It keeps the chance under 1% that a rise of 0 fails, or that one
 * of twice `limit` passes.
 */
static double get_margin(double old_error, double new_error, double limit)
{
    return MAX(stats_get_square_root(old_error * old_error + new_error * new_error),
               COVERAGE_FACTOR * (old_error + new_error) - limit);
}

static void set_outcome(struct match *match, enum gate_outcome outcome, const char *reason)
{
    match->outcome = outcome;
    match->reason = reason;
}

static const char *explain_undecided(const struct match *match)
{
    const struct entry *old = match->old, *new = match->new;
    if (match->ratio ? match->ratio->is_noisy : old->quantity.is_noisy || new->quantity.is_noisy)
        return "a result is noisy; measure again on an idle machine";
    if (!match->ratio && (needs_placements(old) || needs_placements(new)))
        return "a result has too few placements; use --placements 5, or pool three runs in a file";
    return "the interval of the change includes the threshold; measure again, or raise "
           "--fail-above";
}

static void gate_increase(struct match *match, double threshold)
{
    const struct entry *old = match->old, *new = match->new;
    double base = fabs(old->quantity.value), rise = match_get_rise(match);
    double limit = match->has_percent ? threshold * base : MAX(threshold * base, MIN_VISIBLE_COUNT);
    /* The comparison is of new with (1 + threshold) * old, which scales the old error too. */
    match->rise_low = rise - get_margin((1 + threshold) * get_error_bound(old, true),
                                        get_error_bound(new, false), limit);
    match->rise_high = rise + get_margin((1 + threshold) * get_error_bound(old, false),
                                         get_error_bound(new, true), limit);
    /* What disturbs both of a pair cancels, so a paired ratio's interval needs no widening. */
    if (match->ratio) {
        match->rise_low = rise - match->ratio->uncertainty * base;
        match->rise_high = rise + match->ratio->uncertainty * base;
    }
    if (match->kind == CHANGE_NONE)
        match->rise_low = MIN(match->rise_low, 0);
    if (match->rise_low > limit)
        set_outcome(match, GATE_FAIL, "the entire interval of the change is above the threshold");
    else if (old->is_bound)
        set_outcome(match, GATE_NOT_JUDGED, nullptr);
    else if (match->rise_high <= limit)
        set_outcome(match, GATE_PASS, nullptr);
    else
        set_outcome(match, GATE_UNDECIDED, explain_undecided(match));
}

/*
 * An emulated value cannot be compared with a real one, unless its event is exact under emulation.
 */
static bool is_comparable(const struct entry *a, const struct entry *b)
{
    return a->quantity.is_emulated == b->quantity.is_emulated ||
           event_is_exact_when_emulated(a->label);
}

static void gate_match(struct match *match, double threshold)
{
    const struct entry *old = match->old, *new = match->new;
    if (!new || !new->is_cost)
        return;
    if (new->has_failed)
        set_outcome(match, GATE_FAIL, "the kernel failed in the new run");
    else if (!has_value(new) && has_value(old))
        set_outcome(match, GATE_FAIL, "the new run has no value");
    else if (has_value(new) && has_value(old) && is_comparable(old, new))
        gate_increase(match, threshold);
}

static bool is_unmatched_cost(const struct entry *entry, const struct entry *counterpart)
{
    return !counterpart && has_value(entry) && entry->is_cost;
}

void gate_apply(const struct matches *matches, double threshold_percent)
{
    struct match *end = matches->items + matches->count;
    bool has_removed = false, has_added = false;
    for (struct match *match = matches->items; match < end; match++) {
        gate_match(match, threshold_percent / 100);
        has_removed |= is_unmatched_cost(match->old, match->new);
        has_added |= is_unmatched_cost(match->new, match->old);
    }
    /* A removed entry and an added one may be the same kernel under two names. */
    for (struct match *match = matches->items; has_removed && has_added && match < end; match++)
        if (is_unmatched_cost(match->old, match->new) || is_unmatched_cost(match->new, match->old))
            set_outcome(match, GATE_UNDECIDED,
                        "both runs have unmatched results; give a kernel the same name and "
                        "parameters in both");
}
