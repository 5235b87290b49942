/* The JSON formats of a kernel and a program. The text is hashed, so the fields' order matters. */
#include "bench/kernel/fields.h"
#include "bench/kernel/kernel.h"
#include "lib/encode.h"
#include "lib/libc.h"

#define MAX_REGISTER 31
#define MAX_ADDRESS (PROGRAM_ADDRESS + PROGRAM_LIMIT)

static const struct field fixup_fields[] = {
    FIELD(fixup, offset, "at", TYPE_SIZE, .max = MAX_ADDRESS),
    FIELD(fixup, kind, "kind", TYPE_ENUM, .max = FIXUP_KIND_COUNT - 1),
    FIELD(fixup, target, "to", TYPE_ENUM, .max = TARGET_KIND_COUNT - 1),
    FIELD(fixup, index, "index", TYPE_SIZE, .max = KERNEL_MAX_FRAGMENTS),
    FIELD(fixup, addend, "add", TYPE_HEX),
    FIELD(fixup, saving, "saving", TYPE_SIZE, .max = JCC_SAVING),
    {},
};

static const struct field fragment_fields[] = {
    FIELD(fragment, stage, "stage", TYPE_STAGE),
    FIELD(fragment, bytes, "bytes", TYPE_BYTES, AUXILIARY(fragment, size)),
    FIELD(fragment, zero_count, "zeros", TYPE_SIZE, .max = KERNEL_MAX_ZEROS),
    FIELD(fragment, instruction_count, "instructions", TYPE_SIZE, .max = KERNEL_MAX_BYTES),
    FIELD(fragment, align, "align", TYPE_TEXT),
    FIELD(fragment, repeat, "repeat", TYPE_TEXT),
    FIELD(fragment, span, "span", TYPE_SIZE, .max = KERNEL_MAX_FRAGMENTS),
    FIELD(fragment, is_fixed, "fixed", TYPE_BOOL),
    FIELD(fragment, address, "address", TYPE_TEXT),
    FIELD(fragment, trial_bytes, "trial", TYPE_BYTES, AUXILIARY(fragment, trial_size)),
    ARRAY(fragment, fixup, "fixups", KERNEL_MAX_BYTES),
    FIELD(fragment, feature_map, "features", TYPE_TEXT),
    FIELD(fragment, unused_register_mask, "unused", TYPE_SIZE, .max = UINT32_MAX),
    {},
};

static const struct field param_fields[] = {
    FIELD(param, name, "name", TYPE_REQUIRED_TEXT),
    FIELD(param, values, "values", TYPE_REQUIRED_TEXT),
    FIELD(param, is_vector_width, "vector", TYPE_BOOL),
    FIELD(param, value, "constant", TYPE_OPTIONAL_HEX, AUXILIARY(param, is_constant)),
    FIELD(param, word, "word", TYPE_TEXT),
    {},
};

static const struct field buffer_fields[] = {
    FIELD(buffer, name, "name", TYPE_REQUIRED_TEXT),
    FIELD(buffer, size, "size", TYPE_REQUIRED_TEXT),
    FIELD(buffer, align, "align", TYPE_TEXT),
    FIELD(buffer, page_size, "pages", TYPE_TEXT),
    FIELD(buffer, device, "device", TYPE_ENUM, .max = DEVICE_PCI),
    FIELD(buffer, is_shared, "shared", TYPE_BOOL),
    FIELD(buffer, address, "address", TYPE_TEXT),
    FIELD(buffer, original, "original", TYPE_TEXT),
    FIELD(buffer, is_executable, "executable", TYPE_BOOL),
    FIELD(buffer, needs_physical, "physical", TYPE_BOOL),
    {},
};

static const struct field fixed_mapping_fields[] = {
    FIELD(fixed_mapping, address, "address", TYPE_HEX),
    FIELD(fixed_mapping, size, "size", TYPE_SIZE, .max = KERNEL_MAX_ZEROS),
    FIELD(fixed_mapping, pattern, "pattern", TYPE_BYTES, AUXILIARY(fixed_mapping, pattern_size)),
    FIELD(fixed_mapping, memory_index, "memory", TYPE_SIZE, .max = KERNEL_MAX_MAPPINGS - 1),
    {},
};

static const struct field expectation_fields[] = {
    FIELD(expectation, event, "event", TYPE_REQUIRED_TEXT),
    FIELD(expectation, low, "low", TYPE_REAL),
    FIELD(expectation, high, "high", TYPE_REAL),
    {},
};

static const struct field output_fields[] = {
    FIELD(output, name, "name", TYPE_REQUIRED_TEXT),
    FIELD(output, unit, "unit", TYPE_TEXT_OR_EMPTY),
    FIELD(output, fragment_index, "piece", TYPE_SIZE, .max = KERNEL_MAX_FRAGMENTS),
    FIELD(output, offset, "at", TYPE_SIZE, .max = MAX_ADDRESS),
    {},
};

static const struct field output_array_fields[] = {
    FIELD(output_array, name, "name", TYPE_REQUIRED_TEXT),
    FIELD(output_array, type, "type", TYPE_ENUM, .max = ELEMENT_TYPE_COUNT - 1),
    FIELD(output_array, count, "count", TYPE_REQUIRED_TEXT),
    FIELD(output_array, unit, "unit", TYPE_TEXT_OR_EMPTY),
    FIELD(output_array, is_appended, "appended", TYPE_BOOL),
    {},
};

static const struct field figure_fields[] = {
    FIELD(figure, name, "name", TYPE_REQUIRED_TEXT),
    FIELD(figure, unit, "unit", TYPE_TEXT_OR_EMPTY),
    FIELD(figure, formula, "formula", TYPE_REQUIRED_TEXT),
    FIELD(figure, claim, "claim", TYPE_TEXT),
    {},
};

static const struct field confirmation_fields[] = {
    FIELD(confirmation, figure, "figure", TYPE_SIZE, .max = KERNEL_MAX_FIGURES - 1),
    FIELD(confirmation, event, "event", TYPE_REQUIRED_TEXT),
    {},
};

static const struct field library_fields[] = {
    FIELD(library, path, "path", TYPE_REQUIRED_TEXT),
    FIELD(library, hash, "hash", TYPE_HEX),
    {},
};

static const struct field kernel_fields[] = {
    FIELD(kernel, name, "name", TYPE_REQUIRED_TEXT),
    FIELD(kernel, description, "about", TYPE_TEXT_OR_EMPTY),
    FIELD(kernel, arch, "arch", TYPE_REQUIRED_TEXT),
    FIELD(kernel, requirements, "requires", TYPE_TEXT_OR_EMPTY),
    FIELD(kernel, work, "work", TYPE_TEXT),
    FIELD(kernel, work_unit, "unit", TYPE_TEXT_OR_EMPTY),
    FIELD(kernel, is_single, "single", TYPE_BOOL),
    FIELD(kernel, is_survey, "survey", TYPE_BOOL),
    FIELD(kernel, skip_reason, "skip", TYPE_TEXT),
    FIELD(kernel, min_rise_percent, "rise", TYPE_SIZE, .max = KERNEL_MAX_RISE),
    FIELD(kernel, grouping, "team", TYPE_ENUM, .max = GROUPING_LOADED),
    FIELD(kernel, debug_info, "map", TYPE_TEXT),
    FIELD(kernel, loop_register, "loop", TYPE_REGISTER, .max = MAX_REGISTER),
    FIELD(kernel, basic_block.is_enabled, "block", TYPE_BOOL),
    FIELD(kernel, basic_block.base_register_mask, "bases", TYPE_SIZE, .max = UINT32_MAX),
    FIELD(kernel, basic_block.input_register_mask, "reads", TYPE_SIZE, .max = UINT32_MAX),
    FIELD(kernel, basic_block.zero_register_mask, "zeroed", TYPE_SIZE, .max = UINT32_MAX),
    FIELD(kernel, basic_block.consumes_registers, "consumes", TYPE_BOOL),
    FIELD(kernel, basic_block.changes, "changes", TYPE_TEXT),
    FIELD(kernel, error_message, "error", TYPE_TEXT),
    ARRAY(kernel, param, "params", KERNEL_MAX_PARAMS),
    ARRAY(kernel, buffer, "buffers", KERNEL_MAX_BUFFERS),
    ARRAY(kernel, fixed_mapping, "mappings", KERNEL_MAX_MAPPINGS),
    ARRAY(kernel, expectation, "expect", KERNEL_MAX_EXPECTATIONS),
    ARRAY(kernel, output, "outputs", KERNEL_MAX_OUTPUTS),
    ARRAY(kernel, output_array, "arrays", KERNEL_MAX_ARRAYS),
    ARRAY(kernel, figure, "figures", KERNEL_MAX_FIGURES),
    ARRAY(kernel, confirmation, "confirm", KERNEL_MAX_CONFIRMATIONS),
    /* kernel_hash_text() skips from "compiler" to "pieces". */
    FIELD(kernel, provenance.compiler, "compiler", TYPE_TEXT),
    FIELD(kernel, provenance.flags, "flags", TYPE_TEXT_OR_EMPTY),
    FIELD(kernel, provenance.cflags, "cflags", TYPE_TEXT_OR_EMPTY),
    FIELD(kernel, provenance.libraries, "libraries", TYPE_ARRAY,
          AUXILIARY(kernel, provenance.library_count), .max = KERNEL_MAX_LIBRARIES,
          .item_fields = library_fields, .item_size = sizeof(struct library)),
    ARRAY(kernel, fragment, "pieces", KERNEL_MAX_FRAGMENTS),
    FIELD(kernel, program_hash, "program", TYPE_OPTIONAL_HEX, AUXILIARY(kernel, is_hosted)),
    FIELD(kernel, runs_main, "main", TYPE_BOOL),
    FIELD(kernel, benchmark_address, "benchmark", TYPE_SIZE, .max = MAX_ADDRESS),
    FIELD(kernel, benchmark_id, "instance", TYPE_HEX),
    FIELD(kernel, patches, "patches", TYPE_ARRAY, AUXILIARY(kernel, patch_count),
          .max = KERNEL_MAX_FRAGMENTS, .item_fields = fixup_fields,
          .item_size = sizeof(struct fixup)),
    {},
};

static const struct field segment_fields[] = {
    FIELD(segment, address, "address", TYPE_SIZE, .max = MAX_ADDRESS),
    FIELD(segment, size, "size", TYPE_SIZE, .max = PROGRAM_LIMIT),
    FIELD(segment, is_code, "code", TYPE_BOOL),
    FIELD(segment, is_writable, "writable", TYPE_BOOL),
    FIELD(segment, bytes, "bytes", TYPE_BYTES, AUXILIARY(segment, byte_count)),
    {},
};

static const struct field program_marker_fields[] = {
    FIELD(program_marker, address, "address", TYPE_SIZE, .max = MAX_ADDRESS),
    FIELD(program_marker, is_pause, "pause", TYPE_BOOL),
    FIELD(program_marker, array_number, "array", TYPE_SIZE, .max = KERNEL_MAX_ARRAYS),
    {},
};

static const struct field program_fields[] = {
    FIELD(program, hash, "hash", TYPE_HEX),
    FIELD(program, code_hash, "code_hash", TYPE_HEX),
    FIELD(program, feature_map, "features", TYPE_TEXT),
    FIELD(program, state_address, "state", TYPE_SIZE, .max = MAX_ADDRESS),
    FIELD(program, service_address, "service", TYPE_SIZE, .max = MAX_ADDRESS),
    FIELD(program, system_call_address, "system_call", TYPE_SIZE, .max = MAX_ADDRESS),
    ARRAY(program, program_marker, "markers", PROGRAM_MAX_MARKERS),
    ARRAY(program, segment, "segments", PROGRAM_MAX_SEGMENTS),
    FIELD(program, debug_info, "map", TYPE_TEXT_OR_EMPTY),
    {},
};

/* A kernel that has variants is written as the array of them alone. */
static const struct field variants_fields[] = {
    FIELD(kernel, variants, "variants", TYPE_ARRAY, AUXILIARY(kernel, variant_count),
          .max = KERNEL_MAX_VARIANTS, .item_fields = kernel_fields,
          .item_size = sizeof(struct kernel)),
    {},
};

void kernel_write(const struct kernel *kernel, struct text *out)
{
    fields_write_object(kernel->variants ? variants_fields : kernel_fields, (const char *)kernel,
                        out);
}

/* Returns the first occurrence of `key` in `text`, or the end of `text`. */
static const char *find_key(const char *text, const char *key)
{
    return strstr(text, key) ?: text + strlen(text);
}

uint64_t kernel_hash_text(uint64_t hash, const char *text)
{
    while (*text) {
        const char *provenance = find_key(text, ",\"compiler\":");
        hash = hash_add(hash, text, (size_t)(provenance - text));
        text = find_key(provenance, ",\"pieces\":");
    }
    return hash;
}

void kernel_write_provenance(const struct kernel *kernel, struct text *out)
{
    const struct provenance *provenance = &kernel->provenance;
    if (!provenance->compiler)
        return;
    json_open(out, "build");
    json_put_string(out, "compiler", provenance->compiler);
    json_put_string(out, "flags", provenance->flags);
    if (provenance->cflags && *provenance->cflags)
        json_put_string(out, "cflags", provenance->cflags);
    json_open_array(out, "libraries");
    for (size_t i = 0; i < provenance->library_count; i++)
        fields_write_object(library_fields, (const char *)&provenance->libraries[i], out);
    json_close_array(out);
    json_close(out);
}

void program_write(const struct program *program, struct text *out)
{
    fields_write_object(program_fields, (const char *)program, out);
}

/*
 * Validates and links the variants, and sets `kernel` to the first. Returns the JSON key of an
 * invalid field, or null.
 */
static const char *link_variants(struct kernel *kernel)
{
    struct kernel *variants = kernel->variants;
    if (kernel->variant_count == 0)
        return "variants";
    for (size_t i = 0; i < kernel->variant_count; i++) {
        const char *key = kernel_find_invalid_key(&variants[i]);
        if (key || variants[i].param_count != variants->param_count)
            return key ? key : "params";
        variants[i].variants = variants;
        variants[i].variant_count = kernel->variant_count;
    }
    *kernel = *variants;
    return nullptr;
}

bool kernel_read(struct arena *arena, const char *text, struct kernel *kernel, struct error *error)
{
    struct arena tree = {};
    struct field_reader reader = {.arena = arena};
    const struct json *root = json_parse(&tree, text, strlen(text));
    const struct field *fields = json_get(root, "variants") ? variants_fields : kernel_fields;
    *kernel = (struct kernel){};
    bool is_read = fields_read_object(&reader, fields, root, (char *)kernel);
    arena_free(&tree);
    const char *key = reader.invalid_key;
    if (is_read)
        key = kernel->variants ? link_variants(kernel) : kernel_find_invalid_key(kernel);
    if (key)
        return fail(error, "a kernel's code is damaged: '%s' is not valid", key);
    return is_read || fail(error, "a kernel's code is damaged: it is not a JSON object");
}

bool program_read(struct arena *arena, const char *text, struct program *program,
                  struct error *error)
{
    struct arena tree = {};
    struct field_reader reader = {.arena = arena};
    *program = (struct program){};
    bool is_read = fields_read_object(&reader, program_fields,
                                      json_parse(&tree, text, strlen(text)), (char *)program);
    arena_free(&tree);
    const char *key = is_read ? program_find_invalid_key(program) : reader.invalid_key;
    if (key)
        return fail(error, "a kernel's program is damaged: '%s' is not valid", key);
    return is_read || fail(error, "a kernel's program is damaged: it is not a JSON object");
}
