"""`bisect`, on made-up histories."""

import pytest

from campaigns import fuzz_until, listed
from history import History, slow
from tiny import contents

BROKEN = "#error not today"


@pytest.fixture
def history(specular):
    return History(specular)


def bisect(history, bug, *words, status=0):
    return history.specular.json("bisect", "mine", history.script(bug), *words, status=status)


def answer(found):
    return found["direction"], found["commit"]


def test_it_finds_the_direction_and_the_range_by_itself(specular, history):
    history.pass_time(2)
    cause = history.change("Speed up alpha", add=["alpha", "bravo"])
    history.change("Tidy up")
    broken = history.change("Oops", trouble=BROKEN)
    history.change("Tidy up")
    fix = history.change("Mend bravo", fix=["bravo"])
    history.change("Tidy up")
    history.add_target()
    before = contents(history.folder)

    assert bisect(history, "alpha") == {
        "commit": cause, "subject": "Speed up alpha", "direction": "introduced", "skipped": [],
        "candidates": [], "reason": None}
    assert answer(bisect(history, "bravo")) == ("fixed", fix)
    assert answer(bisect(history, "bravo", "--bad", "main~2")) == ("introduced", cause)
    for ends in (("--good", "main", "--bad", cause), ("--bad", "main", "--good", cause)):
        found = bisect(history, "bravo", *ends)
        assert (answer(found), found["skipped"]) == (("fixed", fix), [broken])
    said = specular("bisect", "mine", "alpha.lua", "--good", history.first).stdout
    assert said == f"The crash was introduced by commit {cause}: Speed up alpha\n"
    assert contents(history.folder) == before
    assert len(list(history.cache.glob("compiled/mine-fast-" + "?" * 16))) == 1


@slow
def test_it_names_no_commit_that_it_is_not_sure_of(specular):
    history = History(specular, bugs=["alpha"])
    hidden = history.change("Oops", add=["bravo"], trouble="abort();")
    mended = history.change("Start again")
    history.add_target()
    found = bisect(history, "bravo", status=1)
    assert (found["commit"], found["candidates"], found["skipped"]) == (
        None, [mended, hidden], [hidden])
    found = bisect(history, "alpha", status=1)
    assert not found["commit"] and f"{history.first[:12]}, the oldest commit" in found["reason"]

    for words, status, complaint in [
            (("mine", history.script("delta")), 1, "crashes on none of the commits"),
            (("mine", "delta.lua", "--bad", "main"), 1, "does not crash on"),
            (("mine", "alpha.lua", "--good", history.first), 1, "also crashes on"),
            (("mine", "alpha.lua", "--good", "nothing"), 1, "no branch, tag or commit 'nothing'"),
            (("mine", "missing.lua"), 1, "missing.lua"),
            (("lua", "alpha.lua"), 1, "was not made from a git repository"),
            (("mine",), 2, "is no crash's id")]:
        assert complaint in specular("bisect", *words, status=status).stderr


@slow
def test_a_flaky_script_is_repeated(history):
    history.pass_time(3)
    cause = history.change("Add a race", add=["flaky"])
    history.pass_time(3)
    history.add_target()
    assert answer(bisect(history, "flaky", "--good", history.first)) == ("introduced", cause)


@slow
def test_a_merged_branch_is_searched_only_if_the_change_is_in_it(history):
    history.git("branch", "older")
    bad = history.change("Speed up alpha", add=["alpha"])
    history.git("checkout", "--quiet", "older")
    for number in range(3):
        history.commit("Write a page", {f"page{number}": ""})
    history.git("checkout", "--quiet", "-b", "repair", "main")
    fix = history.change("Mend alpha", fix=["alpha"])
    history.commit("Write a test", {"test": ""})
    history.git("checkout", "--quiet", "main")
    for branch in ("older", "repair"):
        history.git("merge", "--quiet", "--no-ff", "--no-edit", branch)
    history.add_target()
    assert answer(bisect(history, "alpha", "--bad", bad, "--good", "main")) == ("fixed", fix)


def test_a_campaigns_crash_is_bisected_and_its_report_says_so(specular, history):
    cause = history.change("Speed up *alpha*", add=["alpha"])
    found_on = history.change("Tidy up")
    history.add_target()

    def planted():  # The Lua library has bugs of its own.
        return [id for id, crash in listed(specular).items() if crash["frames"][:1] == ["alpha"]]

    fuzz_until(specular, planted, "mine")
    [id] = planted()
    assert answer(specular.json("bisect", id)) == ("introduced", cause)
    fix = history.change("Mend alpha", fix=["alpha"])
    assert answer(specular.json("bisect", id)) == ("fixed", fix)
    crash = listed(specular)[id]
    assert [crash[key] for key in ("commit", "introduced", "fixed_by")] == [found_on, cause, fix]
    report = specular("crashes", "show", id).stdout
    assert f"**Commit:** {found_on}\n" in report
    assert f"**Introduced:** since commit {cause} (Speed up \\*alpha\\*)\n" in report
