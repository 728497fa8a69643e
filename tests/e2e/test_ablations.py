"""`run --without`: a technique that is left out leaves no trace in what a campaign learns."""

import json

import pytest

from campaigns import files_in, status, stop
from conftest import wait_until

EXECS = 25000


def counts(knowledge, part, field, **match):
    return sum(bool(entry[field]) for entry in knowledge[f"{part}.json"]
               if match.items() <= entry.items())


TRACES = {
    "reflection": lambda known: counts(known, "attributes", "name", kind="method"),
    "counts": lambda known: counts(known, "attributes", "chosen"),
    "signatures": lambda known: counts(known, "mutators", "known_calls"),
    "hooks": lambda known: counts(known, "mutators", "programs", name="probe"),
    "dictionary": lambda known: counts(known, "hints", "value", hint="string"),
    "repair": lambda known: counts(known, "mutators", "programs", name="repair"),
}


def learn(specular, target, *words):
    process = specular.start("run", target, "--jobs", 1, "--seed", 1, *words)
    wait_until(lambda: status(specular).get("execs", 0) > EXECS or process.poll() is not None,
               "enough executions")
    stop(process)
    specular("export", "knowledge", "maps")
    return {name: json.loads(text) for name, text in files_in(specular.folder / "maps").items()}


@pytest.mark.parametrize("without", [
    [], ["reflection", "types"], ["counts", "hooks", "repair"], ["signatures", "dictionary"]])
def test_only_what_is_left_out_leaves_no_trace(specular, mruby, without):
    known = learn(specular, mruby, *(["--without", ",".join(without)] if without else []))
    missing = {name for name, trace in TRACES.items() if not trace(known)}
    assert missing >= set(without) & set(TRACES)
    assert without or not missing
