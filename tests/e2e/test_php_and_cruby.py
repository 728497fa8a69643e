"""PHP and CRuby, fuzzed as a user would. Each takes a quarter of an hour to build."""

import itertools
import json
import os
import subprocess

import pytest

from campaigns import status, stop
from conftest import BUILD_PATIENCE, wait_until

pytestmark = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="long builds")
PATIENCE = 900
# These only parse a script. Running one outside the sandbox would not be safe.
PARSERS = {"php": ["php", "-n", "-l"], "cruby": ["ruby", "--disable-gems", "-c"]}


def fuzz_until_it_knows(specular, target, file, is_wanted):
    """Returns the folder of the knowledge in which `file` first had a wanted entry."""
    def exported():
        folder = specular.folder / f"knowledge-{next(numbers)}"
        specular("export", "knowledge", folder, status=None)
        path = folder / f"{file}.json"
        return path.exists() and any(map(is_wanted, json.loads(path.read_text()))) and folder

    numbers = itertools.count()
    specular("target", "build", target, timeout=4 * BUILD_PATIENCE)
    process = specular.start("run", target, "--jobs", 1, "--http", "127.0.0.1:0")
    folder = wait_until(exported, f"an entry in {file}", seconds=PATIENCE)
    stop(process)
    return folder


def described(folder):
    types = json.loads((folder / "types.json").read_text())
    return {(attribute["owner"], attribute["kind"], attribute["name"]): attribute
            for type_ in types for attribute in type_["attributes"]}


def test_php_declares_its_parameters_static_members_and_constructors(specular):
    attributes = described(fuzz_until_it_knows(
        specular, "php", "attributes", lambda entry: entry["owner"] == "Class#DateTime"))
    assert attributes["<global>", "function", "str_repeat"]["parameters"] == [
        "string:string", "times:int"]
    assert attributes["Class#DateTime", "constructor", "__construct"]["max_arity"] == 2
    assert ("Class#DateTime", "static_method", "createFromFormat") in attributes
    assert ("<global>", "function", "mb_strlen") in attributes


def test_a_script_requires_the_ruby_extension_that_it_uses(specular):
    attributes = described(fuzz_until_it_knows(
        specular, "cruby", "attributes", lambda entry: entry["owner"] == "Class#StringIO"))
    assert ("<global>", "global", "(require 'stringio.so'; StringIO)") in attributes
    assert ("<global>", "global", "Array") in attributes


@pytest.mark.parametrize("target, hook", [("php", "__toString"), ("cruby", "to_int")])
def test_hooks_are_learned_and_every_program_parses(specular, target, hook):
    fuzz_until_it_knows(specular, target, "hints",
                        lambda entry: "hook" in entry["hint"] and entry["value"] == hook)
    assert status(specular)["valid_rate"] > 0.6
    specular("export", "corpus", "corpus")
    scripts = sorted((specular.folder / "corpus").iterdir())
    assert len(scripts) > 100
    for script in scripts[::len(scripts) // 100]:
        result = subprocess.run([*PARSERS[target], script], capture_output=True)
        assert result.returncode == 0, result.stdout + result.stderr
