"""`specular doctor`, and fuzzing on machines that lack namespaces, Landlock or newer calls."""

import pytest

from conftest import wait_until
from lacking import DOCKER, OLD_CLUSTER, refuse


def without(lacks):
    return {"preexec_fn": lambda: refuse(lacks.split(","))}


def checks(specular, *words, **options):
    return {each["check"]: each for each in specular.json("doctor", *words, **options)["checks"]}


def test_a_container_is_fit_and_is_told_what_it_loses(specular):
    found = checks(specular, **without(DOCKER))
    assert list(found) == "sandbox kernel addresses ptrace compiler asan dir cache tmp shm".split()
    assert found["sandbox"]["found"].startswith("seccomp") and found["sandbox"]["cost"]
    assert found["addresses"]["status"] == "warning" and "seccomp" in found["addresses"]["remedy"]
    assert found["asan"]["status"] == "ok"
    assert not (specular.folder / "specular-out").exists()


def test_without_any_sandbox_run_refuses_and_doctor_names_the_flag(specular):
    nothing = without(f"{OLD_CLUSTER},ptrace")
    refusal = specular("run", "lua", status=1, **nothing).stderr
    assert "--cap-add SYS_PTRACE" in refusal and "specular doctor" in refusal
    assert not (specular.folder / "specular-out").exists()

    found = checks(specular, status=1, **nothing)
    assert found["sandbox"]["status"] == "failed" and "SYS_PTRACE" in found["sandbox"]["remedy"]
    assert "without syscall user dispatch or close_range" in found["kernel"]["found"]
    assert (found["ptrace"]["status"], found["asan"]["status"]) == ("warning", "skipped")


def test_folders_and_join_files_that_will_not_do_fail(specular):
    (specular.folder / "file").write_text("")
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "file")
    result = specular("doctor", "--dir", "file/out", "--join", "file", status=1)
    failed = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("failed")]
    assert failed == ["dir", "cache", "master"] and "3 checks failed" in result.stderr
    assert "mend: name another folder with --dir" in result.stdout


def test_the_master_is_greeted_with_the_join_file(specular, mruby):
    master = specular.start("master", mruby, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
    join = specular.folder / "specular-out" / "join.conf"
    wait_until(join.exists, "the join file")
    found = checks(specular, "--join", join)
    assert found["master"]["found"].endswith("serves mruby") and "dir" not in found

    master.terminate()
    master.wait()
    assert "firewall" in checks(specular, "--join", join, status=1)["master"]["remedy"]


@pytest.mark.parametrize("lacks, method",
                         [(DOCKER, "seccomp"), (OLD_CLUSTER, "seccomp and ptrace")])
def test_run_fuzzes_and_says_in_which_sandbox(specular, mruby, lacks, method):
    said = specular("run", mruby, "--jobs", 1, "--time", 1, "--seed", 1, **without(lacks)).stderr
    assert f"sandboxing with {method}" in said
    assert specular.json("status")["campaigns"][0]["execs"] > 0
