#include "host/compiler/source/libraries.h"

#include "arch/arch.h"
#include "host/os/subprocess.h"

#include <ar.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <sys/stat.h>

#define MAX_OBJECT_BYTES (128 * MiB)
#define THIN_ARCHIVE_MAGIC "!<thin>\n"
#define BITCODE_MAGIC "BC\xc0\xde"
#define STATIC_ONLY "a kernel is linked statically"

struct string_list libraries_get_directories(struct compiler *compiler, const struct driver *driver)
{
    static const char heading[] = "libraries: =";
    struct arena *arena = compiler->arena;
    struct string_list directories = {};
    driver_add_list(arena, &directories, &driver->library_directories);
    const char *list = strstr(driver_query(compiler, driver, WORDS("-print-search-dirs")), heading);
    list = list ? list + strlen(heading) : "";
    for (char *rest = arena_copy(arena, list, strcspn(list, "\n")); rest && *rest;)
        ADD_ARGUMENTS(arena, &directories, strsep(&rest, ":"));
    const char *arch = job_get_arch(compiler->job);
    ADD_ARGUMENTS(arena, &directories, arena_printf(arena, "/usr/local/lib/%s-linux-gnu", arch),
                  arena_printf(arena, "/usr/lib/%s-linux-gnu", arch));
    if (strcmp(arch, arch_name) == 0)
        ADD_ARGUMENTS(arena, &directories, "/usr/local/lib64", "/usr/local/lib");
    return directories;
}

const char *libraries_find_file(struct arena *arena, const struct string_list *directories,
                                const char *file_name)
{
    for (size_t i = 0; i < directories->count; i++) {
        const char *path = arena_printf(arena, "%s/%s", directories->items[i], file_name);
        char real_path[PATH_MAX];
        if (access(path, F_OK) == 0 && realpath(directories->items[i], real_path))
            return arena_printf(arena, "%s/%s", real_path, file_name);
    }
    return nullptr;
}

static bool has_magic(const char *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool is_shared_name(const char *path)
{
    return word_match_pattern("\\.so(\\.[0-9]+)*$", path, 0, nullptr);
}

static bool reject_shared(struct compiler *compiler, const char *path)
{
    return fail(compiler->error,
                "%s is a shared library (.so), and " STATIC_ONLY "; build or install it as a "
                "static archive (.a), or give its sources with --link",
                path);
}

/* Checks `elf`, an object or a member of the archive `input`. Ignores any other content. */
static bool check_object(struct compiler *compiler, const struct driver *driver, Elf *elf,
                         struct link_input *input)
{
    const struct isa *isa = compiler_get_isa(compiler);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    input->has_bitcode |= has_magic(bytes, size, BITCODE_MAGIC);
    if (input->has_bitcode && !driver->is_clang)
        return fail(compiler->error,
                    "%s holds LLVM bitcode for LTO, which gcc cannot link; give the clang that "
                    "compiled it with --cc",
                    input->name);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return true;
    if (header.e_type == ET_DYN)
        return reject_shared(compiler, input->name);
    if (header.e_machine == isa->elf_machine && gelf_getclass(elf) == ELFCLASS64)
        return true;
    const struct isa *other = isa == &isa_x86_64 ? &isa_aarch64 : &isa_x86_64;
    return fail(compiler->error, "%s is for %s, but the kernel is for %s", input->name,
                header.e_machine == other->elf_machine ? other->name : "another architecture",
                isa->name);
}

/* Checks the content of `input`, which is open as `descriptor`. */
static bool check_content(struct compiler *compiler, const struct driver *driver, int descriptor,
                          struct link_input *input)
{
    elf_version(EV_CURRENT);
    Elf *file = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
    bool is_archive = elf_kind(file) == ELF_K_AR;
    bool ok = is_archive || check_object(compiler, driver, file, input);
    Elf_Cmd command = is_archive ? ELF_C_READ_MMAP : ELF_C_NULL;
    for (Elf *member; ok && (member = elf_begin(descriptor, command, file)); elf_end(member)) {
        ok = check_object(compiler, driver, member, input);
        /* The first object stands for the others, so that the time does not depend on their count.
         */
        command = elf_kind(member) == ELF_K_ELF ? ELF_C_NULL : elf_next(member);
    }
    elf_end(file);
    return ok;
}

static bool add_named(struct compiler *compiler, const struct driver *driver,
                      const struct string_list *directories, const char *name,
                      struct link_inputs *inputs)
{
    struct arena *arena = compiler->arena;
    const char *archive = *name == ':' ? name + 1 : arena_printf(arena, "lib%s.a", name);
    const char *shared = arena_printf(arena, "lib%s.so", name);
    /* If -L has only the .so, the system's archive is another build than the user means. */
    const struct string_list *given = &driver->library_directories;
    if (libraries_find_file(arena, given, shared))
        directories = given;
    const char *path = libraries_find_file(arena, directories, archive);
    const char *shared_path = path ?: libraries_find_file(arena, directories, shared);
    if (shared_path && is_shared_name(shared_path))
        return reject_shared(compiler, shared_path);
    if (!path)
        return fail(compiler->error,
                    "there is no %s for %s; install the library's development package, or give "
                    "its directory with -L",
                    archive, job_get_arch(compiler->job));
    struct link_input input = {
        .name = path, .path = path, .is_whole = driver_is_whole_archive(driver, name)};
    SCOPED_DESCRIPTOR descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (!check_content(compiler, driver, descriptor, &input))
        return false;
    ARENA_PUSH(arena, inputs->items, inputs->count, input);
    return true;
}

bool libraries_add_named(struct compiler *compiler, const struct driver *driver,
                         struct link_inputs *inputs)
{
    struct string_list directories = libraries_get_directories(compiler, driver);
    for (size_t i = 0; i < driver->libraries.count; i++) {
        const char *name = driver->libraries.items[i];
        /*
         * rustc asks for libgcc_s, whose static form the driver always links.
         * barecount supplies its own Google Benchmark library.
         */
        if (!word_is_one_of(name, WORDS("gcc_s", "benchmark", "benchmark_main")) &&
            !add_named(compiler, driver, &directories, name, inputs))
            return fail_in(compiler->error, "-l %s", name);
    }
    return true;
}

static bool has_archive_magic(const char *bytes, size_t size)
{
    return has_magic(bytes, size, ARMAG) || has_magic(bytes, size, THIN_ARCHIVE_MAGIC);
}

bool libraries_read_file(struct compiler *compiler, const struct driver *driver, const char *path,
                         struct link_input *input)
{
    *input = (struct link_input){.name = path, .is_whole = driver_is_whole_archive(driver, path)};
    struct stat status;
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_regular && is_shared_name(path))
        return reject_shared(compiler, path);
    SCOPED_DESCRIPTOR descriptor = is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char magic[SARMAG];
    if (descriptor >= 0 && pread(descriptor, magic, SARMAG, 0) == SARMAG &&
        has_archive_magic(magic, SARMAG)) {
        /* To the linker, these characters start an option or a response file. */
        input->path = strchr("-@=", *path) ? arena_printf(compiler->arena, "./%s", path) : path;
        return check_content(compiler, driver, descriptor, input);
    }
    SCOPED_TEXT content = {};
    if (!file_read(path, MAX_OBJECT_BYTES, &content, compiler->error))
        return false;
    const char *bytes = arena_copy(compiler->arena, text_string(&content), content.length);
    size_t size = content.length;
    if (!has_magic(bytes, size, ELFMAG) && !has_magic(bytes, size, BITCODE_MAGIC) &&
        !has_magic(bytes, size, ARMAG))
        return fail(compiler->error,
                    "--link: %s is not a .c, .cpp, .s, .S or .asm file, an object or an archive",
                    path);
    input->object = (struct bytes){(const uint8_t *)bytes, size};
    SCOPED_FILE file;
    memory_file_create(&file, bytes, size);
    return check_content(compiler, driver, file.descriptor, input);
}
