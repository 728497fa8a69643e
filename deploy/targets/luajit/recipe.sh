#!/usr/bin/env bash
set -euo pipefail

# With random seeds, one script would reach other edges in each process.
defines='-DLUAJIT_USE_SYSMALLOC -DLUAJIT_SECURITY_PRNG=0 -DLUAJIT_SECURITY_STRID=0'
case $VARIANT in
# Machine code stays writable, which saves two system calls for each trace.
fast) defines+=' -DLUAJIT_SECURITY_MCODE=0' ;;
sanitized) defines+=' -DLUA_USE_ASSERT' ;;
stock) defines= ;;
esac

# The tools that the build runs take CFLAGS too, and are quicker to build plain.
flags=$CFLAGS link_flags=$LDFLAGS
unset CFLAGS LDFLAGS
build() {
    make -C src -j "$JOBS" CC="$CC" CCOPT=-O0 BUILDMODE=static XCFLAGS="$defines" TARGET_STRIP=: \
        TARGET_CFLAGS="$flags" TARGET_LDFLAGS="$link_flags" "$@"
}

build clean
if [[ $VARIANT == stock ]]; then
    build luajit
    cp src/luajit "$OUT/interpreter"
    exit
fi
build libluajit.a
mkdir "$OUT/lib" "$OUT/include"
cp src/libluajit.a "$OUT/lib"
cp src/{lua,luaconf,lualib,lauxlib}.h "$OUT/include"
echo -lm >"$OUT/ldflags"
