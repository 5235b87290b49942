/* `cache seq`: counts the hits and misses of the user's sequence in each set. */
#include "bench/cache/experiment.h"

#include "lib/libc.h"

#define MIN_TRIAL_COUNT 8
#define MAX_UNSTABLE_ATTEMPTS 4

struct access_count {
    double hits, misses;
    bool is_noisy;
};

/* The part of the sequence that applies to one set. */
struct set_job {
    struct cache_set set;
    bool is_listed; /* so it also has the accesses that name no set */
    unsigned unstable_count;
    bool is_done;
};

struct sequence_run {
    struct experiment_run *run;
    const struct access_sequence *sequence;
    struct set_job *jobs;
    size_t job_count;
    struct access_count *counts; /* by access */
    struct block_access accesses[SEQUENCE_MAX_ACCESSES];
    struct observation observation;
};

static bool is_in_set(const struct block_access *access, const struct set_job *job)
{
    if (access->has_set)
        return access->set == job->set.number;
    return job->is_listed || access->kind == ACCESS_FLUSH_ALL;
}

static bool list_jobs(struct sequence_run *state, struct set_group group, struct error *error)
{
    struct arena *arena = state->run->probe.arena;
    struct set_list numbers = {};
    for (size_t i = 0; i < group.count; i++) {
        ARENA_PUSH(arena, state->jobs, state->job_count,
                   (struct set_job){group.sets[i], .is_listed = true});
        set_list_insert(arena, &numbers, group.sets[i].number);
    }
    for (size_t i = 0; i < state->sequence->count; i++) {
        struct block_access access = state->sequence->accesses[i];
        if (!access.has_set || set_list_contains(&numbers, access.set))
            continue;
        if (!set_map_find_group(&state->run->map, (struct set_list){&access.set, 1}, &group, error))
            return false;
        ARENA_PUSH(arena, state->jobs, state->job_count, (struct set_job){.set = *group.sets});
        set_list_insert(arena, &numbers, access.set);
    }
    return true;
}

/* An access on which the trials disagree adds its mean. */
static void add_counts(struct sequence_run *state, const struct set_job *job)
{
    const struct observation *observation = &state->observation;
    for (size_t i = 0, index = 0; i < state->sequence->count; i++) {
        if (!is_in_set(&state->sequence->accesses[i], job))
            continue;
        bool is_decided = observation_is_decided(observation, index);
        double rate = (double)observation->hit_counts[index] / observation->trial_count;
        double hits = is_decided ? observation_is_hit(observation, index) : rate;
        state->counts[i].hits += hits;
        state->counts[i].misses += 1 - hits;
        state->counts[i].is_noisy |= !is_decided;
        index++;
    }
}

static void try_job(struct sequence_run *state, struct set_job *job)
{
    struct access_sequence part = {state->accesses, .block_count = state->sequence->block_count};
    for (size_t i = 0; i < state->sequence->count; i++)
        if (is_in_set(&state->sequence->accesses[i], job))
            part.accesses[part.count++] = state->sequence->accesses[i];
    enum observation_status status =
        trial_observe(&state->run->probe, (struct set_group){&job->set, 1}, &part, MIN_TRIAL_COUNT,
                      &state->observation);
    job->unstable_count += status == OBSERVATION_UNSTABLE;
    job->is_done = status == OBSERVATION_STABLE || job->unstable_count == MAX_UNSTABLE_ATTEMPTS;
    if (job->is_done)
        add_counts(state, job);
}

/* Returns to a disturbed set only after the others, by when its disturbance may have ended. */
static size_t run_jobs(struct sequence_run *state)
{
    size_t pending_count = state->job_count;
    for (size_t i = 0; pending_count > 0 && !probe_is_stopped(&state->run->probe); i++) {
        struct set_job *job = &state->jobs[i % state->job_count];
        if (job->is_done)
            continue;
        try_job(state, job);
        pending_count -= job->is_done;
    }
    return pending_count;
}

static void write_count(const struct access_count *count, struct text *out)
{
    json_put_real(out, "hits", count->hits);
    json_put_real(out, "misses", count->misses);
    json_put_flag(out, "noisy", count->is_noisy);
}

/* Returns the total of the measured accesses. */
static struct access_count write_accesses(const struct sequence_run *state, struct text *out)
{
    struct access_count total = {};
    json_open_array(out, "accesses");
    for (size_t i = 0; i < state->sequence->count; i++) {
        const struct access_count *count = &state->counts[i];
        if (state->sequence->accesses[i].kind != ACCESS_MEASURE)
            continue;
        json_open(out, nullptr);
        json_put_integer(out, "position", (int64_t)i + 1);
        experiment_write_block(state->sequence, state->sequence->accesses[i].block, out);
        write_count(count, out);
        json_close(out);
        total = (struct access_count){total.hits + count->hits, total.misses + count->misses,
                                      total.is_noisy || count->is_noisy};
    }
    json_close_array(out);
    return total;
}

void experiment_count_hits(struct experiment_run *run, struct set_group group)
{
    struct sequence_run *state = arena_alloc(run->probe.arena, sizeof(*state));
    struct error error;
    state->run = run;
    state->sequence = &run->experiment->sequence;
    state->counts = arena_alloc(run->probe.arena, state->sequence->count * sizeof(*state->counts));
    experiment_write_sequence(state->sequence, &run->fields);
    if (!list_jobs(state, group, &error)) {
        status_mark_noisy(run->status, "undecided: %s", error.message);
        return;
    }
    size_t pending_count = run_jobs(state);
    if (pending_count > 0) {
        status_mark_noisy(run->status,
                          "undecided: %zu of the %zu sets were still disturbed at --timeout; "
                          "choose fewer with --sets",
                          pending_count, state->job_count);
        return;
    }
    struct access_count total = write_accesses(state, &run->fields);
    write_count(&total, &run->fields);
    if (total.is_noisy)
        status_mark_noisy(run->status,
                          "repeats of the sequence differ, so some counts are means: the policy is "
                          "not deterministic, or another thread uses the cache");
}
