.PHONY: run
run:
	@tools/install-packages build run run-$(ARCH) events
	@$(MAKE) --no-print-directory -j"$$(nproc)" all
	@tools/first-run $(B)/barecount
