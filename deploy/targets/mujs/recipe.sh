#!/usr/bin/env bash
set -euo pipefail

read -ra flags <<<"$CFLAGS -std=c99"
read -ra link_flags <<<"$LDFLAGS"
"$CC" "${flags[@]}" -c one.c

if [[ $VARIANT == stock ]]; then
    "$CC" "${flags[@]}" "${link_flags[@]}" -o "$OUT/interpreter" main.c one.o -lm
    exit
fi
mkdir "$OUT/lib" "$OUT/include"
cp one.o "$OUT/lib"
cp mujs.h "$OUT/include"
echo -lm >"$OUT/ldflags"
