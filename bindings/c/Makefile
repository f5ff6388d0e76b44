# make -C bindings/c install PREFIX=/usr/local
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
BUILT := $(or $(CARGO_TARGET_DIR),../../target)/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)

ifeq ($(shell uname),Darwin)
  SUFFIX := dylib
  SHARED := libmaycrawl.2.dylib
  STATIC_NEEDS := -lc++
else
  SUFFIX := so
  SHARED := libmaycrawl.so.2
  STATIC_NEEDS := -lstdc++ -lpthread -ldl -lm
endif

.PHONY: build install
build:
	cargo build --release --locked -p maycrawl-c

install: build
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 include/maycrawl.h "$(DESTDIR)$(PREFIX)/include/"
	install -m 644 "$(BUILT)/libmaycrawl_c.a" "$(DESTDIR)$(LIBDIR)/libmaycrawl.a"
	install -m 755 "$(BUILT)/libmaycrawl_c.$(SUFFIX)" "$(DESTDIR)$(LIBDIR)/$(SHARED)"
	ln -sf $(SHARED) "$(DESTDIR)$(LIBDIR)/libmaycrawl.$(SUFFIX)"
	printf '%s\n' 'Name: maycrawl' 'Description: Decides URLs against robots.txt' 'Version: $(VERSION)' \
	  'Cflags: -I$(abspath $(PREFIX))/include' 'Libs: -L$(abspath $(LIBDIR)) -lmaycrawl' \
	  'Libs.private: $(STATIC_NEEDS)' > "$(DESTDIR)$(LIBDIR)/pkgconfig/maycrawl.pc"
