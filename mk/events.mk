# The event table. It merges, in order of precedence: the directories in EVENTS, and then, newest
# first, what `make update-events` fetched and the newest linux-source package. EVENTS=none takes no
# data.
.PHONY: update-events event-choice

PERFMON_URL := https://github.com/intel/perfmon.git
ARM_DATA_URL := https://github.com/ARM-software/data.git
LINUX_URL := https://github.com/torvalds/linux.git
# Outside $(B), so that `make clean` keeps it.
EVENT_DATA := event-data

LINUX_SOURCE := $(shell ls /usr/src/linux-source-*.tar.* 2>/dev/null | sort -V | tail -n1)
LINUX_EVENTS := $(B)/events/$(basename $(basename $(notdir $(LINUX_SOURCE))))
EVENT_TABLE := $(B)/events/table.bin
EVENT_COMPILER := $(B)/events/compile-events

ifneq ($(EVENTS),none)
DEFAULT_EVENT_SOURCES := $(patsubst %/revision,%,$(wildcard $(EVENT_DATA)/*/revision)) $(LINUX_SOURCE)
EVENT_DIRECTORIES := $(strip $(EVENTS) $(if $(strip $(DEFAULT_EVENT_SOURCES)),\
	$(patsubst $(LINUX_SOURCE),$(LINUX_EVENTS),$(shell ls -td $(DEFAULT_EVENT_SOURCES)))))
$(EVENT_TABLE): $(if $(LINUX_SOURCE),$(LINUX_EVENTS)/unpacked) $(wildcard $(foreach directory,\
	$(filter-out $(LINUX_EVENTS),$(EVENT_DIRECTORIES)),\
	$(addprefix $(directory)/,revision mapfile.csv tools/perf/pmu-events/arch/*/mapfile.csv)))
endif

$(LINUX_EVENTS)/unpacked: $(LINUX_SOURCE)
	@echo "  TAR   $(@D)"
	@rm -rf $(@D) && mkdir -p $(@D)
	@tar -xf $< -C $(@D) --strip-components=1 --wildcards \
		'*/tools/perf/pmu-events/arch/x86' '*/tools/perf/pmu-events/arch/arm64'
	@touch $@

# AMD publishes its data in Linux. An empty URL skips that repository.
update_events = $(if $(2),tools/update-events $(EVENT_DATA)/$(1) '$(2)' $(3))
update-events:
	@$(call update_events,perfmon,$(PERFMON_URL),/mapfile.csv '*_core.json' '*_metrics*.json')
	@$(call update_events,arm,$(ARM_DATA_URL),/pmu/)
	@$(call update_events,linux,$(LINUX_URL),$(addprefix /tools/perf/pmu-events/arch/,x86/ arm64/))
	@echo "Run make to build with the new data. Delete $(EVENT_DATA) to go back."

# Rewritten only when the choice of data changes.
$(B)/events/choice: event-choice
	@mkdir -p $(@D)
	@echo '$(EVENT_DIRECTORIES)' | cmp -s - $@ || echo '$(EVENT_DIRECTORIES)' >$@

$(EVENT_COMPILER): $(call objects,host,$(call sources,tools/events) pmu/libpfm_tables.c \
		lib/arena.c lib/parse.c lib/text.c lib/unicode.c)
	@mkdir -p $(@D)
	@$(CC) $(LDFLAGS) $^ -ljson-c -lpfm -o $@

$(EVENT_TABLE): $(EVENT_COMPILER) $(B)/events/choice
	@echo "  GEN   $@"
ifeq ($(EVENT_DIRECTORIES),)
	@echo "No event data: only portable names and raw codes will work. For the vendors' names," >&2
	@echo "run 'tools/install-packages events' or set EVENTS=DIR, then run make again." >&2
endif
	@$(EMULATOR) $(EVENT_COMPILER) $@ $(if $(EVENT_DIRECTORIES),\
		'$(subst $() , + ,$(notdir $(abspath $(EVENT_DIRECTORIES))))' $(EVENT_DIRECTORIES))

$(foreach flavour,host bare bare-arm test,$(B)/$(flavour)/pmu/catalog_data.o): $(EVENT_TABLE)
