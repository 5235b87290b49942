#include "host/os/file_guard.h"

#include "lib/arena.h"

static struct arena arena;
static struct file_list {
    struct stat *items;
    size_t count;
} inputs, outputs;

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_unchanged(const struct stat *before, const struct stat *after)
{
    return is_same_inode(before, after) && before->st_size == after->st_size &&
           before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec;
}

static void add_file(struct file_list *list, const struct stat *status)
{
    if (S_ISREG(status->st_mode) && status->st_nlink > 0)
        ARENA_PUSH(&arena, list->items, list->count, *status);
}

static bool report_conflict(const char *name, struct error *error)
{
    return fail(error, "%s is also an input, and would be lost; give the output another name",
                name);
}

bool file_guard_add_input(const char *name, const struct stat *status, struct error *error)
{
    for (size_t i = 0; i < outputs.count; i++)
        if (is_same_inode(&outputs.items[i], status))
            return report_conflict(name, error);
    add_file(&inputs, status);
    return true;
}

bool file_guard_add_output(const char *name, const struct stat *status, struct error *error)
{
    /* Under --watch an input may have been deleted since, and its inode number reused. */
    for (size_t i = 0; i < inputs.count; i++)
        if (file_is_unchanged(&inputs.items[i], status))
            return report_conflict(name, error);
    add_file(&outputs, status);
    return true;
}

void file_guard_clear(void)
{
    arena_free(&arena);
    inputs = outputs = (struct file_list){};
}
