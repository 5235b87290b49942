#include "host/image/disk.h"

#include "host/os/scoped.h"
#include "lib/json.h"
#include "lib/libc.h"

#include <unistd.h>

#define SECTOR_BYTES 512

static constexpr struct subprocess_options TOOL_OPTIONS = {.searches_sbin = true};

/* Desktops mount a Basic Data partition automatically, but hide an EFI System partition. */
#define BASIC_DATA_GUID "EBD0A0A2-B9E5-4433-87C0-68B6B72699C7"

/*
 * Names the file by descriptor, because mtools would read an "@@" in the user's path as an offset.
 */
static void set_volume_name(struct fat_volume *volume, int descriptor, uint64_t offset)
{
    snprintf(volume->name, sizeof(volume->name), "/proc/self/fd/%d@@%lu", descriptor, offset);
}

bool disk_create(const struct memory_file *disk, uint64_t size, struct fat_volume *volume,
                 struct error *error)
{
    if (ftruncate(disk->descriptor, (off_t)size) != 0)
        return fail(error, "cannot make a disk image of %lu MiB", size / MiB);
    /* The first and the last MiB hold the two copies of the partition table. */
    uint64_t sector_count = (size - 2 * MiB) / SECTOR_BYTES;
    set_volume_name(volume, disk->descriptor, MiB);

    /* On a larger disk, Windows rewrites the header with the entries at `first-lba` minus 32. */
    SCOPED_TEXT table = {}, total = {}, ignored = {};
    text_printf(&table, "label: gpt\nfirst-lba: 34\nstart=%lu,size=%lu,type=%s,name=barecount\n",
                MiB / SECTOR_BYTES, sector_count, BASIC_DATA_GUID);
    SCOPED_FILE script;
    memory_file_create(&script, table.data, table.length);
    const char *sfdisk[] = {"sfdisk", "-q", "--no-reread", "--no-tell-kernel", disk->path, nullptr};
    struct subprocess_options options = {.input_path = script.path, .searches_sbin = true};
    if (!subprocess_execute(sfdisk, options, &ignored, error))
        return false;

    text_printf(&total, "%lu", sector_count);
    const char *mformat[] = {"mformat", "-i",        volume->name, "-F",   "-T", total.data,
                             "-h",      "64",        "-s",         "32",   "-H", "2048",
                             "-v",      "BARECOUNT", "::",         nullptr};
    return subprocess_execute(mformat, TOOL_OPTIONS, &ignored, error);
}

/* Returns the command line of the mtools program `tool` for `path`. `argument` may be null. */
static const char **get_mtools_command(struct arena *arena, const char *tool, const char *argument,
                                       const struct fat_volume *volume, const char *path)
{
    struct string_list command = {};
    ADD_ARGUMENTS(arena, &command, tool, "-i", volume->name, argument);
    ADD_ARGUMENTS(arena, &command, arena_printf(arena, "::%s", path));
    return command.items;
}

/* Runs that command line, and appends its output to `output` unless that is null. */
static bool run_mtools(const char *tool, const char *argument, const struct fat_volume *volume,
                       const char *path, struct text *output, struct error *error)
{
    SCOPED_ARENA arena = {};
    SCOPED_TEXT ignored = {};
    return subprocess_execute(get_mtools_command(&arena, tool, argument, volume, path),
                              TOOL_OPTIONS, output ? output : &ignored, error);
}

bool disk_add_directory(const struct fat_volume *volume, const char *path, struct error *error)
{
    return run_mtools("mmd", nullptr, volume, path, nullptr, error);
}

bool disk_add_file(const struct fat_volume *volume, const char *path,
                   const struct memory_file *content, struct error *error)
{
    return run_mtools("mcopy", content->path, volume, path, nullptr, error);
}

bool disk_has_boot_sector(int descriptor)
{
    uint8_t signature[2];
    return pread(descriptor, signature, 2, SECTOR_BYTES - 2) == 2 &&
           !memcmp(signature, "\x55\xaa", 2);
}

bool disk_find_volume(int descriptor, const char *directory, struct fat_volume *volume,
                      size_t *partition_count, struct error *error)
{
    struct error ignored;
    *partition_count = 0;
    set_volume_name(volume, descriptor, 0);
    if (run_mtools("mdir", nullptr, volume, directory, nullptr, &ignored))
        return true;

    SCOPED_ARENA arena = {};
    SCOPED_TEXT listing = {};
    const char *path = arena_printf(&arena, "/proc/self/fd/%d", descriptor);
    const char *sfdisk[] = {"sfdisk", "--json", path, nullptr};
    if (!subprocess_execute(sfdisk, TOOL_OPTIONS, &listing, error))
        return false;
    const struct json *table =
        json_get(json_parse(&arena, text_string(&listing), listing.length), "partitiontable");
    *partition_count = json_count(json_get(table, "partitions"));
    uint64_t sector_bytes = (uint64_t)json_get_integer(table, "sectorsize");
    JSON_EACH (entry, json_get(table, "partitions")) {
        set_volume_name(volume, descriptor,
                        (uint64_t)json_get_integer(entry, "start") * sector_bytes);
        if (run_mtools("mdir", nullptr, volume, directory, nullptr, &ignored))
            return true;
    }
    return fail(error, "mtools finds no FAT volume with the directory %s", directory);
}

bool disk_list_files(const struct fat_volume *volume, const char *directory, struct arena *arena,
                     struct string_list *paths, struct error *error)
{
    SCOPED_TEXT listing = {};
    bool ok = run_mtools("mdir", "-/ab", volume, directory, &listing, error);
    for (char *rest = listing.data; rest;) {
        const char *line = strsep(&rest, "\n");
        size_t length = strlen(line);
        if (!strncmp(line, "::/", 3) && line[length - 1] != '/')
            ARENA_PUSH(arena, paths->items, paths->count, arena_copy(arena, line + 2, length - 2));
    }
    return ok;
}

bool disk_open_file(const struct fat_volume *volume, const char *path, struct subprocess *reader,
                    struct error *error)
{
    SCOPED_ARENA arena = {};
    const char **command = get_mtools_command(&arena, "mtype", nullptr, volume, path);
    return subprocess_spawn(reader, command, TOOL_OPTIONS, error);
}

bool disk_read_file(const struct fat_volume *volume, const char *path, struct text *content,
                    struct error *error)
{
    return run_mtools("mtype", nullptr, volume, path, content, error);
}
