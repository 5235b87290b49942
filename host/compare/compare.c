/* `barecount compare`: matches the entries of two runs, and writes the changes as records. */
#include "host/compare/compare.h"

#include "bench/record/string_set.h"

#include <math.h>

static const char *const change_names[] = {"same", "higher", "lower", "lost", "removed", "added"};
static const char *const outcome_names[] = {
    [GATE_PASS] = "pass", [GATE_UNDECIDED] = "undecided", [GATE_FAIL] = "fail"};

struct comparison {
    const struct job *job;
    struct side *old, *new;
    struct match *matches;
    size_t count;
    size_t kind_counts[CHANGE_KIND_COUNT], outcome_counts[GATE_OUTCOME_COUNT];
    size_t noisy_count, unconfirmed_count;
    struct sink *sink;
    struct text record;
    struct error *error;
};

/* Returns true if the sides are builds from the same runs, and not two runs. */
static bool is_of_builds(const struct comparison *c)
{
    return c->job->context != CONTEXT_COMPARE;
}

static bool is_unconfirmed(const struct match *match)
{
    return has_value(match->old) && has_value(match->new) && !match->ratio &&
           (match->kind != CHANGE_NONE || match->outcome == GATE_UNDECIDED) &&
           !(match->old->has_spread && match->new->has_spread);
}

static bool is_noisy(const struct match *match)
{
    if (match->ratio)
        return match->ratio->is_noisy;
    return has_value(match->old) && has_value(match->new) &&
           (match->old->quantity.is_noisy || match->new->quantity.is_noisy);
}

/* Keeps the matches that have a value or a failure, and counts them by kind and outcome. */
static void classify_matches(struct comparison *c)
{
    struct matches all = match_entries(&c->new->arena, c->old, c->new);
    for (struct match *match = all.items; match < all.items + all.count; match++) {
        if (is_of_builds(c) && has_value(match->old) && has_value(match->new) &&
            !match->new->paired_ratio.reason)
            match->ratio = &match->new->paired_ratio;
        match_classify(match);
    }
    if (job_has_option(c->job, OPTION_FAIL_ABOVE))
        gate_apply(&all, c->job->compare.fail_above_percent);
    c->matches = all.items;
    for (const struct match *match = all.items; match < all.items + all.count; match++) {
        if (!has_value(match->old) && !has_value(match->new) &&
            !(match->new && match->new->has_failed))
            continue;
        c->kind_counts[match->kind]++;
        c->outcome_counts[match->outcome]++;
        c->noisy_count += is_noisy(match);
        c->unconfirmed_count += match->kind != CHANGE_NONE && is_unconfirmed(match);
        c->matches[c->count++] = *match;
    }
}

static bool is_incomplete(const struct comparison *c)
{
    return c->old->status != EXIT_MEASURED || c->new->status != EXIT_MEASURED;
}

/* Returns the worst outcome of any match. An incomplete run fails a gate that checked anything. */
static enum gate_outcome get_gate_outcome(const struct comparison *c)
{
    enum gate_outcome outcome = GATE_FAIL;
    while (outcome > GATE_NOT_JUDGED && c->outcome_counts[outcome] == 0)
        outcome--;
    return outcome != GATE_NOT_JUDGED && is_incomplete(c) ? GATE_FAIL : outcome;
}

/* Matched entries agree on all the parameters of one, in any order, so only the lengths matter. */
static bool has_other_params(const struct match *match)
{
    return match->old && match->new && strlen(match->old->params) != strlen(match->new->params);
}

static bool send_record(struct comparison *c)
{
    record_close(&c->record, 0);
    return sink_write_all(c->sink, &c->record, c->error);
}

static void write_side(const struct side *side, const char *key, struct text *out)
{
    json_open(out, key);
    json_put_string(out, "file", side->name);
    json_put_string(out, "cpu", json_get_string(json_get(side->machine, "cpu"), "brand"));
    json_put_string(out, "target", json_get_string(side->machine, "target"));
    json_put_flag(out, "emulated", json_get_bool(side->machine, "emulated"));
    json_put_flag(out, "incomplete", side->status != EXIT_MEASURED);
    json_close(out);
}

static void write_warnings(const struct comparison *c, struct text *out)
{
    struct warnings warnings = {};
    settings_diff_machines(c->old->machine, c->new->machine, &warnings);
    bool params_differ = false;
    for (const struct match *match = c->matches; match < c->matches + c->count; match++) {
        if (match->old && match->new)
            settings_diff_methods(match->old->method, match->new->method, &warnings);
        if (match->old && match->new && !is_of_builds(c))
            settings_diff_methods(match->old->build, match->new->build, &warnings);
        params_differ |= has_other_params(match);
    }
    if (params_differ)
        string_set_add(&warnings.arena, &warnings.messages,
                       "a kernel's parameter lists differ; it is matched by the common parameters");
    if (c->old->has_dropped_runs || c->new->has_dropped_runs)
        string_set_add(&warnings.arena, &warnings.messages,
                       "a file holds runs of several machines or settings; only the last count");
    string_set_write(out, "warnings", &warnings.messages);
    arena_free(&warnings.arena);
}

static bool send_heading(struct comparison *c)
{
    record_open(&c->record, "comparison");
    json_put_integer(&c->record, "format", RECORD_FORMAT);
    write_side(c->old, "old", &c->record);
    write_side(c->new, "new", &c->record);
    write_warnings(c, &c->record);
    return send_record(c);
}

static void write_entry(const struct entry *entry, const char *key, struct text *out)
{
    if (!entry)
        return;
    json_open(out, key);
    quantity_write(&entry->quantity, out);
    if (has_value(entry)) {
        json_put_real(out, "low", entry->low);
        json_put_real(out, "high", entry->high);
        json_put_integer(out, "count", (int64_t)entry->placement_count);
        if (entry->is_bound)
            json_put_string(out, "bound", "upper");
    }
    json_close(out);
}

static void write_difference(const struct match *match, struct text *out)
{
    const struct entry *old = match->old;
    if (match->has_percent) {
        double base = fabs(old->quantity.value);
        json_put_real(out, "percent", 100 * match_get_rise(match) / base);
        if (match->outcome != GATE_NOT_JUDGED) {
            json_put_real(out, "percent_low", 100 * match->rise_low / base);
            json_put_real(out, "percent_high", 100 * match->rise_high / base);
        }
    }
    if (match->ratio)
        json_put_real(out, "percent_uncertainty", 100 * match->ratio->uncertainty);
    json_put_flag(out, "unconfirmed", is_unconfirmed(match));
}

static bool send_change(struct comparison *c, const struct match *match)
{
    const struct entry *old = match->old, *new = match->new, *entry = new ? new : old;
    if (match->outcome <= GATE_PASS && !c->job->compare.show_all &&
        (is_of_builds(c) || match->kind == CHANGE_NONE || match->kind >= CHANGE_REMOVED))
        return true;
    struct text *out = &c->record;
    record_open(out, "change");
    json_put_string(out, "kernel", entry->subject);
    if (old && new && strcmp(old->subject, new->subject) != 0)
        json_put_string(out, "old_kernel", old->subject);
    text_printf(out, ",\"params\":{%s}", entry->params);
    if (old && has_other_params(match))
        text_printf(out, ",\"old_params\":{%s}", old->params);
    if (*entry->build_name)
        json_put_string(out, "variant", entry->build_name);
    json_put_string(out, "place", entry->location);
    json_put_string(out, "what", entry->label);
    json_put_string(out, "unit", entry->unit);
    write_entry(old, "old", out);
    write_entry(new, "new", out);
    json_put_string(out, "verdict", change_names[match->kind]);
    if (has_value(old) && has_value(new))
        write_difference(match, out);
    json_put_flag(out, "noisy", is_noisy(match));
    if (match->outcome != GATE_NOT_JUDGED)
        json_put_string(out, "gate", outcome_names[match->outcome]);
    if (match->reason)
        json_put_string(out, "gate_reason", match->reason);
    json_put_flag(out, "fails", match->outcome == GATE_FAIL);
    return send_record(c);
}

static bool send_tally(struct comparison *c)
{
    record_open(&c->record, "tally");
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        json_put_integer(&c->record, change_names[kind], (int64_t)c->kind_counts[kind]);
    json_put_integer(&c->record, "noisy", (int64_t)c->noisy_count);
    json_put_integer(&c->record, "unconfirmed", (int64_t)c->unconfirmed_count);
    json_put_flag(&c->record, "incomplete", is_incomplete(c));
    enum gate_outcome outcome = get_gate_outcome(c);
    if (outcome != GATE_NOT_JUDGED) {
        json_put_real(&c->record, "fail_above", c->job->compare.fail_above_percent);
        json_put_string(&c->record, "gate", outcome_names[outcome]);
        json_put_integer(&c->record, "failed",
                         (int64_t)c->outcome_counts[GATE_FAIL] + is_incomplete(c));
        json_put_integer(&c->record, "undecided", (int64_t)c->outcome_counts[GATE_UNDECIDED]);
    }
    return send_record(c);
}

/* Fails if a name in --only matches no entry, since a misspelt name would pass every gate. */
static bool check_selected_names(const struct comparison *c)
{
    for (size_t i = 0; i < c->job->compare.names.count; i++) {
        const char *name = c->job->compare.names.items[i];
        bool found = false;
        for (const struct match *item = c->matches; !found && item < c->matches + c->count; item++)
            found = compare_is_selected_by(name, (item->new ? item->new : item->old)->label);
        if (!found)
            return fail(c->error, "--only: neither run has a value for %s", name);
    }
    return true;
}

static int run_comparison(struct comparison *c)
{
    side_pool_repeats(c->old);
    side_pool_repeats(c->new);
    classify_matches(c);
    if (!check_selected_names(c))
        return EXIT_USAGE;
    if (c->kind_counts[CHANGE_ADDED] + c->kind_counts[CHANGE_REMOVED] == c->count) {
        error_set(c->error, "%s and %s have no number in common%s", c->old->name, c->new->name,
                  c->job->compare.names.count ? " among those that --only names"
                                              : "; kernels, parameters and cores must match");
        return EXIT_USAGE;
    }
    bool sent = send_heading(c);
    for (size_t i = 0; sent && i < c->count; i++)
        sent = send_change(c, &c->matches[i]);
    if (!sent || !send_tally(c))
        return EXIT_FAILED;
    enum gate_outcome outcome = get_gate_outcome(c);
    if (job_has_option(c->job, OPTION_FAIL_ABOVE) && outcome == GATE_NOT_JUDGED) {
        error_set(c->error, "--fail-above: the runs have no cycles in common; choose with --only");
        return EXIT_USAGE;
    }
    if (outcome == GATE_FAIL || is_incomplete(c))
        return EXIT_FAILED;
    if (outcome != GATE_UNDECIDED)
        return EXIT_MEASURED;
    error_set(c->error,
              "--fail-above: the gate is undecided; each undecided change gives the reason");
    return EXIT_UNDECIDED;
}

int compare_sides(const struct job *job, struct side *old, struct side *new, struct sink *sink,
                  struct error *error)
{
    return run_comparison(&(struct comparison){job, old, new, .sink = sink, .error = error});
}

int compare_run_command(struct job *job, struct sink *sink, struct error *error)
{
    if (job->request_count != 2) {
        error_set(error, "name two runs, OLD and NEW: results files, serial logs or disk images");
        return EXIT_USAGE;
    }
    struct side old = {}, new = {};
    bool ok = side_read(&old, job, 0, error) && side_read(&new, job, 1, error);
    int status = ok ? compare_sides(job, &old, &new, sink, error) : EXIT_USAGE;
    side_free(&old);
    side_free(&new);
    return status;
}
