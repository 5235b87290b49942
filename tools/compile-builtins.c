/*
 * compile-builtins code|sources DIRECTORY --ARCH NAME... [--ARCH NAME...]
 *
 * Prints the C file that holds the compiled built-in kernels, or the one that holds their source
 * text. Each kernel is compiled from DIRECTORY/ARCH/NAME.s, like a user's file. The lookup function
 * falls back on the first ARCH for an architecture that is not listed.
 */
#include "host/compiler/compiler.h"
#include "lib/libc.h"

/* Replaces the real definition, which would link CPU identification and most of the command. */
#ifdef __aarch64__
const char arch_name[] = "aarch64";
#else
const char arch_name[] = "x86_64";
#endif

static void print_c_string(const char *string)
{
    putchar('"');
    for (; *string; string++)
        printf(*string < ' ' || strchr("\"\\?", *string) ? "\\%03o" : "%c", (unsigned char)*string);
    putchar('"');
}

/*
 * Loads `path`, and replaces its `.include` line, if any, with the named file. The text that
 * `list kernels --show-code` prints is then self-contained.
 */
static struct source load_expanded_source(struct compiler *compiler, const char *path)
{
    struct source source;
    if (!source_load(compiler, path, &source))
        die(compiler->error->message);
    const char *line = strstr(source.text, "\n.include ");
    char name[64];
    if (!line || sscanf(++line, ".include \"%63[^\"]\"", name) != 1)
        return source;
    path = arena_printf(compiler->arena, "%s/%s", source.directory, name);
    source.text = arena_printf(compiler->arena, "%.*s%s%s", (int)(line - source.text), source.text,
                               load_expanded_source(compiler, path).text, strchr(line, '\n') + 1);
    return source;
}

/* Prints the array element of one kernel: its name and code if `is_code`, or else its source. */
static void print_kernel(const struct job *job, const char *directory, const char *name,
                         bool is_code)
{
    struct arena arena = {};
    struct error error;
    struct compiler compiler = {&arena, job, .error = &error};
    struct source source = load_expanded_source(
        &compiler, arena_printf(&arena, "%s/%s/%s.s", directory, job_get_arch(job), name));
    if (is_code) {
        struct kernel kernel;
        if (!compiler_compile_source(&compiler, &source, &kernel))
            die(error.message);
        kernel.name = name;
        printf("    {\"%s\", ", name);
        print_c_string(compiler_serialize_kernel(&arena, &kernel));
        puts("},");
    } else {
        print_c_string(source.text);
        puts(",");
    }
    arena_free(&arena);
}

static void print_return(const char *arch, bool is_code)
{
    printf("    return index < ARRAY_SIZE(%s) ? %s%s[index] : NULL;\n", arch, is_code ? "&" : "",
           arch);
}

/* Prints the lookup function over the arrays that the --ARCH entries of `arguments` name. */
static void print_lookup(bool is_code, char **arguments)
{
    printf("%s([[maybe_unused]] const char *arch, size_t index)\n{\n",
           is_code ? "const struct builtin *builtin_kernel"
                   : "const char *compiler_get_builtin_source");
    for (char **argument = arguments + 1; *argument; argument++) {
        if (**argument == '-') {
            printf("    if (strcmp(arch, \"%s\") == 0)\n    ", *argument + 2);
            print_return(*argument + 2, is_code);
        }
    }
    print_return(*arguments + 2, is_code);
    puts("}");
}

int main(int argc, char **argv)
{
    if (argc < 5 || *argv[3] != '-')
        die("usage: compile-builtins code|sources DIRECTORY --ARCH NAME...");
    bool is_code = strcmp(argv[1], "code") == 0;
    printf("#include \"%s\"\n#include \"lib/libc.h\"\n",
           is_code ? "bench/kernel/kernel.h" : "host/compiler/compiler.h");
    static struct job job = {.measure.mode = MODE_PROFILE}; /* keeps debug information */
    for (int i = 3; i < argc; i++) {
        if (*argv[i] == '-') {
            job.compile.arch = strcmp(argv[i], "--x86_64") == 0 ? ARCH_X86_64 : ARCH_AARCH64;
            printf("%sstatic const %s %s[] = {\n", i > 3 ? "};\n" : "",
                   is_code ? "struct builtin" : "char *const", job_get_arch(&job));
        } else {
            print_kernel(&job, argv[2], argv[i], is_code);
        }
    }
    puts("};");
    print_lookup(is_code, argv + 3);
    return fflush(stdout) != 0;
}
