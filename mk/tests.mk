# make test: builds and runs every test. make soak: runs the randomized tests at full length.
.PHONY: test test-programs soak

UNIT := $(B)/unit
UNIT_TESTS := $(patsubst tests/unit/%.c,$(UNIT)/%,$(wildcard tests/unit/*/test_*.c))
test_objects = $(call objects,test,$(1))

test:
	@tools/install-packages build run test events cross
	@$(MAKE) --no-print-directory -j"$$(nproc)" test-programs
	@tests/run

test-programs: all $(UNIT_TESTS) \
	$(addprefix $(B)/,lossy seal sim.efi probe.efi five-levels.efi test-root)

soak: all $(B)/unit/pmu/test_event_libpfm $(B)/unit/bench/test_cache_policy
	ALL_CACHE_POLICIES=1 $(B)/unit/bench/test_cache_policy
	ALL_LIBPFM_EVENTS=1 $(B)/unit/pmu/test_event_libpfm
	RANDOM_KERNELS=10000 bats -f 'random bytes' tests/image/faults.bats
	JITTER_REPEATS=20 JITTER_CORES=8 JITTER_BOOTS=10 bats tests/image/jitter.bats
	for cpu in skylake icelake sapphirerapids zen4; do \
		SPLIT_CPU=$$cpu bats -f 70/20/10 tests/image/precise.bats || exit; done
	POWER_CUTS=50 bats tests/image/power.bats

$(B)/test/all.a: $(call test_objects,$(call sources,tests/unit/support) $(filter %.c,$(COMMAND)) \
	$(PORTABLE_BOOT) pmu/catalog_data.S)

$(UNIT)/%: $(B)/test/tests/unit/%.o $(B)/test/tests/unit/support/unit.o $(B)/test/all.a
	@mkdir -p $(@D)
	@$(CC) $(TEST_FLAGS) $(filter %.o,$^) $(B)/test/all.a $(HOST_LIBS) $(TEST_LIBS) -lcmocka -lm -o $@

# The objects below precede the archive on the link line, so their symbols replace the archive's.
FAKE_CPU := $(call test_objects,tests/unit/support/fake_cpu.c)
x86_64_hw_objects = $(call test_objects,$(addprefix arch/x86_64/bare/hw/,$(1)))

$(UNIT)/arch/test_aarch64_board: $(call test_objects,arch/aarch64/bare/hw/board.c) $(TREES)
$(UNIT)/arch/test_controls: $(call x86_64_hw_objects,controls prefetchers msr_overrides frequency) \
	$(FAKE_CPU)
$(UNIT)/arch/test_job_settings: $(call x86_64_hw_objects,job_settings msr_overrides) $(FAKE_CPU)
$(UNIT)/arch/test_paging: $(call x86_64_hw_objects,paging) $(call test_objects,arch/bare/paging.c)
$(UNIT)/arch/test_x86_64_board: $(call x86_64_hw_objects,board)

$(UNIT)/bench/test_metric_evaluator: $(FAKE_CPU)
$(UNIT)/bench/test_pass_sample: TEST_LIBS += \
	-Wl,--wrap=harness_run_rounds,--wrap=harness_get_max_rounds,--wrap=pass_add_round

$(UNIT)/boot/test_load_options: $(call test_objects,boot/load_options.c)
$(UNIT)/boot/test_numa: $(TREES)

$(filter $(UNIT)/host/test_compare%,$(UNIT_TESTS)): $(B)/host/host/image/embedded_programs_data.o
$(UNIT)/host/test_perf: $(FAKE_CPU)
$(UNIT)/host/test_perf: TEST_LIBS += -Wl,--wrap=syscall,--wrap=ioctl,--wrap=file_read

$(filter-out %/test_pmuv3,$(filter $(UNIT)/pmu/%,$(UNIT_TESTS))): $(FAKE_CPU)
$(UNIT)/pmu/test_event_catalog: $(call test_objects,$(filter-out %/main.c,$(call sources,tools/events)))
$(UNIT)/pmu/test_event_catalog: TEST_LIBS += -ljson-c -lpfm
$(UNIT)/pmu/test_event_libpfm: TEST_LIBS += -lpfm
$(UNIT)/pmu/test_pmuv3: $(call test_objects,arch/aarch64/cpu.c $(call sources,pmu/aarch64))

$(UNIT)/sim/test_instruction: $(call test_objects,sim/instruction.c)

# The image's C library as it is shipped, with a prefix so that it links beside the system's.
$(UNIT)/lib/test_bare_libc: $(B)/bare/renamed-libc.o
$(B)/bare/renamed-libc.o: $(call objects,bare,lib/decimal lib/bare/format lib/bare/sort lib/bare/string)
	@$(LD) -r $^ -o $@
	@objcopy --prefix-symbols=bare_ $@

$(B)/trees/%.dtb: tests/unit/fixtures/%.dts
	@mkdir -p $(@D)
	@dtc -q -o $@ $<

# Programs that the bats tests run: a lossy serial line, and a filter that adds record checksums.
$(B)/lossy $(B)/seal: $(B)/%: $(B)/host/tests/support/%.o $(B)/host/all.a
	@$(CC) $(LDFLAGS) $^ -o $@

# UEFI programs that the bats tests boot.
$(B)/bare/probe.a: $(call objects,bare,$(LIB) $(call sources,tests/probe))
$(B)/bare/five-levels.a: $(call objects,bare,lib/bare/start.c tests/probe/five_levels.S)

# The firmware of most tests: the system's, without the drivers that they do not use. It boots in two
# thirds of the time. The 2 MiB build of OVMF is faster still, but newer distributions lack it.
FIRMWARE_x86_64 = $(firstword $(wildcard /usr/share/OVMF/OVMF_CODE.fd) /usr/share/OVMF/OVMF_CODE_4M.fd)
FIRMWARE_aarch64 := /usr/share/AAVMF/AAVMF_CODE.fd
$(B)/firmware/%-code.fd: tests/support/trim_firmware.py
	@mkdir -p $(@D)
	@ln -sf $(subst CODE,VARS,$(FIRMWARE_$*)) $(@D)/$*-vars.fd
	@python3 $< $(FIRMWARE_$*) $@

# A BARECOUNT_ROOT in which the command finds that firmware first.
$(B)/test-root: tests/support/firmware.json $(B)/arches $(ARCHES:%=$(B)/firmware/%-code.fd)
	@rm -rf $@ && mkdir -p $@/etc/qemu/firmware $@/usr/share
	@ln -s /usr/share/qemu $@/usr/share && ln -s /dev /sys $@
	@for arch in $(ARCHES); do sed "s|@PREFIX@|$(abspath $(B))/firmware/$$arch|; s|@ARCH@|$$arch|" $< \
		>$@/etc/qemu/firmware/10-$$arch.json; done
