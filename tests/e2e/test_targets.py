"""`target list` and `target build`, mostly on a tiny interpreter and with a cache of their own."""

import json
import os
import re
import shutil
import subprocess
import signal
import time
from pathlib import Path

import pytest

from campaigns import start_master, start_worker, status, stop
from conftest import BINARY, BUILD_PATIENCE, ROOT, wait_until
from targets import assert_fuzzes, copy_shipped, downloaded, folder_of, follow_how_to, is_running
from tiny import Tiny, contents, output_of

DAY = 24 * 60 * 60


@pytest.fixture
def tiny(specular):
    return Tiny(specular)


@pytest.fixture
def quick(tiny):
    tiny.drop_driver()
    return tiny


def test_a_build_has_three_binaries_and_knows_where_its_edges_are(tiny):
    assert tiny.listed("tiny")[:4] == ["tiny", "1.0", "tiny", "no"]
    build = tiny.build()
    assert tiny.listed("tiny")[3] == "yes"
    assert output_of(build / "stock", "specular") == "3 vowels\n"
    assert (build / "language" / "language.ini").exists()

    symbols = {name: output_of("nm", build / name) for name in ("fast", "sanitized", "stock")}
    assert [name for name in symbols if "__asan_init" in symbols[name]] == ["sanitized", "stock"]
    assert [name for name in symbols if "driver_serve" in symbols[name]] == ["fast", "sanitized"]
    assert "__ubsan" not in symbols["fast"]
    assert "BIND_NOW" in output_of("readelf", "--dynamic", build / "fast")

    edges = [line.split("\t") for line in (build / "edges.tsv").read_text().splitlines()]
    assert f"count = {len(edges)}\n" in (build / "build.ini").read_text()
    assert {file for file, _, _ in edges} == {"parts/tiny.c"}
    lines = {"is_vowel": range(3, 9), "tiny_run": range(10, 17)}
    assert all(int(line) in lines[function] for _, line, function in edges)


def test_only_what_changed_is_built_again(tiny):
    first = tiny.build()
    compiled = tiny.entries("compiled")
    assert tiny.build() == first

    tiny.replace("driver.c", "< size", "<= size")
    second = tiny.build()
    assert (second / "hash").read_text() != (first / "hash").read_text()
    assert tiny.entries("compiled") == compiled


@pytest.mark.parametrize(
    "file", ["source/tiny.h", "targets/tiny/recipe.sh", "targets/tiny/files/a"])
def test_a_changed_input_is_compiled_again(quick, file):
    (quick.folder / "files").mkdir()
    quick.build()
    with (quick.root / file).open("a") as stream:
        stream.write("\n")
    quick.build()
    assert len(quick.entries("compiled")) == 2


def test_the_same_target_gives_the_same_build_in_another_cache(tiny, tmp_path):
    first = tiny.build()
    tiny.specular.environment["XDG_CACHE_HOME"] = str(tmp_path / "elsewhere")
    assert (tiny.build() / "hash").read_text() == (first / "hash").read_text()


def test_files_saved_on_windows_give_the_same_build(quick):
    first = quick.build()
    quick.replace("target.ini", "[target]\nprotocol = reprl", "\n[Target]\n\n  PROTOCOL=REPRL")
    quick.replace("target.ini", "language = tiny", "language = Tiny  # of our own")
    for path in (quick.folder / "target.ini", quick.folder / "recipe.sh"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert quick.build() == first


def test_a_recipe_sees_a_fixed_environment_and_its_files(quick):
    (quick.folder / "files").mkdir()
    (quick.folder / "files" / "note").write_text("noted")
    quick.specular.environment["SECRET"] = "mine"
    quick.replace("target.ini", "[run]", "[build]\nenvironment = GIVEN=a b\n[run]")
    quick.start_recipe_with('cp -r "$FILES" "$OUT/runtime"; env >"$OUT/runtime/env"')
    runtime = quick.build() / "runtime"
    assert (runtime / "note").read_text() == "noted"
    assert "GIVEN=a b\n" in (runtime / "env").read_text()
    assert "SECRET" not in (runtime / "env").read_text()


@pytest.mark.parametrize("line, setting", [
    ("runtime", ""), ("run''time", "runtime_from = stock")])
def test_a_variant_that_leaves_files_for_all_is_part_of_the_build(tiny, line, setting):
    tiny.start_recipe_with(f'[[ $VARIANT != stock ]] || cp -r parts "$OUT"/{line}')
    if setting:
        assert f"add '{setting}' to [build]" in tiny.error()
        tiny.replace("target.ini", "[run]", f"[build]\n{setting}\n[run]")
    build = tiny.build()
    assert (build / "runtime" / "tiny.c").exists()
    assert not (build / "variants" / "stock").exists()
    assert output_of(build / "stock", "a") == "1 vowels\n"


def test_a_damaged_variant_in_the_cache_is_made_again(tiny):
    shutil.rmtree(tiny.build())
    next(tiny.cache.glob("builds/tiny-stock-*/stock")).write_text("damaged")
    assert output_of(tiny.build() / "stock", "a") == "1 vowels\n"


def test_a_ready_binary_needs_no_recipe(quick):
    (quick.folder / "recipe.sh").unlink()
    quick.replace("target.ini", "[source]\npath = ../../source", "binary = shell")
    assert "target.ini:6: there is no executable file" in quick.error()
    shutil.copy("/bin/echo", quick.folder / "shell")
    build = quick.build()
    assert output_of(build / "interpreter", "ready") == "ready\n"
    assert "count = 0" in (build / "build.ini").read_text()


def test_a_ready_binary_gets_the_options_that_it_takes_and_its_packages_version(quick):
    quick.replace("target.ini", "[source]\npath = ../../source", "binary = /bin/cat\ncommand = cat")
    quick.replace("target.ini", "[run]", "[build]\npackages = coreutils\n[run]\n"
                  "optional_argument = --no-such-option\noptional_argument = --number")
    manifest = (quick.build() / "build.ini").read_text()
    assert "\ncommand = cat --number\n" in manifest
    assert re.findall(r"^argument = (--n.*)", manifest, re.M) == ["--number"]
    assert re.search(r"^recipe = the ready binary cat, coreutils \d", manifest, re.M)


def test_an_unknown_target_gets_the_nearest_name(specular):
    assert "did you mean 'mruby'" in specular("target", "build", "mrubby", status=2).stderr


def test_a_users_target_comes_before_the_shipped_one(tiny):
    tiny.folder.rename(tiny.root / "mruby")
    assert tiny.listed("mruby")[1:3] == ["1.0", "tiny"]


def test_shipped_targets_are_found_through_a_link_to_the_binary(tmp_path):
    (tmp_path / "specular").symlink_to(BINARY)
    listing = output_of(tmp_path / "specular", "target", "list")
    assert re.search(r"^mruby@3\.1\.0 +3\.1\.0 +ruby", listing, re.MULTILINE)


@pytest.mark.parametrize("old, new, message", [
    ("version", "verison",
     "target.ini:2: unknown key 'verison' in [target]; did you mean 'version'"),
    ("version = 1.0", "", "needs the key 'version'"),
    ("version = 1.0", "version =", "target.ini:2: 'version' has no value"),
    ("language = tiny", "language = tinny", "target.ini:3: unknown language 'tinny'"),
    ("[source]", "protocol = pipe\n[source]", "target.ini:5: unknown protocol 'pipe'"),
    ("[source]", "binary = /bin/true\n[source]", "add 'protocol = reprl'"),
    ("path = ../../source", "path = nowhere", "nowhere: No such file"),
    ("path = ../../source", "url = file:///nowhere", "needs a 'url' and its 'sha256'"),
    ("path = ../../source", "sha256 = abc", "target.ini:6: a sha256 is 64"),
    ("[run]", "[run]\noptional_argument = -x", "only a ready binary"),
    ("[run]", "[build]\nruntime_from = stok\n[run]", "variant 'stok'; did you mean 'stock'"),
    ("TINY_HOME=", "TINY_HOME ", "NAME=VALUE"),
    ("  # ends the process", "", "target.ini:15: say why"),
    ("[run]", "[build]\npackages = bash no-such-one\n[run]", "apt-get install no-such-one\n"),
    ("[run]", "[build]\nprograms = sh no-such-one\n[run]", "bin: no-such-one;"),
])
def test_a_mistake_in_the_target_file_is_named(tiny, old, new, message):
    tiny.replace("target.ini", old, new)
    assert message in tiny.error()
    assert tiny.entries("*") == []


def test_an_extension_is_one_word(quick):
    quick.replace("../../languages/tiny/language.ini", "extension = ", "extension = .")
    assert re.search(r"language.ini:\d+: write an extension alone", quick.error())


def test_a_broken_target_does_not_hide_the_others(tiny):
    tiny.replace("target.ini", "version", "verison")
    assert tiny.listed("tiny")[1] == "broken:"
    assert tiny.listed("mruby")


def test_a_recipe_runs_at_fixed_addresses_where_the_system_allows(quick):
    if subprocess.run(["setarch", "-R", "true"]).returncode != 0:
        pytest.skip("this container refuses fixed addresses")
    quick.start_recipe_with("cat /proc/self/personality; false")
    assert quick.error().endswith("00040000\n")


def test_a_failed_recipe_shows_the_end_of_its_log(quick):
    quick.start_recipe_with("seq 5000; echo it went wrong >&2; false")
    error = quick.error()
    assert error.endswith("5000\nit went wrong\n")
    assert Path(re.search(r"its log, (.*), ends", error)[1]).read_text().startswith("1\n2\n")
    assert quick.entries("*") == []


@pytest.mark.parametrize("file, old, new, message", [
    ("recipe.sh", "read -ra", "exit 0\nread -ra", "left no $OUT/lib"),
    ("recipe.sh", "$CC $CFLAGS", "$CC", "has no coverage"),
    ("driver.c", "tiny_run(", "tiny_walk(", "driver.c:7"),
])
def test_a_mistake_in_the_recipe_or_the_driver_is_named(tiny, file, old, new, message):
    tiny.replace(file, old, new)
    assert message in tiny.error()
    assert tiny.entries("builds") == []


def test_an_unusable_cache_is_named(quick):
    quick.cache.parent.write_text("a file")
    assert "XDG_CACHE_HOME" in quick.error()


def test_sources_are_tried_in_order_until_one_has_the_checksum(quick, server):
    sha256 = quick.pack(server.folder / "pool" / "tiny.tar.gz")
    (server.folder / "other.tar.gz").write_text("something else")
    quick.specular.environment["SPECULAR_MIRROR"] = server.url
    quick.pin(f"url = {server.url}/gone.tar.gz", f"url = {server.url}/other.tar.gz",
              "debian = pool/tiny.tar.gz", f"url = {server.url}/last", f"sha256 = {sha256.upper()}")
    progress = quick.specular("target", "build", "tiny").stderr
    assert re.findall(rf"downloading {server.url}/(.*)", progress) == [
        "gone.tar.gz", "other.tar.gz", "pool/tiny.tar.gz"]

    quick.start_recipe_with("true")
    assert "downloading" not in quick.specular("target", "build", "tiny").stderr


def test_a_wrong_checksum_is_named_and_nothing_is_kept(quick, server):
    sha256 = quick.pack(server.folder / "tiny.tar.gz")
    quick.pin(f"url = {server.url}/tiny.tar.gz", f"sha256 = {'0' * 64}")
    assert f"wrong checksum: its sha256 is {sha256}, not {'0' * 64}" in quick.error()
    assert list(quick.cache.glob("*/*")) == []


def test_a_failed_download_names_each_attempt_and_can_be_tried_again(quick, server, tmp_path):
    sha256 = quick.pack(tmp_path / "tiny.tar.gz")
    quick.pin(f"url = {server.url}/a", f"url = {server.url}/b", f"sha256 = {sha256}")
    assert re.search(r"/a: .*404\n.*/b: .*404\n.*SPECULAR_MIRROR", quick.error())
    (tmp_path / "tiny.tar.gz").rename(server.folder / "b")
    assert quick.build().exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_leaves_no_entry_and_no_compiler(quick, tmp_path, how):
    marker = tmp_path / "compiler"
    quick.start_recipe_with(f'[[ -e {marker} ]] || {{ touch "$OUT/interpreter" "$OUT/runtime"; '
                            f'sleep 200 & echo $! >{marker}~; mv {marker}~ {marker}; wait; }}')
    process = quick.specular.start(
        "target", "build", "tiny", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(marker.exists, "the recipe to start")
    process.send_signal(how)
    assert process.wait(60) != 0
    wait_until(lambda: not is_running(int(marker.read_text())), "the compiler to end", 60)
    assert quick.entries("*") == []
    assert quick.listed("tiny")[3] == "no"

    build = quick.build()
    assert output_of(build / "interpreter", "a") == "1 vowels\n"
    assert not (build / "runtime").exists()
    assert list(quick.cache.glob("*/*~*")) == []


def test_builds_at_the_same_time_compile_once(quick, tmp_path):
    quick.start_recipe_with(f"echo ran >>{tmp_path}/runs; "
                            f"for _ in {{1..1200}}; do [[ -e {tmp_path}/go ]] || sleep 0.1; done")
    processes = [quick.specular.start("target", "build", "tiny") for _ in range(3)]
    wait_until(lambda: sum("waiting for" in each.output() for each in processes) == 2, "the lock")
    (tmp_path / "go").touch()
    assert [each.wait(120) for each in processes] == [0, 0, 0]
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_only_entries_that_were_long_unused_are_pruned(quick):
    used = quick.build()
    ages = {used.name: 100, "old": 100, "recent": 1, "old~log": 2, "new~log": 0,
            "old~copy1234": 2}
    for name, days in ages.items():
        (used.parent / name).mkdir(exist_ok=True)
        os.utime(used.parent / name, (time.time() - days * DAY,) * 2)
    quick.build()
    quick.replace("target.ini", "1.0", "1.1")
    newest = quick.build()
    assert set(os.listdir(used.parent)) == {used.name, newest.name, "recent", "new~log"}


def test_a_build_clears_the_drafts_of_killed_ones_but_not_that_of_another_node(quick):
    compiled = quick.cache / "compiled"
    for name in ("killed", "remote"):
        (compiled / f"{name}~draft" / "scratch").mkdir(parents=True)
        (compiled / f"{name}~lock").touch()
    mark = compiled / "remote~lock-0123456789abcdef"
    mark.touch()
    quick.build()
    assert [path.name for path in compiled.glob("*~draft")] == ["remote~draft"]
    os.utime(mark, (0, 0))
    quick.build()
    assert list(compiled.glob("*~*")) == []


def test_a_build_waits_for_another_node_until_that_falls_silent(quick):
    build = quick.build()
    shutil.rmtree(build)
    mark = build.with_name(f"{build.name}~lock-0123456789abcdef")
    mark.touch()
    process = quick.specular.start("target", "build", "tiny")
    wait_until(lambda: "waiting for" in process.output(), "the lock")
    assert not build.exists()
    os.utime(mark, (0, 0))
    assert process.wait(120) == 0 and build.exists()


def test_a_checkout_is_built_untouched_and_its_name_lasts(quick, tmp_path):
    checkout = shutil.copytree(quick.source, tmp_path / "my checkout")
    (checkout / "main.c").write_text((checkout / "main.c").read_text().replace("vowels", "mine"))
    (checkout / ".gitignore").write_text("stale*\n")
    (checkout / "parts" / "stale [1]").mkdir()
    (checkout / "parts" / "stale [1]" / "old.o").touch()
    (checkout / "link.c").symlink_to("./main.c")
    output_of("git", "init", checkout)
    quick.start_recipe_with("[[ -e link.c && ! -e .git && ! -e 'parts/stale [1]' ]]")
    before = contents(checkout)
    build = quick.build("tiny", "--source", checkout, "--as", "mine")
    assert contents(checkout) == before
    assert output_of(build / "interpreter", "a") == "1 mine\n"

    (checkout / "main.c").write_text("this does not compile")
    assert "main.c:1" in quick.error("--source", checkout, "--as", "mine")
    shutil.rmtree(checkout)
    shutil.rmtree(quick.cache / "compiled")
    shutil.rmtree(quick.cache / "builds")
    assert quick.build("mine") == build
    assert quick.listed("mine")[2:4] == ["tiny", "yes"]


def test_a_tarball_or_a_url_is_a_source(quick, server):
    quick.pack(server.folder / "tiny-2.5.tar.gz")
    quick.build("tiny", "--source", server.folder / "tiny-2.5.tar.gz")
    quick.build("tiny", "--source", f"{server.url}/tiny-2.5.tar.gz", "--as", "remote")
    assert quick.listed("tiny-custom")[1] == quick.listed("remote")[1] == "2.5"
    assert len(quick.entries("compiled")) == 1


def test_source_that_a_driver_does_not_fit_is_sent_to_target_add(tiny):
    (tiny.source / "parts" / "tiny.c").write_text("this does not compile")
    lines = tiny.error("--source", tiny.source, "--as", "new").splitlines()
    advice = "written for 1.0; any version works with: specular target add new --source"
    assert advice in lines[0] and advice in lines[-1]


def test_a_bad_source_or_name_makes_no_target(quick, server):
    assert "nowhere: No such file" in quick.error("--source", "nowhere", "--as", "new")
    assert "404" in quick.error("--source", f"{server.url}/gone", "--as", "new")
    assert "tar archive" in quick.error("--source", quick.source / "main.c", "--as", "new")
    assert "already" in quick.error("--as", "mruby", status=2)
    assert "cannot name a target" in quick.error("--as", "../new", status=2)
    assert not quick.listed("new")


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles another Lua")
def test_the_how_to_for_a_new_interpreter_works(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    shutil.copy(downloaded("lua5.4_*"), specular.folder / "lua-5.4.4.tar.gz")
    result = follow_how_to(specular, (ROOT / "docs/howto/add-target.md").read_text(), 0)
    assert "my-lua: language lua, version 5.4.4, recognized as lua;" in result.stderr
    assert_fuzzes(specular, "my-lua")


def test_the_how_to_for_a_driver_works(specular, server):
    shutil.copytree(downloaded("lua5.4"), server.folder / "pool/main/l/lua5.4")
    specular.environment.update(SPECULAR_MIRROR=server.url, no_proxy="*")
    result = follow_how_to(specular, (ROOT / "docs/howto/driver.md").read_text(), 3)
    assert re.findall(r"^note +(.{10})", result.stdout, re.MULTILINE) == ["error line"]
    assert "src/lvm.c\t" in (folder_of(result) / "edges.tsv").read_text()
    assert_fuzzes(specular, "my-lua")


def test_the_how_to_for_a_new_language_works(specular):
    copy_shipped("lua", specular.folder / "deploy/targets/lua")
    verdicts = follow_how_to(specular, (ROOT / "docs/howto/add-language.md").read_text(), 2).stdout
    assert "mine/languages/my-language/language.ini" in verdicts
    assert set(re.findall(r"^\S+", verdicts, re.MULTILINE)) == {"ok"}
    assert_fuzzes(specular, "lua")


@pytest.fixture
def dialect(specular):
    """The path of a dialect for a copy of Lua's target. The interpreter is not compiled again."""
    folder = copy_shipped("lua", specular.folder / "mine/lua")
    specular.environment["SPECULAR_PATH"] = str(folder.parent)
    return folder / "dialect.ini"


def test_a_dialect_travels_in_the_build(specular, dialect):
    form = "{ own_form = {0} }"
    plain = folder_of(specular("target", "build", "lua", timeout=BUILD_PATIENCE))
    dialect.write_text(f"[forms]\nexpression = {form}\n")
    assert folder_of(specular("target", "build", "lua")) != plain
    master = start_master(specular, "lua")
    shutil.rmtree(dialect.parent)
    worker = start_worker(specular)
    wait_until(lambda: status(specular).get("execs", 0) > 10_000, "enough executions")
    stop(worker)
    stop(master)
    specular("export", "knowledge", "maps")
    attributes = json.loads((specular.folder / "maps/attributes.json").read_text())
    assert [each["succeeded"] > 0 for each in attributes if each["name"] == form] == [True]


def test_a_dialect_replaces_a_part_of_the_prelude(specular, dialect):
    dialect.write_text("[prelude]\nreplace = types.lua\n")
    dialect.with_name("types.lua").write_text("local function types(...)\n  return 'own'\nend\n")
    result = specular("target", "check", "lua", status=None, timeout=BUILD_PATIENCE)
    assert "the type of 1 is own" in result.stdout
    prelude = folder_of(specular("target", "build", "lua")) / "language/prelude.lua"
    assert "return 'own'" in prelude.read_text()


def test_a_dialect_can_word_an_error(specular, dialect):
    language = specular.folder / "mine/languages/lua"
    shutil.copytree(ROOT / "worker/languages/lua", language)
    text = (language / "language.ini").read_text()
    (language / "language.ini").write_text(text.replace("= SyntaxError:", "= never said"))
    specular("target", "check", "lua", status=1, timeout=BUILD_PATIENCE)
    dialect.write_text("[errors]\nsyntax = SyntaxError:\n")
    specular("target", "check", "lua")


@pytest.mark.parametrize("text, message", [
    ("[forms]\ncontrol = do end", "a control needs one {body}"),
    ("[forms]\nstatment = ;", "unknown key 'statment' in [forms]; did you mean 'statement'?"),
    ("[glu]\ntrue = yes", "unknown section [glu]"),
])
def test_a_mistake_in_a_dialect_is_named(specular, dialect, text, message):
    dialect.write_text(text)
    result = specular("target", "check", "lua", status=1, timeout=BUILD_PATIENCE)
    assert f"{dialect}:2: {message}" in result.stdout


def test_mruby_has_a_place_in_its_source_for_nearly_every_edge(specular, mruby):
    table = (folder_of(specular("target", "build", mruby)) / "edges.tsv").read_text()
    edges = [line.split("\t") for line in table.splitlines()]
    assert len(edges) > 15000
    assert sum(line == "0" or function == "?" for _, line, function in edges) < len(edges) / 100
    assert ("src/array.c", "mrb_ary_push") in {(file, function) for file, _, function in edges}
    assert not [file for file, _, _ in edges if "driver" in file]


@pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles a second mruby")
def test_a_newer_mruby_builds_with_the_shipped_recipe(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    result = specular("target", "build", "mruby", "--source", downloaded("mruby_3.3.0.*.gz"),
                      "--as", "newer", timeout=BUILD_PATIENCE)
    assert result.stdout.startswith("newer 3.3.0: ")
    assert output_of(folder_of(result) / "stock", "--version").startswith("mruby 3.3.0")
    specular("target", "check", "newer")
