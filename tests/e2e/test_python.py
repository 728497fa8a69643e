"""Python's targets, fuzzed as a user would."""

import itertools
import json
import os
import subprocess
import warnings

import pytest

from campaigns import status, stop
from conftest import BUILD_PATIENCE, ROOT, wait_until
from targets import folder_of

SLOW = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="takes long to build")
TARGETS = ["micropython", pytest.param("cpython", marks=SLOW)]
INTEGER_HOOKS = {"micropython": "__int__", "cpython": "__index__"}
DENIED = {"micropython": ("Module#uctypes", "bytes_at"), "cpython": ("Module#_signal", "pause")}
WELL_KNOWN = {("<global>", "len"), ("list", "append"), ("Module#math", "sqrt")}
PATIENCE = 900


def knowledge(specular, numbers=itertools.count()):
    """The exported maps by name, or nothing before the campaign has begun."""
    folder = specular.folder / f"knowledge-{next(numbers)}"
    specular("export", "knowledge", folder, status=None)
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


def key(record):
    return record["owner"], record["name"]


@pytest.mark.parametrize("target", TARGETS)
def test_a_campaign_learns_modules_keywords_and_hooks(specular, target):
    def hook_stood_in_for_an_integer():
        known = knowledge(specular)
        hook = INTEGER_HOOKS[target]
        callers = {key(hint) for hint in known.get("hints", []) if hint["value"] == hook}
        return any(key(signature) in callers and "@" + hook in signature["arguments"]
                   for signature in known.get("signatures", []))

    def took_a_keyword():
        return any(": " in argument for signature in knowledge(specular).get("signatures", [])
                   for argument in signature["arguments"])

    def attributes():
        return set(map(key, knowledge(specular).get("attributes", [])))

    specular("target", "build", target, timeout=BUILD_PATIENCE)
    process = specular.start("run", target, "--jobs", 1, "--http", "127.0.0.1:0")
    wait_until(lambda: status(specular).get("signatures", 0) > 1500, "signatures", PATIENCE)
    wait_until(lambda: WELL_KNOWN <= attributes(), "well-known attributes", PATIENCE)
    wait_until(hook_stood_in_for_an_integer, "a call that took a learned hook", PATIENCE)
    wait_until(took_a_keyword, "a call that took a keyword", PATIENCE)
    stop(process)

    assert status(specular)["valid_rate"] > 0.621
    known = knowledge(specular)
    used = {key(attribute) for attribute in known["attributes"] if attribute["chosen"]}
    assert DENIED[target] not in used
    assert ("list", "__class__") not in attributes(), "what is inherited belongs to its definer"

    if target == "cpython":
        specular("export", "corpus", "corpus")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for script in (specular.folder / "corpus").glob("*.py"):
                compile(script.read_bytes(), script, "exec")  # Parsed here, and never run.


def test_only_micropython_gets_its_decorators(specular):
    assert "micropython" not in (ROOT / "worker/languages/python/language.ini").read_text().lower()
    verdicts = specular("target", "check", "micropython", timeout=BUILD_PATIENCE).stdout
    assert "deploy/targets/micropython/dialect.ini" in verdicts
    assert "@micropython" not in verdicts and "const(" not in verdicts, "a form was dropped"


def test_a_named_tuple_is_no_new_type_in_a_micropython_without_a_driver(specular):
    build = folder_of(specular("target", "build", "micropython", timeout=BUILD_PATIENCE))
    script = specular.folder / "script.py"
    script.write_text((ROOT / "worker/languages/python/prelude.py").read_text() + """
from collections import namedtuple
assert type_of(namedtuple("Mine", "a")(1)) == "tuple" and type_of(iter([])) == "iterator"
""")
    subprocess.run([build / "stock", script], env={"ASAN_OPTIONS": "detect_leaks=0"}, check=True,
                   cwd=specular.folder, timeout=120)
