# The UEFI programs inside the command, and a disk image with the default plan.

PROGRAMS_x86_64 := $(B)/barecount.efi $(B)/sim.efi
PROGRAMS_aarch64 := $(B)/barecount-aarch64.efi
$(B)/host/host/image/embedded_programs_data.o: $(foreach arch,$(ARCHES),$(PROGRAMS_$(arch))) $(B)/arches
$(B)/host/host/image/embedded_programs_data.o: private EXTRA_FLAGS := $(ARCHES:%=-DWITH_%)

# Rewritten only when the choice changes.
.PHONY: arch-choice
$(B)/arches: arch-choice
	@mkdir -p $(@D)
	@echo $(ARCHES) | cmp -s - $@ || echo $(ARCHES) >$@

all: $(B)/barecount.img

# `image` refuses to overwrite a disk image that holds results, so one that has been booted moves aside.
$(B)/barecount.img: $(B)/barecount
	@echo "  IMAGE $@"
	@$(EMULATOR) $< image -o $@ 2>/dev/null || { \
		for n in $$(seq 1000); do kept=$(B)/booted-$$n.img; test -e $$kept || break; done; \
		! test -e $@ || { mv -n $@ $$kept && echo "        the old one is now $$kept"; }; \
		$(EMULATOR) $< image -o $@; }
