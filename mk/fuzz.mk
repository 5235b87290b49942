# make fuzz [FUZZ='log options'] [FUZZ_SECONDS=10]: runs each libFuzzer target for that long.
.PHONY: fuzz fuzz-programs

FUZZ := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS := 10
FUZZ_FLAGS = $(TEST_FLAGS) -fsanitize=fuzzer-no-link

$(B)/fuzz/%.o: private CC = $(CLANG)
$(B)/fuzz/%.o: private WARNINGS =
$(B)/fuzz/all.a: $(call objects,fuzz,$(filter %.c,$(ENGINE)) $(B)/builtin_code.c \
	$(PORTABLE_BOOT) arch/aarch64/bare/hw/board.c host/results/log_reader.c \
	host/compiler/block/hex.c host/serve/request.c host/results/gbench_json.c host/results/complexity.c \
	$(call sources,host/os $(addprefix host/compiler/,isa syntax source pasted)) \
	tests/unit/support/fake_cpu.c) $(B)/host/pmu/catalog_data.o

$(B)/fuzzers/%: $(B)/fuzz/tests/fuzz/%.o $(B)/fuzz/all.a
	@mkdir -p $(@D)
	@$(CLANG) $(TEST_FLAGS) -fsanitize=fuzzer $^ -lZydis -o $@

fuzz-programs: all $(TREES) $(FUZZ:%=$(B)/fuzzers/%)

fuzz:
	@tools/install-packages build run fuzz
	@$(MAKE) --no-print-directory -j"$$(nproc)" fuzz-programs
	@tests/fuzz/run $(B) $(FUZZ_SECONDS) $(FUZZ)
