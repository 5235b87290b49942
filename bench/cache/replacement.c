#include "bench/cache/replacement.h"

#include "bench/stats/random.h"
#include "lib/libc.h"

#define MAX_AGE 3
#define GROUP_WAYS 4

/* Victim rules 0 and 2 need a line of age 3, which update rules 2 and 3 do not guarantee. */
static size_t list_qlru_variants(struct policy *policies)
{
    static const uint8_t hit_ages[][2] = {{0, 0}, {1, 0}, {1, 1}, {2, 0}, {2, 1}};
    static const uint8_t rules[][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1},
                                       {1, 2}, {1, 3}, {2, 0}, {2, 1}};
    size_t count = 0;
    for (size_t hit = 0; hit < ARRAY_SIZE(hit_ages); hit++)
        for (uint8_t age = 0; age <= MAX_AGE; age++)
            for (size_t i = 0; i < 2 * ARRAY_SIZE(rules); i++)
                policies[count++] = (struct policy){POLICY_QLRU, hit_ages[hit][0], hit_ages[hit][1],
                                                    age,         rules[i / 2][0],  rules[i / 2][1],
                                                    i % 2};
    return count;
}

size_t policy_list_candidates(unsigned way_count, struct policy policies[POLICY_MAX_CANDIDATES])
{
    size_t count = 0;
    for (enum policy_family family = 0; family < POLICY_QLRU; family++) {
        if ((family == POLICY_PLRU && way_count & (way_count - 1)) ||
            (family == POLICY_LRU_PLRU4 && (way_count % GROUP_WAYS || way_count <= 2 * GROUP_WAYS)))
            continue;
        policies[count++] = (struct policy){.family = family};
    }
    return count + list_qlru_variants(policies + count);
}

const char *policy_format_name(const struct policy *policy, char name[POLICY_NAME_SIZE])
{
    static const char *const families[] = {"LRU", "FIFO",  "PLRU", "PLRUl", "LRU_PLRU4",
                                           "MRU", "MRU_N", "NRU",  "QLRU",  "random"};
    if (policy->family == POLICY_QLRU)
        snprintf(name, POLICY_NAME_SIZE, "QLRU_H%u%u_M%u_R%u_U%u%s", policy->hit_age_from_3,
                 policy->hit_age_from_2, policy->insertion_age, policy->victim_rule,
                 policy->update_rule, policy->updates_on_miss_only ? "_UMO" : "");
    else
        snprintf(name, POLICY_NAME_SIZE, "%s", families[policy->family]);
    return name;
}

void set_model_init(struct set_model *set, const struct policy *policy, unsigned way_count,
                    uint64_t seed)
{
    *set = (struct set_model){*policy, way_count, .random_state = seed};
    for (unsigned way = 0; way < way_count; way++)
        set->ages[way] = policy->family < POLICY_MRU ? (uint8_t)way : MAX_AGE;
}

unsigned set_model_find_way(const struct set_model *set, uint32_t tag)
{
    unsigned way = 0;
    while (way < set->way_count && !(set->tags[way] == tag && set->valid_mask >> way & 1))
        way++;
    return way;
}

static uint32_t get_empty_mask(const struct set_model *set)
{
    return ~set->valid_mask & (uint32_t)(BIT(set->way_count) - 1);
}

/* Returns the first index of `ages` in `set` that has `age`, or `way_count`. */
static unsigned find_age(const struct set_model *set, unsigned age)
{
    unsigned way = 0;
    while (way < set->way_count && set->ages[way] != age)
        way++;
    return way;
}

/* Gives rank 0 to `index`, among the first `count` ranks of `set`. */
static void move_to_front(struct set_model *set, unsigned index, unsigned count)
{
    uint8_t rank = set->ages[index];
    for (unsigned i = 0; i < count; i++)
        set->ages[i] = (uint8_t)(set->ages[i] + (set->ages[i] < rank));
    set->ages[index] = 0;
}

/* Follows the tree over the ways from `first` up to `end`. A set bit selects the upper half. */
static unsigned find_tree_victim(const struct set_model *set, unsigned first, unsigned end)
{
    while (end - first > 1) {
        unsigned middle = (first + end) / 2;
        *(set->tree_bits >> middle & 1 ? &first : &end) = middle;
    }
    return first;
}

/* Points each node on the path to `way` away from it. */
static void update_tree(struct set_model *set, unsigned way)
{
    bool is_grouped = set->policy.family == POLICY_LRU_PLRU4;
    unsigned first = is_grouped ? way / GROUP_WAYS * GROUP_WAYS : 0;
    unsigned end = is_grouped ? first + GROUP_WAYS : set->way_count;
    while (end - first > 1) {
        unsigned middle = (first + end) / 2;
        set->tree_bits = (set->tree_bits & ~(1U << middle)) | (uint32_t)(way < middle) << middle;
        *(way < middle ? &end : &first) = middle;
    }
}

/* Ages the lines of a QLRU set unless one has MAX_AGE. Odd rules exempt `accessed_way`. */
static void update_ages(struct set_model *set, unsigned accessed_way)
{
    unsigned rule = set->policy.update_rule, max_age = 0;
    unsigned exempt_way = rule % 2 ? accessed_way : set->way_count;
    for (unsigned way = 0; way < set->way_count && max_age < MAX_AGE; way++)
        if (way != exempt_way || rule == 3)
            max_age = MAX(max_age, set->ages[way]);
    for (unsigned way = 0; way < set->way_count && max_age < MAX_AGE; way++)
        if (way != exempt_way)
            set->ages[way] = (uint8_t)(set->ages[way] + (rule < 2 ? MAX_AGE - max_age : 1));
}

static unsigned choose_victim(struct set_model *set)
{
    enum policy_family family = set->policy.family;
    uint32_t empty_mask = get_empty_mask(set);
    if (set->policy.updates_on_miss_only)
        update_ages(set, set->way_count);
    if (family == POLICY_NRU && find_age(set, MAX_AGE) == set->way_count)
        memset(set->ages, MAX_AGE, sizeof(set->ages));
    if (empty_mask && family != POLICY_PLRU)
        return (unsigned)(set->policy.victim_rule == 2 ? 31 - __builtin_clz(empty_mask)
                                                       : __builtin_ctz(empty_mask));
    switch (family) {
    case POLICY_LRU:
    case POLICY_FIFO:
        return find_age(set, set->way_count - 1);
    case POLICY_PLRU:
    case POLICY_PLRU_LINEAR:
        return find_tree_victim(set, 0, set->way_count);
    case POLICY_LRU_PLRU4:
        unsigned first = GROUP_WAYS * find_age(set, set->way_count / GROUP_WAYS - 1);
        return find_tree_victim(set, first, first + GROUP_WAYS);
    case POLICY_RANDOM:
        return random_get_below(&set->random_state, set->way_count);
    default:
        return find_age(set, MAX_AGE) % set->way_count;
    }
}

/* The one-bit policies use age 0 for a recently used line, and MAX_AGE for any other. */
static void update_mru_bits(struct set_model *set, unsigned way)
{
    set->ages[way] = 0;
    if (set->policy.family == POLICY_NRU || find_age(set, MAX_AGE) < set->way_count)
        return;
    memset(set->ages, MAX_AGE, sizeof(set->ages));
    set->ages[way] = 0;
}

static void update_qlru(struct set_model *set, unsigned way, bool is_hit)
{
    const struct policy *policy = &set->policy;
    const uint8_t hit_ages[] = {0, 0, policy->hit_age_from_2, policy->hit_age_from_3};
    set->ages[way] = is_hit ? hit_ages[set->ages[way]] : policy->insertion_age;
    if (!policy->updates_on_miss_only)
        update_ages(set, way);
}

bool set_model_access(struct set_model *set, uint32_t tag)
{
    enum policy_family family = set->policy.family;
    unsigned way = set_model_find_way(set, tag);
    bool is_hit = way < set->way_count, was_full = !get_empty_mask(set);
    if (!is_hit)
        way = choose_victim(set);
    set->tags[way] = tag;
    set->valid_mask |= 1U << way;
    if (family == POLICY_LRU || (family == POLICY_FIFO && !is_hit))
        move_to_front(set, way, set->way_count);
    if (family == POLICY_LRU_PLRU4)
        move_to_front(set, way / GROUP_WAYS, set->way_count / GROUP_WAYS);
    if (family >= POLICY_PLRU && family <= POLICY_LRU_PLRU4)
        update_tree(set, way);
    if (family == POLICY_MRU || family == POLICY_NRU || (family == POLICY_MRU_N && was_full))
        update_mru_bits(set, way);
    if (family == POLICY_QLRU)
        update_qlru(set, way, is_hit);
    return is_hit;
}

void set_model_flush(struct set_model *set, uint32_t tag)
{
    unsigned way = set_model_find_way(set, tag);
    if (way == set->way_count)
        return;
    set->valid_mask &= ~(1U << way);
    if (set->policy.family >= POLICY_MRU)
        set->ages[way] = MAX_AGE;
}
