/* Chooses the operations of live/delta_coder.h. */
#include "live/delta.h"

#include "lib/arena.h"
#include "live/delta_coder.h"

#define HASH_BITS 20
#define SHORT_PREFIX 4
#define LONG_PREFIX 16
#define MAX_CHAIN_LENGTH 16
/* A copy this long needs no search for a better one. It also ends a patch. */
#define LONG_COPY 1024
/* A patch must have this many more equal than different bytes. It ends after losing as many. */
#define PATCH_MARGIN 48
/* The approximate cost of a literal, in bits. */
#define LITERAL_BITS 6

struct search {
    struct delta_coder coder;
    size_t base_size, indexed_count;
    /* Positions plus 1: the latest of each hash, and for each position the previous of its hash. */
    uint32_t *short_heads, *long_heads, *chain;
};

struct candidate {
    struct delta_operation operation;
    int64_t saved_bits;
};

static uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof(word));
    return word;
}

/* Both read LONG_PREFIX bytes at most. */
static size_t hash_short_prefix(const uint8_t *bytes)
{
    return (load_word(bytes) << (64 - 8 * SHORT_PREFIX)) * UINT64_C(0x9e3779b97f4a7c15) >>
           (64 - HASH_BITS);
}

static uint64_t mix_long_prefix(const uint8_t *bytes)
{
    constexpr uint64_t FACTOR = 0x9e3779b97f4a7c15;
    uint64_t first = load_word(bytes) * FACTOR;
    return (first ^ first >> 32 ^ load_word(bytes + 8)) * FACTOR;
}

static size_t hash_long_prefix(const uint8_t *bytes)
{
    return mix_long_prefix(bytes) >> (64 - HASH_BITS - 2);
}

static void index_up_to(struct search *search, size_t position)
{
    for (; search->indexed_count < position; search->indexed_count++) {
        const uint8_t *bytes = search->coder.window + search->indexed_count;
        uint32_t *head = &search->short_heads[hash_short_prefix(bytes)];
        search->chain[search->indexed_count] = *head;
        *head = search->long_heads[hash_long_prefix(bytes)] = (uint32_t)search->indexed_count + 1;
    }
}

static int get_bit_width(size_t number)
{
    return 64 - __builtin_clzll(number);
}

/* Replaces `best` with a copy to `position` from `distance` earlier, if that saves more. */
static void try_copy(const struct search *search, size_t position, size_t distance,
                     int distance_bits, struct candidate *best)
{
    if (distance == 0 || distance > position)
        return;
    const uint8_t *target = search->coder.window + position, *source = target - distance;
    size_t length = 0;
    while (length < search->coder.end - position && source[length] == target[length])
        length++;
    int64_t saved_bits = (int64_t)length * LITERAL_BITS - distance_bits - 6;
    if (saved_bits > best->saved_bits)
        *best = (struct candidate){{DELTA_COPY, (uint32_t)length, (uint32_t)distance}, saved_bits};
}

static struct candidate find_copy(struct search *search, size_t position)
{
    const struct delta_coder *coder = &search->coder;
    struct candidate best = {.operation = {DELTA_LITERAL, .length = 1}};
    for (size_t i = 0; i < DELTA_RECENT_COUNT; i++)
        try_copy(search, position, coder->recent_distances[i], 3, &best);
    if (best.operation.length >= LONG_COPY || coder->end - position < LONG_PREFIX)
        return best;
    index_up_to(search, position);
    const uint8_t *target = coder->window + position;
    uint32_t next = search->short_heads[hash_short_prefix(target)];
    for (size_t i = 0; next && i < MAX_CHAIN_LENGTH && best.operation.length < LONG_COPY; i++) {
        size_t distance = position + 1 - next;
        try_copy(search, position, distance, get_bit_width(distance | 1) + 3, &best);
        next = search->chain[next - 1];
    }
    size_t distance = position + 1 - search->long_heads[hash_long_prefix(target)];
    try_copy(search, position, distance, get_bit_width(distance | 1) + 3, &best);
    return best;
}

/* Replaces `operation` with a patch from `distance` earlier, if one from the base is longer. */
static void try_patch(const struct search *search, size_t distance,
                      struct delta_operation *operation)
{
    size_t position = search->coder.position;
    if (distance == 0 || distance > position || position - distance >= search->base_size)
        return;
    const uint8_t *target = search->coder.window + position, *source = target - distance;
    size_t limit = MIN(search->coder.end - position, search->base_size - (position - distance));
    size_t best_length = 0, equal_count = 0;
    int64_t score = 0, best_score = 0;
    for (size_t i = 0; i < limit && score > best_score - PATCH_MARGIN; i++) {
        equal_count = source[i] == target[i] ? equal_count + 1 : 0;
        score += equal_count ? 1 : -1;
        if (score > best_score) {
            best_score = score;
            best_length = i + 1;
        }
        if (equal_count == LONG_COPY) {
            best_length = i + 1 - LONG_COPY;
            break;
        }
    }
    if (best_score >= PATCH_MARGIN && best_length > operation->length)
        *operation =
            (struct delta_operation){DELTA_PATCH, (uint32_t)best_length, (uint32_t)distance};
}

static struct delta_operation choose_operation(struct search *search)
{
    const struct delta_coder *coder = &search->coder;
    struct candidate copy = find_copy(search, coder->position);
    struct delta_operation operation = copy.operation;
    if (operation.length >= LONG_COPY)
        return operation;
    try_patch(search, coder->recent_distances[0], &operation);
    if (copy.operation.distance != coder->recent_distances[0])
        try_patch(search, copy.operation.distance, &operation);
    /* A literal may allow a better copy. */
    if (operation.kind == DELTA_COPY &&
        find_copy(search, coder->position + 1).saved_bits > copy.saved_bits + 2)
        return (struct delta_operation){DELTA_LITERAL, .length = 1};
    return operation;
}

void delta_encode(struct bytes base, struct bytes target, struct text *out)
{
    struct arena arena = {};
    struct search search = {
        .base_size = base.size,
        .short_heads = arena_alloc(&arena, BIT(HASH_BITS) * sizeof(uint32_t)),
        .long_heads = arena_alloc(&arena, BIT(HASH_BITS + 2) * sizeof(uint32_t)),
        .chain = arena_alloc(&arena, (base.size + target.size) * sizeof(uint32_t)),
    };
    delta_coder_open(&search.coder, base, target.size, target, out);
    while (search.coder.position < search.coder.end)
        delta_coder_process(&search.coder, choose_operation(&search));
    delta_coder_close(&search.coder);
    arena_free(&arena);
}

/* Compares the prefixes whose hash ends in zeros, which are the same ones wherever they are. */
size_t delta_estimate_similarity(struct bytes base, struct bytes target)
{
    constexpr uint64_t SAMPLE_MASK = GENMASK(39, 34);
    struct arena arena = {};
    bool *is_in_base = arena_alloc(&arena, BIT(HASH_BITS + 2));
    for (size_t i = 0; i + LONG_PREFIX <= base.size; i++)
        if (!(mix_long_prefix(base.data + i) & SAMPLE_MASK))
            is_in_base[hash_long_prefix(base.data + i)] = true;
    size_t count = 0;
    for (size_t i = 0; i + LONG_PREFIX <= target.size; i++)
        if (!(mix_long_prefix(target.data + i) & SAMPLE_MASK))
            count += is_in_base[hash_long_prefix(target.data + i)];
    arena_free(&arena);
    return count;
}
