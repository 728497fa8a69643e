"""deploy/quickstart on other systems, which stand-ins play. tests/bare_debian has real ones."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile

import pytest

from conftest import PATIENCE, ROOT

# Each is its os-release, its glibc, and whether it has dpkg.
SYSTEMS = {
    "debian-12": ("ID=debian", "2.36", True),
    "ubuntu-22.04": ("ID=ubuntu\nID_LIKE=debian", "2.35", True),
    "ubuntu-24.04": ("ID=ubuntu\nID_LIKE=debian", "2.39", True),
    "fedora": ("ID=fedora", "2.41", False),
    "rocky-9": ('ID="rocky"\nID_LIKE="rhel centos fedora"', "2.34", False),
    "rocky-8": ('ID="rocky"\nID_LIKE="rhel centos fedora"', "2.28", False),
}
REAL = ("awk bash basename cat comm cut dirname env flock grep gzip install mkdir mv realpath rm "
        "sed sha256sum sort tail tar touch uname").split()
# It makes the folder that follows --prefix.
CONDA = 'mkdir -p "$4/bin"'


class Machine:
    """A copy of deploy/, and a PATH on which package managers only write down how they were run."""

    def __init__(self, folder, system, conda="micromamba", sudo=True):
        self.folder, self.bin = folder, folder / "bin"
        self.prefix = folder / ".cache/specular/conda"
        self.environment = {"HOME": str(folder), "PATH": str(self.bin), "SPECULAR_ARCHIVES": ""}
        shutil.copytree(ROOT / "deploy", folder / "deploy")
        (folder / "deploy/packages.txt").write_text("build clang libnng-dev\n")
        self.bin.mkdir()
        for name in REAL:
            (self.bin / name).symlink_to(shutil.which(name))
        release, glibc, has_dpkg = SYSTEMS[system]
        (folder / "os-release").write_text(release + "\n")
        self.stand_in("getconf", f"echo glibc {glibc}")
        self.stand_in("id", "echo users")
        self.stand_in("sudo", '[[ $1 != -* ]] || shift; "$@"' if sudo else "exit 1")
        self.stand_in("meson", 'touch "$2/build.ninja"')
        self.stand_in("ninja", "echo no work to do")
        if has_dpkg:
            self.stand_in("dpkg-query", f"[[ $* != *libc6 ]] || echo {glibc}-1")
            self.stand_in("apt-get", "")
        if conda:
            self.stand_in(conda, CONDA)

    def stand_in(self, name, script):
        (self.bin / name).write_text(f'#!/bin/bash\necho "$*" >>~/{name}.log\n{script}\n')
        (self.bin / name).chmod(0o755)

    def calls(self, name):
        log = self.folder / f"{name}.log"
        return [line.split() for line in log.read_text().splitlines()] if log.exists() else []

    def quickstart(self, *words, status=0):
        result = subprocess.run(
            [shutil.which("bwrap"), "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000",
             "--ro-bind", self.folder / "os-release", os.path.realpath("/etc/os-release"),
             self.folder / "deploy/quickstart", *words],
            env=self.environment, capture_output=True, text=True, timeout=PATIENCE)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stderr


@pytest.mark.parametrize("system", ["debian-12", "ubuntu-24.04"])
def test_a_recent_apt_is_preferred(tmp_path, system):
    machine = Machine(tmp_path, system)
    machine.quickstart("install", "mruby@3.1.0")
    assert machine.calls("apt-get")[-1][-5:] == ["bison", "clang", "libnng-dev", "rake", "ruby"]
    assert machine.calls("micromamba") == []


@pytest.mark.parametrize("system, conda, sudo", [
    ("ubuntu-22.04", "micromamba", True), ("fedora", "conda", True), ("rocky-9", "mamba", False),
    ("debian-12", "micromamba", False),
])
def test_conda_forge_serves_the_rest_and_is_asked_once(tmp_path, system, conda, sudo):
    machine = Machine(tmp_path, system, conda, sudo)
    machine.quickstart("build")
    machine.quickstart("build")
    [create] = machine.calls(conda)
    assert create[:7] == ["create", "--yes", "--prefix", str(machine.prefix), "--override-channels",
                          "--channel", "conda-forge"]
    assert "clang=19" in create and machine.calls("apt-get") == []
    [setup] = machine.calls("meson")
    assert f"-Dtools={machine.prefix}" in setup

    machine.quickstart("install", "mruby")
    assert {"install", "clang=19", "ruby=3", "bison"} <= set(machine.calls(conda)[-1])


@pytest.mark.parametrize("system, advice", [
    ("debian-12", "apt-get install clang libnng-dev\n"), ("ubuntu-22.04", "install micromamba"),
    ("fedora", "or run: sudo dnf install conda"), ("rocky-9", "with EPEL enabled"),
    ("rocky-8", "needs glibc 2.34, and this system has glibc 2.28"),
])
def test_without_root_or_conda_the_error_says_what_to_do(tmp_path, system, advice):
    machine = Machine(tmp_path, system, conda=None, sudo=False)
    assert advice in machine.quickstart("build", status=1)
    assert machine.calls("meson") == []


def test_a_build_keeps_its_packages_until_the_user_chooses_others(tmp_path):
    machine = Machine(tmp_path, "debian-12")
    for choice in "conda", "", "apt", "":
        machine.environment["SPECULAR_PACKAGES"] = choice
        machine.quickstart("build")
    with_conda, with_apt = machine.calls("meson")
    assert f"-Dtools={machine.prefix}" in with_conda and with_apt == ["setup", "build"]


def test_a_failed_installation_is_tried_again(tmp_path):
    machine = Machine(tmp_path, "fedora")
    machine.stand_in("micromamba", f"{CONDA}; echo no network; exit 1")
    assert "no network" in machine.quickstart("build", status=1)
    machine.stand_in("micromamba", CONDA)
    machine.quickstart("build")
    assert [call[0] for call in machine.calls("micromamba")] == ["create", "create"]


def test_a_library_that_conda_forge_lacks_comes_from_its_pinned_source(tmp_path, server):
    machine = Machine(tmp_path, "fedora")
    tarball = server.folder / "pool" / "stb.tar.gz"
    tarball.parent.mkdir()
    with tarfile.open(tarball, "w:gz") as packed:
        packed.addfile(tarfile.TarInfo("stb/stb_ds.h"), io.BytesIO())
    machine.environment["SPECULAR_MIRROR"] = server.url
    table = tmp_path / "deploy/setup/conda.txt"
    for sha256, status in ("0" * 64, 1), (hashlib.sha256(tarball.read_bytes()).hexdigest(), 0):
        table.write_text(f"clang conda clang\nlibstb-dev source {sha256} pool/stb.tar.gz\n")
        said = machine.quickstart("install", "libstb-dev", status=status)
        assert ("wrong checksum" in said) == bool(status)
        assert (machine.prefix / "include/stb/stb_ds.h").exists() != bool(status)


def test_conda_forge_has_a_line_for_each_package_that_compiling_needs():
    def rows(path):
        return [line.split() for line in path.read_text().splitlines() if line.strip()]

    needed = {name for row in rows(ROOT / "deploy/packages.txt") if row[0] == "build"
              for name in row[1:]}
    for file in ROOT.glob("deploy/targets/*/target.ini"):
        if file.parent.name not in ("jsc", "spidermonkey", "v8"):
            needed |= {name for row in rows(file) if row[0] == "packages" for name in row[2:]}
    assert needed - {row[0] for row in rows(ROOT / "deploy/setup/conda.txt")} == set()
