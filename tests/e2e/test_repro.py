"""`repro`: from any script to a report."""

import base64
import csv
import os
import re

import pytest

from conftest import BUILD_PATIENCE, ROOT

KNOWN = ROOT / "tests" / "fixtures" / "known-crashes"
with (KNOWN / "index.tsv").open() as index:
    INDEX = list(csv.DictReader(index, delimiter="\t"))
SLOW = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="takes long to build")
TARGETS = ["mruby", "micropython", "mujs", "quickjs",
           *(pytest.param(name, marks=SLOW) for name in ("cpython", "cruby", "php"))]


def write(specular, name, text):
    (specular.folder / name).write_bytes(text.encode())
    return name


def repro(specular, target, *words):
    return specular.json("repro", target, *words, timeout=BUILD_PATIENCE)["crashes"]


def only(crashes):
    assert len(crashes) == 1, [(crash["title"], crash["files"]) for crash in crashes]
    return crashes[0]


@pytest.mark.parametrize("target", TARGETS)
def test_each_known_crash_gets_its_frames_and_a_bucket_of_its_own(specular, target):
    rows = {str(KNOWN / row["file"]): row for row in INDEX if row["file"].startswith(f"{target}/")}
    crashes = repro(specular, target, *rows)
    assert sorted(crash["files"] for crash in crashes) == sorted([file] for file in rows)
    for crash in crashes:
        row = rows[crash["files"][0]]
        frames = row["frames"].split(" < ")
        assert (crash["reproduced"], crash["attempts"], crash["needs"]) == (3, 3, [])
        if (crash["kind"], crash["frames"]) != (row["kind"], frames):
            earlier, stock = crash["report"].split("A build with ASan alone")
            assert row["kind"] in stock and frames[0] in stock
            assert set(frames) & set(crash["stack"]), earlier


def test_check_exits_with_3_for_a_crash(specular, mruby):
    crashes = KNOWN / "mruby" / "ary_rotate_bang.rb"
    raises, broken = write(specular, "raises.rb", "raise"), write(specular, "broken.rb", "def (")
    specular("repro", mruby, raises, "--check")
    specular("repro", mruby, broken, "--check", status=1)
    found = specular("repro", mruby, broken, crashes, "--check", status=3)
    assert "rotate!" in found.stdout and "broken.rb is not in the language" in found.stderr


@pytest.mark.parametrize("variants", [
    ["Addrinfo.allocate.unix_path", "def f(a) = [a].each { |b| b.inspect }\nf(Addrinfo.allocate)",
     "x = 'padding' * 9\nAddrinfo.allocate.send(:unix_path)"],
    ["a = (1..40).to_a\na.shift\na.rotate!", "a = [0] * 900\na.shift\n2.times { a.rotate!(7) }"],
    ["File.exist?(String.allocate)", "File.rename(String.allocate, 'a')",
     "Addrinfo.getaddrinfo(String.allocate, 1)"],
])
def test_variants_of_a_crash_share_a_bucket(specular, mruby, variants):
    files = [write(specular, f"{i}.rb", script) for i, script in enumerate(variants)]
    crash = only(repro(specular, mruby, *files))
    assert (crash["files"], crash["hits"]) == (files, len(files))
    assert crash["script"] == min(variants, key=len)


def test_a_buried_crash_comes_back_as_short_as_it_was(specular, mruby):
    shapes = ["a{0} = [{0}, 'x']\nb{0} = a{0}.first\n", "3.times do |i|\n  c{0} = i\nend\n",
              "begin\n  Integer('z')\nrescue ArgumentError\n  d{0} = 1\nend\n",
              "e{0} = {{\na: 1,\n}}\n", "def f{0}\n{0}\nend\n"]
    noise = [shapes[i % len(shapes)].format(i) for i in range(50)]
    script = "".join([*noise[:20], "n = 1; list = (1..40).to_a\n", *noise[20:30], "list.shift\n",
                      *noise[30:45], "begin\n  if list\n    list.rotate!\n  end\nrescue\n  p 1\n",
                      "end\n", *noise[45:]])
    crash = only(repro(specular, mruby, write(specular, "buried.rb", script), "--minimize"))
    original = (KNOWN / "mruby" / "ary_rotate_bang.rb").read_text()
    assert crash["script"].strip() == original.strip()
    assert (specular.folder / "buried.rb").read_text() == script


def test_a_fatal_message_without_a_signal_is_named_in_needs(specular, mruby):
    gives_up = "$stderr.puts 'bug: as the interpreter would say it'; raise 'and exit with 1'"
    crash = only(repro(specular, mruby, write(specular, "fatal.rb", gives_up)))
    assert crash["kind"] == "fatal-error" and "no signal" in crash["needs"][0]


def test_a_script_that_ends_or_raises_is_no_crash(specular, mruby):
    files = [write(specular, "ends.rb", "1 + 1"), write(specular, "raises.rb", "raise 'no'"),
             write(specular, "empty.rb", "")]
    assert specular.json("repro", mruby, *files) == {"crashes": [], "no_crash": files}
    assert "it raised RuntimeError: no" in specular("repro", mruby, "raises.rb").stderr


def test_what_a_script_prints_makes_no_crash_and_changes_none(specular, mruby):
    lines = ["", "ERROR: LeakSanitizer: detected memory leaks", "cannot allocate a Proc? try"]
    files = [write(specular, f"{i}.rb", f"$stderr.puts '{line}'; Proc.allocate.call")
             for i, line in enumerate(lines)]
    fake = "$stderr.puts 'ERROR: AddressSanitizer: heap-use-after-free on x'; raise 'no'"
    crash = only(repro(specular, mruby, *files, write(specular, "fake.rb", fake)))
    assert (crash["class"], crash["files"]) == ("null-dereference", files)


def test_a_report_is_read_after_any_amount_of_output(specular, mruby):
    noise = "$stderr.write('x' * 20_000_000); 30_000.times { $stderr.puts 'y' * 700 }\n"
    files = [write(specular, "noisy.rb", noise + "Proc.allocate.call"),
             write(specular, "quiet.rb", "Proc.allocate.call")]
    assert only(repro(specular, mruby, *files, "--timeout", 100))["files"] == files
    crash = only(repro(specular, mruby, "noisy.rb", "--timeout", 100))
    assert (crash["reproduced"], crash["needs"]) == (3, [])


def test_a_report_is_read_though_the_script_closed_its_standard_error(specular, mruby):
    script = "IO.for_fd(2, 'w').close; $stderr.close; Proc.allocate.call"
    crash = only(repro(specular, mruby, write(specular, "closed.rb", script)))
    assert (crash["class"], crash["reproduced"], crash["needs"]) == ("null-dereference", 3, [])


def test_a_script_crashes_however_it_was_saved(specular, mruby):
    script = "Proc.allocate.call if 'é'.bytes == [0xc3, 0xa9]\r\n"
    encodings = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
    for encoding in encodings:
        (specular.folder / encoding).write_bytes(f"\ufeff{script}".encode(encoding))
    crash = only(repro(specular, mruby, *encodings))
    assert (crash["files"], crash["script"]) == (encodings, script)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_bytes_that_are_not_utf_8_are_run_as_they_are(specular, mruby, mark):
    (specular.folder / "a.rb").write_bytes(mark + b"Proc.allocate.call if '\xe9'.bytes == [0xe9]")
    assert only(repro(specular, mruby, "a.rb"))["class"] == "null-dereference"


@pytest.mark.parametrize("saved, complaint", [
    ("Proc.allocate.call".encode("utf-16-be"), "a.rb is binary, or UTF-16 without a byte order"),
    ("Proc.allocate.call".encode("utf-16")[:-1], "a.rb is not the UTF-16LE that its byte order"),
])
def test_a_script_that_cannot_be_decoded_is_not_called_harmless(specular, mruby, saved, complaint):
    (specular.folder / "a.rb").write_bytes(saved)
    result = specular("repro", mruby, "a.rb", status=1)
    assert complaint in result.stderr and result.stdout == ""


def test_a_hang_is_a_time_out(specular, mruby):
    crash = only(repro(specular, mruby, write(specular, "a.rb", "nil while 1"), "--timeout", 1))
    assert (crash["class"], crash["needs"]) == ("timeout", [])


def test_a_time_limit_that_would_be_cut_is_refused(specular, mruby):
    done = specular("repro", mruby, write(specular, "a.rb", "1"), "--timeout", "2h", status=2)
    assert "an hour at most" in done.stderr


@SLOW
def test_an_interpreter_that_is_told_to_abort_does_so_deliberately(specular):
    crash = only(repro(specular, "cpython", write(specular, "a.py", "import os\nos.abort()\n")))
    assert crash["class"] == "deliberate-abort"


def test_the_report_keeps_backticks_and_escapes_as_text(specular, mruby):
    script = "=begin\r\n````\r\n# Injected \x1b[2J\x1b]0;x\x07\r\n=end\r\nProc.allocate.call\r\n"
    page = specular("repro", mruby, write(specular, "a.rb", script)).stdout
    assert not re.search("[\x00-\x09\x0b-\x1f]", page)
    prose = re.sub(r"^(`{3,})\w*\n.*?^\1$", "", page, flags=re.M | re.S)
    assert re.findall("^#.*", prose, re.M) == [
        "# null dereference in Proc\\#call", "## Script", "## To reproduce", "## Report"]
    assert "mruby 3.1.0" in prose and "-fsanitize=address" in prose
    assert " mruby crash.rb\n" in page and re.search(r"#0 \w+ include/mruby/proc.h:\d+", page)


@pytest.mark.parametrize("odd", [b"\xff", b"\xc2\x9b", b"\r", "é".encode()])
def test_a_script_that_cannot_be_shown_exactly_comes_with_a_copy(specular, mruby, odd):
    script = b"# " + b"long " * 30 + odd + b"\nProc.allocate.call\n"
    (specular.folder / "a.rb").write_bytes(script)
    page = specular("repro", mruby, "a.rb").stdout
    copy = re.search(r"is not exact.*?```text\n(.*?)```", page, re.S)
    assert base64.b64decode(copy[1]) == script if copy else script in page.encode()
    assert bool(copy) != (odd == "é".encode())
    assert "Save the script as crash.rb" in page


@pytest.mark.parametrize("name, script, complaint", [
    ("missing.rb", None, "missing.rb: No such file"),
    ("a.py", "print(1)\n", "a.py is named like a script in python"),
    ("a.txt", "def f(x):\n    return 1 if x else 2\n", "a.txt is not in the language of mruby"),
])
def test_a_file_that_cannot_be_run_is_an_error(specular, mruby, name, script, complaint):
    if script:
        write(specular, name, script)
    result = specular("repro", mruby, name, status=1)
    assert complaint in result.stderr and result.stdout == ""


def test_one_bad_script_does_not_hide_the_others(specular, mruby):
    files = write(specular, "a.rb", "end end"), write(specular, "b.rb", "Proc.allocate.call")
    assert only(specular.json("repro", mruby, *files, status=1)["crashes"])["files"] == ["b.rb"]
