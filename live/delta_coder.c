#include "live/delta_coder.h"

#include "lib/arena.h"
#include "lib/libc.h"
#include "live/delta.h"

/*
 * A predictor holds the probability of a 1 bit, as its signed distance from the initial value, and
 * the number of bits that it has seen. Zero-initialize it.
 */
struct predictor {
    int32_t offset;
    uint32_t count;
};

#define CERTAINTY (1 << 24)
#define EVEN_ODDS (CERTAINTY / 2)
#define CHANGE_ODDS (CERTAINTY / 64)
#define MAX_COUNT 126
#define CHANGE_CONTEXT_BITS 18

/* A positive number: the index of its highest bit, the next bits in its context, and the rest. */
#define NUMBER_HEAD_BITS 3
struct number_model {
    struct predictor width[32], head[32][1 << NUMBER_HEAD_BITS], tail[32];
};

struct delta_model {
    struct predictor kinds[DELTA_KIND_COUNT][4], recent[DELTA_KIND_COUNT][DELTA_KIND_COUNT][4];
    struct number_model lengths[DELTA_KIND_COUNT][2], distances[4];
    struct predictor literals[256][256];
    struct predictor changes[1 << CHANGE_CONTEXT_BITS], differences[512][256];
};

static uint8_t read_byte(struct delta_coder *coder)
{
    uint8_t byte = (uint8_t)bytes_read_le(coder->input, 0, 1);
    coder->is_truncated |= coder->input.size == 0;
    coder->input = bytes_slice(coder->input, 1, SIZE_MAX);
    return byte;
}

static void shift_byte(struct delta_coder *coder)
{
    if (coder->out)
        text_repeat(coder->out, (char)(coder->low >> 24), 1);
    else
        coder->code = coder->code << 8 | read_byte(coder);
    coder->low <<= 8;
    coder->high = coder->high << 8 | 0xff;
}

/* Encodes `bit`, or decodes one, and returns it. `predictor` started from `initial_odds`. */
static bool process_bit(struct delta_coder *coder, struct predictor *predictor,
                        int32_t initial_odds, bool bit)
{
    int32_t odds = initial_odds + predictor->offset;
    uint32_t middle =
        coder->low + (uint32_t)((uint64_t)(coder->high - coder->low) * (uint32_t)odds / CERTAINTY);
    if (!coder->out)
        bit = coder->code <= middle;
    if (bit)
        coder->high = middle;
    else
        coder->low = middle + 1;
    while ((coder->low ^ coder->high) >> 24 == 0)
        shift_byte(coder);

    /* It moves by about 1 / (count + 2) of the error, and so never reaches 0 or CERTAINTY. */
    int shift = 31 - __builtin_clz(predictor->count + 2U);
    predictor->offset += bit ? (CERTAINTY - odds) >> shift : -(odds >> shift);
    predictor->count += predictor->count < MAX_COUNT;
    return bit;
}

/* Processes the low `width` bits of `value`, each in the context of the higher ones. */
static uint32_t process_bits(struct delta_coder *coder, struct predictor *tree, unsigned width,
                             uint32_t value)
{
    uint32_t node = 1;
    for (unsigned i = width; i-- > 0;)
        node = node << 1 | process_bit(coder, &tree[node], EVEN_ODDS, value >> i & 1);
    return node - (1U << width);
}

static uint32_t process_number(struct delta_coder *coder, struct number_model *model,
                               uint32_t value)
{
    unsigned width = process_bits(coder, model->width, 5, 31 - (unsigned)__builtin_clz(value | 1));
    unsigned head_width = MIN(width, NUMBER_HEAD_BITS), tail_width = width - head_width;
    uint32_t number =
        1U << head_width | process_bits(coder, model->head[width], head_width, value >> tail_width);
    for (unsigned i = tail_width; i-- > 0;)
        number = number << 1 | process_bit(coder, &model->tail[i], EVEN_ODDS, value >> i & 1);
    return number;
}

/* Processes the distance and the length of `operation`. */
static void process_range(struct delta_coder *coder, struct delta_operation *operation)
{
    struct delta_model *model = coder->model;
    uint32_t *recent = coder->recent_distances, index = 0;
    while (index < DELTA_RECENT_COUNT && recent[index] != operation->distance)
        index++;
    index = process_bits(coder, model->recent[coder->last_kind][operation->kind], 2, index);
    bool is_new = index == DELTA_RECENT_COUNT;
    uint32_t length = operation->length =
        process_number(coder, &model->lengths[operation->kind][is_new], operation->length);
    struct number_model *distances = &model->distances[(length > 4) + (length > 6) + (length > 12)];
    operation->distance =
        is_new ? process_number(coder, distances, operation->distance) : recent[index];
    memmove(recent + 1, recent, (index - is_new) * sizeof(*recent));
    recent[0] = operation->distance;
}

/*
 * Differences are signed digits with a carry, so adding one amount to any little-endian field gives
 * the same digits. Whether a field starts at a byte is predicted from the bytes around it, which
 * are an opcode or the top of an address, and from the changes 1, 2, 4 and 8 bytes earlier.
 */
static void process_patch(struct delta_coder *coder, struct delta_operation operation)
{
    constexpr unsigned HISTORY_MASK = 0b1000'1011;
    struct delta_model *model = coder->model;
    uint8_t *target = coder->window + coder->position, previous_difference = 0;
    const uint8_t *source = target - operation.distance;
    uint32_t history = 0;
    int carry = 0;
    for (size_t i = 0; i < operation.length; i++) {
        uint32_t before = i > 0 ? source[i - 1] : 0;
        uint32_t after = operation.distance > 3 ? source[i + 3] : 0;
        uint32_t context = previous_difference
                               ? 1U << 24 | (uint32_t)previous_difference << 8 | (history & 7)
                               : before << 16 | after << 8 | (history & HISTORY_MASK);
        struct predictor *change =
            &model->changes[context * 0x9e3779b1 >> (32 - CHANGE_CONTEXT_BITS)];
        uint8_t difference = (uint8_t)(target[i] - source[i] - carry);
        if (process_bit(coder, change, CHANGE_ODDS, difference != 0)) {
            size_t index = previous_difference ?: 256U + coder->last_difference;
            difference = (uint8_t)process_bits(coder, model->differences[index], 8, difference);
            coder->last_difference = previous_difference ? coder->last_difference : difference;
        } else {
            difference = 0;
        }
        int sum = source[i] + carry + (int8_t)difference;
        target[i] = (uint8_t)sum;
        carry = sum >> 8;
        history = history << 1 | (difference != 0);
        previous_difference = difference;
    }
}

bool delta_coder_process(struct delta_coder *coder, struct delta_operation operation)
{
    struct delta_model *model = coder->model;
    uint8_t *target = coder->window + coder->position;
    operation.kind = process_bits(coder, model->kinds[coder->last_kind], 2, operation.kind);
    if (operation.kind >= DELTA_KIND_COUNT)
        return false;
    if (operation.kind == DELTA_LITERAL) {
        operation.length = 1;
        *target = (uint8_t)process_bits(coder, model->literals[coder->position ? target[-1] : 0], 8,
                                        *target);
    } else {
        process_range(coder, &operation);
        if (operation.distance == 0 || operation.distance > coder->position ||
            operation.length > coder->end - coder->position)
            return false;
    }
    if (operation.kind == DELTA_PATCH)
        process_patch(coder, operation);
    /* Byte by byte, because the source may overlap the destination. */
    for (size_t i = 0; operation.kind == DELTA_COPY && i < operation.length; i++)
        target[i] = (target - operation.distance)[i];
    coder->position += operation.length;
    coder->last_kind = operation.kind;
    return !coder->is_truncated;
}

void delta_coder_open(struct delta_coder *coder, struct bytes base, size_t size, struct bytes data,
                      struct text *out)
{
    *coder = (struct delta_coder){
        .window = memset(xrealloc(nullptr, base.size + size), 0, base.size + size),
        .position = base.size,
        .end = base.size + size,
        .recent_distances = {(uint32_t)base.size},
        .out = out,
        .input = data,
        .high = UINT32_MAX,
        .model = memset(xrealloc(nullptr, sizeof(*coder->model)), 0, sizeof(*coder->model)),
    };
    if (base.size)
        memcpy(coder->window, base.data, base.size);
    if (out && size)
        memcpy(coder->window + base.size, data.data, size);
    for (size_t i = 0; !out && i < sizeof(coder->code); i++)
        coder->code = coder->code << 8 | read_byte(coder);
}

void delta_coder_close(struct delta_coder *coder)
{
    for (size_t i = 0; coder->out && i < sizeof(coder->low); i++)
        shift_byte(coder);
    free(coder->window);
    free(coder->model);
}

bool delta_decode(struct bytes base, struct bytes encoded, size_t size, struct text *out)
{
    struct delta_coder coder;
    delta_coder_open(&coder, base, size, encoded, nullptr);
    bool is_valid = !coder.is_truncated;
    while (is_valid && coder.position < coder.end)
        is_valid = delta_coder_process(&coder, (struct delta_operation){});
    is_valid &= coder.input.size == 0;
    if (is_valid)
        text_append(out, coder.window + base.size, size);
    delta_coder_close(&coder);
    return is_valid;
}
