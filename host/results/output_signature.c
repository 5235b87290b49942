#include "host/results/output_signature.h"

#include "bench/record/record.h"
#include "lib/libc.h"

#include <regex.h>

#define MAX_MATCH_SIZE (16 * KiB)

/* A table wraps a long line, and indents the rest. */
#define WRAPPED_TEXT "([^\n]|\n )*"
#define COMPARED_RUN WRAPPED_TEXT ",[ \n]+from[ \n]" WRAPPED_TEXT "\n"

static const char *const patterns[] = {
    /* Tables: of a run, of results with no machine record, and of a comparison. */
    "^barecount [0-9][^ \n]* on[ \n]" WRAPPED_TEXT "\nCPU  ",
    "^\nkernel {20,}[^ \n]",
    "^old:" COMPARED_RUN "new:" COMPARED_RUN,
    /* CSV */
    "^run,target,cpu,(kernel,params|group,kernel|form,extension|code,event|experiment,level),",
    "^kernel,params,place,what,",
    /* Google Benchmark's JSON, if barecount wrote it. */
    "^\\{\"context\":\\{\"barecount_version\":",
    /* HTML */
    ("^<!DOCTYPE html>\n(<[^\n]*\n)*<meta http-equiv=\"Content-Security-Policy\"[^\n]*\n"
     "(<[^\n]*\n)*<title>barecount</title>\n"),
    /* Folded stacks, whose root frame ends with the event. */
    "^[^;\n]+ \\[[^;\n]+](;[^\n]*)? [0-9]+\n",
};

static bool matches_pattern(const char *pattern, const char *text)
{
    [[gnu::cleanup(regfree)]] regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        die("out of memory");
    regmatch_t range = {0, (regoff_t)strnlen(text, MAX_MATCH_SIZE)};
    return regexec(&compiled, text, 1, &range, REG_STARTEND) == 0;
}

bool has_output_signature(const char *head)
{
    bool found = record_is_intact(head, strcspn(head, "\r\n"));
    for (size_t i = 0; !found && i < ARRAY_SIZE(patterns); i++)
        found = matches_pattern(patterns[i], head);
    return found;
}
