# make bench [BENCH='speed accuracy']: this machine's figures, each beside its peer in one run.
.PHONY: bench

bench:
	@tools/install-packages build run events bench
	@$(MAKE) --no-print-directory -j"$$(nproc)" all
	@tools/bench $(B)/barecount $(BENCH)
