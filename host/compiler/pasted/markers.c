/* The markers of llvm-mca, OSACA and IACA. Each tool's markers are matched separately. */
#include "host/compiler/pasted/regions.h"

#include "lib/parse.h"

enum tool { TOOL_LLVM_MCA, TOOL_OSACA, TOOL_IACA };
enum { IACA_START = 111, IACA_END = 222 };

struct marker {
    enum tool tool;
    bool is_start;
    const char *name;
};

struct matcher {
    struct listing *listing;
    struct error *error;
    struct region_list regions; /* the `end` of an open region is NO_ITEM */
    enum tool tools[MAX_REGIONS];
};

bool regions_add(const struct listing *listing, struct region_list *regions,
                 struct code_region region, struct error *error)
{
    if (regions->count == MAX_REGIONS)
        return fail(error, "%s: a file may have at most %d regions, functions and loops",
                    listing->source->name, MAX_REGIONS);
    ARENA_PUSH(listing->arena, regions->items, regions->count, region);
    return true;
}

bool regions_may_be_marked(const char *text)
{
    return strcasestr(text, "LLVM-MCA-") || strcasestr(text, "LLVM-EXEGESIS-") ||
           strcasestr(text, "OSACA-") || strstr(text, "IACA_") ||
           (strstr(text, ".byte") && strstr(text, "111") && strstr(text, "222"));
}

static bool read_comment_marker(const char *text, struct marker *marker)
{
    static const struct marker markers[] = {
        {TOOL_LLVM_MCA, true, "LLVM-MCA-BEGIN"},
        {TOOL_LLVM_MCA, false, "LLVM-MCA-END"},
        {TOOL_OSACA, true, "OSACA-BEGIN"},
        {TOOL_OSACA, false, "OSACA-END"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
        size_t length = strlen(markers[i].name);
        if (strncasecmp(text, markers[i].name, length) == 0) {
            *marker = markers[i];
            marker->name = marker->tool == TOOL_OSACA ? "" : word_skip_blanks(text + length);
            return true;
        }
    }
    return false;
}

/* Returns the immediate of `text` if that is the `mov` of a byte marker, and else 0. */
static unsigned read_marker_move(const char *text, bool *needs_bytes)
{
    bool is_start = strstr(text, "111") || strcasestr(text, "0x6f");
    if (strncasecmp(text, "mov", 3) != 0 ||
        !(is_start || strstr(text, "222") || strcasestr(text, "0xde")))
        return 0;
#define VALUE "[ \t]*[$#]?(111|222|0x6f|0xde)[ \t]*"
    *needs_bytes = word_match_pattern(
        "^movl?[ \t]+(" VALUE ",[ \t]*%ebx|(ebx|x1)[ \t]*," VALUE ")$", text, 0, nullptr);
    /* Microsoft's compiler has no inline assembly, so its marker is a store. */
    if (!*needs_bytes &&
        !word_match_pattern("^mov[ \t]+byte ptr gs:(111, *111|222, *222)$", text, 0, nullptr))
        return 0;
    return is_start ? IACA_START : IACA_END;
}

/* Returns the index after the .byte directives from `index` on if they are a marker's, else 0. */
static size_t match_marker_bytes(const struct listing *listing, size_t index)
{
    const char *expected = listing->is_x86 ? "\x64\x67\x90" : "\xd5\x03\x20\x1f";
    for (; *expected && index < listing->item_count; index++) {
        const struct item *item = &listing->items[index];
        if (item->kind == ITEM_COMMENT || item->kind == ITEM_METADATA)
            continue;
        if (!word_is_one_of(item->text, WORDS(".byte")))
            return 0;
        for (const char *cursor = item->text + strlen(".byte"); *cursor; expected++) {
            uint64_t value;
            cursor += strspn(cursor, " \t,");
            if (!*expected || !scan_unsigned(&cursor, &value) || value != (uint8_t)*expected)
                return 0;
        }
    }
    return *expected ? 0 : index;
}

static bool read_byte_marker(struct listing *listing, size_t index, struct marker *marker)
{
    bool needs_bytes;
    unsigned value = read_marker_move(listing->items[index].text, &needs_bytes);
    size_t end = value && needs_bytes ? match_marker_bytes(listing, index + 1) : index + 1;
    if (!value || !end)
        return false;
    for (size_t i = index; i < end; i++)
        if (listing->items[i].kind != ITEM_COMMENT)
            listing->items[i].kind = ITEM_METADATA;
    *marker = (struct marker){TOOL_IACA, value == IACA_START, ""};
    return true;
}

/* Returns the open region that `marker` names, or null. An end needs no name if only one is open.
 */
static struct code_region *find_open_region(const struct matcher *matcher,
                                            const struct marker *marker)
{
    struct code_region *last = nullptr;
    size_t open_count = 0;
    for (size_t i = 0; i < matcher->regions.count; i++) {
        struct code_region *region = &matcher->regions.items[i];
        if (region->end != NO_ITEM || matcher->tools[i] != marker->tool)
            continue;
        if (strcmp(region->name, marker->name) == 0)
            return region;
        last = region;
        open_count++;
    }
    return open_count == 1 && !marker->is_start && !*marker->name ? last : nullptr;
}

static bool apply_marker(struct matcher *matcher, size_t index, const struct marker *marker)
{
    const struct listing *listing = matcher->listing;
    struct code_region *open = find_open_region(matcher, marker);
    const char *name = *marker->name ? arena_printf(listing->arena, "named '%.100s'", marker->name)
                                     : "without a name";
    /* An end marker alone selects the code from the start of the file. */
    bool is_first_end = !marker->is_start && !matcher->regions.count && !*marker->name;
    if (listing->items[index].is_in_macro)
        error_set(matcher->error, "a marker cannot be in a macro; put it around the macro's use");
    else if (marker->is_start && open)
        error_set(matcher->error, "a region %s is already open", name);
    else if (!marker->is_start && !open && !is_first_end)
        error_set(matcher->error, "the end marker matches no open region %s", name);
    else if (open) {
        open->end = index;
        return true;
    } else {
        struct code_region region = {marker->name, .start = is_first_end ? 0 : index,
                                     .end = is_first_end ? index : NO_ITEM};
        if (!regions_add(listing, &matcher->regions, region, matcher->error))
            return false;
        matcher->tools[matcher->regions.count - 1] = marker->tool;
        return true;
    }
    return fail_in(matcher->error, "%s:%zu", listing->source->name,
                   listing->items[index].line_number);
}

/* Returns the indices of the first code item of `region` and of the item after its last. */
static struct code_region trim_region(const struct listing *listing, struct code_region region)
{
    while (region.start < region.end && !item_is_code(&listing->items[region.start]))
        region.start++;
    while (region.start < region.end && !item_is_code(&listing->items[region.end - 1]))
        region.end--;
    return region;
}

bool regions_find_marked(struct listing *listing, struct region_list *regions, struct error *error)
{
    struct matcher matcher = {.listing = listing, .error = error};
    for (size_t i = 0; i < listing->item_count; i++) {
        const struct item *item = &listing->items[i];
        struct marker marker;
        bool is_marker = item->kind == ITEM_COMMENT ? read_comment_marker(item->text, &marker)
                                                    : item->kind == ITEM_INSTRUCTION &&
                                                          read_byte_marker(listing, i, &marker);
        if (is_marker && !apply_marker(&matcher, i, &marker))
            return false;
    }
    struct code_region previous = {};
    for (size_t i = 0; i < matcher.regions.count; i++) {
        struct code_region region = matcher.regions.items[i];
        region.end = MIN(region.end, listing->item_count);
        struct code_region code = trim_region(listing, region);
        /* A loop may be marked for several tools. */
        bool is_duplicate =
            !*region.name && code.start == previous.start && code.end == previous.end;
        if (code.start == code.end || is_duplicate)
            continue;
        previous = code;
        ARENA_PUSH(listing->arena, regions->items, regions->count, region);
    }
    return regions->count || !matcher.regions.count ||
           fail(error, "%s: no marked region has an instruction of the body",
                listing->source->name);
}
