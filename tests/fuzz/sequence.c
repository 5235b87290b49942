/* Fuzzes the parsers of access sequences and of --sets. What they accept survives a round trip. */
#include "bench/syntax/access_sequence.h"
#include "tests/fuzz/fuzz.h"

static void check_sequence(struct arena *arena, const char *input)
{
    struct access_sequence first, second;
    struct text text = {};
    struct error error;
    if (!sequence_parse(arena, input, &first, &error))
        return;
    sequence_format(&first, &text);
    assert(sequence_parse(arena, text.data, &second, &error));
    assert(first.count == second.count && first.block_count == second.block_count);
    for (size_t i = 0; i < first.count; i++) {
        const struct block_access *a = &first.accesses[i], *b = &second.accesses[i];
        assert(a->kind == b->kind && a->block == b->block && a->has_set == b->has_set &&
               a->set == b->set);
        assert(a->kind == ACCESS_FLUSH_ALL || a->block < first.block_count);
    }
    text_free(&text);
}

static void check_sets(struct arena *arena, const char *input)
{
    struct set_list first, second;
    struct text text = {};
    struct error error;
    if (!set_list_parse(arena, input, &first, &error))
        return;
    set_list_format(&first, &text);
    assert(set_list_parse(arena, text.data, &second, &error) && first.count == second.count);
    assert(memcmp(first.numbers, second.numbers, first.count * sizeof(*first.numbers)) == 0);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    const char *input = arena_copy(&arena, data, size);
    check_sequence(&arena, input);
    check_sets(&arena, input);
    arena_free(&arena);
    return 0;
}
