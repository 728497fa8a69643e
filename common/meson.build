common_needs = [
  cc.find_library('m'),
  dependency('inih'),
  dependency('libxxhash'),
  dependency('threads'),
]

# stb_ds's hash shifts into the sign bit, which UBSan would report in every test.
containers = static_library(
  'containers', 'containers.c',
  c_args: ['-fno-sanitize=shift'],
  include_directories: root,
)

common_library = static_library(
  'common',
  files(
    'address.c',
    'buffer.c',
    'clock.c',
    'config.c',
    'cores.c',
    'encoding.c',
    'error.c',
    'files.c',
    'hash.c',
    'lease.c',
    'log.c',
    'memory.c',
    'mounts.c',
    'process.c',
    'rng.c',
    'shell_word.c',
    'strlist.c',
    'subprocess.c',
    'suggest.c',
    'token.c',
    'tree.c',
  ),
  link_with: containers,
  dependencies: common_needs,
  include_directories: root,
)
common = declare_dependency(
  link_with: common_library,
  dependencies: common_needs,
  include_directories: root,
)

# For the two programs that must run on any Linux: the node's binary and the sandbox's init. Debian
# and Ubuntu have the archives for that. Of the names of one library, the first that exists is taken.
static_args = ['-static-pie', '-Wl,--gc-sections,--wrap=dlopen,--wrap=iconv_open']
# GNU ld warns of calls of libc's plug-ins even in code that it drops.
static_args += cc.get_supported_link_arguments('-fuse-ld=lld')
static_archives = []
foreach names : [
  'nng', 'mbedtls', 'mbedx509', 'mbedcrypto', 'msgpack-c msgpackc', 'uv_a uv', 'jansson', 'sqlite3',
  'capstone', 'tree-sitter', 'seccomp', 'inih', 'xxhash', 'dw', 'elf', 'iberty', 'z', 'zstd', 'lzma', 'bz2',
]
  foreach name : names.split()
    archive = run_command(cc.cmd_array(), '-print-file-name=lib@0@.a'.format(name), check: false)
    if archive.stdout().startswith('/')
      static_archives += archive.stdout().strip()
      break
    endif
  endforeach
endforeach
static_archives += '-lm'
can_link_statically = cc.links(
  'void *__wrap_dlopen, *__wrap_iconv_open; int main(void) { return 0; }',
  name: 'the static libraries for a node',
  args: static_args + static_archives + [
    '-Wl,-u,nng_tls_config_alloc,-u,msgpack_unpack_next,-u,uv_run,-u,json_pack,-u,cs_open',
    '-Wl,-u,ts_parser_new,-u,seccomp_init,-u,ini_parse,-u,XXH3_64bits,-u,dwfl_report_elf',
    '-Wl,-u,cplus_demangle,-u,sqlite3_open',
  ],
)
static_libraries = declare_dependency(
  sources: files('static_libc.c'),
  compile_args: '-fPIE',
  link_args: static_args + static_archives,
)
# Lets the linker drop single functions, and with them the libraries that only they need.
separate_sections = ['-ffunction-sections', '-fdata-sections']
