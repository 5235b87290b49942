/*
 * An entry is one file: a checksum, and then fields, each a 64-bit size, the bytes and a NUL. The
 * fields are the values, the signature of all paths, the inputs and the probes.
 */
#include "host/os/cache.h"

#include "host/os/scoped.h"
#include "lib/libc.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

/* Eviction reads only the subdirectory, or shard, of the new entry. */
#define SHARD_COUNT 16
#define MAX_SHARD_BYTES (64 * MiB)
#define MAX_SHARD_ENTRIES 256
/* FAT has the coarsest timestamps. */
#define COARSE_TIMESTAMP_SECONDS 2

enum { FIELD_SIGNATURE = CACHE_MAX_VALUES, FIELD_INPUTS, FIELD_PROBES, FIELD_COUNT };

const char *cache_get_directory(struct arena *arena)
{
    const char *home = getenv("HOME"), *directory = getenv("XDG_CACHE_HOME");
    if (directory && directory[0] == '/')
        return arena_printf(arena, "%s/barecount", directory);
    return home ? arena_printf(arena, "%s/.cache/barecount", home) : nullptr;
}

void cache_create_parents(const char *path)
{
    SCOPED_TEXT directory = {};
    text_add(&directory, path);
    for (char *slash = directory.data; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(directory.data, 0700);
    }
}

bool cache_is_writable(void)
{
    SCOPED_ARENA arena = {};
    const char *directory = cache_get_directory(&arena);
    if (!directory)
        return false;
    const char *path = arena_printf(&arena, "%s/build/", directory);
    cache_create_parents(path);
    return access(path, W_OK) == 0;
}

struct timespec cache_get_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

void cache_key_add(struct cache_key *key, const void *bytes, size_t size)
{
    XXH128_hash_t pair[] = {{key->low, key->high}, XXH3_128bits(bytes, size)};
    XXH128_hash_t hash = XXH3_128bits(pair, sizeof(pair));
    *key = (struct cache_key){hash.low64, hash.high64};
}

void cache_key_add_string(struct cache_key *key, const char *string)
{
    cache_key_add(key, string, string ? strlen(string) + 1 : 0);
}

void cache_key_add_list(struct cache_key *key, const struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        cache_key_add_string(key, list->items[i]);
    cache_key_add_string(key, nullptr);
}

/* Returns the status of `path`, which is zeroed if there is no such file. */
static struct stat get_status(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){};
}

/* No program can restore a change time, unlike a modification time. */
static void add_status(struct cache_key *key, const struct stat *status)
{
    const uint64_t fields[] = {status->st_mode,
                               status->st_dev,
                               status->st_ino,
                               (uint64_t)status->st_size,
                               (uint64_t)status->st_mtim.tv_sec,
                               (uint64_t)status->st_mtim.tv_nsec,
                               (uint64_t)status->st_ctim.tv_sec,
                               (uint64_t)status->st_ctim.tv_nsec};
    cache_key_add(key, fields, S_ISREG(status->st_mode) ? sizeof(fields) : sizeof(*fields));
}

void cache_key_add_file(struct cache_key *key, const char *path)
{
    struct stat status = get_status(path);
    add_status(key, &status);
}

uint64_t cache_hash_bytes(struct bytes bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

static const char *get_entry_path(struct arena *arena, struct cache_key key)
{
    const char *directory = cache_get_directory(arena);
    return directory ? arena_printf(arena, "%s/build/%lx/%016lx%016lx", directory,
                                    key.low % SHARD_COUNT, key.high, key.low)
                     : nullptr;
}

/* The checksum covers `key`, so that a file under another entry's name is invalid. */
static struct cache_key get_checksum(struct cache_key key, const char *content, size_t size)
{
    cache_key_add(&key, content + sizeof(key), size - sizeof(key));
    return key;
}

/* Reads the file at `path` into `arena`, and marks it as recently used. Returns null on failure. */
static const char *read_entry_file(struct arena *arena, const char *path, size_t *size)
{
    SCOPED_DESCRIPTOR descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        (size_t)status.st_size > MAX_SHARD_BYTES)
        return nullptr;
    *size = (size_t)status.st_size;
    char *content = arena_alloc(arena, *size);
    futimens(descriptor, nullptr);
    return read(descriptor, content, *size) == status.st_size ? content : nullptr;
}

static bool split_fields(const char *content, size_t size, struct bytes fields[FIELD_COUNT])
{
    size_t offset = sizeof(struct cache_key);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        uint64_t length;
        if (size - offset < sizeof(length))
            return false;
        memcpy(&length, content + offset, sizeof(length));
        offset += sizeof(length);
        if (length >= size - offset || content[offset + length])
            return false;
        fields[i] = (struct bytes){(const uint8_t *)content + offset, length};
        offset += length + 1;
    }
    return true;
}

/* Adds each of the NUL-terminated `paths` to `signature`, and to `list` unless that is null. */
static void read_paths(struct arena *arena, struct bytes paths, struct cache_key *signature,
                       struct string_list *list)
{
    const char *start = (const char *)paths.data;
    for (const char *path = start; path < start + paths.size; path += strlen(path) + 1) {
        cache_key_add_file(signature, path);
        if (list)
            ARENA_PUSH(arena, list->items, list->count, path);
    }
}

bool cache_load(struct arena *arena, struct cache_key key, struct cache_entry *entry)
{
    size_t size = 0;
    const char *path = get_entry_path(arena, key);
    const char *content = path ? read_entry_file(arena, path, &size) : nullptr;
    if (!content || size < sizeof(key))
        return false;
    struct cache_key checksum = get_checksum(key, content, size), signature = {};
    struct bytes fields[FIELD_COUNT];
    if (memcmp(content, &checksum, sizeof(checksum)) != 0 || !split_fields(content, size, fields))
        return false;
    struct cache_entry loaded = {};
    read_paths(arena, fields[FIELD_INPUTS], &signature, &loaded.inputs);
    read_paths(arena, fields[FIELD_PROBES], &signature, nullptr);
    if (fields[FIELD_SIGNATURE].size != sizeof(signature) ||
        memcmp(fields[FIELD_SIGNATURE].data, &signature, sizeof(signature)) != 0)
        return false;
    memcpy(loaded.values, fields, sizeof(loaded.values));
    *entry = loaded;
    return true;
}

/* Returns true if a file with `status` may have changed at or after `time`. */
static bool is_recent(const struct stat *status, struct timespec time)
{
    struct timespec change = status->st_ctim;
    if (change.tv_nsec == 0)
        change.tv_sec += COARSE_TIMESTAMP_SECONDS;
    return change.tv_sec != time.tv_sec ? change.tv_sec > time.tv_sec
                                        : change.tv_nsec >= time.tv_nsec;
}

/* Appends `list` to `paths` and adds its files to `signature`. False if one prevents caching. */
static bool write_paths(const struct string_list *list, bool are_inputs, struct timespec start_time,
                        struct cache_key *signature, struct text *paths)
{
    for (size_t i = 0; i < list->count; i++) {
        struct stat status = get_status(list->items[i]);
        if (S_ISREG(status.st_mode) ? is_recent(&status, start_time) : are_inputs)
            return false;
        add_status(signature, &status);
        text_append(paths, list->items[i], strlen(list->items[i]) + 1);
    }
    return true;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns the outermost directory of `path` that does not exist, or else `path`. */
static const char *find_missing_parent(struct arena *arena, const char *path, const char *previous)
{
    char *parent = arena_printf(arena, "%s", path);
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        /* The directories that it shares with `previous`, the last result, exist. */
        bool is_known = strncmp(parent, previous, (size_t)(slash + 1 - parent)) == 0;
        *slash = '\0';
        if (!is_known && access(parent, F_OK) != 0)
            return parent;
    }
    return path;
}

/* Replaces each of `probes` in a missing directory by that directory, and drops duplicates. */
static struct string_list reduce_probes(struct arena *arena, const struct string_list *probes)
{
    struct string_list reduced = {};
    if (!probes->count)
        return reduced;
    size_t size = probes->count * sizeof(*probes->items);
    const char **sorted = memcpy(arena_alloc(arena, size), probes->items, size);
    qsort(sorted, probes->count, sizeof(*sorted), compare_strings);
    const char *previous = "";
    bool is_missing_directory = false;
    for (size_t i = 0; i < probes->count; i++) {
        size_t length = strlen(previous);
        if (strncmp(sorted[i], previous, length) == 0 &&
            sorted[i][length] == (is_missing_directory ? '/' : '\0'))
            continue;
        previous = find_missing_parent(arena, sorted[i], previous);
        is_missing_directory = previous != sorted[i];
        ARENA_PUSH(arena, reduced.items, reduced.count, previous);
    }
    return reduced;
}

struct shard_file {
    const char *path;
    struct stat status;
};

static int compare_newest_first(const void *a, const void *b)
{
    struct timespec first = ((const struct shard_file *)a)->status.st_mtim;
    struct timespec second = ((const struct shard_file *)b)->status.st_mtim;
    if (first.tv_sec != second.tv_sec)
        return first.tv_sec > second.tv_sec ? -1 : 1;
    return (first.tv_nsec < second.tv_nsec) - (first.tv_nsec > second.tv_nsec);
}

/* Also removes the temporary files of commands that were killed, once they are the oldest. */
static void evict_entries(struct arena *arena, const char *shard_path)
{
    DIR *shard = opendir(shard_path);
    if (!shard)
        return;
    struct shard_file *files = nullptr;
    size_t count = 0, total_bytes = 0;
    for (const struct dirent *item; (item = readdir(shard));) {
        struct shard_file file = {.path = arena_printf(arena, "%s/%s", shard_path, item->d_name)};
        if (stat(file.path, &file.status) == 0 && S_ISREG(file.status.st_mode))
            ARENA_PUSH(arena, files, count, file);
    }
    if (count)
        qsort(files, count, sizeof(*files), compare_newest_first);
    for (size_t i = 0; i < count; i++) {
        total_bytes += (size_t)files[i].status.st_size;
        if (i >= MAX_SHARD_ENTRIES || total_bytes > MAX_SHARD_BYTES)
            unlink(files[i].path);
    }
    closedir(shard);
}

static void append_field(struct text *content, const void *bytes, uint64_t size)
{
    text_append(content, &size, sizeof(size));
    text_append(content, size ? bytes : "", size);
    text_append(content, "", 1);
}

void cache_store(struct cache_key key, const struct cache_entry *entry)
{
    SCOPED_ARENA arena = {};
    SCOPED_TEXT inputs = {}, probes = {}, content = {};
    const char *path = get_entry_path(&arena, key);
    struct string_list reduced = reduce_probes(&arena, &entry->probes);
    struct cache_key signature = {};
    if (!path || !write_paths(&entry->inputs, true, entry->start_time, &signature, &inputs) ||
        !write_paths(&reduced, false, entry->start_time, &signature, &probes))
        return;
    text_append(&content, &key, sizeof(key));
    for (size_t i = 0; i < CACHE_MAX_VALUES; i++)
        append_field(&content, entry->values[i].data, entry->values[i].size);
    append_field(&content, &signature, sizeof(signature));
    append_field(&content, inputs.data, inputs.length);
    append_field(&content, probes.data, probes.length);
    if (content.length > MAX_SHARD_BYTES)
        return;
    struct cache_key checksum = get_checksum(key, content.data, content.length);
    memcpy(content.data, &checksum, sizeof(checksum));

    cache_create_parents(path);
    char *temporary_path = arena_printf(&arena, "%s.XXXXXX", path);
    SCOPED_DESCRIPTOR descriptor = mkostemp(temporary_path, O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (!file_write_descriptor(descriptor, content.data, content.length) ||
        rename(temporary_path, path) != 0)
        unlink(temporary_path);
    evict_entries(&arena, arena_copy(&arena, path, (size_t)(strrchr(path, '/') - path)));
}
