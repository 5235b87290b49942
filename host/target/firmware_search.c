/* The descriptors' format and order are those of QEMU's docs/interop/firmware.json. */
#include "host/target/firmware_search.h"

#include "host/os/file.h"
#include "host/os/scoped.h"
#include "lib/json.h"
#include "lib/libc.h"
#include "lib/parse.h"

#include <glob.h>
#include <unistd.h>

static const struct firmware_kind {
    const char *arch, *machines, *package;
    bool is_concatenated;
} kinds[] = {{"x86_64", "pc-q35-*", "ovmf", true},
             {"aarch64", "virt-*", "qemu-efi-aarch64", false}};

static bool has_matching_item(const struct json *array, const char *pattern)
{
    JSON_EACH (item, array)
        if (item->type == JSON_STRING && glob_match(pattern, item->string))
            return true;
    return false;
}

static bool supports_machine(const struct json *descriptor, const struct firmware_kind *kind)
{
    JSON_EACH (target, json_get(descriptor, "targets"))
        if (!strcmp(json_get_string(target, "architecture"), kind->arch) &&
            has_matching_item(json_get(target, "machines"), kind->machines))
            return true;
    return false;
}

/* Returns the path of the raw flash image `key` in `mapping`, or "". */
static const char *get_flash_path(const struct json *mapping, const char *key)
{
    const struct json *chip = json_get(mapping, key);
    return strcmp(json_get_string(chip, "format"), "raw") == 0 ? json_get_string(chip, "filename")
                                                               : "";
}

static bool read_descriptor(struct arena *arena, const char *path, const struct firmware_kind *kind,
                            struct qemu_firmware *firmware)
{
    SCOPED_TEXT content = {};
    const struct json *descriptor = nullptr;
    if (file_read(path, MiB, &content, &(struct error){}))
        descriptor = json_parse(arena, text_string(&content), content.length);
    const struct json *features = json_get(descriptor, "features");
    const struct json *mapping = json_get(descriptor, "mapping");
    firmware->code = get_flash_path(mapping, "executable");
    firmware->variables = get_flash_path(mapping, "nvram-template");
    return has_matching_item(json_get(descriptor, "interface-types"), "uefi") &&
           supports_machine(descriptor, kind) && !has_matching_item(features, "requires-smm") &&
           !has_matching_item(features, "enrolled-keys") && *firmware->variables &&
           access(firmware->code, R_OK) == 0; /* Debian 12 describes a file that it lacks */
}

/* Sorts by file name, and for equal names /etc before /usr. */
static int compare_descriptors(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    int order = strcmp(basename(first), basename(second));
    return order ? order : strcmp(first, second);
}

static bool search_descriptors(struct arena *arena, const char *root,
                               const struct firmware_kind *kind, struct qemu_firmware *firmware)
{
    [[gnu::cleanup(globfree)]] glob_t paths = {};
    if (glob(arena_printf(arena, "%s/{etc,usr/share}/qemu/firmware/*.json", root), GLOB_BRACE,
             nullptr, &paths) != 0)
        return false;
    qsort(paths.gl_pathv, paths.gl_pathc, sizeof(char *), compare_descriptors);
    bool found = false;
    for (size_t i = 0; !found && i < paths.gl_pathc; i++) {
        bool is_overridden =
            i > 0 && !strcmp(basename(paths.gl_pathv[i]), basename(paths.gl_pathv[i - 1]));
        found = !is_overridden && read_descriptor(arena, paths.gl_pathv[i], kind, firmware);
    }
    return found;
}

bool qemu_find_firmware(struct arena *arena, const char *root, const char *arch,
                        struct qemu_firmware *firmware, struct error *error)
{
    const char *code = getenv("BARECOUNT_OVMF_CODE"), *variables = getenv("BARECOUNT_OVMF_VARS");
    const struct firmware_kind *kind = &kinds[strcmp(arch, kinds[0].arch) != 0];
    *firmware = (struct qemu_firmware){code, variables, kind->is_concatenated};
    if (code || variables)
        return (code && variables) ||
               fail(error, "set both BARECOUNT_OVMF_CODE and BARECOUNT_OVMF_VARS, or neither");
    return search_descriptors(arena, root, kind, firmware) ||
           fail(error,
                "found no UEFI firmware for QEMU: install the package %s, or set "
                "BARECOUNT_OVMF_CODE and BARECOUNT_OVMF_VARS",
                kind->package);
}
