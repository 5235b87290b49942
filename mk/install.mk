# make install [PREFIX=DIR] [DESTDIR=DIR], make uninstall with the same, and make deb.
.PHONY: install uninstall deb

PREFIX ?= /usr/local
# Some shells leave the ~ of PREFIX=~/.local as it is.
INSTALL_ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
INSTALL_DOCS = $(INSTALL_ROOT)/share/doc/barecount
# Under PREFIX. For /usr, /usr/local and ~/.local, these are the directories that Debian's Python searches.
PYTHON_VERSION = $(shell python3 -c 'import sysconfig; print(sysconfig.get_python_version())' 2>/dev/null || echo 3)
PYTHON_DIRECTORY ?= lib/python$(if $(filter /usr,$(PREFIX)),3,$(PYTHON_VERSION))/$(if $(filter /usr /usr/local,$(PREFIX)),dist,site)-packages
DEB_DIRECTORY := $(B)

$(B)/barecount.1: $(B)/barecount packaging/make-manual packaging/barecount.1.in
	@echo "  MAN   $@"
	@packaging/make-manual $< >$@

install: $(B)/barecount $(B)/barecount.1
	@install -D $(B)/barecount "$(INSTALL_ROOT)/bin/barecount"
	@install -Dm644 $(B)/barecount.1 "$(INSTALL_ROOT)/share/man/man1/barecount.1"
	@install -Dm644 packaging/completion.bash \
		"$(INSTALL_ROOT)/share/bash-completion/completions/barecount"
	@install -Dm644 -t "$(INSTALL_ROOT)/$(PYTHON_DIRECTORY)/barecount" \
		$(wildcard python/barecount/*.py) python/barecount/py.typed
	@find $(wildcard README.md LICENSE docs examples) -type f \
		-exec install -Dm644 {} "$(INSTALL_DOCS)/{}" \;
	@echo "  INSTALL $(INSTALL_ROOT)/bin/barecount"

uninstall:
	rm -f "$(INSTALL_ROOT)/bin/barecount" "$(INSTALL_ROOT)/share/man/man1/barecount.1" \
		"$(INSTALL_ROOT)/share/bash-completion/completions/barecount"
	rm -rf "$(INSTALL_DOCS)" "$(INSTALL_ROOT)/$(PYTHON_DIRECTORY)/barecount"

deb:
	@tools/install-packages build events deb
	@rm -rf "$(DEB_DIRECTORY)/deb"
	@$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR="$(DEB_DIRECTORY)/deb"
	@packaging/make-deb "$(DEB_DIRECTORY)/deb" $(VERSION) "$(DEB_DIRECTORY)"
