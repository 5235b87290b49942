/*
 * Writes the catalog. Models share most names, descriptions and encodings, so each is stored once.
 */
#include "tools/events/events.h"

struct writer {
    struct text sections[SECTION_COUNT];
    json_object *stored[SECTION_COUNT]; /* for each section, maps a record's bytes to its offset */
    json_object *word_numbers;
};

struct word {
    const char *text;
    int frequency;
};

/* Adds `bytes` to `section` unless it already has them. Returns their offset in the section. */
static uint32_t store_bytes(struct writer *writer, enum catalog_section section, const void *bytes,
                            size_t size)
{
    struct text key = {};
    json_object *offset;
    for (const uint8_t *byte = bytes; byte < (const uint8_t *)bytes + size; byte++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a field has bytes */
        text_append(&key, (char[]){(char)('a' + (*byte >> 4)), (char)('a' + (*byte & 15))}, 2);
    if (!json_object_object_get_ex(writer->stored[section], text_string(&key), &offset)) {
        offset = json_object_new_int64((int64_t)writer->sections[section].length);
        json_object_object_add(writer->stored[section], text_string(&key), offset);
        text_append(&writer->sections[section], bytes, size);
    }
    text_free(&key);
    return (uint32_t)json_object_get_int64(offset);
}

/* Stores `*record` like store_bytes(), and gives its index in the section. */
#define STORE_RECORD(writer, section, record)                                                      \
    (store_bytes(writer, section, record, sizeof(*(record))) / sizeof(*(record)))

static uint32_t store_string(struct writer *writer, const char *string)
{
    return store_bytes(writer, SECTION_STRINGS, string, strlen(string) + 1);
}

/*
 * Reads the next word into `word`, or returns false. Any unprintable or non-ASCII byte is a
 * separator.
 */
static bool read_word(const char **cursor, struct text *word)
{
    text_truncate(word, 0);
    for (; **cursor; ++*cursor) {
        if (**cursor > ' ' && **cursor <= '~')
            text_append(word, *cursor, 1);
        else if (word->length)
            break;
    }
    return word->length;
}

static int compare_frequency(const void *left, const void *right)
{
    const struct word *a = left, *b = right;
    return a->frequency != b->frequency ? b->frequency - a->frequency : strcmp(a->text, b->text);
}

static void count_words(json_object *frequencies, const char *description)
{
    struct text word = {};
    while (read_word(&description, &word)) {
        json_object *count;
        if (json_object_object_get_ex(frequencies, word.data, &count))
            json_object_int_inc(count, 1);
        else
            json_object_object_add(frequencies, word.data, json_object_new_int(1));
    }
    text_free(&word);
}

static void number_words(struct writer *writer, struct source *source)
{
    struct word *words = nullptr;
    size_t count = 0;
    for (size_t i = 0; i < source->set_count; i++) {
        for (size_t j = 0; j < source->sets[i].event_count; j++)
            count_words(writer->word_numbers, source->sets[i].events[j].description);
        for (size_t j = 0; j < source->sets[i].metric_count; j++)
            count_words(writer->word_numbers, source->sets[i].metrics[j].description);
    }
    struct json_object_iter iterator;
    json_object_object_foreachC(writer->word_numbers, iterator)
    {
        ARENA_PUSH(&source->arena, words, count,
                   (struct word){iterator.key, json_object_get_int(iterator.val)});
    }
    if (count > MAX_WORDS)
        exit_with_error("%zu distinct description words exceed the limit of %d", count, MAX_WORDS);
    if (count)
        qsort(words, count, sizeof(*words), compare_frequency);
    for (size_t i = 0; i < count; i++) {
        uint32_t string = store_string(writer, words[i].text);
        text_append(&writer->sections[SECTION_WORDS], &string, sizeof(string));
        json_object_set_int(json_object_object_get(writer->word_numbers, words[i].text),
                            (int)i + 1);
    }
}

static uint32_t store_description(struct writer *writer, const char *description)
{
    struct text word = {};
    struct text packed = {};
    while (read_word(&description, &word)) {
        int number = json_object_get_int(json_object_object_get(writer->word_numbers, word.data));
        int excess = number - SHORT_WORDS;
        if (excess >= 0)
            text_repeat(&packed, (char)(SHORT_WORDS + excess / 255), 1);
        text_repeat(&packed, (char)(excess < 0 ? number : excess % 255 + 1), 1);
    }
    uint32_t offset = store_string(writer, text_string(&packed));
    text_free(&word);
    text_free(&packed);
    return offset;
}

static void store_member(struct writer *writer, const struct source_event *event)
{
    struct packed_event fields = event->fields;
    fields.name = store_string(writer, event->name);
    fields.description = store_description(writer, event->description);
    fields.choices = (uint16_t)STORE_RECORD(writer, SECTION_CHOICES, &event->choices);
    uint32_t index = STORE_RECORD(writer, SECTION_EVENTS, &fields);
    text_append(&writer->sections[SECTION_MEMBERS], &index, sizeof(index));
}

/* Sorts by name and then by file order, which store_set() puts in `fields.name`. */
static int compare_event_names(const void *left, const void *right)
{
    const struct source_event *a = left, *b = right;
    int order = strcasecmp(a->name, b->name);
    return order ? order : (int)a->fields.name - (int)b->fields.name;
}

static void store_set(struct writer *writer, enum catalog_section section, struct source_set *set)
{
    struct packed_set packed = {
        .name = store_string(writer, set->name),
        .first_member = (uint32_t)(writer->sections[SECTION_MEMBERS].length / sizeof(uint32_t)),
    };
    for (size_t i = 0; i < set->event_count; i++)
        set->events[i].fields.name = (uint32_t)i;
    qsort(set->events, set->event_count, sizeof(*set->events), compare_event_names);
    for (size_t i = 0; i < set->event_count; i++) {
        if (i == 0 || strcasecmp(set->events[i - 1].name, set->events[i].name) != 0) {
            store_member(writer, &set->events[i]);
            packed.count++;
        }
    }
    text_append(&writer->sections[section], &packed, sizeof(packed));
}

static int compare_metric_names(const void *left, const void *right)
{
    const struct source_metric *a = left, *b = right;
    return strcasecmp(a->name, b->name);
}

static void store_metrics(struct writer *writer, struct source_set *set)
{
    struct text *members = &writer->sections[SECTION_METRIC_MEMBERS];
    struct packed_metric_set packed_set = {(uint32_t)(members->length / sizeof(uint16_t)),
                                           (uint32_t)set->metric_count};
    if (set->metric_count)
        qsort(set->metrics, set->metric_count, sizeof(*set->metrics), compare_metric_names);
    for (size_t i = 0; i < set->metric_count; i++) {
        const struct source_metric *metric = &set->metrics[i];
        struct packed_metric packed = {};
        packed.name = store_string(writer, metric->name);
        packed.description = store_description(writer, metric->description);
        packed.formula = store_string(writer, metric->formula);
        packed.scale = store_string(writer, metric->scale);
        size_t index = STORE_RECORD(writer, SECTION_METRICS, &packed);
        if (index > UINT16_MAX)
            exit_with_error("the distinct metrics exceed the limit of %d", UINT16_MAX);
        text_append(members, &(uint16_t){(uint16_t)index}, sizeof(uint16_t));
    }
    text_append(&writer->sections[SECTION_METRIC_SETS], &packed_set, sizeof(packed_set));
}

void source_write_table(struct source *source, const char *label, struct text *out)
{
    struct writer writer = {.word_numbers = json_object_new_object()};
    for (size_t i = 0; i < SECTION_COUNT; i++)
        writer.stored[i] = json_object_new_object();
    store_string(&writer, label);
    (void)STORE_RECORD(&writer, SECTION_CHOICES, &(struct catalog_choices){});
    number_words(&writer, source);
    for (size_t i = 0; i < source->set_count; i++) {
        store_set(&writer, SECTION_SETS, &source->sets[i]);
        store_metrics(&writer, &source->sets[i]);
    }
    for (size_t i = 0; i < source->name_table_count; i++)
        store_set(&writer, SECTION_NAME_TABLES, &source->name_tables[i]);
    source->uncore.name = UNCORE_TABLE;
    if (source->uncore.event_count)
        store_set(&writer, SECTION_NAME_TABLES, &source->uncore);
    for (size_t i = 0; i < source->model_count; i++)
        text_append(&writer.sections[SECTION_MODELS], &source->models[i], sizeof(*source->models));

    struct packed_header header = {.magic = CATALOG_MAGIC, .section_count = SECTION_COUNT};
    text_repeat(out, 0, sizeof(header));
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct text *section = &writer.sections[i];
        text_repeat(out, 0, ALIGN_UP(out->length, 8) - out->length);
        header.sections[i] =
            (struct packed_section){(uint32_t)out->length, (uint32_t)section->length};
        text_append(out, text_string(section), section->length);
        text_free(section);
        json_object_put(writer.stored[i]);
    }
    memcpy(out->data, &header, sizeof(header));
    json_object_put(writer.word_numbers);
}
