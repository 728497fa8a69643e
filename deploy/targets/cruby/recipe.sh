#!/usr/bin/env bash
set -euo pipefail

# Fiddle takes raw addresses; the others need a terminal, a daemon or Windows.
options=(
    --with-static-linked-ext '--with-out-ext=-test-*,fiddle,pty,readline,syslog,win32*'
    --disable-jit-support --disable-yjit --disable-rjit
    --disable-install-doc --disable-rubygems --disable-fortify-source
    --without-gmp --without-valgrind --without-git --with-compress-debug-sections=no
)
# Object pages and the contents of young arrays come from malloc, not from mmap or a pool.
plain_malloc=-DUSE_TRANSIENT_HEAP=0
# Fibers and continuations swap stacks without telling ASan, which would report overflows on them.
plain_stack='-mllvm -asan-stack=0'
case $VARIANT in
fast) extra=-O1 defines=$plain_malloc ;;
sanitized) extra="-O1 $plain_stack" defines="$plain_malloc -DRUBY_DEBUG=1" ;;
stock) extra="-O0 $plain_stack" defines= ;;
esac
# So do threads that share one of the system's. Later releases turn them off under ASan themselves.
defines+=' -DUSE_MN_THREADS=0'
[[ $VARIANT == stock ]] || options+=(ac_cv_func_mmap=no)

[[ -x configure ]] || ./autogen.sh
# The bundled gems are no part of the interpreter, but their extensions would be built.
rm -rf .bundle
flags="$CFLAGS $extra -fno-pie"
env -u CFLAGS ./configure "${options[@]}" optflags="$flags" debugflags= warnflags= \
    cppflags="$defines" LDFLAGS="$LDFLAGS -fuse-ld=lld"
env -u CFLAGS -u LDFLAGS make -j "$JOBS" main

# Prints one of the variables of the makefile that links the extensions.
linked() {
    make -s -f exts.mk --eval "show: ; @echo \$($1)" show | tr ' ' '\n'
}

if [[ $VARIANT == stock ]]; then
    cp ruby "$OUT/interpreter"
    exit
fi
if [[ $VARIANT == fast ]]; then
    mkdir -p "$OUT/runtime/lib"
    cp -rL lib/. .ext/common/. rbconfig.rb "$OUT/runtime/lib"
    rm -r "$OUT"/runtime/lib/{bundler,irb,rdoc,reline,rubygems}*
    linked extensions | sed -E 's|^ext/(.*)/\.$|\1|' >"$OUT/runtime/extensions"
    sed -nE 's|^ *init_enc\((.*)\);|enc/\1.so|p; s|^ *init_trans\((.*)\);|enc/trans/\1.so|p' \
        enc/encinit.c >"$OUT/runtime/encodings"
fi
mkdir "$OUT/lib"
# Two extensions may have one name.
for part in $(linked EXTOBJS) libruby-static.a enc/{encinit.o,libenc.a,libtrans.a}; do
    cp "$part" "$OUT/lib/${part//\//-}"
done
cp -r include "$OUT"
cp -r .ext/include/*/ruby "$OUT/include"
echo "$defines" >"$OUT/cflags"
{
    linked EXTLIBS
    sed -n 's/^MAINLIBS = //p' Makefile
    echo -Wl,--wrap=rb_vm_bugreport,--wrap=pthread_create
} >"$OUT/ldflags"
