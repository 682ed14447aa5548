# Builds the modules that ./Kbuild names for the node's kernel, and installs them in /usr/local/lib/modules.
KERNEL = $(wildcard /usr/lib/modules/*/build)
MODULE_SOURCE ?= $(CURDIR)

# Debian's headers name the compiler of their own release, and a module's BTF would need the kernel's image.
modules:
	$(if $(KERNEL),,$(error the node's kernel cannot load modules; build it with CONFIG_MODULES=y))
	+env -u CFLAGS -u LDFLAGS -u CPATH $(MAKE) -C $(KERNEL) M=$(MODULE_SOURCE) CC=gcc CONFIG_DEBUG_INFO_BTF_MODULES= modules

install: modules
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/modules $(MODULE_SOURCE)/*.ko

.PHONY: modules install
