/* Each value of `behaviour` does one thing that the harness must handle or report. */
#include <assert.h>
#include <barecount.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KEEP_SMALL_BLOCK,
    KEEP_LARGE_BLOCK,
    FREE_LARGE_BLOCK,
    CALL_SYSTEM,
    CALL_SYSTEM_WHILE_PAUSED,
    PRINT,
    START_THREAD,
    FAIL_ASSERTION,
    EXIT,
    SORT_ONCE,
    INITIALIZE_LAZILY,
    RETURN,
};

enum { LARGE_SIZE = 1 << 20, KEY_COUNT = 300 };

BC_PARAM(behaviour, "0..11+1");

static unsigned *keys;

static void *return_argument(void *argument)
{
    return argument;
}

static void start_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, return_argument, NULL);
}

static void sort_keys(void)
{
    for (size_t i = 1; i < KEY_COUNT; i++) {
        unsigned key = keys[i];
        size_t index = i;
        for (; index > 0 && keys[index - 1] > key; index--)
            keys[index] = keys[index - 1];
        keys[index] = key;
    }
}

static void use_table(void)
{
    static unsigned *table;
    if (!table) {
        table = calloc(LARGE_SIZE / 64, sizeof(*table));
        for (unsigned i = 0; i < LARGE_SIZE / 64; i++)
            table[i] = i * i + 1;
    }
    BC_KEEP(table[3]);
}

static void allocate(size_t size, bool keeps)
{
    char *block = malloc(size);
    block[0] = block[size - 1] = 1;
    BC_KEEP(block);
    if (!keeps)
        free(block);
} // NOLINT(clang-analyzer-unix.Malloc): the leak is what is tested

void bc_once(void)
{
    keys = malloc(KEY_COUNT * sizeof(*keys));
    for (unsigned i = 0; i < KEY_COUNT; i++)
        keys[i] = KEY_COUNT - i;
}

void bc_body(void)
{
    switch (behaviour) {
    case KEEP_SMALL_BLOCK:
    case KEEP_LARGE_BLOCK:
    case FREE_LARGE_BLOCK:
        allocate(behaviour == KEEP_SMALL_BLOCK ? 40 : LARGE_SIZE, behaviour != FREE_LARGE_BLOCK);
        break;
    case CALL_SYSTEM:
        BC_KEEP(getppid() + getppid());
        break;
    case CALL_SYSTEM_WHILE_PAUSED:
        BC_PAUSE();
        BC_KEEP(getppid());
        BC_RESUME();
        break;
    case PRINT:
        puts("\033[2Jtext");
        break;
    case START_THREAD:
        start_thread();
        break;
    case FAIL_ASSERTION:
        assert(keys[0] == 0);
        break;
    case EXIT:
        exit(3);
    case SORT_ONCE:
        sort_keys();
        break;
    case INITIALIZE_LAZILY:
        use_table();
        break;
    default:
        break;
    }
}
