/* Parses a request of `barecount serve`: {"id":1,"args":["-a","imul rax, rax"]}. */
#pragma once

#include "lib/arena.h"
#include "lib/error.h"
#include "lib/string_list.h"

#define REQUEST_MAX_LENGTH (32 * MiB)

struct serve_request {
    const char *id; /* as JSON text; "null" if the request has none, or none that is valid */
    struct string_list arguments;
};

/*
 * Parses the `length` bytes of `line` into `request`, allocating from `arena`. Sets the `id` even
 * on failure.
 */
bool request_parse(struct arena *arena, const char *line, size_t length,
                   struct serve_request *request, struct error *error);
