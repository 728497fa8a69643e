#!/usr/bin/env bash
set -euo pipefail

# Clang 14 lacks this flag, which only matters where Rust code has ASan too.
sed -i 's/ -fno-sanitize-address-globals-dead-stripping"/"/' build/autoconf/sanitize.m4
# The parser, regular expressions and WebAssembly get coverage only for libFuzzer otherwise.
sed -i 's/^if CONFIG\["FUZZING_INTERFACES"\] and CONFIG\["LIBFUZZER"\]:/if CONFIG["FUZZING"]:/' \
    js/src/{frontend,irregexp,wasm}/moz.build
# Coverage would bring full debug information along, which is slow to make and to copy.
sed -i 's/trace-pc-guard", "-g"]/trace-pc-guard"]/' build/moz.configure/toolchain.configure
# Mozilla's style checks have nothing to say about a release.
echo 'def main(*_): pass' >config/run_spidermonkey_checks.py

# The build adds coverage itself, to the engine and not to the libraries under it.
CFLAGS=${CFLAGS/-fsanitize-coverage=trace-pc-guard/}
export CFLAGS CXXFLAGS=$CFLAGS LDFLAGS=-fsanitize=address SHELL=/bin/bash
mkdir objects
cd objects
../js/src/configure MOZ_DEBUG_FLAGS=-gline-tables-only --enable-debug --disable-rust-debug \
    --enable-optimize=-O1 --enable-address-sanitizer --disable-jemalloc --enable-linker=lld \
    --enable-fuzzing --enable-js-fuzzilli --enable-gczeal \
    --disable-shared-js --disable-tests --without-intl-api
make -s -j "$JOBS"
cp -L dist/bin/js "$OUT/interpreter"
