"""`ci`, on changes to a small engine whose base has a bug in `native.fill`."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from campaigns import await_output, fuzz_until, plain_crashes_in, status
from conftest import BINARY, PATIENCE, ROOT, Specular
from repositories import Repository

NATIVE = "parts/native.c"
NEW_BUG = ("static int on_stack(lua_State *lua)\n{\n",
           "static int on_stack(lua_State *lua)\n{\n    *(volatile int *)8 = 0;\n")
RENAMED = [("int fill(", "int stuff("), ('"fill", fill', '"fill", stuff'),
           ("/* Planted", "\n\n\n/* Planted")]


class Project(Repository):
    def change(self, *edits, file=NATIVE):
        text = (self.folder / file).read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        return self.commit("A change", {file: text})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has the target `mine`, and a campaign that has found its old bug."""
    home = Specular(tmp_path_factory.mktemp("ci"))
    home.environment["XDG_CACHE_HOME"] = str(home.folder / "cache")
    home.project = Project(shutil.copytree(ROOT / "tests/fixtures/engine", home.folder / "my src"))
    home.project.base = home.project.change(("!= 987654", "== lua_tointeger(lua, 1)"))
    home("target", "add", "mine", "--source", home.project.folder, "--build", "make -f plain.mk",
         "--binary", "engine")
    try:
        fuzz_until(home, lambda: plain_crashes_in(home, "fill"), "mine",
                   "--focus", "fill", "--seed", 1)
    finally:
        home.stop_all()
    return home


@pytest.fixture
def project(specular, home):
    """On a branch of its own, with a copy of that campaign in the working folder."""
    specular.environment = home.environment
    shutil.copytree(home.folder / "specular-out", specular.folder / "specular-out", symlinks=True,
                    ignore=shutil.ignore_patterns("*.sock"))
    project = home.project
    project.git("checkout", "--quiet", "--force", "-B", "main", project.base)
    project.git("checkout", "--quiet", "-B", "change")
    return project


def words(project, *more):
    return ("ci", "mine", "--source", project.folder, "--base", "main", "--jobs", 1, "--seed", 1,
            "--sarif", "out.sarif", *more)


def sarif_results(specular):
    [run] = json.loads((specular.folder / "out.sarif").read_text())["runs"]
    return run["results"]


def test_a_new_bug_fails_the_change_and_an_old_one_stays_secret(specular, project):
    project.change(NEW_BUG)
    before = status(specular)
    result = specular(*words(project, "--json", "--time", 2), status=3)
    verdict = json.loads(result.stdout)
    [crash] = verdict["crashes"]
    assert (crash["frames"][0], verdict["base"]) == ("on_stack", project.base)
    assert verdict["old_crashes"] >= 1
    assert (specular.folder / crash["files"][0]).read_text() == crash["script"]
    [found] = sarif_results(specular)
    place = found["locations"][0]["physicalLocation"]
    lines = (project.folder / place["artifactLocation"]["uri"]).read_text().splitlines()
    assert "volatile int" in lines[place["region"]["startLine"] - 1]

    public = [specular.folder / "out.sarif", *(specular.folder / "specular-bugs").iterdir()]
    shown = result.stdout + result.stderr + "".join(path.read_text() for path in public)
    assert "fill" not in shown and "http://127" not in shown
    assert status(specular, "--campaign", "mine") == before

    project.change(NEW_BUG[::-1], *RENAMED)
    again = specular(*words(project, "--time", 1))
    assert "of campaign 'mine-ci'" in again.stderr and "No new crash." in again.stdout
    assert "The base has" in again.stdout and "stuff" not in again.stdout + again.stderr
    assert sarif_results(specular) == [] == list(specular.folder.glob("specular-bugs/crash-*"))


def test_a_users_campaign_with_the_name_of_its_own_is_left_alone(specular, project):
    folder, names = specular.folder / "specular-out", ["mine-ci", "mine-ci-base"]
    for name in names:
        shutil.copy(folder / "mine.db", folder / f"{name}.db")
    before = [(folder / f"{name}.db").read_bytes() for name in names]
    project.change(NEW_BUG)
    result = specular(*words(project, "--time", 2), status=3)
    assert "looking for the same crash on the base" in result.stderr
    assert [(folder / f"{name}.db").read_bytes() for name in names] == before
    assert {path.stem for path in folder.glob("*.db")} == {"mine", "mine-ci-2", *names}


def test_the_merge_base_counts_and_not_the_branch_as_it_is_now(specular, project):
    project.git("checkout", "--quiet", "main")
    project.change(("? GENERATED_SIZE : 0", "? 1 : 0"))
    project.git("checkout", "--quiet", "change")
    project.change(*RENAMED)
    verdict = specular.json(*words(project, "--time", 1))
    assert (verdict["crashes"], verdict["base"]) == ([], project.base) and verdict["old_crashes"]


def test_a_base_that_does_not_build_fails_no_change(specular, project):
    project.git("branch", "--force", "main", project.change(("#include <assert.h>", "#error")))
    failure = specular(*words(project, "--base", project.base), status=1)
    assert "cannot build mine" in failure.stderr
    project.change(("#error", "#include <assert.h>"), *RENAMED)
    result = specular(*words(project, "--time", 1))
    assert "the base does not build" in result.stderr and "No verdict" in result.stdout
    assert "stuff" not in result.stdout + result.stderr


@pytest.mark.parametrize("file, builds", [("README.md", False), ("CMakeLists.txt", True)])
def test_a_change_that_leaves_the_interpreter_alone_is_not_fuzzed(specular, project, file, builds):
    project.commit("Words", {file: "# Only words.\n"})
    result = specular(*words(project, "--time", 1))
    assert "Nothing to fuzz" in result.stdout and ("building" in result.stderr) == builds
    assert sarif_results(specular) == []


def test_a_run_that_is_stopped_passes_nothing(specular, project):
    project.change(*RENAMED)
    process = specular.start(*words(project))
    await_output(process, "fuzzing with")
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE) != 0 and not (specular.folder / "out.sarif").exists()


def test_a_script_whose_only_allocation_is_unchecked_shows_that(specular, project):
    (specular.folder / "one.lua").write_text("native.fill()\n")
    [crash] = json.loads(specular("repro", "mine", "one.lua", "--json").stdout)["crashes"]
    assert (crash["oracle"], crash["kind"], crash["frames"][0]) == ("allocation", "SEGV", "fill")


def test_an_added_target_has_the_test_form_of_its_interpreter(home):
    id = plain_crashes_in(home, "fill")[0]["id"]
    test = home("crashes", "show", id, "--as-test").stdout
    assert re.match(r"do  -- heap.buffer.overflow in .*\n  pcall\(", test)
    (home.folder / "test.lua").write_text(test)
    assert id in home("repro", "mine", "test.lua", "--check", status=3).stderr


def test_mistakes_are_explained(specular, project):
    project.change(NEW_BUG)
    project.git("clone", "--quiet", "--depth", 1, "--no-single-branch", f"file://{project.folder}",
                specular.folder / "shallow")
    for more, complaint in [(["--source", "shallow"], "shallow clone"),
                            (["--base", "mian"], "no branch, tag or commit 'mian'"),
                            (["--sarif", "shallow"], "replaces a plain file"),
                            (["--source", "."], "not the top of a git checkout")]:
        assert complaint in specular(*words(project, *more), status=1).stderr
    assert "needs --base" in specular("ci", "mine", status=2).stderr


def test_the_actions_inputs_stay_text(specular, project):
    (specular.folder / "ci").mkdir()
    script = shutil.copy(ROOT / "deploy/ci/run", specular.folder / "ci")
    (specular.folder / "quickstart").symlink_to(BINARY)
    branch = "a;$(>ran)"
    project.git("branch", "--force", branch)
    project.commit("Words", {"README.md": "Only words.\n"})
    settings = {"TARGET": "mine", "SOURCE": str(project.folder), "BASE": branch,
                "CORPUS": "my corpus", "RESULTS": "my results"}
    subprocess.run([script], cwd=specular.folder, env={**specular.environment, **settings},
                   check=True, timeout=PATIENCE)
    assert "specular.sarif" in os.listdir(specular.folder / "my results")
    assert not (specular.folder / "ran").exists()
    action = (ROOT / "deploy/ci/action.yml").read_text()
    assert all(f"{name}: ${{{{" in action for name in settings)
