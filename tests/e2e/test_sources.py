"""Where a pinned source is looked for. Apt is the real one, with settings of its own."""

import hashlib
import re
import subprocess

import pytest

from conftest import ROOT
from tiny import Tiny

PATH = "pool/main/t/tiny/tiny_2.5+ds.orig.tar.gz"


@pytest.fixture
def tiny(specular):
    tiny = Tiny(specular)
    tiny.drop_driver()
    specular.environment.pop("SPECULAR_MIRROR", None)
    specular.environment["SPECULAR_ARCHIVES"] = ""
    return tiny


def give_apt(specular, *sources):
    folder = specular.folder / "apt"
    (folder / "lists" / "partial").mkdir(parents=True)
    (folder / "sources.list").write_text("".join(f"deb {source}\n" for source in sources))
    (folder / "apt.conf").write_text(
        f'Dir::Etc "{folder}"; Dir::State "{folder}"; Dir::Cache "{folder}";\n')
    specular.environment["APT_CONFIG"] = str(folder / "apt.conf")


def publish(specular, archive, label):
    """Makes an archive of one package, and has apt read it."""
    index, text = "main/binary-amd64/Packages", b"Package: one\nVersion: 1\nArchitecture: all\n"
    suite = archive / "dists" / "stable"
    (suite / index).parent.mkdir(parents=True)
    (suite / index).write_bytes(text)
    (suite / "Release").write_text(
        f"Label: {label}\nSuite: stable\nDate: Mon, 01 Jan 2024 00:00:00 UTC\nComponents: main\n"
        f"SHA256:\n {hashlib.sha256(text).hexdigest()} {len(text)} {index}\n")
    subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "update"],
                   env=specular.environment, check=True)


def downloads(tiny, server):
    progress = tiny.specular("target", "build", "tiny").stderr
    return [url.removeprefix(server.url) for url in re.findall(r"downloading (.*)", progress)]


@pytest.mark.parametrize("has_lists", [True, False])
def test_mirrors_come_from_a_list_as_on_debians_cloud_images(tiny, server, tmp_path, has_lists):
    mirrors = tmp_path / ("any.list" if has_lists else "debian.list")
    mirrors.write_text(f"# nearest first\n{server.url}/near/\tpriority:1\n\n{server.url}/far")
    give_apt(tiny.specular, f"[trusted=yes arch=amd64] mirror+file:{mirrors} stable main")
    if has_lists:
        publish(tiny.specular, server.folder / "near", "Debian")
    tiny.pin(f"debian = {PATH}", f"sha256 = {tiny.pack(server.folder / 'far' / PATH)}")
    assert downloads(tiny, server) == [f"/near/{PATH}", f"/far/{PATH}"]


def test_another_system_passes_over_its_own_mirror_and_asks_the_archives_last(tiny, server):
    give_apt(tiny.specular, f"[trusted=yes arch=amd64] {server.url}/ubuntu stable main")
    publish(tiny.specular, server.folder / "ubuntu", "Ubuntu")
    sha256 = tiny.pack(server.folder / "packed")
    (server.folder / "packed").rename(server.folder / sha256)
    tiny.pin(f"debian = {PATH}", f"url = {server.url}/upstream", f"sha256 = {sha256}")
    tiny.specular.environment["SPECULAR_ARCHIVES"] = (
        f"{server.url}/files/{{file}} {server.url}/{{sha256}}")
    assert downloads(tiny, server) == [
        "/upstream", "/files/tiny_2.5%2Bds.orig.tar.gz", f"/{sha256}"]


def test_with_nowhere_to_look_the_error_says_what_to_set(tiny):
    give_apt(tiny.specular)
    tiny.pin(f"debian = {PATH}", f"sha256 = {'0' * 64}")
    assert re.search(r"apt knows no Debian mirror\n.*SPECULAR_MIRROR", tiny.error())


def test_archives_are_on_by_default_and_never_hear_of_a_private_source():
    def urls(location):
        return subprocess.run(
            [ROOT / "deploy/sources/urls", "ab12", location], capture_output=True, text=True,
            env={"PATH": "/usr/bin:/bin", "SPECULAR_MIRROR": "file:///m/"}).stdout.split()

    mirror, by_name, by_checksum = urls(PATH)
    assert mirror == f"file:///m/{PATH}"
    assert by_name.endswith("/tiny_2.5%2Bds.orig.tar.gz") and "sha256:ab12/" in by_checksum
    assert urls("file:///private.tar") == ["file:///private.tar"]
