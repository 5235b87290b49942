/*
 * Models of cache replacement policies. The names are those of Abel and Reineke, "nanoBench: A
 * Low-Overhead Tool for Running Microbenchmarks on x86 Systems" (ISPASS 2020).
 */
#pragma once

#include "lib/base.h"

#define CACHE_MAX_WAYS 32
#define POLICY_MAX_CANDIDATES 336
#define POLICY_NAME_SIZE 24

enum policy_family {
    POLICY_LRU,
    POLICY_FIFO,
    POLICY_PLRU,        /* the tree selects the victim even if a way is empty */
    POLICY_PLRU_LINEAR, /* empty ways are filled first */
    POLICY_LRU_PLRU4,   /* LRU among groups of 4 ways, and a tree within each group */
    POLICY_MRU,
    POLICY_MRU_N, /* MRU, whose bits do not change while a way is empty */
    POLICY_NRU,
    POLICY_QLRU,
    POLICY_RANDOM,
};

struct policy {
    enum policy_family family;
    /* The parameters of QLRU_Hxy_Mx_Rx_Ux[_UMO], in the order of the name. */
    uint8_t hit_age_from_3, hit_age_from_2, insertion_age, victim_rule, update_rule;
    bool updates_on_miss_only;
};

/* The state of one cache set. */
struct set_model {
    struct policy policy;
    unsigned way_count;
    uint32_t valid_mask;
    uint32_t tree_bits; /* bit N is the node that splits its ways between N - 1 and N */
    uint32_t tags[CACHE_MAX_WAYS];
    uint8_t ages[CACHE_MAX_WAYS]; /* the rank for LRU and FIFO; of each group for LRU_PLRU4 */
    uint64_t random_state;
};

/*
 * Stores the deterministic policies that exist with `way_count` ways in `policies`, the simplest
 * first. Returns their count.
 */
size_t policy_list_candidates(unsigned way_count, struct policy policies[POLICY_MAX_CANDIDATES]);

/* Writes the name of `policy` to `name`, and returns `name`. */
const char *policy_format_name(const struct policy *policy, char name[POLICY_NAME_SIZE]);

/* Makes `set` empty. Only POLICY_RANDOM uses `seed`. */
void set_model_init(struct set_model *set, const struct policy *policy, unsigned way_count,
                    uint64_t seed);

/* Returns the way of `set` that holds `tag`, or `set->way_count`. */
unsigned set_model_find_way(const struct set_model *set, uint32_t tag);

/* Loads `tag` into `set`. Returns whether that was a hit. */
bool set_model_access(struct set_model *set, uint32_t tag);

/* Removes `tag` from `set`, if it is there. */
void set_model_flush(struct set_model *set, uint32_t tag);
