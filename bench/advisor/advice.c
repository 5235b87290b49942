#include "bench/advisor/advice.h"

#include "bench/record/params.h"
#include "bench/record/schema.h"
#include "bench/record/string_set.h"
#include "lib/libc.h"

#define OVERVIEW "overview"

static const char *const figure_lists[] = {"metrics", "counts", "inputs", "outputs", "params"};

/* The state of applying `rules` to one `result`. */
struct analysis {
    struct arena arena;
    const struct rules *rules;
    const struct json *result;
    struct formula_scope scope;
    struct quantity *lets;
    const struct json *lists[ARRAY_SIZE(figure_lists)]; /* the first item of each */
    struct quantity *inputs;
    bool *was_read; /* for each input, whether a formula has used it */

    const struct rule *verdict;
    struct quantity flags;
    const char *reason; /* why the last undecided built-in verdict rule has no value */
    struct string_list figures, suggestions, next_runs, undecided;
};

/*
 * Returns the metric, count, input, output or parameter `name` of `result`, or null. Comparing the
 * first letters, folded to lower case, avoids most calls of strcasecmp().
 */
static const struct json *find_figure(const struct analysis *analysis, const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(figure_lists); i++)
        for (const struct json *figure = analysis->lists[i]; figure; figure = figure->next)
            if ((figure->key[0] | ' ') == (name[0] | ' ') && strcasecmp(figure->key, name) == 0)
                return figure;
    bool is_ring = (name[0] | ' ') == 'r' && strcasecmp(name, "ring") == 0;
    return is_ring ? json_get(analysis->result, "ring") : nullptr;
}

/* Returns "`name`: `reason`". It avoids printf(), since every result may have many reasons. */
static const char *prefix_reason(struct arena *arena, const char *name, const char *reason)
{
    size_t name_length = strlen(name), reason_length = strlen(reason);
    char *joined = arena_alloc(arena, name_length + sizeof(": ") + reason_length);
    memcpy(joined, name, name_length + 1);
    memcpy(joined + name_length, ": ", sizeof(": "));
    memcpy(joined + name_length + 2, reason, reason_length + 1);
    return joined;
}

/* Returns the value in the result that is called `name`. A percentage becomes a fraction. */
static struct quantity read_input(struct analysis *analysis, const char *name)
{
    const struct json *figure = find_figure(analysis, name);
    if (!figure)
        return (struct quantity){.reason = rules_get_symbol(name)->not_measured};
    if (figure->type == JSON_NUMBER)
        return (struct quantity){.value = figure->number};
    struct quantity value = quantity_read(analysis->result, figure);
    if (!value.reason && strcmp(json_get_string(figure, "unit"), "%") == 0) {
        if (__builtin_fabs(value.value - 50) > 50 + SHARE_TOLERANCE)
            value.reason =
                json_get_integer(figure, "topdown") == 1 ? SHARE_INCONSISTENT : SHARE_OUT_OF_RANGE;
        value.value /= 100;
        value.uncertainty /= 100;
    }
    if (value.reason)
        value.reason = prefix_reason(&analysis->arena, name, value.reason);
    return value;
}

static void read_inputs(struct analysis *analysis)
{
    const struct string_list *names = &analysis->rules->inputs;
    for (size_t i = 0; i < ARRAY_SIZE(figure_lists); i++)
        analysis->lists[i] = json_first(json_get(analysis->result, figure_lists[i]));
    analysis->inputs = arena_alloc(&analysis->arena, names->count * sizeof(*analysis->inputs));
    analysis->was_read = arena_alloc(&analysis->arena, names->count);
    for (size_t i = 0; i < names->count; i++)
        analysis->inputs[i] = read_input(analysis, names->items[i]);
}

static struct quantity resolve_name(struct formula_scope *scope, const char *name)
{
    const struct analysis *analysis = scope->context;
    const struct rule_symbol *symbol = rules_get_symbol(name);
    if (symbol->is_let)
        return analysis->lets[symbol->index];
    analysis->was_read[symbol->index] = true;
    return analysis->inputs[symbol->index];
}

/* Implements has(NAME), which is 1 if NAME has a value. */
static struct quantity call_has(struct formula_scope *scope, const struct formula *call)
{
    return (struct quantity){.value = !formula_evaluate(call->operands, scope).reason};
}

/*
 * Returns true if a let should try its next alternative. If top-down level 1 is inconsistent,
 * cruder metrics from the same run are no more reliable.
 */
static bool needs_fallback(const struct quantity *value)
{
    return value->reason && !strstr(value->reason, SHARE_INCONSISTENT);
}

static void evaluate_lets(struct analysis *analysis)
{
    const struct rules *rules = analysis->rules;
    analysis->lets = arena_alloc(&analysis->arena, rules->let_count * sizeof(*analysis->lets));
    for (size_t i = 0; i < rules->let_count; i++) {
        const struct formula_list *formulas = &rules->lets[i].alternatives;
        for (size_t j = 0; j < formulas->count && (!j || needs_fallback(&analysis->lets[i])); j++) {
            struct quantity value = formula_evaluate(formulas->items[j], &analysis->scope);
            if (!j || !value.reason)
                analysis->lets[i] = value;
        }
    }
}

/*
 * Returns the conjunction of `conditions`. It is false if any is false, even if others have no
 * value.
 */
static struct quantity evaluate_conditions(struct analysis *analysis,
                                           const struct formula_list *conditions)
{
    struct quantity conjunction = {.value = 1};
    for (size_t i = 0; i < conditions->count; i++) {
        struct quantity condition = formula_evaluate(conditions->items[i], &analysis->scope);
        if (!condition.reason && condition.value == 0)
            return condition;
        quantity_merge_flags(&conjunction, &condition);
    }
    return conjunction;
}

/* Suggests running `measurement`, unless the result already includes it. */
static void add_run(struct analysis *analysis, const char *measurement)
{
    JSON_EACH (measured, json_get(analysis->result, "measurements"))
        if (measured->type == JSON_STRING && strcasecmp(measured->string, measurement) == 0)
            return;
    /* A user's file may include the overview. It includes only parts of other measurements. */
    JSON_EACH (metric,
               strcmp(measurement, OVERVIEW) ? nullptr : json_get(analysis->result, "metrics"))
        if (strcmp(json_get_string(metric, "measurement"), OVERVIEW) == 0)
            return;
    string_set_add(&analysis->arena, &analysis->next_runs, measurement);
}

static void apply_rule(struct analysis *analysis, const struct rule *rule)
{
    for (size_t i = 0; i < rule->figures.count; i++)
        string_set_add(&analysis->arena, &analysis->figures, rule->figures.items[i]);
    for (size_t i = 0; i < rule->suggestions.count; i++)
        string_set_add(&analysis->arena, &analysis->suggestions, rule->suggestions.items[i]);
    for (size_t i = 0; i < rule->next_runs.count; i++)
        add_run(analysis, rule->next_runs.items[i]);
}

/*
 * Records that `rule` could not be evaluated for `reason`, and suggests the measurements it needs.
 */
static void add_undecided(struct analysis *analysis, const struct rule *rule, const char *reason)
{
    if (!rule->is_builtin)
        string_set_add(&analysis->arena, &analysis->undecided,
                       arena_printf(&analysis->arena, "%s: %s", rule->location, reason));
    if (rule->is_builtin && rule->verdict) {
        if (!analysis->reason)
            add_run(analysis, OVERVIEW);
        analysis->reason = reason;
    }
    for (size_t i = 0; i < rule->requirements.count; i++)
        add_run(analysis, rule->requirements.items[i]);
}

/*
 * Applies the first verdict rule that matches if `is_verdict_pass`, and else every hint that
 * matches. The user's rules come first.
 */
static void match_rules(struct analysis *analysis, bool is_verdict_pass)
{
    const struct rules *rules = analysis->rules;
    for (size_t i = 0; i < rules->rule_count && !(is_verdict_pass && analysis->verdict); i++) {
        const struct rule *rule = &rules->rules[(i + rules->builtin_count) % rules->rule_count];
        if (is_verdict_pass != (rule->verdict != nullptr))
            continue;
        struct quantity match = evaluate_conditions(analysis, &rule->conditions);
        if (match.reason) {
            add_undecided(analysis, rule, match.reason);
        } else if (match.value != 0) {
            if (is_verdict_pass) {
                analysis->verdict = rule;
                analysis->flags = match;
            }
            apply_rule(analysis, rule);
        }
    }
}

static void write_verdict(struct analysis *analysis, struct text *out)
{
    const struct rule *rule = analysis->verdict;
    if (!rule) {
        json_put_string(out, "reason", analysis->reason ?: "no rule matches");
        return;
    }
    bool is_uncertain = false;
    for (size_t i = 0; i < rule->caveats.count; i++) {
        struct formula_list single = {rule->caveats.items + i, 1};
        struct quantity caveat = evaluate_conditions(analysis, &single);
        is_uncertain |= caveat.reason || caveat.value != 0;
    }
    const char *prefix = is_uncertain ? "probably " : "";
    json_put_string(out, "verdict", arena_printf(&analysis->arena, "%s%s", prefix, rule->verdict));
    json_put_flag(out, "noisy", analysis->flags.is_noisy);
}

static void write_figures(const struct analysis *analysis, struct text *out)
{
    json_open_array(out, "figures");
    for (size_t i = 0; i < analysis->figures.count; i++) {
        const struct json *figure = find_figure(analysis, analysis->figures.items[i]);
        struct quantity value = quantity_read(analysis->result, figure);
        if (value.reason)
            continue;
        json_open(out, nullptr);
        json_put_string(out, "name", figure->key);
        quantity_write(&value, out);
        if (*json_get_string(figure, "unit"))
            json_put_string(out, "unit", json_get_string(figure, "unit"));
        json_close(out);
    }
    json_close_array(out);
}

static void write_subject(const struct json *result, struct text *out)
{
    json_put_string(out, "kernel", json_get_string(result, "kernel"));
    json_open(out, "params");
    param_write_members(out, json_get(result, "params"));
    json_close(out);
    if (json_get(result, "variant"))
        json_put_string(out, "variant", json_get_string(result, "variant"));
    json_put_integer(out, "index", json_get_integer(result, "index"));
    json_put_integer(out, "cpu", json_get_integer(result, "cpu"));
    json_put_flag(out, "emulated", json_get_bool(result, "emulated"));
}

static void write_advice(struct analysis *analysis, struct text *out)
{
    analysis->scope =
        (struct formula_scope){resolve_name, call_has, analysis, .stops_at_reason = true};
    evaluate_lets(analysis);
    match_rules(analysis, true);
    match_rules(analysis, false);
    write_verdict(analysis, out);
    write_figures(analysis, out);
    string_set_write(out, "try", &analysis->suggestions);
    string_set_write(out, "run", &analysis->next_runs);
    if (analysis->undecided.count)
        string_set_write(out, "undecided", &analysis->undecided);
}

void advice_write(const struct rules *rules, struct advice_cache *cache, const struct json *result,
                  struct text *out)
{
    if (json_get_integer(result, "passes") <= 0 || json_get_bool(result, "total") ||
        json_get_bool(json_get(result, "with"), "pair"))
        return;
    struct analysis analysis = {.rules = rules, .result = result};
    read_inputs(&analysis);
    size_t start = record_open(out, "advice");
    write_subject(result, out);
    /* The suggested runs depend on the measurements, and the figures on values that no rule read.
     */
    bool is_cacheable = !json_get(result, "measurements") && !json_get(result, "metrics");
    const char *cached = is_cacheable ? advice_cache_find(cache, analysis.inputs) : nullptr;
    size_t fields_start = out->length;
    if (cached)
        text_add(out, cached);
    else
        write_advice(&analysis, out);
    if (!cached && is_cacheable && analysis.figures.count == 0)
        advice_cache_store(cache, analysis.inputs, analysis.was_read, rules->inputs.count,
                           out->data + fields_start);
    record_close(out, start);
    arena_free(&analysis.arena);
}
