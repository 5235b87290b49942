#include "boot/load_options.h"

#include "arch/arch.h"
#include "bench/builtin/builtin_kernels.h"
#include "bench/job/job.h"
#include "bench/syntax/argv.h"
#include "lib/bytes.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/unicode.h"

#define BYTE_ORDER_MARK 0xfeff

/*
 * Returns the size in bytes of the text before the first NUL, for code units of `width` bytes, or 0
 * for binary data. Random bytes are nearly always valid UTF-16, so the first two units must be
 * ASCII.
 */
static size_t get_text_size(struct bytes bytes, size_t width)
{
    size_t size = 0;
    for (uint64_t code; (code = bytes_read_le(bytes, size, width)) != 0; size += width) {
        bool is_control = code < ' ' && code != '\t' && code != '\r' && code != '\n';
        if (is_control || (code > '~' && (width == 1 || size < 2 * width)))
            return 0;
    }
    return size >= 2 * width ? size : 0;
}

static void decode_text(struct bytes bytes, struct text *line)
{
    if (bytes_read_le(bytes, 0, 2) == BYTE_ORDER_MARK)
        bytes = bytes_slice(bytes, 2, SIZE_MAX);
    utf16_append(line, bytes.data, get_text_size(bytes, 2), false);
    /*
     * efibootmgr stores ASCII by default. Vendor tags such as "WINDOWS" are ASCII too, so require a
     * '-' or a '/'.
     */
    size_t size = get_text_size(bytes, 1);
    if (size > 0 && (memchr(bytes.data, '-', size) || memchr(bytes.data, '/', size)))
        text_append(line, bytes.data, size);
}

void load_options_decode(const void *bytes, size_t size, struct text *out)
{
    struct text line = {}, first = {};
    decode_text((struct bytes){bytes, bytes ? size : 0}, &line);
    const char *start = text_string(&line);
    start += strspn(start, " \t");
    text_append(&first, start, strcspn(start, " \t\r\n"));
    /* iPXE and older shells put the file's name first. */
    text_add(out, start + (glob_match("*.efi", text_string(&first)) ? first.length : 0));
    text_free(&first);
    text_free(&line);
}

static bool is_mode_or_kernel(struct arena *arena, const char *argument)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        if (strcasecmp(argument, mode_get_name(mode)) == 0)
            return true;
    return builtin_find_kernels(arena, arch_name, argument, &(struct builtin_list){},
                                &(struct error){});
}

/* NAME=VALUE occurs in a job only within an option or after one. */
bool load_options_are_for_linux(const char *options, bool is_bootargs)
{
    struct arena arena = {};
    struct argv argv = {};
    argv_split(&arena, "", options, strlen(options), &argv, &(struct error){});
    bool is_for_linux = false;
    for (size_t i = 0; i < argv.count && !strchr("-@", argv.items[i][0]); i++)
        is_for_linux |= strchr(argv.items[i], '=') ||
                        (is_bootargs && i == 0 && !is_mode_or_kernel(&arena, argv.items[i]));
    arena_free(&arena);
    return is_for_linux;
}
