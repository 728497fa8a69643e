"""Campaigns that start with the fast variant alone, on a Lua with a planted bug whose other
variants compile only when the test lets them."""

import os
import re
import shutil
import signal
import tarfile

import pytest

from campaigns import await_output, await_progress, listed, start_master, status, stop
from conftest import BUILD_PATIENCE, PATIENCE, Specular, wait_until
from nodes import Node, start_tls_master
from stores import home
from targets import copy_shipped, downloaded, folder_of, is_running

DEFERRED = ("sanitized", "stock")
RUN = ("run", "gated", "--jobs", 1, "--http", "127.0.0.1:0")
# A variant waits for the file of its name, and fails with what that holds, if anything.
GATE = """
CFLAGS+=' -O0'
if [[ $VARIANT != fast ]]; then
    echo $$ >{gates}/pid~ && mv {gates}/pid~ {gates}/$VARIANT.pid
    until [[ -e {gates}/$VARIANT ]]; do sleep 0.05; done
    ! grep . {gates}/$VARIANT || exit 1
fi
"""


class Gated:
    def __init__(self, specular, gates):
        self.specular = specular
        self.gates = gates
        self.folder = specular.folder / "mine" / "gated"
        self.cache = specular.folder / "cache" / "specular"
        specular.environment.update(
            SPECULAR_PATH=str(self.folder.parent), XDG_CACHE_HOME=str(self.cache.parent))

    def allow(self, *variants, error=""):
        for variant in variants or DEFERRED:
            (self.gates / "next").write_text(error)
            (self.gates / "next").rename(self.gates / variant)

    def await_recipe(self, variant):
        """Returns its process."""
        wait_until((self.gates / f"{variant}.pid").exists, f"the recipe of {variant}")
        return int((self.gates / f"{variant}.pid").read_text())

    def variants(self, *words):
        """The deferred ones that the campaign's build has."""
        build = home(self.specular) / "builds" / status(self.specular, *words)["build"]
        return tuple(name for name in DEFERRED if (build / name).exists())

    def await_pending_crash(self):
        wait_until(lambda: status(self.specular).get("pending_crashes"), "a crash that waits")

    def leave_pending_crash(self):
        process = self.specular.start(*RUN)
        self.await_pending_crash()
        stop(process)

    def verified(self):
        return [crash for crash in listed(self.specular).values()
                if crash["frames"][0] == "luaB_type" and "type" in crash["script"]]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The target, with the fast variant in its cache."""
    gated = Gated(Specular(tmp_path_factory.mktemp("original")), tmp_path_factory.mktemp("gates"))
    copy_shipped("lua", gated.folder)
    with tarfile.open(downloaded("lua5.4_*.orig.tar.gz")) as tarball:
        tarball.extractall(gated.folder)
    source = next(gated.folder.glob("lua-*")).rename(gated.folder / "source")
    library = source / "src" / "lbaselib.c"
    library.write_text(library.read_text().replace(
        "static int luaB_type (lua_State *L) {",
        "static int luaB_type (lua_State *L) { if (lua_gettop(L) > 1) *(volatile int *)8 = 1;"))
    settings, recipe = gated.folder / "target.ini", gated.folder / "recipe.sh"
    settings.write_text(
        re.sub(r"\[source\][^[]*", "[source]\npath = source\n", settings.read_text()))
    recipe.write_text(GATE.format(gates=gated.gates) + recipe.read_text())
    gated.allow()
    built = gated.specular("target", "build", "gated", timeout=BUILD_PATIENCE)
    gated.hash = (folder_of(built) / "hash").read_text()
    shutil.rmtree(gated.cache / "builds")
    for entry in list(gated.cache.glob("compiled/gated-s*")):
        shutil.rmtree(entry)
    return gated


@pytest.fixture
def gated(specular, original):
    for name in ("mine", "cache"):
        shutil.copytree(original.specular.folder / name, specular.folder / name)
    for path in original.gates.iterdir():
        path.unlink()
    return Gated(specular, original.gates)


def test_a_first_run_fuzzes_at_once_and_ends_with_its_crashes_verified(specular, gated, original):
    process = specular.start(*RUN)
    gated.await_pending_crash()
    assert gated.variants() == () and listed(specular) == {}
    assert status(specular)["build"] == original.hash
    gated.allow()
    wait_until(gated.verified, "the crash to be verified")
    stop(process)
    assert gated.variants() == DEFERRED and status(specular)["build"] == original.hash
    assert "compiling" not in specular("target", "build", "gated").stderr


def test_a_run_whose_time_is_up_waits_for_the_variants_without_counting_that(specular, gated):
    gated.leave_pending_crash()
    before = status(specular)["elapsed_seconds"]
    process = specular.start(*RUN, "--time", 1)
    await_output(process, "time is up; waiting for the variants .*Ctrl-C")
    gated.allow("sanitized")
    gated.await_recipe("stock")
    waiting = status(specular)
    assert process.poll() is None and waiting["pending_crashes"] > 0
    gated.allow("stock")
    assert process.wait(PATIENCE) == 0, process.output()
    after = status(specular)
    assert gated.verified() and after["pending_crashes"] == 0
    assert before < after["elapsed_seconds"] < waiting["elapsed_seconds"] + 1


def test_a_run_without_a_crash_also_ends_with_all_its_variants(specular, gated):
    with (gated.folder / "target.ini").open("a") as settings:
        settings.write("\n[deny]\nnames = type  # has the planted bug\n")
    gated.allow("sanitized")
    process = specular.start(*RUN, "--time", 1)
    await_output(process, "time is up")
    gated.allow("stock")
    assert process.wait(PATIENCE) == 0 and gated.variants() == DEFERRED


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_compiler_and_the_next_compiles_the_rest(specular, gated, how):
    gated.allow("sanitized")
    process = specular.start(*RUN)
    recipe = gated.await_recipe("stock")
    gated.await_pending_crash()
    process.send_signal(how)
    assert process.wait(PATIENCE) == (0 if how == signal.SIGINT else -how)
    wait_until(lambda: not is_running(recipe), "the compiler to end")
    assert gated.variants() == ("sanitized",)

    gated.allow("stock")
    log = specular(*RUN, "--time", 1).stderr
    assert re.findall(r"^compiling gated, (\w+)", log, re.MULTILINE) == ["stock"]
    assert gated.verified() and list(gated.cache.glob("*/*~draft")) == []


def test_a_variant_that_does_not_compile_ends_the_run_and_loses_nothing(specular, gated):
    process = specular.start(*RUN)
    gated.await_pending_crash()
    gated.allow("sanitized", error="no room for ASan")
    assert process.wait(PATIENCE) == 1
    assert re.search("cannot build the sanitized variant of campaign 'gated'.*\nno room for ASan",
                     process.output())
    gated.allow()
    specular(*RUN, "--time", 1)
    assert gated.verified()


def test_a_changed_source_gives_no_variant_and_retarget_keeps_the_crashes(specular, gated):
    gated.leave_pending_crash()
    gated.allow()
    gated.folder.rename(specular.folder / "elsewhere")
    assert "unknown target 'gated'" in specular(*RUN, status=1).stderr
    (specular.folder / "elsewhere").rename(gated.folder)
    with (gated.folder / "source" / "src" / "lapi.c").open("a") as source:
        source.write("\n")
    refusal = specular(*RUN, status=1).stderr
    assert "has changed since the build was begun" in refusal and gated.variants() == ()

    specular(*re.search(r"specular (retarget .*)", refusal)[1].split())
    specular(*RUN, "--time", 1)
    assert gated.verified() and status(specular)["pending_crashes"] == 0


def test_a_driver_that_changes_while_its_variant_compiles_is_not_linked_in(specular, gated):
    master = start_master(specular, "gated")
    gated.await_recipe("sanitized")
    with (gated.folder / "driver.c").open("a") as driver:
        driver.write("\n")
    gated.allow()
    assert master.wait(PATIENCE) == 1
    assert "its driver has changed" in master.output() and gated.variants() == ()


def test_a_change_that_goes_into_no_binary_holds_up_no_variant(specular, gated):
    gated.leave_pending_crash()
    with (gated.folder / "target.ini").open("a") as settings:
        settings.write("\n[deny]\nnames = print  # noisy\n")
    gated.allow()
    specular(*RUN, "--time", 1)
    assert gated.verified()


def test_nodes_that_join_early_get_each_variant_when_it_exists(specular, gated):
    master = start_tls_master(specular, "gated")
    node = Node(specular, "node")
    worker = node.work()
    gated.await_pending_crash()
    fetched = node.cache / "fetched" / status(specular)["build"]
    gated.allow("sanitized")
    wait_until((fetched / "sanitized").exists, "the first variant to reach the node")
    assert not (fetched / "stock").exists()
    gated.allow("stock")
    wait_until(gated.verified, "the node to verify its crash")
    stop(worker)
    assert "joining anew" not in worker.output()

    (fetched / "stock").write_text("damaged")
    log = node("worker", "--join", node.join, "--jobs", 1, "--time", 1).stderr
    assert "changed or damaged" in log and "fetching the stock variant" in log
    stop(master)


def test_a_backup_without_all_variants_restores_and_the_rest_follows(specular, gated):
    gated.leave_pending_crash()
    assert "not all variants are compiled" in specular("backup", "early").stderr
    shutil.rmtree(home(specular))
    specular("restore", "early")
    early = shutil.copytree(home(specular), specular.folder / "early-out", symlinks=True)
    gated.allow()
    specular(*RUN, "--time", 1)
    assert gated.verified()
    assert "warning" not in specular("backup", "late").stderr

    specular("restore", "early")
    assert gated.variants() == DEFERRED
    specular("restore", "late", "--dir", early)
    assert sorted(path.name for path in early.glob("builds/*/variants/*")) == list(DEFERRED)


def test_two_campaigns_on_one_job_both_start_early_and_both_get_their_variants(specular, gated):
    os.symlink("gated", gated.folder.with_name("other"))
    process = specular.start(*RUN[:2], "other", *RUN[2:], "--time", 5)
    for name in ("gated", "other"):
        await_progress(specular, "--campaign", name)
    await_output(process, "time is up")
    gated.allow()
    assert process.wait(PATIENCE) == 0, process.output()
    for name in ("gated", "other"):
        assert gated.variants("--campaign", name) == DEFERRED
        assert status(specular, "--campaign", name)["pending_crashes"] == 0
