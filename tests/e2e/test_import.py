"""`specular import`, with seeds as users have them."""

import json
import os
import re
import shutil

import pytest

from campaigns import files_in, start_master, status, stop
from conftest import BUILD_PATIENCE, wait_until

SEED = """\
# Naïve, but it runs.
def stretch(text, times)
  text * times
end
words = %w[é b c].map { |word| stretch(word, 3) }
words.join("-").tr("b", "x")
"""
CRASH = """\
names = %w[a b c]
names.each { |name| name.upcase }
if names.size > 2
  [names.first, Array.new(2) { Proc.allocate.call }, 7].size
end
names.clear
"""
SUMMARY = re.compile(r"(?P<files>[\d,]+) files? gave (?P<programs>[\d,]+) programs?: "
                     r"(?P<imported>[\d,]+) imported, (?P<nothing>[\d,]+) added nothing, "
                     r"(?P<crashed>[\d,]+) crashed, (?P<skipped>[\d,]+) skipped")
everything = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="slow")


def run_import(specular, *words):
    output = specular("import", *words, timeout=BUILD_PATIENCE).stdout
    counts = SUMMARY.search(output).groupdict()
    return output, {name: int(count.replace(",", "")) for name, count in counts.items()}


def corpus(specular, folder="specular-out"):
    shutil.rmtree(specular.folder / f"{folder}-corpus", ignore_errors=True)
    specular("export", "corpus", f"{folder}-corpus", "--dir", folder)
    return sorted(data.decode() for data in files_in(specular.folder / f"{folder}-corpus").values())


def write(specular, name, data):
    path = specular.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


def test_importing_twice_adds_nothing_and_a_campaign_mutates_the_seed(specular, mruby):
    write(specular, "seed.rb", SEED)
    assert run_import(specular, mruby, "seed.rb")[1]["imported"] == 1
    before = status(specular)
    assert before["corpus"] == 1 and before["edges"] > 0 and before["elapsed_seconds"] == 0
    assert run_import(specular, mruby, "seed.rb")[1]["nothing"] == 1
    assert status(specular)["corpus"] == 1

    process = specular.start("run", mruby, "--jobs", 1)
    wait_until(lambda: sum("def stretch" in script for script in corpus(specular)) > 1, "a mutant")
    stop(process)


def test_a_running_campaign_takes_seeds(specular, mruby):
    master = start_master(specular, mruby)
    assert run_import(specular, mruby, write(specular, "seed.rb", SEED))[1]["imported"] == 1
    assert status(specular)["corpus"] == 1
    stop(master)


def test_a_seed_gives_the_same_corpus_however_it_was_saved(specular, mruby):
    twins = {
        "clean.rb": SEED.encode(),
        "WINDOWS.RB": b"\xef\xbb\xbf" + SEED.replace("\n", "\r\n").rstrip().encode(),
        "command": b"#!/usr/bin/env ruby\n" + SEED.encode(),
        "wide.rb": SEED.encode("utf-16"),
    }
    found = []
    for name, data in twins.items():
        specular("import", mruby, write(specular, name, data), "--dir", f"{name}-out")
        found.append(corpus(specular, f"{name}-out"))
    assert "é" in found[0][0] and found == [found[0]] * len(twins)


def test_bytes_that_are_not_utf_8_reach_the_interpreter_as_they_are(specular, mruby):
    seed = b"raise 'converted' unless '\xe9'.bytes == [0xe9]\n"
    assert run_import(specular, mruby, write(specular, "latin.rb", seed))[1]["imported"] == 1


def test_what_is_no_seed_is_skipped_with_its_reason_and_stops_nothing(specular, mruby):
    reasons = {
        write(specular, "in/empty.rb", ""): "is empty",
        write(specular, "in/binary.rb", bytes(range(256))): "is binary",
        write(specular, "in/comment.rb", "# nothing\n"): "has no statements",
        write(specular, "in/broken.rb", "def (((\n"): "does not parse",
        write(specular, "in/other.py", "import os\n"): "is not named like a ruby script",
        write(specular, "in/huge.rb", "1\n" * 3_000_000): "is larger than 4 MiB",
        write(specular, "in/deep.rb", "[" * 5000 + "]" * 5000): "is nested more than",
        write(specular, "in/endless.rb", "nil while true\n"): "runs for more than",
        write(specular, "in/raises.rb", "raise 'no'\n"): "raises an exception",
        write(specular, "in/denied.rb", "IO.select([])\n"): "uses what the target denies",
        write(specular, "in/heredoc.rb", f"<<{'A' * 300}\n{'A' * 300}\n"): "crashes tree-sitter",
        "in/itself.rb": "is a loop of links",
        "in/up": "is a loop of links",
        "in/pipe.rb": "is not a regular file",
    }
    (specular.folder / "in/itself.rb").symlink_to("itself.rb")
    (specular.folder / "in/up").symlink_to(".")
    os.mkfifo(specular.folder / "in/pipe.rb")
    write(specular, "in/zz/seed.rb", SEED)
    output, counts = run_import(specular, mruby, "in")
    assert counts["imported"] == 1
    for name, reason in reasons.items():
        assert re.search(rf"{reason}.*\n(  .*\n)*  {name}", output), output


def test_a_seed_cannot_reach_the_users_files(specular, mruby):
    witness = specular.folder / "witness"
    run_import(specular, mruby, write(specular, "seed.rb", f"File.open('{witness}', 'w') {{}}\n"))
    assert not witness.exists()


def test_each_test_of_a_file_becomes_a_program_with_what_it_needs(specular, mruby):
    write(specular, "tests.rb", """\
def double(x) x * 2 end
def unused; end
assert("one") do
  assert_equal "abab", double("ab")
end
assert("two") do
  assert_raise(IndexError) { [].fetch(4) }
end
""")
    assert run_import(specular, mruby, "tests.rb")[1]["imported"] == 2
    two, one = corpus(specular)
    assert "def double" in one and "assert" not in one and "unused" not in one + two
    assert "def assert_raise" in two and "double" not in two


def test_a_ruby_test_has_what_its_class_includes_and_initializes(specular, mruby):
    write(specular, "test_it.rb", """\
class TestIt < Test::Unit::TestCase
  module Tools
    def make(size) @kind.new(size) end
  end
  include Tools

  def initialize(*)
    @kind = Array
    super
  end

  def test_making
    assert_equal 2, make(2).size
  end
end
""")
    assert run_import(specular, mruby, "test_it.rb")[1]["imported"] == 1


def test_tests_that_a_loop_makes_are_one_program(specular, mruby):
    write(specular, "tests.rb", """\
assert("plain") { 1.succ }
%i[min max].each do |name|
  assert(name) { [3, 4].__send__(name) }
end
""")
    assert run_import(specular, mruby, "tests.rb")[1]["imported"] == 2


def test_a_skipped_program_is_named_by_its_line_in_the_file(specular, mruby):
    write(specular, "command", "#!/usr/bin/env ruby\n\n# IO.popen is denied.\nraise 'no'\n")
    write(specular, "fine.rb", "if [].empty?\n  # IO.popen is denied.\n  1.succ\nend\n")
    result = specular("import", mruby, "command", "fine.rb", "--verbose")
    assert "command:4: RuntimeError: no" in result.stdout
    assert "fine.rb:1-4: imported" in result.stderr


def test_a_seed_gets_what_it_uses_of_a_script_that_it_loads_but_nothing_from_above(specular, mruby):
    write(specular, "in/lib/tools.rb", "def used() 4.succ end\ndef spare() end\n")
    write(specular, "private.rb", "def secret() 5.pred end\n")
    write(specular, "in/near.rb", "require_relative 'lib/tools'\nused\n")
    write(specular, "in/far.rb", "require_relative '../private'\nsecret\n")
    output, counts = run_import(specular, mruby, "in/near.rb", "in/far.rb")
    assert counts["imported"] == 1 and "in/far.rb:2: NoMethodError" in output
    scripts = "".join(corpus(specular))
    assert "def used" in scripts and "spare" not in scripts and "def secret" not in scripts


def test_a_seed_that_crashes_joins_the_crash_list(specular, mruby):
    assert run_import(specular, mruby, write(specular, "crash.rb", CRASH))[1]["crashed"] == 1
    (crash,) = specular.json("crashes")["crashes"]
    assert "Proc.allocate" in crash["script"] and "upcase" not in crash["script"]


def test_repro_minimizes_within_a_line(specular, mruby):
    write(specular, "crash.rb", CRASH)
    (crash,) = json.loads(specular("repro", mruby, "crash.rb", "--minimize", "--json",
                                   timeout=BUILD_PATIENCE).stdout)["crashes"]
    assert crash["script"].strip() == "Proc.allocate.call"


def test_wrong_usage_changes_nothing(specular, mruby):
    assert "PATHs or --upstream-tests" in specular("import", mruby, status=2).stderr
    assert "no file or folder 'lost'" in specular("import", mruby, "lost", status=1).stderr
    assert not (specular.folder / "specular-out").exists()


def test_test262_brings_its_includes_and_obeys_its_flags(specular):
    write(specular, "262/harness/tools.js", "function used() { return 4; }\nfunction spare() {}\n")
    write(specular, "262/test/a/one.js", "/*---\nincludes: [tools.js]\nflags: [onlyStrict]\n---*/\n"
          "assert.sameValue(used(), 4);\nassert.throws(TypeError, function () { null.a; });\n")
    assert run_import(specular, "quickjs", "262/test")[1]["imported"] == 1
    (script,) = corpus(specular)
    assert script.startswith('"use strict";')
    assert "function used" in script and "spare" not in script


def test_unittest_cases_run_with_their_fixture_and_helpers(specular):
    write(specular, "test_it.py", """\
import unittest
from test import support
from test.support import gc_collect

class Numbers(unittest.TestCase):
    def setUp(self):
        self.items = [3, 1]

    def check(self, items):
        self.assertEqual(sorted(items), [1, 3])

    def test_sorting(self):
        with support.anything():
            self.check(self.items)
        gc_collect()

    def test_errors(self):
        with self.assertRaises(KeyError):
            {}[self.items.pop()]
        self.assertRaises(ValueError, int, "x")
""")
    assert run_import(specular, "micropython", "test_it.py")[1]["imported"] == 2


def test_a_unittest_case_has_what_its_bases_and_subclasses_give_it(specular):
    write(specular, "test_it.py", """\
import unittest

class Tools:
    @classmethod
    def setUpClass(cls):
        cls.items = [3, 1]

    def make(self):
        return self.kind(self.items)

class Abstract(Tools):
    kind = None

    def test_making(self):
        self.make().count(3)

class Stranger(unittest.TestCase):
    kind = 7

class Tuples(Abstract, unittest.TestCase):
    kind = tuple
""")
    assert run_import(specular, "micropython", "test_it.py")[1]["imported"] == 1


def test_a_plain_script_keeps_its_order_and_gets_no_harness(specular):
    write(specular, "plain.py", f"""\
import array
class Meter:
    def test(self):
        return array.array("b")
Meter().test()
len(["Later", "{'.' * 700}"])
class Later(array.array):
    pass
""")
    counts = run_import(specular, "micropython", "plain.py")[1]
    assert counts["programs"] == 2 and counts["skipped"] == 0
    scripts = "".join(corpus(specular))
    assert "Meter().test()" in scripts and "class Case" not in scripts


@everything
def test_a_phpt_gives_its_script(specular):
    write(specular, "one.phpt", "--TEST--\nOne\n--FILE--\n<?php\n$a = [2, 1];\nsort($a);\n?>\n"
          "--EXPECT--\nnot code\n")
    assert run_import(specular, "php", "one.phpt")[1]["imported"] == 1
    assert corpus(specular) == ["<?php\n$a = [2, 1];\nsort($a);\n"]


@everything
@pytest.mark.parametrize("target", ["mruby", "micropython"])
def test_most_upstream_tests_are_taken_and_have_types(specular, target):
    output, counts = run_import(specular, target, "--upstream-tests")
    assert counts["imported"] + counts["nothing"] > 0.8 * counts["programs"] > 500
    assert int(re.search(r"something typed .*\((\d+)%\)", output)[1]) >= 70


def test_the_commands_that_are_suggested_name_the_folder(specular, mruby):
    seed = write(specular, "crash.rb", CRASH)
    imported = specular("import", mruby, seed, "--dir", "a b", timeout=BUILD_PATIENCE)
    assert "specular crashes --dir 'a b'" in imported.stdout
    assert "specular run mruby --dir 'a b'" in specular("retarget", mruby, "--dir", "a b").stderr
