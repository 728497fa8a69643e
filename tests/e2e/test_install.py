"""An installed Specular, as an ordinary user who has no checkout. Nothing is put on the host."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import BINARY, BUILD_PATIENCE, ROOT, Specular

NOBODY = 65534
LUA = "pool/main/l/lua5.4"
slow = pytest.mark.skipif(not os.environ.get("SPECULAR_TEST_ALL"), reason="compiles Specular again")


def run(*words, status=0, **options):
    result = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, timeout=BUILD_PATIENCE, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


class User:
    """Runs commands without root, in a home of its own, and sees an empty folder at ROOT."""

    def __init__(self, home):
        self.home = home
        self.environment = {"HOME": str(home), "PATH": "/usr/bin:/bin",
                            "SPECULAR_MIRROR": f"file://{home}/mirror"}
        if (sources := ROOT / "build" / "test-sources" / LUA).exists():
            shutil.copytree(sources, home / "mirror" / LUA)

    def __call__(self, *words, **options):
        hide = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", ROOT, "--die-with-parent"]
        if os.geteuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", self.home)
            hide += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return run(*hide, *words, cwd=self.home, env=self.environment, **options)

    def assert_fuzzes(self, program):
        self(program, "run", "lua@5.4.4", "--jobs", 1, "--time", 2, "--http", "127.0.0.1:0")
        [campaign] = json.loads(self(program, "status", "--json").stdout)["campaigns"]
        assert campaign["corpus"] > 0 and campaign["edges"] > 0 and campaign["signatures"] > 0
        assert (self.home / "specular-out" / "lua.db").stat().st_uid != 0
        return campaign

    def assert_is_told_what_is_missing(self, program, data):
        mine = self.home / "mine" / "needy"
        shutil.copytree(data / "deploy" / "targets" / "lua", mine)
        with (mine / "target.ini").open("a") as definition:
            definition.write("[build]\npackages = no-such-one bash no-such-other\n")
        self.environment["SPECULAR_PATH"] = str(mine.parent)
        error = self(program, "run", "needy", status=1).stderr
        assert "apt-get install no-such-one no-such-other\n" in error


@pytest.fixture(scope="module")
def public():
    """A folder that any user can enter, unlike those of pytest."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def user(public):
    return User(Path(tempfile.mkdtemp(dir=public)))


@pytest.fixture
def lua_build(specular, user):
    """The checkout's build. To save time the user gets its interpreters, but not its drivers."""
    result = specular("target", "build", "lua@5.4.4", timeout=BUILD_PATIENCE)
    folder = Path(result.stdout.splitlines()[1])
    for compiled in folder.parents[1].glob("compiled/lua-*"):
        if "~" not in compiled.name:
            shutil.copytree(compiled, user.home / ".cache/specular/compiled" / compiled.name)
    return folder


def install(folder):
    """Returns the prefix, which lies under DESTDIR."""
    # Meson would replace the build's own record of what to uninstall.
    build = Path(tempfile.mkdtemp(dir=folder))
    (build / "meson-logs").mkdir()
    for entry in BINARY.parent.iterdir():
        if entry.name != "meson-logs":
            (build / entry.name).symlink_to(entry)
    run("meson", "install", "-C", build, "--no-rebuild", "--destdir", folder / "stage", umask=0o022)
    [program] = (folder / "stage").rglob("bin/specular")
    return program.parents[1]


@pytest.fixture(scope="module")
def prefix(public):
    """Installed, and then moved."""
    return install(public).rename(public / "a prefix")


@pytest.fixture(scope="module")
def helps(public):
    """What --help prints for each command."""
    specular = Specular(public)
    commands = re.findall(r"^  (\w+(?: [a-z]+)?)  +[A-Z]", specular("--help").stdout, re.M)
    assert {"run", "target build"} <= set(commands)
    return {command: specular(*command.split(), "--help").stdout for command in commands}


def test_installing_again_removes_what_an_older_release_left(tmp_path):
    data = install(tmp_path) / "share" / "specular"
    own = data / "deploy/targets/own/target.ini"
    own.parent.mkdir()
    own.touch()
    wanted = set(data.rglob("*"))
    for stale in ("worker/driver/old.c", "deploy/targets/lua/old/a b.h", "worker/languages/lua/x"):
        (data / stale).parent.mkdir(exist_ok=True)
        (data / stale).touch()
    install(tmp_path)
    assert set(data.rglob("*")) == wanted


def test_an_ordinary_user_fuzzes_the_same_build_without_the_checkout(prefix, user, lua_build):
    user("test", "-e", ROOT / "meson.build", status=1)
    campaign = user.assert_fuzzes(prefix / "bin" / "specular")
    assert campaign["build"] == (lua_build / "hash").read_text()


def test_an_ordinary_user_adds_a_target_without_the_checkout(prefix, user):
    shutil.copytree(ROOT / "tests/fixtures/engine", user.home / "engine")
    result = user(prefix / "bin" / "specular", "target", "add", "mine", "--source", "engine",
                  "--build", "make -f plain.mk", "--binary", "engine")
    assert re.match(r"mine 7\.1: build \w+, \d+ edges", result.stdout)


def test_a_missing_package_is_named(prefix, user):
    user.assert_is_told_what_is_missing(prefix / "bin" / "specular", prefix / "share" / "specular")


@pytest.mark.parametrize("programs, packages", [
    ("ld.lld", "lld no-such-one"),
    ("xz", "xz-utils no-such-one"),
    ("clang ld.lld xz", "clang lld libclang-rt-dev xz-utils no-such-one"),
])
def test_all_that_a_build_lacks_is_named_at_once(specular, tmp_path, programs, packages):
    tools, target = tmp_path / "tools", tmp_path / "needy"
    tools.mkdir()
    for name in {"sh", "ls", "grep", "dpkg-query", "clang", "ld.lld", "xz"} - {*programs.split()}:
        (tools / name).symlink_to(shutil.which(name))
    shutil.copytree(ROOT / "deploy" / "targets" / "mujs", target)
    with (target / "target.ini").open("a") as definition:
        definition.write(f"[build]\npackages = no-such-one\nenvironment = PATH={tools}\n")
    specular.environment.update(SPECULAR_PATH=str(tmp_path), XDG_CACHE_HOME=str(tmp_path / "cache"))
    error = specular("target", "build", "needy", status=1).stderr
    assert error.endswith(f"apt-get install {packages}\n")


@pytest.mark.parametrize("folder, installed", [
    ("deploy/slurm", "specular"), ("deploy/targets", "specular"), ("worker/driver", "specular"),
    ("worker/languages", "specular"), ("docs", "doc/specular"), ("README.md", "doc/specular"),
    ("CHANGELOG.md", "doc/specular"), ("deploy/wrappers", "specular"),
    ("deploy/extension", "specular"),
])
def test_data_and_docs_are_installed_whole(prefix, folder, installed):
    run("diff", "--recursive", ROOT / folder, prefix / "share" / installed / folder)


def test_the_units_start_the_installed_program(prefix):
    options = json.loads(run("meson", "introspect", "--buildoptions", BINARY.parent).stdout)
    configured = next(option["value"] for option in options if option["name"] == "prefix")
    users = (prefix / "lib" / "sysusers.d" / "specular.conf").read_text().split()
    for command in "master", "worker":
        unit = (prefix / "lib" / "systemd" / "system" / f"specular-{command}.service").read_text()
        assert f'\nExecStart="{configured}/bin/specular" {command} ' in unit
        assert re.search(r"^User=(.*)", unit, re.M)[1] in users


def test_the_man_page_says_all_that_the_help_does(specular, prefix, helps):
    page = run("man", "--warnings", "--manpath", prefix / "share" / "man", "specular",
               env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"})
    assert page.stderr == ""
    sections = [" ".join(text.split()) for text in re.split(r"\n   (?=specular )", page.stdout)]
    for command, text in helps.items():
        usage, *lines = (" ".join(line.split()) for line in text.splitlines())
        heading = usage.removeprefix("Usage: ").removesuffix(" [FLAGS]")
        start = f"{heading} {lines[1]}"
        [section] = [section for section in sections if section.startswith(start)]
        assert [line for line in lines if line not in section and line != "Flags:"] == [], command

    version = re.fullmatch(r"specular (\d+\.\d+\.\d+)\n", specular("--version").stdout)[1]
    assert f"Specular {version} " in page.stdout
    sources = "".join(path.read_text() for folder in ("cli", "common", "master", "worker")
                      for path in (ROOT / folder).rglob("*.c"))
    variables = set(re.findall(r'getenv\("(SPECULAR_\w+)"', sources))
    assert variables and variables <= set(page.stdout.split())


def test_every_command_and_flag_is_offered_for_completion(specular, helps):
    for command, text in helps.items():
        *group, last = command.split()
        assert last in specular("--complete", *group).stdout.split()
        offered = specular("--complete", *group, last).stdout.split()
        flags = re.findall(r"^  (--[a-z-]+)", text, re.M)
        assert [word for word in offered if word.startswith("-")] == [*flags, "--help"]


@pytest.mark.parametrize("line, expected", [
    ("re", "repro restore retarget"),
    ("--v", "--version"),
    ("help tar", "target"),
    ("target ", "add build check flags list"),
    ("crashes ", "join mark show split"),
    ("crashes mark 7273ae65d5 ", "duplicate fixed ignored new reported"),
    ("run lua --http 127.0.0.1:0 mr", "mruby mruby@3.1.0"),
    ("run ./fi", "./file"),
    ("target add mine --binary fi", "file"),
    ("run lua --j", "--jobs"),
    ("run lua --jobs ", ""),
    ("run lua --dir ", "folder"),
    ("run lua --dir=f", "folder"),
    ("status --campaign lu", "lua luajit"),
    ("target build lu", "lua lua@5.4.4 luajit"),
    ("target build lua --as ", ""),
    ("target check lua ", ""),
    ("repro --timeout=5 --json lua ", "file folder"),
    ("export --dir out ", "corpus crashes knowledge"),
    ("export corpus ", "folder"),
    ("nonsense ", ""),
])
def test_bash_completes(prefix, tmp_path, line, expected):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    line = f"specular {line}"
    # Bash makes words of these signs.
    words = re.findall(r"[=:]|[^=: ]+|(?<= )$", line)
    script = f"""
        source /usr/share/bash-completion/bash_completion
        __load_completion specular
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p specular | cut -d ' ' -f 3) specular
        echo "${{COMPREPLY[@]}}"
    """
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "XDG_DATA_DIRS": f"{prefix}/share"}
    result = run("bash", "-c", script, cwd=tmp_path, env=environment)
    assert sorted(set(result.stdout.split())) == expected.split()


@slow
def test_the_package_is_clean_and_fuzzes_when_unpacked(public, user):
    package = run(ROOT / "deploy" / "packaging" / "build-deb", public).stdout.strip()
    run("lintian", "--fail-on", "error,warning", package)
    fields = run("dpkg-deb", "--field", package, "Depends").stdout
    assert {"bubblewrap", "clang", "libnng1", "libsqlite3-0"} <= set(re.split(r"[ ,]+", fields))
    run("dpkg-deb", "--extract", package, public / "unpacked")
    usr = public / "unpacked" / "usr"
    user.assert_fuzzes(usr / "bin" / "specular")
    user.assert_is_told_what_is_missing(usr / "bin" / "specular", usr / "share" / "specular")


@slow
def test_an_ordinary_user_fuzzes_from_a_clone(user, lua_build):
    run("git", "clone", "--bare", "--no-hardlinks", ROOT, user.home / "specular.git")
    user("git", "clone", f"file://{user.home}/specular.git", "clone")
    clone = user.home / "clone"
    user.assert_fuzzes(clone / "deploy" / "quickstart")
    user.assert_is_told_what_is_missing(clone / "build" / "specular", clone)


@slow
def test_plain_meson_installs_into_a_prefix_with_gcc(public, user, lua_build):
    build, prefix = public / "gcc", public / "opt"
    run("meson", "setup", build, ROOT, "--prefix", prefix, "--datadir", "data", "--buildtype=debug",
        env={**os.environ, "CC": "gcc"})
    run("meson", "install", "-C", build, umask=0o022)
    shutil.rmtree(build)
    user.assert_fuzzes(prefix / "bin" / "specular")
