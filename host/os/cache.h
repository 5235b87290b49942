/*
 * A cache of build results under $XDG_CACHE_HOME/barecount. Concurrent commands may share it. An
 * entry that is corrupt or cannot be written is a miss, never an error.
 */
#pragma once

#include "lib/arena.h"
#include "lib/bytes.h"
#include "lib/string_list.h"

#include <time.h>

#define CACHE_MAX_VALUES 4

/* A 128-bit hash of what determines an entry, other than its files. Zero-initialize it. */
struct cache_key {
    uint64_t low, high;
};

/* An entry is valid while no path in `inputs` or `probes` is modified, created or removed. */
struct cache_entry {
    struct string_list inputs; /* the files that were read */
    struct string_list probes; /* other paths that could affect the result; not loaded */
    struct bytes values[CACHE_MAX_VALUES]; /* when loaded, a NUL follows each */
    struct timespec start_time; /* from cache_get_time(), before the first input was read */
};

/* Returns the path of the cache directory, which may not exist, or null if the user has none. */
const char *cache_get_directory(struct arena *arena);

/* Creates the missing parent directories of `path`, for the user alone. Ignores errors. */
void cache_create_parents(const char *path);

/* Creates the directory of the entries if necessary, and returns true if it is writable. */
bool cache_is_writable(void);

/* Returns the current time, by the clock of file timestamps. */
struct timespec cache_get_time(void);

/* Adds `size` `bytes` to `key`. The boundaries between calls are significant. */
void cache_key_add(struct cache_key *key, const void *bytes, size_t size);

/* Adds `string` to `key`. Null differs from every string. */
void cache_key_add_string(struct cache_key *key, const char *string);

/* Adds each item of `list` to `key`. */
void cache_key_add_list(struct cache_key *key, const struct string_list *list);

/* Adds the inode, size and timestamps of the file at `path`, or its absence, to `key`. */
void cache_key_add_file(struct cache_key *key, const char *path);

/* Returns the XXH3 hash of `bytes`, which `xxhsum -H3` prints too. */
uint64_t cache_hash_bytes(struct bytes bytes);

/* Reads the entry of `key` into `entry`, allocating from `arena`. False unless it is valid. */
bool cache_load(struct arena *arena, struct cache_key key, struct cache_entry *entry);

/*
 * Saves `entry` under `key`, and evicts the least recently used entries. Saves nothing if an input
 * is not a regular file, or a file may have changed since the entry's `start_time`.
 */
void cache_store(struct cache_key key, const struct cache_entry *entry);
