#include "bench/cache/experiment.h"

#include "bench/cache/age_graph.h"

size_t experiment_count_lines(const struct cache_experiment *experiment,
                              const struct cache_geometry *geometries)
{
    size_t block_count = experiment->sequence.block_count;
    if (experiment->kind == EXPERIMENT_AGE)
        block_count += 2 * (size_t)geometries[experiment->level].way_count;
    return set_map_count_lines(geometries, experiment->level,
                               MIN(block_count, SEQUENCE_MAX_BLOCKS));
}

static void put_text(struct text *out, const char *key, struct text *value)
{
    json_put_string(out, key, text_string(value));
    text_free(value);
}

void experiment_write_sequence(const struct access_sequence *sequence, struct text *out)
{
    struct text text = {};
    sequence_format(sequence, &text);
    put_text(out, "sequence", &text);
}

void experiment_write_block(const struct access_sequence *sequence, size_t block, struct text *out)
{
    struct text text = {};
    sequence_format_block(sequence, block, &text);
    put_text(out, "block", &text);
}

void experiment_write_sets(struct experiment_run *run, struct set_group group)
{
    struct set_list list = {};
    struct text text = {};
    for (size_t i = 0; i < group.count; i++)
        set_list_insert(run->probe.arena, &list, group.sets[i].number);
    set_list_format(&list, &text);
    put_text(&run->fields, "sets", &text);
}

bool experiment_write_age_graph(struct experiment_run *run, struct set_group group,
                                const struct access_sequence *sequence)
{
    struct age_graph graph;
    struct text *out = &run->fields;
    if (!age_graph_measure(&run->probe, group, sequence, &graph))
        return false;
    json_open(out, "age_graph");
    experiment_write_sequence(sequence, out);
    json_open_array(out, "blocks");
    for (size_t block = 0; block < sequence->block_count; block++) {
        json_open(out, nullptr);
        experiment_write_block(sequence, block, out);
        json_put_reals(out, "hit_rates", &graph.hit_rates[block * graph.point_count],
                       graph.point_count);
        json_close(out);
    }
    json_close_array(out);
    json_close(out);
    return true;
}

static bool check_set_numbers(struct experiment_run *run)
{
    const struct cache_experiment *experiment = run->experiment;
    uint32_t max_number =
        experiment->sets.count ? experiment->sets.numbers[experiment->sets.count - 1] : 0;
    for (size_t i = 0; i < experiment->sequence.count; i++)
        max_number = MAX(max_number, experiment->sequence.accesses[i].set);
    unsigned set_count = set_map_get_set_count(&run->map);
    return max_number < set_count ||
           status_fail(run->status, STATUS_ERROR, "there is no set %u: the sets are 0-%u",
                       max_number, set_count - 1);
}

static void run_in_group(struct experiment_run *run, struct set_group group)
{
    const struct cache_experiment *experiment = run->experiment;
    if (experiment->kind != EXPERIMENT_WAYS)
        experiment_write_sets(run, group);
    if (experiment->kind == EXPERIMENT_SEQ)
        experiment_count_hits(run, group);
    else if (experiment->kind == EXPERIMENT_POLICY)
        experiment_find_policy(run, group);
    else if (experiment->kind == EXPERIMENT_AGE &&
             !experiment_write_age_graph(run, group, &experiment->sequence))
        status_mark_noisy(run->status,
                          "undecided: too few trials were undisturbed before --timeout");
}

void experiment_execute(struct experiment_run *run)
{
    const struct cache_experiment *experiment = run->experiment;
    struct cache_probe *probe = &run->probe;
    struct text *out = &run->fields;
    struct set_list sets = experiment->sets;
    struct set_group group;
    struct error error;
    probe_init(probe, run->timeout_seconds);
    run->map = (struct set_map){probe, .line_count =
                                           experiment_count_lines(experiment, probe->geometries)};
    if (experiment->kind == EXPERIMENT_WAYS && sets.count == 0)
        set_list_insert(probe->arena, &sets, 0);
    if (!check_set_numbers(run))
        return;
    if (!set_map_find_group(&run->map, sets, &group, &error)) {
        status_mark_noisy(run->status, "undecided: %s", error.message);
        return;
    }
    json_open(out, nullptr);
    json_put_integer(out, "ways", probe->way_count);
    json_put_integer(out, "set_count", set_map_get_set_count(&run->map));
    json_put_string(out, "eviction_sets", run->map.is_by_address ? "address" : "search");
    run_in_group(run, group);
    json_put_integer(out, "trials", (int64_t)probe->statistics.trial_count);
    json_put_integer(out, "disturbed", (int64_t)probe->statistics.disturbed_count);
    json_close(out);
}
