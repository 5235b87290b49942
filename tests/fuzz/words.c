/* Fuzzes the parser of a sweep's words, and their substitution into a source of each language. */
#include "host/compiler/source/substitution.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {};
    const char *values = arena_copy(&arena, data, size);
    const char *text = values + MIN(strlen(values) + 1, size);
    struct sweep sweep;
    bool has_words = sweep_parse_any(&arena, values, &sweep, &(struct error){}) && sweep.words;
    struct substitution substitution = {"op", .text = has_words ? sweep.words[0] : "add"};
    assert(*substitution.text && !strpbrk(substitution.text, " \n\",;#"));
    struct compiler compiler = {.arena = &arena, .job = &(struct job){}};
    for (enum language language = LANGUAGE_GAS; language <= LANGUAGE_C; language++) {
        struct source source = {.text = text, .language = language};
        const struct source *result = substitution_apply(&compiler, &source, &substitution, 1);
        assert(substitution_has_name(&compiler, &source, "op") || strcmp(result->text, text) == 0);
    }
    arena_free(&arena);
    return 0;
}
