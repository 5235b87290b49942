/* The sandbox's page tables, against a walk written from the manual. */
#include "arch/x86_64/bare/hw/paging.h"
#include "tests/unit/support/unit.h"

static size_t table_count, table_limit;
static struct error error;

static void *allocate_pages(size_t pages, uint64_t, bool)
{
    if (table_count == table_limit)
        return nullptr;
    table_count++;
    return memset(aligned_alloc(PAGE_SIZE, pages * PAGE_SIZE), 0xff, pages * PAGE_SIZE);
}

static void release_pages(void *memory, size_t)
{
    table_count--;
    free(memory);
}

static struct address_space create_space(unsigned levels)
{
    static const struct services services = {.allocate = allocate_pages, .release = release_pages};
    struct address_space space = {.services = &services, .levels = levels, .flags = SPACE_NX};
    table_limit = SIZE_MAX;
    assert_true(paging_create(&space));
    return space;
}

static void destroy_space(struct address_space *space)
{
    paging_destroy(space);
    assert_int_equal(table_count, 0);
}

/* All zeros where nothing is mapped. */
struct translation {
    uint64_t physical, page_size;
    unsigned access, pat_index;
};

static struct translation walk_tables(const struct address_space *space, uint64_t address)
{
    const uint64_t *table = space->root;
    unsigned access = ACCESS_WRITE | ACCESS_USER | ACCESS_EXECUTE;
    for (unsigned shift = space->levels == 5 ? 48 : 39;; shift -= 9) {
        uint64_t entry = table[address >> shift & 511];
        if (!(entry & 1))
            return (struct translation){};
        access &= (entry & 2 ? ACCESS_WRITE : 0U) | (entry & 4 ? ACCESS_USER : 0U) |
                  (entry >> 63 ? 0U : ACCESS_EXECUTE);
        assert_true(entry & BIT(5));
        if (shift == 12 || entry & BIT(7)) {
            uint64_t pat = entry >> (shift == 12 ? 7 : 12) & 1;
            return (struct translation){(entry & GENMASK(51, shift)) + address % BIT(shift),
                                        BIT(shift), access,
                                        (unsigned)(pat << 2 | (entry >> 3 & 3))};
        }
        table = (const uint64_t *)(entry & GENMASK(51, 12));
    }
}

static void assert_mapped(const struct address_space *space, const struct mapping *mapping,
                          unsigned access, uint64_t offset)
{
    /* Write-back, write-combining and uncached, in the PAT as it is after reset and our change. */
    static const uint8_t types[] = {6, 1, 0};
    const uint64_t pat = (UINT64_C(0x0007040600070406) & ~PAT_OWN_MASK) | PAT_OWN_VALUE;
    struct translation actual = walk_tables(space, mapping->address + offset);
    assert_int_equal(actual.physical, mapping->physical + offset);
    assert_int_equal(actual.page_size, mapping->page_size);
    assert_int_equal(actual.access, access);
    assert_int_equal((uint8_t)(pat >> 8 * actual.pat_index), types[mapping->memory_type]);
}

TEST(test_paging_map_random_mappings)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 400; round++) {
        struct address_space space = create_space(4 + round % 2);
        uint64_t page = BIT(12 + 9 * (random_next(&seed) % 3));
        struct mapping mapping = {
            .address = (round % 4 < 2 ? BIT(45) : 0 - BIT(46)) + random_next(&seed) % 2000 * page,
            .physical = (1 + random_next(&seed) % 1000) * page,
            .size = (1 + random_next(&seed) % 1200) * page,
            .page_size = page,
            .memory_type = (enum memory_type)(random_next(&seed) % 3),
        };
        unsigned access = random_next(&seed) % 8;
        assert_true(paging_map(&space, &mapping, access, &error));
        for (uint64_t offset = 0; offset < mapping.size; offset += page)
            assert_mapped(&space, &mapping, access, offset + random_next(&seed) % page);
        assert_int_equal(walk_tables(&space, mapping.address - 1).page_size, 0);
        assert_int_equal(walk_tables(&space, mapping.address + mapping.size).page_size, 0);
        paging_unmap(&space, mapping.address, mapping.size);
        assert_int_equal(table_count, 1);
        destroy_space(&space);
    }
}

TEST(test_paging_map_rejects_overlap)
{
    struct address_space space = create_space(4);
    struct mapping small = {GiB + 8 * KiB, GiB, 4 * KiB, .page_size = 4 * KiB};
    struct mapping large = {GiB + 4 * MiB, GiB, 2 * MiB, .page_size = 2 * MiB};
    assert_true(paging_map(&space, &small, ACCESS_WRITE, &error));
    assert_true(paging_map(&space, &large, ACCESS_WRITE, &error));
    const struct mapping overlapping[] = {{GiB, GiB, 16 * KiB, .page_size = 4 * KiB},
                                          {GiB, GiB, GiB, .page_size = GiB},
                                          {GiB + 3 * MiB, GiB, 2 * MiB, .page_size = 4 * KiB}};
    for (size_t i = 0; i < ARRAY_SIZE(overlapping); i++) {
        assert_false(paging_map(&space, &overlapping[i], 0, &error));
        assert_mentions(error.message, "overlap");
        assert_int_equal(walk_tables(&space, overlapping[i].address).page_size, 0);
        assert_mapped(&space, &small, ACCESS_WRITE, 0);
        assert_mapped(&space, &large, ACCESS_WRITE, 0);
    }
    large.address += 4 * KiB;
    assert_false(paging_map(&space, &large, 0, &error));
    assert_mentions(error.message, "not aligned");
    destroy_space(&space);
}

TEST(test_paging_map_out_of_memory_leaks_nothing)
{
    struct address_space space = create_space(5);
    struct mapping mapping = {BIT(45), GiB, 8 * MiB, .page_size = 4 * KiB};
    for (table_limit = 1; !paging_map(&space, &mapping, 0, &error); table_limit++) {
        assert_mentions(error.message, "no memory");
        assert_int_equal(table_count, 1);
    }
    assert_int_equal(table_count, 8);
    destroy_space(&space);
}

TEST(test_paging_map_without_nx)
{
    struct address_space space = create_space(4);
    space.flags = 0;
    struct mapping mapping = {GiB, GiB, 4 * KiB, .page_size = 4 * KiB};
    assert_true(paging_map(&space, &mapping, ACCESS_WRITE, &error));
    assert_mapped(&space, &mapping, ACCESS_WRITE | ACCESS_EXECUTE, 0);
    destroy_space(&space);
}
