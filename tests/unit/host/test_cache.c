/* The build cache: hits, invalidation, corruption and eviction. */
#include "host/os/cache.h"
#include "host/os/scoped.h"
#include "tests/unit/support/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static char directory[64];

static void enter_directory(void)
{
    snprintf(directory, sizeof(directory), "/tmp/barecount-cache-XXXXXX");
    assert_non_null(mkdtemp(directory));
    setenv("XDG_CACHE_HOME", directory, true);
    assert_int_equal(chdir(directory), 0);
}

static int remove_path(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_directory(void)
{
    assert_int_equal(nftw(directory, remove_path, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void write_bytes(const char *path, const char *bytes, size_t size)
{
    cache_create_parents(path);
    SCOPED_DESCRIPTOR descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_true(file_write_descriptor(descriptor, bytes, size));
}

static void write_file(const char *path, const char *content)
{
    write_bytes(path, content, strlen(content));
}

/* Stores an entry that read the file "input" and found no "include/shadow", `age` seconds ago. */
static void store_entry(struct cache_key key, time_t age)
{
    struct cache_entry entry = {.inputs = {(const char *[]){"input"}, 1},
                                .probes = {(const char *[]){"include/shadow"}, 1},
                                .values = {{(const uint8_t *)"value", 5}},
                                .start_time = cache_get_time()};
    entry.start_time.tv_sec -= age;
    cache_store(key, &entry);
}

/* An age for which every file counts as older than the build. */
#define FUTURE (-10)

static bool has_entry(struct cache_key key)
{
    SCOPED_ARENA arena = {};
    struct cache_entry entry;
    if (!cache_load(&arena, key, &entry))
        return false;
    assert_string_equal((const char *)entry.values[0].data, "value");
    assert_string_equal(entry.inputs.items[0], "input");
    return true;
}

TEST(an_entry_is_valid_until_a_path_changes)
{
    enter_directory();
    struct cache_key key = {1, 2};
    write_file("input", "old");
    store_entry(key, 10);
    assert_false(has_entry(key));
    store_entry(key, FUTURE);
    assert_true(has_entry(key));
    assert_false(has_entry((struct cache_key){1, 3}));
    write_file("input", "longer");
    assert_false(has_entry(key));
    store_entry(key, FUTURE);
    assert_true(has_entry(key));
    write_file("include/shadow", "");
    assert_false(has_entry(key));
    remove_directory();
}

TEST(a_corrupt_entry_or_an_unusable_directory_is_a_miss)
{
    enter_directory();
    struct cache_key key = {};
    const char *path = "barecount/build/0/00000000000000000000000000000000";
    write_file("input", "");
    store_entry(key, FUTURE);
    SCOPED_TEXT content = {};
    assert_true(file_read(path, MiB, &content, &(struct error){}));
    for (size_t i = 0; i < content.length; i++) {
        write_bytes(path, content.data, i);
        assert_false(has_entry(key));
        content.data[i]++;
        write_bytes(path, content.data, content.length);
        content.data[i]--;
        assert_false(has_entry(key));
    }
    store_entry(key, FUTURE);
    assert_true(has_entry(key));
    setenv("XDG_CACHE_HOME", "/dev/null", true);
    store_entry(key, FUTURE);
    assert_false(has_entry(key));
    remove_directory();
}

TEST(the_number_of_entries_is_bounded)
{
    enter_directory();
    write_file("input", "");
    for (uint64_t i = 0; i < 270; i++)
        store_entry((struct cache_key){0, i}, FUTURE);
    glob_t entries;
    assert_int_equal(glob("barecount/build/0/*", 0, nullptr, &entries), 0);
    assert_int_equal(entries.gl_pathc, 256);
    globfree(&entries);
    assert_true(has_entry((struct cache_key){0, 269}));
    remove_directory();
}
