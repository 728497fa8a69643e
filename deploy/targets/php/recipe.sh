#!/usr/bin/env bash
set -euo pipefail

# Left out: clients of a server, what the sandbox forbids (processes, sockets, System V IPC), and
# FFI, which takes raw addresses. Opcache is linked in, and starts only if it is enabled.
options=(
    --disable-cgi --disable-phpdbg --disable-huge-code-pages
    --without-pear --without-pcre-jit --without-valgrind
    --enable-bcmath --enable-calendar --enable-dba --enable-exif --enable-gd --enable-intl
    --enable-mbstring --enable-soap --with-bz2 --with-gettext --with-gmp --with-openssl
    --with-sodium --with-tidy --with-xsl --with-zip --with-zlib
)
embedded=(--enable-embed=static --disable-cli --disable-zend-signals)

# Under ASan it takes minutes to optimize the virtual machine, the JIT and the date parser, and
# scripts are short.
export GENERATED_CODE_LEVEL=-O0
case $VARIANT in
fast)
    options+=("${embedded[@]}")
    defines='' level=-O1 product=library GENERATED_CODE_LEVEL=-O1
    ;;
sanitized)
    options+=("${embedded[@]}" --enable-debug-assertions)
    defines=-DZEND_TRACK_ARENA_ALLOC level=-O1 product=library
    ;;
stock)
    defines=-DZEND_TRACK_ARENA_ALLOC level=-O0 product=interpreter
    ;;
esac

# A sanitizer's interceptors mislead configure, so the flags come later, as in PHP's own ASan build.
[[ -x configure ]] || ./buildconf --force
CFLAGS=-O0 CXXFLAGS=-O0 LDFLAGS=-fuse-ld=lld ./configure "${options[@]}"
flags="$CFLAGS $level $defines -fno-pie -w"
make -s -f "$FILES/products.mk" -j "$JOBS" "$product" LIBTOOL="sh $FILES/compile.sh" \
    EXTRA_CFLAGS="$flags" EXTRA_CXXFLAGS="$flags" LINK_FLAGS="$LDFLAGS"

if [[ $VARIANT != stock ]]; then
    mkdir "$OUT/include"
    cp --parents {main,main/streams,Zend,TSRM,sapi/embed,ext/standard}/*.h "$OUT/include"
    echo -Iinclude/{main,Zend,TSRM} "$defines" >"$OUT/cflags"
fi
