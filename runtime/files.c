/* The files of a program: the standard streams, its BC_INPUT files, and the random devices. */
#include "runtime/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Above the descriptors that Linux is likely to return, and within the reach of select(). */
#define FIRST_DESCRIPTOR 960
#define MAX_OPEN_FILES 64
#define BLOCK_SIZE 4096

static struct open_file {
    const struct runtime_file *file; /* null if the descriptor is free */
    uint64_t offset;
} open_files[MAX_OPEN_FILES];

static const struct runtime_file random_device;

/* Returns the rest of `text` if it starts with `prefix`, and otherwise null. */
static const char *skip_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return nullptr;
    return text;
}

static bool is_same_path(const char *first, const char *second)
{
    while (skip_prefix(first, "./"))
        first += 2;
    while (skip_prefix(second, "./"))
        second += 2;
    const char *rest = skip_prefix(first, second);
    return rest && !*rest;
}

static const struct runtime_file *find_input(const char *path)
{
    const struct runtime_file *files = bc_runtime_state.files;
    for (size_t i = 0; path && i < RUNTIME_MAX_FILES && files[i].path_address; i++)
        if (is_same_path(path, (const char *)files[i].path_address))
            return &files[i];
    return nullptr;
}

bool runtime_is_input_path(const char *path)
{
    return find_input(path) != nullptr;
}

static const struct runtime_file *find_file(const char *path)
{
    if (path && (is_same_path(path, "/dev/urandom") || is_same_path(path, "/dev/random")))
        return &random_device;
    return find_input(path);
}

static struct open_file *get_open_file(long descriptor)
{
    size_t index = (size_t)((int)descriptor - FIRST_DESCRIPTOR);
    return index < MAX_OPEN_FILES && open_files[index].file ? &open_files[index] : nullptr;
}

static bool is_standard_stream(long descriptor)
{
    return (unsigned)descriptor <= STDERR_FILENO;
}

bool runtime_owns_descriptor(long descriptor)
{
    return is_standard_stream(descriptor) || get_open_file(descriptor);
}

static void add_string(const char *string)
{
    for (; *string; string++)
        runtime_add_text(string, 1);
}

/* Libraries routinely look for optional files in the system's directories. */
static void report_missing_file(const char *path)
{
    static const char *const directories[] = {"/proc/", "/sys/", "/etc/",
                                              "/usr/",  "/dev/", "/opt/"};
    for (size_t i = 0; i < sizeof(directories) / sizeof(*directories); i++)
        if (skip_prefix(path, directories[i]))
            return;
    add_string("barecount: cannot open ");
    add_string(path);
    add_string(": an image can only read the files that BC_INPUT declares\n");
}

long runtime_serve_openat(const long *arguments)
{
    const char *path = (const char *)arguments[1];
    const struct runtime_file *file = find_file(path);
    if (!file && path)
        report_missing_file(path);
    if (!file)
        return -ENOENT;
    if ((arguments[2] & O_ACCMODE) != O_RDONLY)
        return -EROFS;
    for (long i = 0; i < MAX_OPEN_FILES; i++) {
        if (!open_files[i].file) {
            open_files[i] = (struct open_file){.file = file};
            return FIRST_DESCRIPTOR + i;
        }
    }
    return -EMFILE;
}

long runtime_serve_close(const long *arguments)
{
    struct open_file *open_file = get_open_file(arguments[0]);
    if (open_file)
        open_file->file = nullptr;
    return open_file || is_standard_stream(arguments[0]) ? 0 : -EBADF;
}

long runtime_serve_pread(const long *arguments)
{
    const struct open_file *open_file = get_open_file(arguments[0]);
    uint64_t size = (uint64_t)arguments[2], offset = (uint64_t)arguments[3];
    if (!open_file)
        return is_standard_stream(arguments[0]) ? 0 : -EBADF;
    const struct runtime_file *file = open_file->file;
    if (file == &random_device) {
        runtime_fill_random((void *)arguments[1], size);
        return (long)size;
    }
    if (offset >= file->size)
        return 0;
    size = size < file->size - offset ? size : file->size - offset;
    runtime_copy((void *)arguments[1], (const void *)(file->address + offset), size);
    return (long)size;
}

long runtime_serve_read(const long *arguments)
{
    struct open_file *open_file = get_open_file(arguments[0]);
    long offset = open_file ? (long)open_file->offset : 0;
    long size = runtime_serve_pread((long[]){arguments[0], arguments[1], arguments[2], offset});
    if (open_file)
        open_file->offset += (uint64_t)size;
    return size;
}

long runtime_serve_write(const long *arguments)
{
    if (!is_standard_stream(arguments[0]))
        return -EBADF;
    runtime_add_text((const char *)arguments[1], (size_t)arguments[2]);
    return arguments[2];
}

long runtime_serve_writev(const long *arguments)
{
    const struct iovec *parts = (const struct iovec *)arguments[1];
    long total = 0;
    if (!is_standard_stream(arguments[0]))
        return -EBADF;
    for (int i = 0; i < (int)arguments[2]; i++) {
        runtime_add_text(parts[i].iov_base, parts[i].iov_len);
        total += (long)parts[i].iov_len;
    }
    return total;
}

long runtime_serve_lseek(const long *arguments)
{
    struct open_file *open_file = get_open_file(arguments[0]);
    if (!open_file)
        return is_standard_stream(arguments[0]) ? -ESPIPE : -EBADF;
    const uint64_t bases[] = {
        [SEEK_SET] = 0, [SEEK_CUR] = open_file->offset, [SEEK_END] = open_file->file->size};
    unsigned whence = (unsigned)arguments[2];
    long offset = whence <= SEEK_END ? (long)(bases[whence] + (uint64_t)arguments[1]) : -1;
    if (offset < 0)
        return -EINVAL;
    open_file->offset = (uint64_t)offset;
    return offset;
}

/* A null `file` is a standard stream. On both architectures, glibc's struct is the kernel's. */
static long describe_file(const struct runtime_file *file, struct stat *status)
{
    runtime_clear(status, sizeof(*status));
    status->st_mode = file ? S_IRUSR | (file == &random_device ? S_IFCHR : S_IFREG) : S_IFIFO;
    status->st_nlink = 1;
    status->st_size = file ? (off_t)file->size : 0;
    status->st_blksize = BLOCK_SIZE;
    return 0;
}

long runtime_serve_fstat(const long *arguments)
{
    const struct open_file *open_file = get_open_file(arguments[0]);
    if (!runtime_owns_descriptor(arguments[0]))
        return -EBADF;
    return describe_file(open_file ? open_file->file : nullptr, (struct stat *)arguments[1]);
}

long runtime_serve_fstatat(const long *arguments)
{
    const char *path = (const char *)arguments[1];
    if (!path || !*path)
        return runtime_serve_fstat((long[]){arguments[0], arguments[2]});
    const struct runtime_file *file = find_file(path);
    return file ? describe_file(file, (struct stat *)arguments[2]) : -ENOENT;
}

long runtime_serve_faccessat(const long *arguments)
{
    return find_file((const char *)arguments[1]) ? 0 : -ENOENT;
}
