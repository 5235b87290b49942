#include "bench/engine/figure_evaluate.h"
#include "bench/kernel/cpu_property.h"
#include "bench/stats/stats.h"
#include "bench/stats/step_detection.h"
#include "lib/libc.h"

#define NO_AXIS SIZE_MAX
#define NO_STEP "no clear step"
#define NOT_MEASURED "the plan omits parameter values that the formula needs"
#define AMBIGUOUS "a parameter has several values, and the formula does not say which"

/* An event confirms a step if it grows by this factor, and by this much for each unit of work. */
#define CONFIRMING_FACTOR 1.5
#define CONFIRMING_COUNT 0.01

/* The relative uncertainty that each disagreeing result adds to a consensus. */
#define OUTLIER_UNCERTAINTY 0.125

/*
 * The errors of one kernel's results are correlated, so this fraction of their uncertainty
 * separates them.
 */
#define MIN_COMPARISON_MARGIN 0.5

struct evaluation {
    struct arena *arena;
    const struct kernel *kernel;
    size_t figure, axis;
    const struct figure_inputs *inputs;
    struct figure_value value;
};

/* The readings whose parameters equal the arguments of a call. */
struct selection {
    const struct figure_reading **readings;
    size_t count;
    struct quantity flags; /* of the arguments, or the reason that there are no readings */
};

static struct quantity make_missing(const char *reason)
{
    return (struct quantity){.reason = reason};
}

/*
 * Selects by the list that starts at `argument`, which gives the kernel's parameters in order,
 * omitting `skipped_param`.
 */
static struct selection select_readings(struct formula_scope *scope, const struct formula *argument,
                                        size_t skipped_param)
{
    const struct evaluation *e = scope->context;
    struct selection selection = {arena_alloc(e->arena, e->inputs->reading_count * sizeof(void *)),
                                  .count = e->inputs->reading_count};
    for (size_t i = 0; i < selection.count; i++)
        selection.readings[i] = &e->inputs->readings[i];
    for (size_t param = skipped_param == 0; argument && param < e->kernel->param_count;
         argument = argument->next, param += param + 1 == skipped_param ? 2 : 1) {
        struct quantity requested = formula_evaluate(argument, scope);
        quantity_merge_flags(&selection.flags, &requested);
        size_t kept_count = 0;
        for (size_t i = 0; i < selection.count; i++)
            if ((double)selection.readings[i]->params[param] == requested.value)
                selection.readings[kept_count++] = selection.readings[i];
        selection.count = kept_count;
    }
    if (selection.count == 0 && !selection.flags.reason)
        selection.flags.reason = NOT_MEASURED;
    return selection;
}

/* Returns true if the readings of `selection` differ in a parameter other than `ignored_param`. */
static bool is_ambiguous(const struct evaluation *e, const struct selection *selection,
                         size_t ignored_param)
{
    for (size_t i = 1; i < selection->count; i++)
        for (size_t param = 0; param < e->kernel->param_count; param++)
            if (param != ignored_param &&
                selection->readings[i]->params[param] != selection->readings[0]->params[param])
                return true;
    return false;
}

/*
 * Returns the curve of `selection`, and removes the readings that have no y. The first reading must
 * have one, or the rises could not be numbered.
 */
static struct curve build_curve(const struct evaluation *e, struct selection *selection)
{
    struct point *points = arena_alloc(e->arena, selection->count * sizeof(*points));
    size_t count = 0;
    if (!selection->flags.reason)
        selection->flags.reason = selection->readings[0]->y.reason;
    if (!selection->flags.reason && is_ambiguous(e, selection, e->axis))
        selection->flags.reason = AMBIGUOUS;
    for (size_t i = 0; i < selection->count && e->axis != NO_AXIS; i++) {
        const struct figure_reading *reading = selection->readings[i];
        struct point point = {(double)reading->params[e->axis], reading->y.value};
        if (count > 0 && point.x <= points[count - 1].x && !selection->flags.reason)
            selection->flags.reason = "the curve's parameter values must increase";
        if (reading->y.reason || selection->flags.reason)
            continue;
        selection->readings[count] = reading;
        points[count++] = point;
    }
    selection->count = count;
    return curve_analyze(e->arena, points, count, kernel_get_min_rise(e->kernel));
}

/*
 * Returns `value` with the flags of `plateau` alone, since points on a rise are inherently noisy.
 */
static struct quantity inherit_plateau_flags(const struct selection *selection,
                                             const struct plateau *plateau, double value,
                                             double uncertainty)
{
    struct quantity quantity = {value, .uncertainty = uncertainty};
    size_t noisy_count = 0;
    for (size_t i = plateau->first; i <= plateau->level_last; i++) {
        quantity_merge_flags(&quantity, &selection->readings[i]->y);
        noisy_count += selection->readings[i]->y.is_noisy;
    }
    quantity.is_noisy = 2 * noisy_count > plateau->level_last - plateau->first + 1;
    return quantity;
}

/*
 * The errors of a plateau's points are correlated, so their number does not lower the uncertainty.
 */
static double get_level_uncertainty(const struct evaluation *e, const struct selection *selection,
                                    const struct plateau *plateau)
{
    size_t count = plateau->level_last - plateau->first + 1;
    double *values = arena_alloc(e->arena, count * sizeof(*values));
    for (size_t i = 0; i < count; i++)
        values[i] = selection->readings[plateau->first + i]->y.uncertainty;
    return MAX(stats_get_median(values, count), plateau->uncertainty);
}

/*
 * Sets `median` to that of `event` where `low` < x <= `high`. Returns false if it was not counted
 * there.
 */
static bool get_event_median(const struct evaluation *e, const struct selection *selection,
                             size_t event, double low, double high, double *median)
{
    double *values = arena_alloc(e->arena, selection->count * sizeof(*values));
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct figure_reading *reading = selection->readings[i];
        double x = (double)reading->params[e->axis];
        if (x > low && x <= high && !reading->events[event].reason &&
            !reading->events[event].is_emulated)
            values[count++] = reading->events[event].value;
    }
    *median = count ? stats_get_median(values, count) : 0;
    return count > 0;
}

/* Records `x` as the figure's step, unless it has one, and checks whether an event confirms it. */
static void mark_step(struct evaluation *e, const struct selection *selection, double x)
{
    if (e->value.param)
        return;
    e->value.param = e->kernel->params[e->axis].name;
    e->value.step = x;
    for (size_t i = 0; i < e->kernel->confirmation_count && !e->value.event; i++) {
        double before, after;
        if (e->kernel->confirmations[i].figure != e->figure ||
            !get_event_median(e, selection, i, x / 4, x, &before) ||
            !get_event_median(e, selection, i, x, 2 * x, &after))
            continue;
        e->value.event = e->kernel->confirmations[i].event;
        e->value.is_confirmed = after > CONFIRMING_FACTOR * MAX(before, 0) + CONFIRMING_COUNT;
    }
}

/* Returns the x of the step, knee or climb `location` that follows `plateau`, and marks it. */
static struct quantity read_location(struct evaluation *e, const struct selection *selection,
                                     const struct plateau *plateau, struct curve_feature location)
{
    if (!location.is_distinct)
        return make_missing(NO_STEP);
    mark_step(e, selection, location.x);
    struct quantity x = inherit_plateau_flags(selection, plateau, location.x, location.uncertainty);
    x.is_noisy |= location.is_ragged;
    return x;
}

/*
 * Evaluates a `function` of the curve of `selection`. `k` is its first argument: the number of a
 * rise or plateau from 1 (0 for the last plateau), or the fraction of a climb.
 */
static struct quantity read_curve(struct evaluation *e, enum figure_function function, double k,
                                  struct selection *selection)
{
    struct curve curve = build_curve(e, selection);
    if (selection->flags.reason || curve.plateau_count == 0)
        return make_missing(selection->flags.reason ?: NO_STEP);
    if (function == FUNCTION_RISES)
        return inherit_plateau_flags(selection, curve.plateaus, (double)curve.rise_count, 0);
    if (function == FUNCTION_CLIMB)
        return read_location(e, selection, curve.plateaus,
                             curve_find_climb(&curve, k, kernel_get_min_rise(e->kernel)));
    bool is_last_plateau = function == FUNCTION_LEVEL && k == 0;
    if (!is_last_plateau && (k < 1 || k > (double)curve.rise_count))
        return make_missing(NO_STEP);
    size_t index = is_last_plateau ? curve.plateau_count - 1 : (size_t)k - 1;
    const struct plateau *plateau = &curve.plateaus[index];
    if (function == FUNCTION_LEVEL)
        return inherit_plateau_flags(selection, plateau, plateau->level,
                                     get_level_uncertainty(e, selection, plateau));
    const struct rise *rise = &curve.rises[index];
    return read_location(e, selection, plateau,
                         function == FUNCTION_STEP ? rise->step : rise->knee);
}

/*
 * Returns the greatest of `count` `candidates`, or the least if `sign` is -1. A noisy one is
 * replaced by the best clean one within its uncertainty, whose own uncertainty then covers their
 * distance.
 */
static struct quantity select_extreme(const struct quantity *candidates, size_t count, double sign)
{
    const struct quantity *best = candidates, *clean = nullptr;
    for (const struct quantity *next = candidates; next < candidates + count; next++) {
        if (!next->reason && (best->reason || sign * next->value > sign * best->value))
            best = next;
        if (!next->reason && !next->is_noisy &&
            (!clean || sign * next->value > sign * clean->value))
            clean = next;
    }
    if (!clean || sign * (best->value - clean->value) > best->uncertainty)
        return *best;
    struct quantity extreme = *clean;
    extreme.uncertainty = MAX(extreme.uncertainty, sign * (best->value - clean->value));
    return extreme;
}

/*
 * Returns work per second. Each reading uses its own clock, which wide vectors lower on some cores.
 */
static struct quantity get_rate(const struct figure_reading *reading)
{
    struct quantity rate = reading->hz, y = reading->y;
    quantity_merge_flags(&rate, &y);
    if (!rate.reason && y.value <= 0)
        rate.reason = "the kernel is too short to time";
    if (rate.reason)
        return rate;
    rate.uncertainty = MAX(rate.uncertainty, rate.value * y.uncertainty / y.value) / y.value;
    rate.value /= y.value;
    return rate;
}

static struct quantity find_extreme(const struct evaluation *e, const struct selection *selection,
                                    enum figure_function function)
{
    struct quantity *candidates = arena_alloc(e->arena, selection->count * sizeof(*candidates));
    for (size_t i = 0; i < selection->count; i++)
        candidates[i] = function == FUNCTION_RATE ? get_rate(selection->readings[i])
                                                  : selection->readings[i]->y;
    return select_extreme(candidates, selection->count, function == FUNCTION_LOWEST ? -1 : 1);
}

static struct quantity read_output(const struct evaluation *e, const struct figure_reading *reading,
                                   const char *name)
{
    size_t i = 0;
    while (strcasecmp(e->kernel->outputs[i].name, name) != 0)
        i++;
    return reading->outputs[i];
}

/*
 * Returns the most frequent positive value of the output `name`, which must occur at least twice.
 * Ties go to the smallest.
 */
static struct quantity find_consensus(const struct evaluation *e, const struct selection *selection,
                                      const char *name)
{
    struct quantity best = make_missing(selection->readings[0]->y.reason ?: NO_STEP);
    size_t best_count = 1, positive_count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        struct quantity output = read_output(e, selection->readings[i], name);
        if (output.reason || output.value <= 0)
            continue;
        size_t count = 0;
        for (size_t j = 0; j < selection->count; j++)
            count += read_output(e, selection->readings[j], name).value == output.value;
        positive_count++;
        if (count > best_count || (count == best_count && output.value < best.value)) {
            best = output;
            best_count = count;
        }
    }
    if (!best.reason)
        best.uncertainty = best.value * OUTLIER_UNCERTAINTY * (double)(positive_count - best_count);
    return best;
}

/*
 * Evaluates `call`, a `function` of the kernel's results. Relies on the order of enum
 * figure_function.
 */
static struct quantity read_results(struct formula_scope *scope, enum figure_function function,
                                    const struct formula *call)
{
    struct evaluation *e = scope->context;
    bool uses_curve = function <= FUNCTION_RISES, has_index = function <= FUNCTION_LEVEL;
    struct quantity k = has_index ? formula_evaluate(call->operands, scope) : (struct quantity){};
    struct selection selection = select_readings(
        scope, has_index || function >= FUNCTION_OUTPUT ? call->operands->next : call->operands,
        uses_curve ? e->axis : NO_AXIS);
    quantity_merge_flags(&selection.flags, &k);
    if (selection.flags.reason)
        return selection.flags;
    struct quantity result = selection.readings[0]->y;
    if (uses_curve)
        result = read_curve(e, function, k.value, &selection);
    else if (function >= FUNCTION_LOWEST && function <= FUNCTION_RATE)
        result = find_extreme(e, &selection, function);
    else if (function == FUNCTION_CONSENSUS)
        result = find_consensus(e, &selection, call->operands->text);
    else if (is_ambiguous(e, &selection, NO_AXIS))
        result = make_missing(AMBIGUOUS);
    else if (function == FUNCTION_OUTPUT && !result.reason)
        result = read_output(e, selection.readings[0], call->operands->text);
    quantity_merge_flags(&result, &selection.flags);
    return result;
}

static struct quantity find_figure(const struct evaluation *e, const char *name)
{
    for (size_t i = e->inputs->figure_count; i-- > 0;)
        if (strcasecmp(e->inputs->figures[i].name, name) == 0)
            return e->inputs->figures[i].quantity;
    return make_missing(
        arena_printf(e->arena, "the formula needs the figure '%s' of an earlier kernel", name));
}

static struct quantity call_function(struct formula_scope *scope, const struct formula *call)
{
    const struct evaluation *e = scope->context;
    enum figure_function function = figure_find_function(call->text);
    uint64_t claim;
    if (function == FUNCTION_UNKNOWN)
        return make_missing(call->operands->text);
    if (function == FUNCTION_FIGURE)
        return find_figure(e, call->operands->text);
    if (function == FUNCTION_MARGIN) {
        struct quantity margin = formula_evaluate(call->operands, scope);
        margin.uncertainty = __builtin_fabs(margin.value);
        margin.value = 0;
        return margin;
    }
    if (function != FUNCTION_CLAIM)
        return read_results(scope, function, call);
    cpu_property_find(e->inputs->cpu, call->operands->text, &claim);
    return (struct quantity){.value = (double)claim};
}

/* Returns the median core clock of the readings, with their spread as the uncertainty. */
static struct quantity find_hz(const struct evaluation *e)
{
    double *values = arena_alloc(e->arena, e->inputs->reading_count * sizeof(*values));
    struct quantity hz = e->inputs->readings[0].hz;
    size_t count = 0;
    for (size_t i = 0; i < e->inputs->reading_count; i++) {
        const struct quantity *reading_hz = &e->inputs->readings[i].hz;
        if (reading_hz->reason)
            continue;
        hz = hz.reason || hz.is_noisy ? *reading_hz : hz;
        values[count++] = reading_hz->value;
    }
    if (count > 0) {
        hz.value = stats_get_median(values, count);
        hz.uncertainty = MAX(hz.uncertainty, (values[count * 3 / 4] - values[count / 4]) / 2);
    }
    return hz;
}

static struct quantity resolve_name(struct formula_scope *scope, const char *name)
{
    const struct evaluation *e = scope->context;
    const struct figure_reading *readings = e->inputs->readings;
    for (size_t param = 0; param < e->kernel->param_count; param++) {
        if (strcasecmp(e->kernel->params[param].name, name) != 0)
            continue;
        for (size_t i = 1; i < e->inputs->reading_count; i++)
            if (readings[i].params[param] != readings[0].params[param])
                return make_missing(AMBIGUOUS);
        return (struct quantity){.value = (double)readings[0].params[param]};
    }
    if (strcasecmp(name, "isolated") == 0)
        return (struct quantity){.value = e->inputs->is_isolated};
    return find_hz(e);
}

struct figure_value figure_evaluate(struct arena *arena, const struct kernel *kernel, size_t figure,
                                    size_t axis, const struct figure_inputs *inputs)
{
    struct evaluation e = {arena, kernel, figure, axis, .inputs = inputs};
    struct error error;
    const struct formula *formula = figure_parse(arena, kernel, &kernel->figures[figure], &error);
    if (!formula)
        return (struct figure_value){.quantity.reason = arena_printf(arena, "%s", error.message)};
    struct formula_scope scope = {resolve_name, call_function, .context = &e,
                                  .min_comparison_margin = MIN_COMPARISON_MARGIN};
    struct quantity quantity = formula_evaluate(formula, &scope);
    e.value.quantity = quantity;
    return quantity.reason ? (struct figure_value){.quantity = quantity} : e.value;
}
