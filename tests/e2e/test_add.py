"""`target add`, and a path in the place of a target. Each test has a cache of its own."""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from campaigns import await_progress, plain_crashes_in, status, stop
from conftest import ROOT, wait_until
from nodes import Node, start_tls_master
from targets import assert_fuzzes, folder_of

LUA = Path("/usr/bin/lua5.4")
MAKE = "make -f plain.mk"
CMAKE = "cmake -B b && make -C b"
slow = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="takes long")


class Engine:
    """A copy of the source in tests/fixtures/engine, which becomes the target `mine`."""

    def __init__(self, specular):
        self.specular = specular
        self.cache = specular.folder / "cache" / "specular"
        self.settings = self.cache / "custom" / "mine" / "target.ini"
        self.source = shutil.copytree(ROOT / "tests/fixtures/engine", specular.folder / "source")

    def add(self, command=MAKE, binary="engine", *words, **options):
        return self.specular("target", "add", "mine", "--source", self.source, "--build", command,
                             "--binary", binary, *words, **options)

    def replace(self, name, old, new):
        text = (self.source / name).read_text()
        assert old in text
        (self.source / name).write_text(text.replace(old, new))

    def crash_of(self, script):
        (self.specular.folder / "crash.lua").write_text(script)
        [crash] = self.specular.json("repro", "mine", "crash.lua")["crashes"]
        return crash

    def compilations(self):
        return sorted(path.name.split("-")[1] for path in self.cache.glob("compiled/mine-*")
                      if "~" not in path.name)


@pytest.fixture(autouse=True)
def own_cache(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")


@pytest.fixture
def engine(specular):
    return Engine(specular)


def output_of(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=True, timeout=60,
                          **options).stdout


def functions_with_edges(result):
    lines = (folder_of(result) / "edges.tsv").read_text().splitlines()
    return [(file, function) for file, _, function in (line.split("\t") for line in lines)]


def added(specular):
    """The version and the language of each target in the cache."""
    rows = map(str.split, specular("target", "list").stdout.splitlines())
    return {row[0]: row[1:3] for row in rows if "/custom/" in row[-1]}


def copy_of_lua(path):
    path.parent.mkdir(exist_ok=True)
    return Path(shutil.copy(LUA, path))


def test_a_binary_is_fuzzed_from_its_path_alone_with_its_shipped_rules(specular):
    assert_fuzzes(specular, LUA)
    assert status(specular)["name"] == "lua5.4"
    version = output_of(LUA, "-v").split()[1]
    assert added(specular) == {"lua5.4": [version, "lua"]}
    settings = (specular.folder / "cache/specular/custom/lua5.4/target.ini").read_text()
    shipped = (ROOT / "deploy/targets/lua/target.ini").read_text()
    rules = re.findall(r"^(?:names|ignored_frames) = .*", shipped, re.MULTILINE)
    assert len(rules) > 5 and set(rules) <= set(settings.splitlines())


@pytest.mark.parametrize("binary, target, line", [
    ("ruby", "cruby", "argument = --disable-gems"),
    ("python3", "cpython", "environment = PYTHONMALLOC=malloc"),
    pytest.param("php", "php", "environment = USE_ZEND_ALLOC=0", marks=slow),
    pytest.param("node", "v8", "argument = --single-threaded", marks=slow),
    pytest.param("jsc", "jsc", "argument = --useConcurrentJIT=false", marks=slow),
])
def test_a_known_implementation_gets_the_settings_of_its_target(specular, binary, target, line):
    said = specular("target", "add", "mine", "--binary", f"/usr/bin/{binary}").stderr
    settings = Path(re.search(rf"recognized as {target}; its settings are in (.*)", said)[1])
    assert line in settings.read_text().splitlines()
    assert "{build}" not in settings.read_text()


def test_a_binarys_campaign_resumes_from_a_copy_that_followed_its_links(specular):
    specular("run", LUA, "--jobs", 1, "--time", 1)
    shutil.copytree(specular.folder / "specular-out", specular.folder / "copy")
    assert "resuming" in specular("run", LUA, "--jobs", 1, "--time", 1, "--dir", "copy").stderr


def test_a_worker_gets_a_binary_that_only_the_master_had(specular):
    binary = copy_of_lua(specular.folder / "it's $HOME; \"a b\"" / "my lua")
    master = start_tls_master(specular, binary)
    shutil.rmtree(binary.parent)
    worker = Node(specular, "node").work()
    assert await_progress(specular)["edges"] > 0
    stop(worker)
    stop(master)
    assert status(specular)["name"] == "my-lua"


def test_repro_takes_a_path(specular, engine):
    output_of("make", "-f", "plain.mk", "CC=clang", "CFLAGS=-g -I.", "LDFLAGS=", "STRIP=true",
              cwd=engine.source)
    (specular.folder / "crash.lua").write_text("native.insist(987654)\n")
    (specular.folder / "fine.lua").write_text("native.insist(1)\n")
    found = specular.json("repro", "source/engine", "crash.lua", "fine.lua")
    [crash] = found["crashes"]
    assert (crash["frames"][0], crash["version"]) == ("insist", "7.1")
    assert found["no_crash"] == ["fine.lua"]


def test_each_path_keeps_one_name_and_takes_none_that_is_in_use(specular):
    (specular.folder / "empty.lua").write_text("\n")
    for folder in ("a", "b"):
        copy_of_lua(specular.folder / folder / "lua")
    for path in ("a/lua", "b/lua", "./b/../a/lua"):
        specular("repro", path, "empty.lua")
    assert list(added(specular)) == ["lua-bin", "lua-bin2"]

    settings = specular.folder / "cache/specular/custom/lua-bin/target.ini"
    before = settings.read_text() + "[deny]\nnames = print  # mine\n"
    settings.write_text(re.sub("version = .*", "version = old", before))
    os.utime(settings, (0, 0))
    specular("repro", "a/lua", "empty.lua")
    assert settings.read_text() == before


@pytest.mark.parametrize("command, binary", [
    (MAKE, "engine"),
    (CMAKE, "b/engine"),
    pytest.param("autoreconf -i && ./configure && make", "engine", marks=slow),
    ("meson setup b && ninja -C b", "./b/engine"),
    ("rake", "engine"),
], ids=["make", "cmake", "autotools", "meson", "rake"])
def test_a_build_system_gives_coverage_lines_and_frame_pointers(engine, command, binary):
    before = sorted(engine.source.rglob("*"))
    result = engine.add(command, binary)
    assert result.stdout.startswith("mine 7.1: build ")
    assert set(functions_with_edges(result)) == {
        ("main.c", "main"), ("parts/native.c", "fill"), ("parts/native.c", "insist"),
        ("parts/native.c", "on_stack"), ("parts/native.c", "luaopen_native")}
    code = output_of("llvm-objdump", "--disassemble-symbols=main", folder_of(result) / "fast")
    assert re.search(r"%rsp, %rbp|x29, sp", code)
    assert sorted(engine.source.rglob("*")) == before
    assert engine.compilations() == ["fast"]


def test_fuzzing_finds_a_bug_in_a_shared_library_and_names_its_line(specular, engine):
    engine.add(CMAKE, "b/engine")
    process = specular.start("run", "mine", "--jobs", 1, "--http", "127.0.0.1:0")
    await_progress(specular)
    [crash] = wait_until(lambda: plain_crashes_in(specular, "fill"), "the planted bug", 600)
    stop(process)
    assert (crash["kind"], crash["needs"]) == ("heap-buffer-overflow", [])
    assert "parts/native.c:18" in crash["report"]
    assert f"`{CMAKE}`" in crash["recipe"]


def test_only_the_sanitized_variant_has_the_assertions_that_a_build_turns_off(engine):
    engine.add()
    # Only that variant runs with the runtime, which answers for the stack's bounds.
    crash = engine.crash_of("native.insist(native.on_stack() and native.on_stack() and 987654)\n")
    assert crash["frames"][0] == "insist" and "assertions (no -DNDEBUG)" in crash["needs"]
    assert engine.compilations() == ["fast", "sanitized", "stock"]


def test_files_keep_their_names_in_a_cache_behind_a_link(specular, engine):
    (specular.folder / "scratch").mkdir()
    (specular.folder / "cache").symlink_to("scratch")
    assert ("parts/native.c", "fill") in functions_with_edges(engine.add())


def test_a_module_has_edges_but_a_second_copy_of_the_interpreter_has_none(engine):
    alone = functions_with_edges(engine.add())
    assert functions_with_edges(engine.add(f"{MAKE} engine libengine.so")) == alone
    (engine.source / "module.c").write_text("int luaopen_module(void *lua) { return 0; }\n")
    with_module = engine.add(f"{MAKE}; cc -shared -fPIC module.c -o module.so")
    assert functions_with_edges(with_module) == [*alone, ("module.c", "luaopen_module")]


def test_the_users_own_objects_are_not_taken_for_ours(engine):
    output_of("sh", "-c", "CC=clang cmake -B b && make -C b -k || touch b/engine",
              cwd=engine.source)
    assert ("parts/native.c", "fill") in functions_with_edges(engine.add(CMAKE, "b/engine"))


def test_odd_paths_commands_and_arguments_arrive_as_they_were_typed(specular, engine):
    engine.source = engine.source.rename(specular.folder / "it's $(my) \"source\" #1")
    arguments = ["--say=a b", "it's $HOME # ; `x`", "{root}/parts"]
    command = f"{MAKE} # builds it\n\n  mkdir 'o u t'; mv engine \"o u t/$(echo it)'s\""
    engine.add(command, "o u t/it's", "--", *arguments)
    crash = engine.crash_of(
        f"if options[1] == [[{arguments[0]}]] and options[2] == [[{arguments[1]}]] and\n"
        "  io.open(options[3]) then native.fill('') end\n")
    assert crash["frames"][0] == "fill"
    assert shlex.split(crash["command"])[:4] == ["it's", *arguments[:2], "./parts"]


def test_a_command_keeps_its_indentation_and_an_old_archive_is_made_anew(engine):
    output_of("sh", "-ec", "clang -c -x c /dev/null -o native.o; ar r parts.a native.o",
              cwd=engine.source)
    command = ("cat >other.mk <<'END'\nengine: main.o parts.a\n\t$(CC) -o $@ $^ -llua5.4\n\n"
               "parts.a:\n\tmake -f plain.mk parts/native.o && ar r $@ parts/native.o\nEND\n"
               "make -f plain.mk main.o && make -f other.mk")
    assert ("parts/native.c", "fill") in functions_with_edges(engine.add(command))


def test_adding_again_takes_the_new_search_path(specular, engine):
    engine.add()
    specular.environment["LD_LIBRARY_PATH"] = "/nowhere"
    engine.add()
    assert "environment = LD_LIBRARY_PATH=/nowhere" in engine.settings.read_text()


def test_the_password_in_a_sources_url_is_not_saved(specular, engine, server):
    with tarfile.open(server.folder / "engine.tar.gz", "w:gz") as tarball:
        tarball.add(engine.source, "engine")
    engine.source = f"{server.url.replace('//', '//me:secret@')}/engine.tar.gz"
    engine.add()
    assert f"# A copy of {server.url}/engine.tar.gz\n" in engine.settings.read_text()


@pytest.mark.parametrize("kind", ["tarball", "repository"])
def test_a_source_may_be_a_tarball_or_a_repository(specular, engine, kind):
    if kind == "tarball":
        with tarfile.open(packed := specular.folder / "engine-2.5.tar.gz", "w:gz") as tarball:
            tarball.add(engine.source, "engine")
    else:
        output_of("sh", "-ec", "git init; git add .; git -c user.name=a -c user.email=a@localhost "
                  "commit -m first; git tag 2.5; git clone --bare . ../bare", cwd=engine.source)
        packed = specular.folder / "bare"
    engine.source = packed
    assert engine.add().stdout.startswith("mine 2.5: ")


def test_adding_again_takes_the_new_source_and_loses_no_edit(engine):
    edit = "[deny]\nnames = native.insist  # aborts on purpose\n"
    engine.add()
    engine.settings.write_text(engine.settings.read_text() + edit)
    engine.replace("parts/native.c", "int insist(", "int renamed(")
    engine.replace("parts/native.c", ", insist}", ", renamed}")
    result = engine.add()
    assert ("parts/native.c", "renamed") in functions_with_edges(result)
    assert "native.insist" in (folder_of(result) / "build.ini").read_text()

    edited = engine.settings.read_text()
    engine.add("false", status=1)
    assert engine.settings.read_text() == edited
    for argument in ("-a", "-b"):
        engine.add(MAKE, "engine", "--", argument)
    assert edit not in engine.settings.read_text()
    assert engine.settings.with_name("target.ini.1").read_text() == edited
    assert len(list(engine.settings.parent.glob("source-*"))) == 1


def test_the_language_can_be_given_where_no_probe_runs(engine):
    engine.replace("main.c", "lua_newtable(lua);", 'lua_pushnil(lua); lua_setglobal(lua, "print");'
                   "lua_newtable(lua);")
    error = engine.add(status=1).stderr
    assert re.search(r"^  lua: status 1, .*attempt to call a nil value", error, re.MULTILINE)
    assert re.search(r"^  ruby: status 1", error, re.MULTILINE) and "--language" in error
    assert added(engine.specular) == {}

    assert "does not work" in engine.add(MAKE, "engine", "--language", "ruby", status=1).stderr
    engine.add(MAKE, "engine", "--language", "lua")
    assert added(engine.specular) == {"mine": ["7.1", "lua"]}
    assert engine.compilations() == ["fast"]


def test_a_wrong_binary_is_put_right_without_compiling_again(engine):
    assert engine.add(MAKE, "enigne", status=1).stderr.endswith(": engine, generate\n")
    assert "compiling" not in engine.add().stderr


@pytest.mark.parametrize("command, message", [
    ("no-such-tool --all", "no-such-tool: command not found"),
    ("echo 'checking for x... not found'; cc -c parts/native.c; seq 1000",
     "The first error:\nparts/native.c:7:10: fatal error: 'generated.h' file not found"),
    ("true", "does not compile with $CC"),
    # Unless it is stopped, this outlasts the test's patience.
    ("for n in {1..10}; do /usr/bin/clang -c generate.c -o $n.o; done; sleep 200", "make CC=cc"),
    ("cc -c generate.c; /usr/bin/clang generate.c -o engine", "engine has no coverage"),
    ("cc generate.c -o engine; objcopy --strip-debug engine", "has lost its debug information"),
    ("cc -c generate.c; echo exit >engine", "is not an ELF executable"),
    ("mkdir lib; git config -f .gitmodules submodule.a.path lib; false", "submodule lib is empty"),
])
def test_a_build_that_cannot_work_says_why(engine, command, message):
    assert message in engine.add(command, status=1).stderr
    assert added(engine.specular) == {}


@pytest.mark.parametrize("words, message", [
    ("mine", "needs --binary"),
    ("mine --binary source", "source is a folder"),
    ("mine --binary gone", "cannot run gone: No such file"),
    ("mine --binary source/main.c", "Permission denied"),
    (f"lua --binary {LUA}", "there is a target 'lua' already"),
    (f"../up --binary {LUA}", "cannot name a target"),
    (f"mine --binary {LUA} --language lau", "the nearest is 'lua'"),
    (f"mine --binary {LUA} -- a\nb", "must be one line"),
    ("mine --binary a\t#b", "no ' #' in it"),
    ("mine --binary engine --source source", "--source and --build go together"),
    ("mine --binary engine --source source --build make all", "quote a --build command"),
    ("mine --binary engine --source source --build \t", "--build needs the command"),
    ("mine --binary /engine --source source --build make", "a path within the source"),
    ("mine --binary engine --source source --build HERE/source/build", "must not name"),
])
def test_a_mistake_in_the_command_line_is_named_before_any_work(specular, engine, words, message):
    words = [word.replace("HERE", str(specular.folder)) for word in words.split(" ")]
    assert message in specular("target", "add", *words, status=2).stderr
    assert not engine.cache.exists()


def test_a_command_may_name_a_path_that_only_resembles_the_source(engine):
    engine.add(f"{MAKE} A=.{engine.source} B={engine.source}-tools")


@pytest.mark.parametrize("flags, message", [
    ("-static", "is linked statically"),
    ("-m32 -nostdlib -fPIE -pie -e main", "has 32 bits"),
    ("-shared -fPIC", "linked statically|is a library"),
    ("", "(?s)  lua: status 0\n.*  ruby: status 0\n"),
])
def test_a_binary_that_cannot_be_fuzzed_is_refused(specular, flags, message):
    binary = specular.folder / "program"
    output_of("clang", *flags.split(), "-xc", "-", "-o", binary, input="int main() { return 0; }")
    assert re.search(message, specular("run", binary, status=2).stderr)
    assert added(specular) == {} and not (specular.folder / "specular-out").exists()


def test_a_probe_runs_in_the_sandbox(specular):
    marker = specular.folder / "touched"
    specular("target", "add", "mine", "--binary", LUA, "--",
             "-e", f"pcall(function() io.open([[{marker}]], 'w'):close() end)")
    assert not marker.exists()


def test_a_binary_that_waits_is_probed_only_once(specular):
    error = specular("target", "add", "mine", "--binary", "/usr/bin/tail", "--", "-f", status=1)
    assert re.findall(r"^  \w+: (.{14})", error.stderr, re.MULTILINE) == ["it did not end"]
