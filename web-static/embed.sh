#!/bin/sh
# Prints the C table of master/api/assets.h for the files given: embed.sh FILE...
set -eu

echo '#include "master/api/assets.h"'
echo 'const Asset ASSETS[] = {'
for file in "$@"; do
    size=$(wc -c <"$file")
    echo "{\"$(basename "$file")\", (const unsigned char *)"
    od -An -v -tx1 "$file" | sed 's/ /\\x/g; s/.*/"&"/'
    echo ", $size},"
done
echo '{0}};'
