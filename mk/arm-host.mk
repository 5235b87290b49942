# make test-arm-host: on an x86-64 machine, builds the command as arm64 Debian would, and tests
# `--on host` under qemu-user and on Debian's arm64 Linux. It downloads what it needs for that.
# make test-arm-kvm: tests `--on kvm` with the same command, on that Linux's KVM.
.PHONY: test-arm-host test-arm-kvm arm-host

ARM64 := $(abspath $(B))/arm64
# clang links with the start-up files and libgcc of Debian's cross GCC.
ARM64_CC = $(CLANG) --target=aarch64-linux-gnu --sysroot=$(ARM64)/root \
	--gcc-install-dir=$(dir $(shell aarch64-linux-gnu-gcc -print-libgcc-file-name))

$(ARM64)/unpacked: tools/unpack-arm64 mk/arm-host.mk
	@tools/install-packages build run test cross arm-host
	@tools/unpack-arm64 $(@D) linux-image-NEWEST-cloud-arm64 busybox-static qemu-system-arm
	@touch $@

arm-host: $(ARM64)/unpacked
	@PATH="$(ARM64)/bin:$$PATH" $(MAKE) --no-print-directory B=$(B)/arm64/build ARCHES=aarch64 \
		CC='$(ARM64_CC)' EFI=$(ARM64)/root/usr/include/efi EVENTS=none \
		LDFLAGS='$(foreach lib,lib usr/lib,-L$(ARM64)/root/$(lib)/aarch64-linux-gnu -Wl,-rpath-link,$(ARM64)/root/$(lib)/aarch64-linux-gnu)' \
		EMULATOR='qemu-aarch64 -L $(ARM64)/root' all

test-arm-host: arm-host
	@tests/run tests/arm-host/arm_host.bats

$(ARM64)/hold_counter: tests/arm-host/hold_counter.c $(ARM64)/unpacked
	@echo "  CC    $@"
	@PATH="$(ARM64)/bin:$$PATH" $(ARM64_CC) $(HOST_FLAGS) $(WARNINGS) -static $< -o $@

test-arm-kvm: arm-host $(ARM64)/hold_counter $(B)/firmware/aarch64-code.fd
	@tests/run tests/arm-host/arm_kvm.bats
