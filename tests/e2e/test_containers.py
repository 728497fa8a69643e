"""The container files keep up with the tree and the commands. No engine is needed."""

import re
import socket

from campaigns import await_output, await_progress, stop
from conftest import ROOT

FOLDER = ROOT / "deploy" / "containers"


def test_both_images_get_all_that_the_build_reads():
    docker = set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    apptainer = set(re.findall(r"^ +(\S+) /opt/", (FOLDER / "specular.def").read_text(), re.M))
    built = set(re.findall(r"subdir\('([\w-]+)", (ROOT / "meson.build").read_text()))
    assert docker == apptainer and built and built <= docker
    assert [name for name in docker if not (ROOT / name).exists()] == []


def test_the_manifests_commands_make_a_cluster(specular, mruby):
    text = (FOLDER / "kubernetes.yaml").read_text()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for there, here in {"0.0.0.0:7700": f"127.0.0.1:{port}", "/data/": "", "$(JOBS)": "1",
                        "master.specular.svc:7700": f"127.0.0.1:{port}",
                        "/etc/specular/": "specular-out/"}.items():
        assert there in text
        text = text.replace(there, here)
    master, worker = (re.findall(r'[^\s,"]+', words)
                      for words in re.findall(r"args: \[([^]]*)", text))
    await_output(specular.start(*master, "--http", "127.0.0.1:0"), "add workers with")
    process = specular.start(*worker)
    await_progress(specular)
    stop(process)
