# The built-in kernels, compiled by the same code as users' kernels.

HOST_LIBS += -ldw -lelf -liberty -lZydis -lxxhash -lm

KERNEL_FILES := $(wildcard $(foreach arch,$(ARCHES),bench/builtin/kernels/$(arch)/*.s bench/builtin/kernels/$(arch)/*/*.s))
KERNEL_INCLUDES := $(wildcard bench/builtin/kernels/*/*/*.inc)
# $(call kernel_sets,ARCHES): for each architecture, --ARCH and then the names of its kernels.
kernel_sets = $(foreach arch,$(1),--$(arch) \
	$(sort $(patsubst bench/builtin/kernels/$(arch)/%.s,%,$(filter bench/builtin/kernels/$(arch)/%,$(KERNEL_FILES)))))

# The command's own archive cannot serve, since it holds what this tool generates.
$(B)/host/compiler.a: $(call objects,host,$(call sources,lib arch bench/record bench/syntax bench/kernel bench/job host/os) \
	$(call tree_sources,host/compiler))

$(B)/compile-builtins: $(B)/host/tools/compile-builtins.o $(B)/host/compiler.a
	@$(CC) $(LDFLAGS) $^ -ldw -lelf -liberty -lZydis -lxxhash -o $@

# A directory's modification time changes when a kernel is removed from it.
$(patsubst %,$(B)/builtin_%.c,code sources $(ARCHES)): $(B)/builtin_%.c: \
	$(B)/compile-builtins $(B)/arches $(KERNEL_FILES) $(KERNEL_INCLUDES) \
	$(sort $(dir $(KERNEL_FILES)))
	@echo "  GEN   $@"
	@$(EMULATOR) $< $(if $(filter sources,$*),sources,code) bench/builtin/kernels \
		$(call kernel_sets,$(or $(filter $*,$(ARCHES)),$(ARCH) $(filter-out $(ARCH),$(ARCHES)))) >$@

IMAGE += $(B)/builtin_x86_64.c
ARM_IMAGE += $(B)/builtin_aarch64.c
COMMAND += $(B)/builtin_code.c $(B)/builtin_sources.c
