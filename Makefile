# make          build/barecount (the command) and build/barecount.img (a disk image with the default plan)
# make run      install what is missing, build, boot the image and print counts
# make test     install what is missing, build and run every test
# make lint     clang-format, clang-tidy, shellcheck, flake8, mypy, ESLint and tsc
# The files in mk/ add the other targets. docs/developing.md maps the tree.

VERSION := 0.3.0
B := build
EFI := /usr/include/efi
# What runs the programs that the build makes, if they are for another machine.
EMULATOR :=

MIN_GCC := 16
# Debian's cross GCC lacks C23, so clang compiles for the other architecture.
LLVM := 22
CLANG := clang-$(LLVM)

# The command is for ARCH. It holds an image for each of ARCHES: its own, and any other whose cross
# tools are installed. `make ARCHES=x86_64` leaves the other out.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
ARCHES := $(foreach arch,x86_64 aarch64,\
	$(if $(filter $(arch),$(ARCH))$(shell command -v $(CLANG) >/dev/null && command -v $(arch)-linux-gnu-as),$(arch)))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:
.PHONY: all lint clean compiler

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wundef -Wvla -Wformat=2 -Wno-format-nonliteral -Wno-format-truncation $(WERROR)
COMMON_FLAGS := -std=gnu23 -g -O2 -I. -DVERSION='"$(VERSION)"' -ffile-prefix-map=$(CURDIR)=.
# The command must be above the addresses that kernels use.
HOST_FLAGS := $(COMMON_FLAGS) -D_GNU_SOURCE -fPIE
TEST_FLAGS := $(HOST_FLAGS) -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
# Firmware offers no stack guard.
FREESTANDING_FLAGS := $(COMMON_FLAGS) -ffreestanding -fPIE -fvisibility=hidden -fshort-wchar \
	-fno-stack-protector -fno-asynchronous-unwind-tables -fno-unwind-tables -U_FORTIFY_SOURCE \
	-isystem $(EFI) -isystem $(EFI)/$(ARCH) -isystem $(B)/efi
# Interrupts overwrite the red zone.
BARE_FLAGS := $(FREESTANDING_FLAGS) -fcf-protection=none -mno-red-zone \
	'-DEFIAPI=__attribute__((ms_abi))'
# UEFI reserves X18.
BARE_ARM_FLAGS := $(FREESTANDING_FLAGS) -mbranch-protection=none -mno-outline-atomics -ffixed-x18 \
	-DEFIAPI=
HOST_LIBS :=

sources = $(wildcard $(foreach directory,$(1),$(directory)/*.c $(directory)/*.S))
# The same, with every subdirectory.
tree_sources = $(call sources,$(sort $(shell find $(1) -type d)))
objects = $(patsubst %,$(B)/$(1)/%.o,$(basename $(2)))

LIB := $(call sources,lib lib/bare)
engine = $(call sources,lib arch arch/$(1) pmu pmu/$(1) $(wildcard bench/*) live)
image = $(sort $(LIB) $(call engine,$(1)) $(call tree_sources,arch/bare arch/$(1)/bare boot))
ENGINE := $(call engine,$(ARCH))
IMAGE := $(call image,x86_64)
ARM_IMAGE := $(call image,aarch64)
SIM := $(LIB) $(call sources,sim sim/model)
FOREIGN := $(foreach arch,$(filter-out $(ARCH),x86_64 aarch64),host/linux/signal_$(arch).c host/linux/perf_$(arch).c)
COMMAND := $(ENGINE) $(filter-out $(FOREIGN),$(call tree_sources,host sim/model))
# The parts of boot/ that call no firmware, which the tests and the fuzz targets run on Linux.
PORTABLE_BOOT := $(call sources,boot/tables boot/uart) boot/console/line_editor.c \
	boot/run/resume.c boot/run/reset_guard.c
TREES := $(patsubst tests/unit/fixtures/%.dts,$(B)/trees/%.dtb,$(wildcard tests/unit/fixtures/*.dts))

include $(wildcard mk/*.mk)

all: $(B)/barecount

# $(call flavour,NAME,FLAGS): the rules that compile any source into $(B)/NAME/.
define flavour
$(B)/$(1)/%.o: %.c | compiler $(B)/efi
	@mkdir -p $$(@D)
	@echo "  CC    $$@"
	@$$(CC) $(2) $$(WARNINGS) $$(EXTRA_FLAGS) $$(CFLAGS) -MMD -MP -c $$< -o $$@
$(B)/$(1)/%.o: %.S
	@mkdir -p $$(@D)
	@echo "  AS    $$@"
	@$$(CC) $(2) $$(EXTRA_FLAGS) -Wa,-I$(B),--noexecstack -MMD -MP -c $$< -o $$@
endef
$(eval $(call flavour,host,$$(HOST_FLAGS)))
$(eval $(call flavour,bare,$$(BARE_FLAGS)))
$(eval $(call flavour,bare-arm,$$(BARE_ARM_FLAGS)))
$(eval $(call flavour,test,$$(TEST_FLAGS)))
$(eval $(call flavour,fuzz,$$(FUZZ_FLAGS)))

compiler:
	@test "$$($(CC) -dumpversion | cut -d. -f1)" -ge $(MIN_GCC) 2>/dev/null || { \
		echo "barecount needs GCC $(MIN_GCC) or later, and '$(CC)' is not. Name one with CC=." >&2; false; }

# gnu-efi can be installed for only one architecture. Its bindings serve both, since their types are
# the same: only the calling convention, EFIAPI, differs.
$(B)/efi:
	@mkdir -p $@ && for arch in x86_64 aarch64; do ln -sfn $(EFI)/$(ARCH) $@/$$arch; done

# $(call target,ARCH,FILES): makes those files with that architecture's tools.
define target
$(2): private TARGET := $(1)
$(2): private OBJCOPY := objcopy
ifneq ($(1),$(ARCH))
$(2): private override CC := $(CLANG) --target=$(1)-linux-gnu
$(2): private override CFLAGS :=
$(2): private override AR := $(1)-linux-gnu-ar
$(2): private override LD := $(1)-linux-gnu-ld
$(2): private OBJCOPY := $(1)-linux-gnu-objcopy
endif
endef
$(eval $(call target,x86_64,$(B)/bare/% $(B)/%.efi))
$(eval $(call target,aarch64,$(B)/bare-arm/% $(B)/%-aarch64.efi))
$(foreach arch,x86_64 aarch64,$(eval $(call runtime,$(arch))))

# Programs link against archives, so each takes only what it calls, and a test can replace a file.
%.a:
	@rm -f $@
	@$(AR) qcs $@ $^
$(B)/host/all.a: $(call objects,host,$(filter %.c,$(COMMAND)))
$(B)/bare/barecount.a: $(call objects,bare,$(IMAGE))
$(B)/bare/sim.a: $(call objects,bare,$(SIM))
$(B)/bare-arm/barecount.a: $(call objects,bare-arm,$(ARM_IMAGE))

%.elf: %.a linker.ld
	@$(LD) -static -pie --no-dynamic-linker -z text -z norelro -z noexecstack --no-undefined \
		-z max-page-size=4096 -T linker.ld $< -o $@

define make_pe
@echo "  PE    $@"
@$(OBJCOPY) --strip-all -j .text -j .rodata -j .rela -j .data -j .reloc -j .plan \
	-O efi-app-$(TARGET) $< $@
@tools/set-nx-compat $@
@tools/check-pe $< $@
endef
$(B)/%.efi: $(B)/bare/%.elf tools/set-nx-compat tools/check-pe
	$(make_pe)
$(B)/%-aarch64.efi: $(B)/bare-arm/%.elf tools/set-nx-compat tools/check-pe
	$(make_pe)

# The .S files of the command hold the data that is built into it.
$(B)/barecount: $(call objects,host,$(filter %.S,$(COMMAND))) $(B)/host/all.a
	@echo "  LD    $@"
	@$(CC) -pie $(LDFLAGS) $^ $(HOST_LIBS) -o $@

lint:
	@tools/install-packages build run test lint
	@tests/lint

# For tests/lint, so that clang-tidy sees what the compiler sees.
print-%: | $(B)/efi
	@printf '%s\n' $($*)

clean:
	rm -rf $(B)

-include $(shell find $(B) \( -path $(B)/arm64 -o -path $(B)/linux \) -prune -o -name '*.d' -print 2>/dev/null)
