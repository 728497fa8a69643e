"""Which crashes are one bug. Each here is planted, or in its project's tracker or history."""

import shutil

import pytest

from campaigns import grow, listed, start_master, status, stop
from conftest import BUILD_PATIENCE, ROOT, wait_until

KNOWN = ROOT / "tests" / "fixtures" / "known-crashes"
RING = "import micropython\nring = micropython.RingIO(bytearray(0))\n"
HALF_MADE = """import binascii, json
class Text(str):
    def __new__(cls):
        return object.__new__(cls)
text = Text()
"""
SCREEN = "import framebuf\nscreen = framebuf.FrameBuffer1(bytearray(9), 7, 7)\n"
SINK = """import io
class Sink(io.IOBase):
    def write(self, chunk):
        size = len(chunk)
        chunk.%s
        return size
print("hello", file=Sink())
"""
# By cause, with words of what the experiments show.
CAUSES = {
    "a broken RingIO": [RING + "ring.write(b'1')", RING + "ring.any()"],
    "the str half made": [HALF_MADE + "binascii.crc32(text)", HALF_MADE + "json.loads(text)"],
    "1 in the place of": [SCREEN + "screen.scroll(2305843009, 0)",
                          SCREEN + "screen.scroll(2**32 - 2, 2)"],
    "has lent to the script": [SINK % "extend(bytes(64))", SINK % "append(1)"],
    "`items.clear()`, which runs during the last call":
        [(KNOWN / "micropython" / "17941_lt_clears_list.py").read_text()],
}
HOOK = "native.opens()\nlocal function hook()\n  native.%s()\nend\nnative.%s(hook)\n"
# In tests/fixtures/causes. One of a single script is like the one before, but needs its own fix.
PLANTED = [
    ("A call through a subclass skips a check",
     [f"local Child = native.derives(native.Box)\nChild.{use}(1)\n" for use in ("peeks", "pokes")]),
    ("An earlier call has freed the memory, in closes",
     [f"native.opens()\nnative.closes()\nnative.{use}()\n" for use in ("reads", "writes")]),
    ("An earlier call has freed the memory, in shrinks",
     ["native.opens()\nnative.shrinks()\nnative.reads()\n"]),
    ("It enters traverse again", [HOOK % ("walks", "walks"), HOOK % ("walks", "visits")]),
    ("which runs during the last call", [HOOK % ("closes", "sums"), HOOK % ("clears", "sums")]),
    ("which runs during the last call", [HOOK % ("closes", "counts")]),
    ("one allocation, in trusts", ["native.trusts(true)\n", "native.trusts(false)\n"]),
    ("one allocation, in trusts", ["native.trusts()\n"]),
]


def repro(specular, target, scripts):
    """Each bug, by its scripts."""
    names = {f"{number}.txt": script for number, script in enumerate(scripts)}
    for name, script in names.items():
        (specular.folder / name).write_text(script)
    bugs = specular.json("repro", target, *names, timeout=BUILD_PATIENCE)["crashes"]
    return {frozenset(names[file] for file in bug["files"]): bug for bug in bugs}


def test_scripts_with_one_cause_are_one_bug(specular):
    bugs = repro(specular, "micropython", sum(CAUSES.values(), []))
    assert set(bugs) == set(map(frozenset, CAUSES.values()))
    for finding, scripts in CAUSES.items():
        bug = bugs[frozenset(scripts)]
        assert finding in bug["cause"] and bug["id"] in bug["members"]
        assert [symptom["id"] for symptom in bug["symptoms"]] == bug["members"]
        assert len(bug["members"]) == len(scripts)
    # That is the id of any other fault in array_extend.
    assert "0088a9cdfe" not in bugs[frozenset(CAUSES["has lent to the script"])]["members"]


def test_planted_bugs_are_joined_by_their_causes_and_no_further(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    source = shutil.copytree(KNOWN.parent / "causes", specular.folder / "source")
    shutil.copy(KNOWN.parent / "engine" / "main.c", source)
    specular("target", "add", "mine", "--source", source, "--binary", "engine", "--language", "lua",
             "--build", "cc -o engine main.c native.c -l:liblua5.4.a -lm")
    bugs = repro(specular, "mine", [script for _, scripts in PLANTED for script in scripts])
    assert set(bugs) == {frozenset(scripts) for _, scripts in PLANTED}
    for finding, scripts in PLANTED:
        bug = bugs[frozenset(scripts)]
        assert finding in bug["cause"] and len(bug["members"]) == len(scripts)


def test_the_report_tells_the_cause_and_the_other_ways(specular):
    (bug,) = repro(specular, "micropython", CAUSES["a broken RingIO"]).values()
    page = specular("repro", "micropython", *bug["files"]).stdout
    assert "## Cause" in page and "broken RingIO" in page
    assert all(member in page for member in bug["members"]) and "RingIO.write" in page


def test_a_title_names_the_call(specular, mruby):
    scripts = ["list = (1..40).to_a\nlist.shift\np(list.rotate!(1))\nputs 'never'\n",
               "puts 1; Proc.allocate.call"]
    assert [bug["title"] for bug in repro(specular, mruby, scripts).values()] == [
        "use after free in Array#rotate! after shift", "null dereference in Proc#call"]


def test_a_hook_of_a_new_object_is_no_constructor(specular, mruby):
    script = (KNOWN / "mruby" / "transfer_under_c_call.rb").read_text().replace("GC.start\n", "")
    (bug,) = repro(specular, mruby, [script]).values()
    assert "which runs during the last call" in bug["cause"]


@pytest.mark.parametrize("where", ["stopped", "running"])
def test_bugs_are_joined_and_split_by_hand(specular, mruby, where):
    stop(start_master(specular, mruby))
    grow(specular.folder / "specular-out", mruby, 0.004)
    master = start_master(specular, mruby) if where == "running" else None
    before = listed(specular)
    assert len({bug["title"] for bug in before.values()}) == len(before)
    first, second, third = [id for id in before if before[id]["state"] == "new"][:3]
    specular("crashes", "mark", second, "reported", "https://example.org/1")
    specular("crashes", "mark", third, "ignored")
    assert "no crash 'ffffffffff'" in specular("crashes", "join", first, second, "ffffffffff",
                                               status=1).stderr
    specular("crashes", "join", first, second)
    assert "different states" in specular("crashes", "join", first, third, status=1).stderr

    after = listed(specular)
    bug = after[first]
    assert second not in after and sorted(bug["members"]) == sorted([first, second])
    assert (bug["state"], bug["link"]) == ("reported", "https://example.org/1")
    assert bug["hits"] == before[first]["hits"] + before[second]["hits"]
    wait_until(lambda: status(specular)["crashes"] == len(before) - 1, "the count of bugs")
    assert specular("crashes", "show", second).stdout == specular("crashes", "show", first).stdout

    specular("crashes", "mark", second, "fixed")
    specular("crashes", "split", first)
    after = listed(specular)
    assert set(after) == set(before) and after[first]["state"] == after[second]["state"] == "fixed"
    if master:
        stop(master)
    assert status(specular)["crashes"] == len(before)
