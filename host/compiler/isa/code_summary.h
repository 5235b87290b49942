/* Summarizes what the machine code of one function does. */
#pragma once

#include "lib/bytes.h"

struct code_summary {
    bool is_opaque; /* it runs code outside the function, or has bytes that do not decode */
    bool has_loop;
    size_t branch_count; /* of conditional branches */
    /* The instructions other than returns, jumps, stack frames and constants put in registers. */
    size_t work_count;
};

/* Each returns the summary of `code`, which is a complete function, linked or not. */
struct code_summary x86_summarize_function(struct bytes code);
struct code_summary a64_summarize_function(struct bytes code);
