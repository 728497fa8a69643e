#!/usr/bin/env bash
set -euo pipefail

defines=
if [[ $VARIANT == sanitized ]]; then
    # With one object a heap page, ASan sees each object being freed.
    defines='MRB_DEBUG MRB_HEAP_PAGE_SIZE=1'
fi

# The host build only makes the bytecode compiler, which is quicker to build plain.
cat >specular.rb <<RUBY
MRuby::Build.new do |conf|
  conf.toolchain :clang
  conf.cc.flags = %w[-std=gnu99 -O0]
  conf.linker.flags = []
  conf.build_mrbc_exec
  conf.disable_libmruby
  conf.disable_presym
end

MRuby::CrossBuild.new('target') do |conf|
  conf.toolchain :clang
  conf.gembox 'default'
  conf.cc.flags = %w[-std=gnu99 $CFLAGS]
  conf.linker.flags = %w[$LDFLAGS]
  conf.defines += %w[$defines]
end
RUBY
rm -rf build
MRUBY_CONFIG=$PWD/specular.rb rake -m -j "$JOBS"

if [[ $VARIANT == stock ]]; then
    cp build/target/bin/mruby "$OUT/interpreter"
    exit
fi
mkdir "$OUT/lib"
cp build/target/lib/libmruby.a "$OUT/lib"
cp -r include build/target/include "$OUT"
# Gems add defines that change the layout of mruby's structs.
grep '^MRUBY_CFLAGS' build/target/lib/libmruby.flags.mak | tr -d '"' |
    grep -oE -- ' -D[^ ]+' >"$OUT/cflags"
echo -lm >"$OUT/ldflags"
