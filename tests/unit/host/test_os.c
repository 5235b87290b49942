/* Tests subprocesses, shell quoting, and the parsing of Make rules. */
#include "host/compiler/source/dependencies.h"
#include "host/os/file.h"
#include "host/os/subprocess.h"
#include "lib/shell.h"
#include "tests/unit/support/unit.h"

#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

static struct error error;

static void make_random_word(uint64_t *seed, const char *alphabet, struct text *word)
{
    text_truncate(word, 0);
    for (size_t length = random_next(seed) % 8; length > 0; length--)
        text_append(word, alphabet + random_next(seed) % strlen(alphabet), 1);
}

TEST(test_subprocess_execute_kills_process_group_at_timeout)
{
    int inherited[2];
    assert_int_equal(pipe(inherited), 0);
    struct text output = {};
    assert_false(subprocess_execute((const char *[]){"sh", "-c", "sleep 600; true", nullptr},
                                    (struct subprocess_options){.timeout_seconds = 0.2}, &output,
                                    &error));
    assert_mentions(error.message, "sh was stopped after 0.2 s");
    /* The pipe hangs up once no process has its write end. */
    close(inherited[1]);
    assert_int_equal(poll(&(struct pollfd){inherited[0], POLLIN, 0}, 1, 60000), 1);
    close(inherited[0]);
    text_free(&output);
}

TEST(test_subprocess_spawn_ties_child_to_parent)
{
    int inherited[2];
    assert_int_equal(pipe(inherited), 0);
    pid_t parent = fork();
    if (parent == 0) {
        /* The shell closes the descriptors that it does not need, as ssh does. */
        const char *script = "for fd in /proc/$$/fd/*; do n=${fd##*/}; "
                             "((n < 3 || n == $0)) || exec {n}>&-; done; echo; exec sleep 90";
        char descriptor[16];
        snprintf(descriptor, sizeof(descriptor), "%d", inherited[1]);
        struct subprocess process;
        _exit(!subprocess_spawn(&process,
                                (const char *[]){"bash", "-c", script, descriptor, nullptr},
                                (struct subprocess_options){}, &error) ||
              read(process.output, descriptor, 1) != 1);
    }
    int status;
    assert_int_equal(waitpid(parent, &status, 0), parent);
    assert_int_equal(status, 0);
    close(inherited[1]);
    assert_int_equal(poll(&(struct pollfd){inherited[0], POLLIN, 0}, 1, 60000), 1);
    close(inherited[0]);
}

TEST(test_subprocess_execute_runs_script_without_interpreter_line)
{
    struct memory_file script;
    memory_file_create(&script, "echo \"$1\"", strlen("echo \"$1\""));
    int reader = open(script.path, O_RDONLY);
    assert(reader >= 0);
    /* A file that is open for writing cannot be executed. */
    dup2(reader, script.descriptor);
    close(reader);
    struct text output = {};
    assert_true(subprocess_execute((const char *[]){script.path, "a b", nullptr}, SUBPROCESS_MERGED,
                                   &output, &error));
    assert_string_equal(output.data, "a b\n");
    text_free(&output);
    memory_file_close(&script);
}

TEST(test_shell_quoting_round_trips_through_bash)
{
    uint64_t seed = 11;
    struct text script = {}, expected = {}, word = {}, output = {};
    text_add(&script, "printf '<%s>'");
    for (int i = 0; i < 2000; i++) {
        make_random_word(&seed, i % 2 ? "a7 '\"\\$`;*?~#=!&|(){}" : "a7 '\\$\n\t\033\xc3\xa9",
                         &word);
        text_add(&script, " ");
        shell_add_word(&script, text_string(&word));
        text_printf(&expected, "<%s>", text_string(&word));
    }
    assert_null(strpbrk(script.data, "\n\t\033"));
    assert_true(subprocess_execute((const char *[]){"bash", "-c", script.data, nullptr},
                                   SUBPROCESS_MERGED, &output, &error));
    assert_string_equal(output.data, expected.data);
    text_free(&script);
    text_free(&expected);
    text_free(&word);
    text_free(&output);
}

TEST(test_dependencies_read_path_unescapes_make_rule)
{
    static const char *const expected[] = {"a.o:", "b c", "d$e", "f#g", "h\\i", "j\\ k", "l"};
    const char *cursor = "a.o: b\\ c \\\n d$$e f\\#g h\\i j\\\\\\ k\tl\n\n";
    struct text path = {};
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        assert_true(dependencies_read_path(&cursor, &path));
        assert_string_equal(path.data, expected[i]);
    }
    assert_false(dependencies_read_path(&cursor, &path));
    text_free(&path);
}
