# The HTML report's program, with the system's Chart.js in it.

CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
CHART_LICENCE ?= /usr/share/doc/libjs-chart.js/copyright

$(B)/host/host/results/html_head.o: $(B)/page-head.html

# The directory's modification time changes when a file is removed from it.
$(B)/page-head.html: tools/make-page page/ $(wildcard page/* page/*/*) $(wildcard $(CHART_JS))
	@mkdir -p $(@D)
	@echo "  GEN   $@"
	@tools/make-page "$(CHART_JS)" "$(CHART_LICENCE)" >$@

# ESLint and TypeScript, which only tests/page/lint uses.
node_modules/.package-lock.json: package.json package-lock.json
	@command -v npm >/dev/null || { echo "Linting the page needs Node.js 26, with npm." >&2; false; }
	@npm ci --engine-strict --ignore-scripts --no-audit --no-fund --loglevel=error
