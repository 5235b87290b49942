# make test-linux: boots Debian's Linux on the PMU model, and tests the model with Linux's perf
# driver, `--on host` on perf_event_open, and `--on kvm` on KVM. It downloads the kernel for that.
.PHONY: test-linux soak-linux

LINUX := $(B)/linux

$(LINUX)/unpacked: tools/unpack-linux
	@tools/unpack-linux $(@D)
	@touch $@

$(LINUX)/spin $(LINUX)/loads: $(LINUX)/%: tests/linux/%.S
	@mkdir -p $(@D)
	@$(CC) -static -nostdlib $< -o $@

# OVMF polls for a TPM at 0xFED40000 for over a second, unless that address reads as 0xFF. Under KVM
# each poll is several exits. QEMU maps the ROM just below 4 GiB, so padding extends it to there.
$(LINUX)/firmware.fd: $(B)/firmware/x86_64-code.fd
	@mkdir -p $(@D)
	@head -c $$((0x100000000 - 0xfed40000 - $$(cat $(<:code.fd=vars.fd) $< | wc -c))) /dev/zero | \
		tr '\0' '\377' | cat - $(<:code.fd=vars.fd) $< >$@

$(LINUX)/root.img: $(addprefix tests/linux/,make-root init split.s split_loads.s) $(B)/barecount \
		$(addprefix $(LINUX)/,unpacked spin loads firmware.fd)
	@echo "  EXT4  $@"
	@tests/linux/make-root $(B) $@

test-linux:
	@tools/install-packages build run test events cross linux
	@$(MAKE) --no-print-directory -j"$$(nproc)" $(B)/sim.efi $(LINUX)/root.img
	@tests/run tests/linux/amd.bats tests/linux/intel.bats tests/linux/hybrid.bats

soak: soak-linux
soak-linux: $(B)/sim.efi $(LINUX)/root.img
	for cpu in skylake icelake sapphirerapids zen4; do SIM_CPU=$$cpu bats tests/linux/precise.bats || exit; done
