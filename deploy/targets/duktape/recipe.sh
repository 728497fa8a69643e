#!/usr/bin/env bash
set -euo pipefail

if [[ $VARIANT == sanitized ]]; then
    # A failed assertion says nothing unless there is a handler. Without the caches of call frames,
    # ASan sees each frame being freed.
    cat >overrides.h <<'C'
#define DUK_USE_ASSERTIONS
#define DUK_USE_FATAL_HANDLER(data, text) (fprintf(stderr, "*** FATAL ERROR: %s\n", text), abort())
#undef DUK_USE_CACHE_ACTIVATION
#undef DUK_USE_CACHE_CATCHER
C
    sed -i '/__OVERRIDE_DEFINES__/r overrides.h' src/duk_config.h
fi

# What the duk command is made of, as in Makefile.cmdline.
extras=(extras/{print-alert,console,logging,module-duktape})
read -ra flags <<<"$CFLAGS -std=c99 -Isrc ${extras[*]/#/-I}"
read -ra link_flags <<<"$LDFLAGS"
mkdir "$OUT/include"
find "${extras[@]}" -name 'duk_*.h' -exec cp -t "$OUT/include" {} +
find "${extras[@]}" src -name 'duk*.c' -exec "$CC" "${flags[@]}" -c {} +

if [[ $VARIANT == stock ]]; then
    "$CC" "${flags[@]}" "${link_flags[@]}" -o "$OUT/interpreter" examples/cmdline/duk_cmdline.c \
        -DDUK_CMDLINE_{PRINTALERT,CONSOLE,LOGGING,MODULE}_SUPPORT ./*.o -lm
    exit
fi
mkdir "$OUT/lib"
cp ./*.o "$OUT/lib"
cp src/*.h "$OUT/include"
echo -lm >"$OUT/ldflags"
