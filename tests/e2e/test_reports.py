"""What a maintainer gets: a script that a person would write, in a report that can be followed."""

from conftest import BUILD_PATIENCE

CLUTTERED = {
    "stream.py": ('''import os as os1
vfsposix2 = os1.VfsPosix
v3 = "B57600"
print(v3, file=type(vfsposix2())())
''', '''import os
print(file=os.VfsPosix())
'''),
    "sort.py": ('''list1 = [0, 1, 2, 3, 4, 5, 6, 7]
def function2(v3=None, v4=None, *rest, **keywords):
    list1.clear()
list1[1] = (type("Hook", (), {"__hash__": lambda self: 0, "__lt__": function2})())
list1.sort()
''', '''list1 = list(range(6))
class A:
    def __lt__(self, other):
        list1.clear()
list1[1] = A()
list1.sort()
'''),
}


def repro(specular, target, *words):
    return specular.json("repro", target, *words, timeout=BUILD_PATIENCE)["crashes"]


def test_minimizing_leaves_what_a_person_would_write_and_the_same_crash(specular):
    for name, (before, _) in CLUTTERED.items():
        (specular.folder / name).write_text(before)
    found = {crash["files"][0]: crash for crash in repro(specular, "micropython", *CLUTTERED)}
    minimized = repro(specular, "micropython", *CLUTTERED, "--minimize")
    assert {crash["files"][0]: (crash["id"], crash["script"], crash["needs"])
            for crash in minimized} == {
        name: (found[name]["id"], after, []) for name, (_, after) in CLUTTERED.items()}
