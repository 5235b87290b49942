#include "host/compiler/source/source.h"

#include "host/os/log.h"
#include "lib/unicode.h"

#include <libgen.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const struct isa *compiler_get_isa(const struct compiler *compiler)
{
    return isa_find_by_name(job_get_arch(compiler->job));
}

const char *compiler_get_tool(const struct compiler *compiler, const char *tool)
{
    return isa_get_tool(compiler->arena, compiler_get_isa(compiler), tool);
}

bool compiler_needs_debug_info(const struct compiler *compiler)
{
    return compiler->job->measure.mode == MODE_PROFILE;
}

void compiler_add_warning(struct compiler *compiler, const char *warning)
{
    struct text *warnings = compiler->warnings;
    if (!warnings)
        log_message("%s", warning);
    else if (!compiler->is_probing && !strstr(text_string(warnings), warning))
        text_printf(warnings, "%s%s", warnings->length ? "\n" : "", warning);
}

const char *compiler_find_c_option(const struct compile_options *options)
{
    if (options->cflags)
        return "--cflags";
    if (options->cc)
        return "--cc";
    if (options->links.count)
        return "--link";
    if (options->libraries.count)
        return "-l";
    return options->library_directories.count ? "-L" : nullptr;
}

enum language source_get_language(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension)
        return LANGUAGE_NONE;
    if (strcasecmp(extension, ".s") == 0)
        return extension[1] == 'S' ? LANGUAGE_GAS_CPP : LANGUAGE_GAS;
    if (strcasecmp(extension, ".asm") == 0)
        return LANGUAGE_NASM;
    if (strcasecmp(extension, ".c") == 0)
        return extension[1] == 'C' ? LANGUAGE_CXX : LANGUAGE_C;
    if (strcasecmp(extension, ".cpp") == 0 || strcasecmp(extension, ".cc") == 0 ||
        strcasecmp(extension, ".cxx") == 0 || strcasecmp(extension, ".c++") == 0)
        return LANGUAGE_CXX;
    return strcasecmp(extension, ".bin") == 0 ? LANGUAGE_BINARY : LANGUAGE_NONE;
}

const char *source_normalize_text(struct arena *arena, const char *text)
{
    char *lines = arena_alloc(arena, strlen(text) + 2), *out = lines;
    bool quoted = false;
    for (const char *cursor = text; *cursor; cursor++) {
        quoted = *cursor != '\n' && *cursor != '\r' && quoted != (*cursor == '"');
        if (!quoted && strncmp(cursor, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
            cursor += strlen(BYTE_ORDER_MARK) - 1;
            if (out > lines && out[-1] != '\n')
                *out++ = '\n';
        } else if (*cursor != '\r' || cursor[1] != '\n') {
            *out++ = (char)(*cursor == '\r' ? '\n' : *cursor);
        }
    }
    if (out == lines || out[-1] != '\n')
        *out = '\n';
    return lines;
}

/* With -g, clang repeats the terminator of a string in a comment, as "# " and a NUL. */
static void blank_commented_nuls(struct text *text)
{
    for (size_t i = 2; i + 1 < text->length; i++)
        if (!text->data[i] && text->data[i - 1] == ' ' && text->data[i + 1] == '\n' &&
            (text->data[i - 2] == '#' || text->data[i - 2] == '/'))
            text->data[i] = ' ';
}

bool source_load(struct compiler *compiler, const char *path, struct source *source)
{
    SCOPED_TEXT bytes = {}, text = {};
    if (!file_read(path, SOURCE_MAX_SIZE, &bytes, compiler->error))
        return false;
    unicode_decode(&text, text_string(&bytes), bytes.length);
    blank_commented_nuls(&text);
    if (strlen(text_string(&text)) != text.length)
        return fail(compiler->error,
                    "%s is not a text file, or has UTF-16 text appended; save all of it as UTF-8",
                    path);
    *source = (struct source){
        .name = path,
        .text = source_normalize_text(compiler->arena, text_string(&text)),
        .language = source_get_language(path),
        .directory = dirname(arena_copy(compiler->arena, path, strlen(path))),
    };
    return true;
}
