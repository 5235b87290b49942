/* Fuzzes the requests of `serve`, through the option parser. The id must always be valid JSON. */
#include "host/serve/request.h"
#include "bench/options/option_parser.h"
#include "lib/json.h"
#include "tests/fuzz/fuzz.h"

/* No vendor events: with thousands of names to suggest, each misspelling would take a second. */
const uint8_t event_table[1];
extern const uint8_t event_table_end[1] __attribute__((alias("event_table")));

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    [[gnu::cleanup(job_free)]] struct job job;
    struct serve_request request;
    struct error error = {""};
    job_init(&job, CONTEXT_RUN | CONTEXT_SERVE);
    bool ok = request_parse(&job.arena, (const char *)data, size, &request, &error) &&
              option_parse_argv(&(struct option_parser){.job = &job}, request.arguments.items,
                                request.arguments.count, &error);
    assert(ok || error.message[0]);
    assert(json_parse(&job.arena, request.id, strlen(request.id)) && !strchr(request.id, '\n'));
    assert(job.session.read_size <= SESSION_MAX_TRANSFER &&
           job.session.written_size <= SESSION_MAX_TRANSFER);
    return 0;
}
