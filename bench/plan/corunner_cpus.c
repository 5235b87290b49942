#include "bench/plan/corunner_cpus.h"

/* Returns whether a CPU of `group`, other than the one at `index`, is on the core of that one. */
static bool is_sibling(const struct measuring_cpus *group, size_t index)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->indices[i] != index &&
            cpu_shares_core(&group->locations[group->indices[i]], &group->locations[index]))
            return true;
    return false;
}

/* Returns whether `options` names the CPU at `index` itself: by its number, or as a sibling. */
static bool is_named(const struct cpu_options *options, const struct measuring_cpus *group,
                     size_t index)
{
    if (options->corunner_list_hash == AUTOMATIC)
        return is_sibling(group, index);
    return cpu_list_has_number(&options->corunner_list, group->locations[index].number);
}

/* `all` and the core types leave the measuring cores alone, so that only shared resources count. */
bool corunner_runs_on(const struct cpu_options *options, const struct measuring_cpus *group,
                      size_t index)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->indices[i] == index)
            return false;
    return is_named(options, group, index) ||
           (cpu_list_contains(&options->corunner_list, &group->locations[index]) &&
            !is_sibling(group, index));
}

bool corunner_check_group(const struct cpu_options *options, const struct measuring_cpus *group,
                          struct error *error)
{
    for (size_t i = 0; group->count > 1 && i < group->count; i++)
        if (is_named(options, group, group->indices[i]))
            return fail(error,
                        "--with needs core %u, but --cpus and --together measure on it; remove it "
                        "from --cpus",
                        group->locations[group->indices[i]].number);
    return true;
}
