#include "boot/load_job.h"

#include "bench/options/option_parser.h"
#include "bench/syntax/argv.h"
#include "boot/efi/volume.h"
#include "boot/load_options.h"
#include "lib/libc.h"
#include "lib/parse.h"
#include "lib/unicode.h"

#define CONFIG_FILE "barecount.cfg"

/* Defined by linker.ld. */
extern __attribute__((visibility("hidden"))) const char image_plan[];

struct loader {
    struct option_parser parser;
    struct error *error;
    bool valid;
};

/*
 * Applies only --then and --serial. The parser stops at the first error, but the image needs these
 * two to report that error and to exit as requested.
 */
static void parse_boot_options(struct option_parser *parser, const void *bytes, size_t size)
{
    struct arena arena = {};
    struct argv argv;
    argv_split(&arena, "", bytes, size, &argv, &(struct error){});
    for (size_t i = 0; i < argv.count; i++) {
        const char *argument = argv.items[i];
        size_t count = MIN(strchr(argument, '=') ? 1 : 2, argv.count - i);
        if (glob_match("--then*", argument) || glob_match("--serial*", argument))
            option_parse_argv(parser, argv.items + i, count, &(struct error){});
    }
    arena_free(&arena);
}

static void add_layer(struct loader *loader, const char *name, const char *bytes, size_t size)
{
    if (loader->valid)
        loader->valid = option_parse_text(&loader->parser, name, bytes, size, loader->error);
    if (!loader->valid)
        parse_boot_options(&loader->parser, bytes, size);
    option_end_layer(&loader->parser);
}

static bool fail_to_read(const char *path, EFI_STATUS status, struct error *error)
{
    if (status == EFI_BAD_BUFFER_SIZE)
        return fail(error, "%s: a job's text may be at most %lu MiB", path, JOB_MAX_TEXT / MiB);
    return fail(error, "cannot read %s: %s", path, firmware_strerror(status));
}

static bool read_options_file(const char *path, struct text *content, struct error *error)
{
    EFI_STATUS status = volume_read_file(path, JOB_MAX_TEXT, content);
    return !EFI_ERROR(status) || fail_to_read(path, status, error);
}

static void add_config_file(struct loader *loader)
{
    /* Notepad's Save As adds .txt, and Explorer then hides it. */
    const char *path = volume_has_file(CONFIG_FILE ".txt") ? CONFIG_FILE ".txt" : CONFIG_FILE;
    struct text content = {};
    EFI_STATUS status = volume_read_file(path, JOB_MAX_TEXT, &content);
    if (!EFI_ERROR(status))
        add_layer(loader, path, text_string(&content), content.length);
    else if (status != EFI_NOT_FOUND && loader->valid)
        loader->valid = fail_to_read(path, status, loader->error);
    text_free(&content);
}

/*
 * Uses the shell's parsed arguments, because its raw line has its own quoting and redirections, and
 * may name the program without .efi.
 */
static void quote_arguments(const EFI_SHELL_PARAMETERS_PROTOCOL *shell, struct text *out)
{
    for (size_t i = 1; i < shell->Argc; i++) {
        struct text argument = {};
        for (const CHAR16 *unit = shell->Argv[i]; *unit; unit++)
            utf8_append(&argument, *unit);
        argv_append_quoted(out, text_string(&argument), ' ');
        text_free(&argument);
    }
}

/* Returns false if the load options were ignored, because they are a Linux command line. */
static bool add_load_options(struct loader *loader)
{
    const EFI_SHELL_PARAMETERS_PROTOCOL *shell =
        firmware_get_protocol(image_handle, GUID(EFI_SHELL_PARAMETERS_PROTOCOL_GUID));
    EFI_LOADED_IMAGE *image = firmware_get_protocol(image_handle, GUID(LOADED_IMAGE_PROTOCOL));
    struct text options = {};
    if (shell)
        quote_arguments(shell, &options);
    else if (image)
        load_options_decode(image->LoadOptions, image->LoadOptionsSize, &options);
    const char *line = text_string(&options);
    bool is_for_linux = !shell && load_options_are_for_linux(line, firmware_is_u_boot());
    add_layer(loader, "load options", line, is_for_linux ? 0 : options.length);
    text_free(&options);
    return !is_for_linux;
}

/* If the variable exists but cannot be read, Secure Boot counts as enabled. */
static bool is_secure_boot_enabled(void)
{
    struct text value = {};
    EFI_STATUS status = firmware_get_variable(L"SecureBoot", GUID(EFI_GLOBAL_VARIABLE), &value);
    bool is_enabled = EFI_ERROR(status) ? status != EFI_NOT_FOUND : text_string(&value)[0] != 0;
    text_free(&value);
    return is_enabled;
}

bool load_job(struct job *job, bool *ignored_load_options, struct error *error)
{
    struct loader loader = {.parser.job = job, .error = error, .valid = true};
    job_init(job, CONTEXT_TARGET);
    add_layer(&loader, "the image's plan", image_plan, strlen(image_plan));
    /* The image's signature does not cover the remaining layers. */
    job->is_untrusted = is_secure_boot_enabled();
    job->read_file = read_options_file;
    add_config_file(&loader);
    *ignored_load_options = !add_load_options(&loader);
    return loader.valid;
}
