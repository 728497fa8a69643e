#!/usr/bin/env bash
set -euo pipefail

options=(
    --without-pymalloc --without-mimalloc --without-system-libmpdec
    --disable-test-modules --without-ensurepip
)
if [[ $VARIANT != stock ]]; then
    # An object on a free list is still allocated, as far as malloc can tell.
    options+=(--without-freelists)
fi
# These need a display, a terminal, a sound card, a server or file locks, take raw addresses, or
# start other interpreters.
for module in _tkinter _curses _curses_panel readline ossaudiodev nis _dbm _gdbm _ctypes \
    _xxsubinterpreters _interpreters _interpchannels _interpqueues; do
    options+=("py_cv_module_$module=n/a")
done
CFLAGS='' LDFLAGS='' MODULE_BUILDTYPE=static ./configure "${options[@]}" ac_cv_buggy_getaddrinfo=no
printf '*disabled*\nxxsubtype\n*static*\n' | cat - Modules/Setup.stdlib >Modules/Setup.local
make Makefile

# The Makefile takes CFLAGS and LDFLAGS from the environment. Its own OPT has -O3 and -DNDEBUG.
build() { make -j "$JOBS" OPT=-fwrapv "$@"; }
setting() { make -s --eval "setting: ; @echo \$($1)" setting; }

if [[ $VARIANT == stock ]]; then
    build python
    cp python "$OUT/interpreter"
    exit
fi
build "$(setting LIBRARY)"
mkdir "$OUT/lib"
find . -name '*.a' -exec cp {} "$OUT/lib" \;
cp -r Include "$OUT/include"
cp pyconfig.h "$OUT/include"
echo "$(setting MODLIBS) $(setting LIBS) -lm" | tr ' ' '\n' | grep '^-l' | sort -u >"$OUT/ldflags"

if [[ $VARIANT == fast ]]; then
    # The standard library, as bytecode alone: the sandbox could not cache what it compiles.
    build pybuilddir.txt
    library=$OUT/runtime/lib/python$(setting VERSION)
    mkdir -p "$library/lib-dynload"
    tar -C Lib -c --exclude={test,tests,__pycache__,idlelib,tkinter,'turtle*',ensurepip,lib2to3} . |
        tar -C "$library" -x
    cp "$(cat pybuilddir.txt)"/_sysconfigdata*.py "$library"
    ./python -m compileall -q -b -d '' "$library"
    find "$library" -type f ! -name '*.pyc' -delete
fi
