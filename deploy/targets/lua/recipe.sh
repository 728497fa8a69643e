#!/usr/bin/env bash
set -euo pipefail

# A release has its source in src/, and the git repository has it at the top, with another makefile.
[[ ! -d src ]] || cd src
CFLAGS+=' -std=gnu99 -DLUA_USE_POSIX -DLUA_COMPAT_5_3'
if [[ $VARIANT == sanitized ]]; then
    CFLAGS+=' -DLUAI_ASSERT'
fi
if [[ $VARIANT != stock ]]; then
    # With seeds from the clock, one script would reach other edges in each process.
    printf '#define %s 0\n' 'luai_makeseed(...)' 'l_randomizePivot(...)' >seeds.h
    CFLAGS+=' -include seeds.h'
fi

objects=()
for source in l*.c; do
    [[ $source =~ ^(lua|luac|ltests)\.c$ ]] || objects+=("${source%.c}.o")
done
rm -f ./*.o
make -f /dev/null -j "$JOBS" CC="$CC" CFLAGS="$CFLAGS" lua.o "${objects[@]}"

if [[ $VARIANT == stock ]]; then
    read -ra link <<<"$CC $LDFLAGS"
    "${link[@]}" lua.o "${objects[@]}" -lm -o "$OUT/interpreter"
    exit
fi
mkdir "$OUT/lib" "$OUT/include"
cp "${objects[@]}" "$OUT/lib"
cp lua.h luaconf.h lualib.h lauxlib.h "$OUT/include"
echo -lm >"$OUT/ldflags"
