/* Tests the JSON form of a compiled kernel. The cases have single quotes for double quotes. */
#include "bench/kernel/kernel.h"
#include "lib/encode.h"
#include "tests/unit/support/unit.h"

#define HEAD "{'name':'k','arch':'x86_64',"
#define VARIANT(value) HEAD "'loop':0,'params':[{'name':'n','values':'1','constant':'" value "'}]}"

static const char *convert_quotes(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text));
    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    return copy;
}

TEST(test_kernel_write_reproduces_the_input)
{
    static const char *const cases[] = {
        "{'variants':[" VARIANT("0x0") "," VARIANT("0x1") "]}",
        HEAD "'single':true,'team':2,'buffers':[{'name':'b','size':'4K','device':1,'shared':true}],"
             "'pieces':[{'stage':'body','bytes':'AAAAAA','repeat':'2','span':1,"
             "'fixups':[{'kind':3,'index':1,'add':'0x8'}]},{'stage':'data','zeros':16}]}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct arena arena = {};
        struct kernel kernel;
        struct text out = {};
        const char *expected = convert_quotes(&arena, cases[i]);
        assert_true(kernel_read(&arena, expected, &kernel, &(struct error){}));
        kernel_write(&kernel, &out);
        assert_string_equal(out.data, expected);
        text_free(&out);
        arena_free(&arena);
    }
}

TEST(test_kernel_read_names_the_invalid_key)
{
    static const char *const cases[][2] = {
        {"[]", "not a JSON object"},
        {"{'name':'k'}", "'arch'"},
        {"{'variants':[]}", "'variants'"},
        {HEAD "'loop':32}", "'loop'"},
        {HEAD "'rise':1.5}", "'rise'"},
        {HEAD "'params':[1]}", "'params'"},
        {HEAD "'expect':[{'event':'e','low':2,'high':1}]}", "'expect'"},
        {HEAD "'outputs':[{'name':'o'}]}", "'outputs'"},
        {HEAD "'pieces':[{'stage':'other'}]}", "'stage'"},
        {HEAD "'pieces':[{'stage':'body'},{'stage':'init'}]}", "'stage'"},
        {HEAD "'pieces':[{'stage':'body','zeros':1}]}", "'zeros'"},
        {HEAD "'pieces':[{'stage':'body','repeat':'2','span':2}]}", "'span'"},
        {HEAD "'pieces':[{'stage':'body','bytes':'AAAAAA','fixups':[{'at':1,'kind':3}]}]}", "'at'"},
    };
    struct arena arena = {};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct kernel kernel;
        struct error error;
        assert_false(kernel_read(&arena, convert_quotes(&arena, cases[i][0]), &kernel, &error));
        assert_mentions(error.message, cases[i][1]);
    }
    arena_free(&arena);
}

/* Returns a program with one page of code, and then `data`, which is a segment in JSON. */
static const char *create_program_text(struct arena *arena, const char *data, const char *members)
{
    struct text code = {};
    base64_append(&code, (uint8_t[4096]){}, 4096);
    const char *text = arena_printf(
        arena,
        "{'hash':'0x7',%s,'segments':[{'address':%lu,'size':4096,'code':true,'bytes':'%s'},%s]}",
        members, PROGRAM_ADDRESS, code.data, data);
    text_free(&code);
    return convert_quotes(arena, text);
}

/* PROGRAM_ADDRESS is 343932928. */
#define ENTRIES "'state':343937024,'service':343932928,'system_call':343932930"
#define DATA "{'address':343937024,'size':16384,'writable':true,'bytes':'AQID'}"

TEST(test_program_read_names_the_invalid_key)
{
    static const char *const cases[][3] = {
        {"{'address':343932928,'size':16384,'writable':true}", ENTRIES, "'segments'"},
        {"{'address':343937024,'size':16385,'writable':true}", ENTRIES, "'segments'"},
        {"{'address':343937024,'size':16384,'code':true}", ENTRIES, "'segments'"},
        {"{'address':343937024,'size':671088640,'writable':true}", ENTRIES, "'segments'"},
        {"{'address':343937024,'size':16384}", ENTRIES, "'state'"},
        {"{'address':343937024,'size':4096,'writable':true}", ENTRIES, "'state'"},
        {DATA, "'state':343937024,'service':343937024", "'service'"},
        {DATA, ENTRIES ",'markers':[{'address':343937020}]", "'markers'"},
    };
    struct arena arena = {};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct program program;
        struct error error;
        const char *text = create_program_text(&arena, cases[i][0], cases[i][1]);
        assert_false(program_read(&arena, text, &program, &error));
        assert_mentions(error.message, cases[i][2]);
    }
    arena_free(&arena);
}

TEST(test_kernel_bind_program_accepts_only_patches_within_data)
{
    struct arena arena = {};
    struct program program;
    struct kernel kernel;
    struct error error;
    assert_true(program_read(&arena, create_program_text(&arena, DATA, ENTRIES), &program, &error));
    uint64_t seed = 1;
    for (int i = 0; i < 500; i++) {
        uint64_t offset = random_next(&seed) % 6 * 4096 + random_next(&seed) % 20 - 10;
        const char *text =
            arena_printf(&arena, HEAD "'program':'0x7','patches':[{'at':%lu,'to':%d}]}",
                         PROGRAM_ADDRESS + offset, TARGET_ABSOLUTE);
        assert_true(kernel_read(&arena, convert_quotes(&arena, text), &kernel, &error));
        assert_int_equal(kernel_bind_program(&kernel, &program, 1, &error),
                         offset >= 4096 && offset <= 4096 + 16384 - 8);
    }
    assert_true(
        kernel_read(&arena, convert_quotes(&arena, HEAD "'program':'0x8'}"), &kernel, &error));
    assert_false(kernel_bind_program(&kernel, &program, 1, &error));
    assert_mentions(error.message, "lacks the program");
    arena_free(&arena);
}
