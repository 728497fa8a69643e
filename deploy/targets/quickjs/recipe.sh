#!/usr/bin/env bash
set -euo pipefail

read -ra flags <<<"$CFLAGS -D_GNU_SOURCE -DCONFIG_VERSION=\"$(<VERSION)\" -fwrapv -funsigned-char"
read -ra link_flags <<<"$LDFLAGS"
library=(quickjs dtoa libregexp libunicode cutils quickjs-libc)
printf '%s.c\n' "${library[@]}" | xargs -P "$JOBS" -n 1 "$CC" "${flags[@]}" -c

if [[ $VARIANT == stock ]]; then
    # The command holds its prompt as bytecode, which qjsc makes.
    "$CC" "${flags[@]}" "${link_flags[@]}" -o qjsc qjsc.c "${library[@]/%/.o}" -lm
    ./qjsc -s -c -o repl.c -m repl.js
    "$CC" "${flags[@]}" "${link_flags[@]}" -o "$OUT/interpreter" qjs.c repl.c \
        "${library[@]/%/.o}" -lm
    exit
fi
mkdir "$OUT/lib" "$OUT/include"
cp "${library[@]/%/.o}" "$OUT/lib"
cp quickjs.h quickjs-libc.h "$OUT/include"
echo -lm >"$OUT/ldflags"
