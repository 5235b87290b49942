# The runtime of hosted kernels: one object for each architecture, which the command embeds.

# It serves system calls, so it may use no vector register and no implicit call to the C library.
RUNTIME_FLAGS := -std=gnu23 -O2 -I. -D_GNU_SOURCE -U_FORTIFY_SOURCE -ffreestanding -fPIE \
	-ffunction-sections -fno-stack-protector -mgeneral-regs-only
RUNTIME_OBJECTS := $(B)/runtime-x86_64.o $(B)/runtime-aarch64.o

# $(call runtime,ARCH): the object is empty without the tools and the C library's headers.
define runtime
ifneq ($(and $(filter $(1),$(ARCHES)),$(filter $(1),$(ARCH))$(wildcard /usr/$(1)-linux-gnu/include/stdio.h)),)
$(call flavour,runtime-$(1),$$(RUNTIME_FLAGS))
$(call target,$(1),$(B)/runtime-$(1)/% $(B)/runtime-$(1).o)
$(B)/runtime-$(1)/%: private override CFLAGS :=
$(B)/runtime-$(1).o: $(call objects,runtime-$(1),$(wildcard runtime/*.c) runtime/entry_$(1).S) $(B)/arches
	@$$(LD) -r -z noexecstack $$(filter %.o,$$^) -o $$@
	@$$(OBJCOPY) --localize-hidden --strip-debug $$@
else
$(B)/runtime-$(1).o: $(B)/arches
	@: >$$@
endif
endef

RUNTIME_USERS := $(foreach flavour,host test fuzz,$(B)/$(flavour)/host/compiler/isa/runtime_object.o)
$(RUNTIME_USERS): $(RUNTIME_OBJECTS)
$(RUNTIME_USERS): private EXTRA_FLAGS := --embed-dir=$(B)
