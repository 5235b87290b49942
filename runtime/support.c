/* The helpers that replace the C library's while a system call is served. */
#include "runtime/runtime.h"

void runtime_copy(void *destination, const void *source, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)destination)[i] = ((const char *)source)[i];
}

void runtime_clear(void *destination, size_t size)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) word;
    size_t done = 0;
    for (; size - done >= sizeof(word); done += sizeof(word))
        *(word *)((char *)destination + done) = 0;
    for (; done < size; done++)
        ((char *)destination)[done] = 0;
}

/* Knuth's MMIX linear congruential generator, whose high bits are the most random. */
void runtime_fill_random(void *destination, size_t size)
{
    static uint64_t state;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        ((uint8_t *)destination)[i] = (uint8_t)(state >> 56);
    }
}

void runtime_add_text(const char *bytes, size_t size)
{
    enum { HALF = RUNTIME_TEXT_SIZE / 2 };
    struct runtime_state *state = &bc_runtime_state;
    for (size_t i = 0; i < size; i++) {
        if (state->text_length >= RUNTIME_TEXT_SIZE) {
            runtime_copy(state->text, state->text + HALF, HALF);
            state->text_length = HALF;
            state->dropped_text_length += HALF;
        }
        state->text[state->text_length++] = bytes[i];
    }
}

/* Writes `number` in decimal at `out`, and returns the end. */
static char *format_number(char *out, long number)
{
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number, scale = 1;
    if (number < 0)
        *out++ = '-';
    while (magnitude / scale >= 10)
        scale *= 10;
    for (; scale; scale /= 10)
        *out++ = (char)('0' + magnitude / scale % 10);
    return out;
}

[[noreturn]] static void stop_kernel(enum runtime_stop stop, const char *message,
                                     const long *number)
{
    enum { MAX_NUMBER_LENGTH = 20 };
    struct runtime_state *state = &bc_runtime_state;
    char *out = state->message;
    for (; *message && out < state->message + sizeof(state->message) - MAX_NUMBER_LENGTH - 1;
         message++) {
        if (number && *message == '#')
            out = format_number(out, *number);
        else
            *out++ = *message;
    }
    *out = '\0';
    state->stop = stop;
    /* The stores above are otherwise dead. */
    __asm__ volatile("" : : : "memory");
    __builtin_trap();
}

void runtime_stop(enum runtime_stop stop, const char *message, long number)
{
    stop_kernel(stop, message, &number);
}

void bc_runtime_fail(const char *message)
{
    stop_kernel(RUNTIME_FAILED, message, nullptr);
}

void bc_runtime_skip(const char *message)
{
    stop_kernel(RUNTIME_SKIPPED, message, nullptr);
}
