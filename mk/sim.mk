# The PMU model, as a UEFI program that QEMU's -kernel also loads.
$(B)/sim.efi: $(B)/bare/sim.elf tools/set-nx-compat tools/check-pe sim/add-linux-header
	@echo "  PE    $@"
	@$(OBJCOPY) --strip-all -j .text -j .rodata -j .rela -j .data -j .reloc --file-alignment 4096 \
		-O efi-app-$(TARGET) $< $@
	@sim/add-linux-header $@
	@tools/set-nx-compat $@
	@tools/check-pe $< $@
