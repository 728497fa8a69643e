#!/usr/bin/env bash
set -euo pipefail

# Of the frozen library, only asyncio is in the tarball.
# shellcheck disable=SC2016 # MicroPython's build expands it
echo 'include("$(MPY_DIR)/extmod/asyncio")' >manifest.py
mkdir -p lib/micropython-lib
touch lib/micropython-lib/README.md
# The collector scans the whole stack, red zones and all.
echo 'fun:gc_get_ptr' >ignorelist.txt

flags="$CFLAGS -Wno-error -fsanitize-ignorelist=$PWD/ignorelist.txt"
link_flags=$LDFLAGS
unset CFLAGS LDFLAGS
rm -rf mpy-cross/build ports/unix/build-standard
make -j "$JOBS" -C mpy-cross CC="$CC" COPT=-O0 CFLAGS_EXTRA=-Wno-error

build() {
    make -j "$JOBS" -C ports/unix VARIANT=standard CC="$CC" STRIP= COPT= \
        FROZEN_MANIFEST="$PWD/manifest.py" CFLAGS_EXTRA="$flags" LDFLAGS_EXTRA="$link_flags" \
        MICROPY_PY_BTREE=0 MICROPY_PY_SSL=0 MICROPY_SSL_MBEDTLS=0 MICROPY_PY_FFI=0 "$@"
}
setting() { build -s --no-print-directory --eval "setting: ; @echo '\$($1)'" setting | tail -n 1; }

build
built=ports/unix/build-standard
if [[ $VARIANT == stock ]]; then
    cp "$built/micropython" "$OUT/interpreter"
    exit
fi

mkdir "$OUT/lib" "$OUT/include"
# Besides main(), main.o has what the rest of the port needs.
objcopy --localize-symbol=main "$built/main.o"
find "$built" -name '*.o' -exec ar qcs "$OUT/lib/libmicropython.a" {} +
find py extmod shared ports/unix -name '*.h' -exec cp --parents {} "$OUT/include" \;
{
    printf -- '-Iinclude/%s\n' ports/unix ports/unix/variants/standard "$built"
    setting CFLAGS | tr ' ' '\n' | grep -E '^-D[A-Z0-9_]+(=[0-9()]+)?$' | grep -vx -- -DNDEBUG
} >"$OUT/cflags"
# The driver takes these over: see heap.h and native.h.
printf -- '-Wl,--wrap=%s\n' gc_{alloc,realloc,free,nbytes} gc_collect_{start,root,end} \
    mp_unix_{alloc,free}_exec mp_arg_parse_all >"$OUT/ldflags"
echo -lm >>"$OUT/ldflags"
