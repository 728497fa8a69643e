"""Targets whose source is a git repository."""

import base64
import functools
import http.server
import secrets
import shutil

import pytest

from repositories import Repository
from tiny import Tiny, contents, output_of


@pytest.fixture
def tiny(specular):
    tiny = Tiny(specular)
    tiny.drop_driver()
    return tiny


@pytest.fixture
def repository(tiny, tmp_path):
    repository = Repository(shutil.copytree(tiny.source, tmp_path / "my checkout"))
    repository.first = repository.commit("First")
    repository.git("tag", "v1")
    repository.second = say(repository, "second")
    return repository


def say(repository, word):
    """Commits a program that prints the word."""
    main = f'#include <stdio.h>\nint main(void) {{ puts("{word}"); }}\n'
    return repository.commit(f"Say {word}", {"main.c": main})


def build_at(tiny, source, ref):
    return tiny.build("tiny", "--source", source, "--ref", ref, "--as", "mine")


def said_by(build):
    return output_of(build / "interpreter", "a").strip()


def commit_of(build):
    lines = (build / "build.ini").read_text().splitlines()
    return next((line.split()[-1] for line in lines if line.startswith("commit = ")), None)


def publish(repository, server):
    """Returns the URL of a copy, which git reads as plain files."""
    bare = server.folder / f"{repository.folder.name.replace(' ', '-')}.git"
    shutil.rmtree(bare, ignore_errors=True)
    repository.git("clone", "--quiet", "--mirror", ".", bare)
    repository.git("-C", bare, "update-server-info")
    return f"{server.url}/{bare.name}"


@pytest.mark.parametrize("where", ["path", "url"])
def test_a_ref_is_a_branch_a_tag_a_hash_or_an_expression(tiny, repository, server, where):
    repository.git("update-ref", "refs/pull/1/head", say(repository, "pulled"))
    repository.git("reset", "--quiet", "--hard", repository.second)
    source = repository.folder if where == "path" else publish(repository, server)
    before = contents(repository.folder)
    for ref in ("v1", "main~1", "HEAD^", repository.first, repository.first[:8]):
        assert commit_of(build_at(tiny, source, ref)) == repository.first
    assert tiny.listed("mine")[1] == "v1"
    assert said_by(build_at(tiny, source, "refs/pull/1/head")) == "pulled"
    assert said_by(build_at(tiny, source, "main")) == "second"
    assert tiny.listed("mine")[1] == f"v1-1-g{repository.second[:7]}"
    if where == "url":
        for ref in ("origin/HEAD", "@"):
            assert commit_of(build_at(tiny, source, ref)) == repository.second
    for ref in ("nothing", "--help=me"):
        assert f"no branch, tag or commit '{ref}'" in tiny.error("--source", source, f"--ref={ref}")
    assert contents(repository.folder) == before


def test_a_checkout_is_a_commit_only_while_nothing_in_it_has_changed(tiny, repository):
    words = ("tiny", "--source", repository.folder, "--as", "mine")
    assert commit_of(tiny.build(*words)) == repository.second
    main = repository.folder / "main.c"
    main.write_text(main.read_text().replace("second", "changed"))
    build = tiny.build(*words)
    assert (said_by(build), commit_of(build)) == ("changed", None)
    assert tiny.listed("mine")[1].endswith("-dirty")
    assert said_by(tiny.build("mine", "--ref", "main")) == "second"


def test_a_ref_needs_a_repository(tiny):
    assert "--ref needs a git repository" in tiny.error("--source", tiny.source, "--ref", "main")
    assert "was not made from a git repository" in tiny.error("--ref", "main")


@pytest.mark.parametrize("where", ["path", "url"])
def test_each_commit_gets_the_submodules_that_it_names(tiny, repository, server, tmp_path, where):
    words = Repository(tmp_path / "words")
    words.commit("Old", {"word.h": '#define WORD "old"\n'})
    repository.git("submodule", "--quiet", "add", words.folder, "lib/my words")
    repository.git("config", "--file", ".gitmodules", "submodule.lib/my words.url", "../words.git")
    repository.commit("Use words", {"main.c": '#include <stdio.h>\n#include "lib/my words/word.h"\n'
                                              "int main(void) { puts(WORD); }\n"})
    words.commit("New", {"word.h": '#define WORD "new"\n'})
    repository.git("-C", "lib/my words", "pull", "--quiet", "origin", "main")
    repository.commit("Use new words")
    publish(words, server)
    source = repository.folder if where == "path" else publish(repository, server)
    assert [said_by(build_at(tiny, source, ref)) for ref in ("main~1", "main~2", "main")] == [
        "old", "second", "new"]


def test_a_commit_outlasts_a_rewritten_history(tiny, repository, server):
    build_at(tiny, publish(repository, server), "main")
    repository.git("reset", "--quiet", "--hard", "v1")
    say(repository, "rewritten")
    repository.git("reflog", "expire", "--expire=now", "--all")
    repository.git("gc", "--quiet", "--prune=now")
    url = publish(repository, server)
    assert said_by(build_at(tiny, url, "main")) == "rewritten"
    shutil.rmtree(tiny.cache / "copies")
    assert said_by(build_at(tiny, url, repository.second)) == "second"


def test_a_submodule_that_the_checkout_gains_is_taken_up(tiny, repository, tmp_path):
    words = Repository(tmp_path / "words")
    words.commit("Begin", {"word.h": '#define WORD "found"\n'})
    for path in ("one", "two"):
        repository.git("submodule", "--quiet", "add", words.folder, path)
    repository.commit("Use words", {"main.c": '#include <stdio.h>\n#include "two/word.h"\n'
                                              "int main(void) { puts(WORD); }\n"})
    repository.git("submodule", "--quiet", "deinit", "two")
    assert "two/word.h" in tiny.error("--source", repository.folder, "--ref", "main")
    repository.git("submodule", "--quiet", "update", "--init")
    assert said_by(build_at(tiny, repository.folder, "main")) == "found"


def test_a_deleted_branch_does_not_block_one_below_its_name(tiny, repository):
    repository.git("branch", "topic")
    build_at(tiny, repository.folder, "main")
    repository.git("branch", "--move", "topic", "topic/one")
    assert commit_of(build_at(tiny, repository.folder, "topic/one")) == repository.second


def test_a_targets_commit_is_a_whole_hash(tiny, repository):
    tiny.pin("path = ../../source", f"git = {repository.folder}", "commit = main")
    assert "'commit' in [source] must be a whole hash" in tiny.error()


def test_only_the_private_clone_keeps_a_password(tiny, repository, server):
    url = publish(repository, server).replace("//", "//me:hush-42@")
    result = tiny.specular("target", "build", "tiny", "--source", url, "--as", "mine")
    failure = tiny.error("--source", url.replace("my-", "no-"))
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{repository.first},gone")
    (repository.folder / "gone").mkdir()
    repository.commit("Add a submodule", {
        ".gitmodules": '[submodule "gone"]\npath = gone\nurl = ../gone.git\n'})
    publish(repository, server)
    failure += tiny.error("--source", url)
    assert "cannot get the submodule gone" in failure
    assert "hush-42" not in result.stderr + failure + tiny.specular("target", "list").stdout
    holders = [path for path in tiny.cache.rglob("*")
               if path.is_file() and b"hush-42" in path.read_bytes()]
    assert {(path.name, path.parents[1].stat().st_mode & 0o777) for path in holders} == {
        ("credentials", 0o700)}


@pytest.mark.parametrize("form", ["me:{}", "{}"])
def test_a_password_reaches_the_server_and_no_list_of_processes(tiny, repository, server, form):
    secret, shown = secrets.token_hex(), []
    wanted = "Basic " + base64.b64encode((form + ":" * (":" not in form)).format(secret).encode()
                                         ).decode()

    class Guarded(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            listing = output_of("ps", "-eww", "-o", "args")
            shown.extend(line for line in listing.splitlines() if secret in line)
            if self.headers["Authorization"] == wanted:
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    server.RequestHandlerClass = functools.partial(Guarded, directory=server.folder)
    url = publish(repository, server)
    # Git is given this too, but has no use for it over plain HTTP.
    tiny.specular.environment["HTTPS_PROXY"] = url.replace("//", f"//proxy:{secret}@")
    assert "Username" in tiny.error("--source", url)
    signed_in = build_at(tiny, url.replace("//", f"//{form.format(secret)}@"), "v1")
    assert commit_of(signed_in) == repository.first and shown == []
    assert commit_of(build_at(tiny, url, "main")) == repository.second


def test_a_fetch_that_hangs_is_ended(tiny, tmp_path):
    (tmp_path / ".gitconfig").write_text("[specular]\npatience = 1\n")
    tiny.specular.environment.update(HOME=str(tmp_path), GIT_SSH_COMMAND="sleep 60; :")
    failure = tiny.specular("target", "build", "tiny", "--source", "ssh://127.0.0.1/a.git",
                            status=1, timeout=50)
    assert "the server has sent nothing for 1 seconds" in failure.stderr


def test_a_rebuild_compiles_only_what_has_changed(tiny, repository):
    def build():
        tiny.build("tiny", "--source", repository.folder, "--as", "mine")
        [objects] = tiny.cache.glob("objects/*")
        lines = output_of("ccache", "--dir", objects, "--print-stats").splitlines()
        return int(dict(line.split() for line in lines)["cache_miss"])

    (tiny.folder / "recipe.sh").write_text(
        "$CC -E -P main.c -o scanned.c\n$CC $CFLAGS -c scanned.c\n$CC $CFLAGS -c parts/tiny.c\n"
        '$CC $LDFLAGS scanned.o tiny.o -o "$OUT/interpreter"\n')
    assert build() == 3
    repository.commit("Add notes", {"NOTES": "none"})
    assert build() == 3
    say(repository, "third")
    assert build() == 5
    assert said_by(tiny.build("mine")) == "third"


def test_a_rebuild_takes_no_stale_object(tiny, repository):
    def build(**files):
        repository.commit("Change", {name.replace("_", "/") + ".h": text
                                     for name, text in files.items()})
        return said_by(build_at(tiny, repository.folder, "main")).split()

    (tiny.folder / "recipe.sh").write_text(
        "$CC -E -dM macros.c -o macros.h\n$CC -Inear -Ifar -c main.c\n"
        "$CC -S -fsanitize=address -fsanitize-ignorelist=list.h load.c -o load.s\n"
        'echo "const int checked = $(grep -c __asan_report load.s);" >checked.c\n'
        '$CC main.o checked.c -o "$OUT/interpreter"\n')
    repository.commit("Begin again", {
        "macros.c": '#include "macro.h"\n', "load.c": "int load(int *p) { return *p; }\n",
        "main.c": '#include "macros.h"\n#include "word.h"\nint printf(const char *, ...);\n'
                  'extern const int checked;\n'
                  'int main(void) { printf("%s %s %d\\n", WORD, MACRO, checked > 0); }\n'})
    assert build(far_word='#define WORD "far"', macro='#define MACRO "old"', list="") == [
        "far", "old", "1"]
    assert build(macro='#define MACRO "new"', list="fun:load\n") == ["far", "new", "0"]
    assert build(near_word='#define WORD "near"') == ["near", "new", "0"]


def test_autoconfs_answers_last_until_its_script_changes(tiny, repository):
    def probes():
        return output_of(tiny.build("tiny", "--source", repository.folder) / "interpreter")

    def configure_with(name):
        (repository.folder / "configure.ac").write_text(
            f"AC_INIT([{name}], [1])\nAC_CHECK_FUNC([puts])\nAC_OUTPUT\n")
        output_of("env", "-C", repository.folder, "autoconf")

    tiny.replace("target.ini", "[target]", "[build]\nkeep_probes = yes\n[target]")
    (tiny.folder / "recipe.sh").write_text(
        "echo -e \"#!/bin/sh\\necho '$(./configure | grep puts)'\" >\"$OUT/interpreter\"\n"
        'chmod +x "$OUT/interpreter"\n')
    configure_with("first")
    assert probes() == "checking for puts... yes\n"
    say(repository, "third")
    assert probes() == "checking for puts... (cached) yes\n"
    configure_with("second")
    assert probes() == "checking for puts... yes\n"
