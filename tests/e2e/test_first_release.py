"""What the first release stored opens whole, and its how-tos work as they were written."""

import gzip
import json
import shutil
import tarfile

import pytest

from campaigns import start_master, status, stop
from conftest import BUILD_PATIENCE, PATIENCE, ROOT
from nodes import CRASH, PROGRAM, Node, start_tls_master, unpack_all
from stores import home, sql
from targets import assert_fuzzes, downloaded, folder_of, follow_how_to

RELEASE = ROOT / "tests" / "fixtures" / "first-release"
SAID = json.loads((RELEASE / "campaign.json").read_text())
BUILD = SAID["status"]["build"]


@pytest.fixture
def restored(specular):
    specular.environment["XDG_CACHE_HOME"] = str(specular.folder / "cache")
    (specular.folder / "backup").write_bytes(gzip.decompress((RELEASE / "backup.gz").read_bytes()))
    specular("restore", "backup")
    return specular


def part_of(document, like):
    """Later releases add fields."""
    return {key: document[key] for key in like}


def assert_says_the_same(specular):
    assert part_of(status(specular), SAID["status"]) == SAID["status"]
    crashes = specular.json("crashes", "--all")["crashes"]
    assert [part_of(crash, SAID["crashes"][0]) for crash in crashes] == SAID["crashes"]


def files_under(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes()
            for path in folder.rglob("*")}


def test_its_backup_restores_with_ids_and_marks_and_can_be_backed_up_again(restored):
    assert {crash["state"] for crash in SAID["crashes"]} == {"new", "reported", "ignored"}
    assert_says_the_same(restored)
    stop(start_master(restored, "planted"))
    assert "warning" not in restored("backup", "again").stderr
    shutil.rmtree(home(restored))
    restored("restore", "again")
    assert_says_the_same(restored)


def test_its_build_keeps_its_hash_and_reaches_a_node_whole(restored):
    master = start_tls_master(restored, "planted")
    node = Node(restored, "node")
    # The binaries are stand-ins, so the worker gets no further than starting one.
    assert "cannot fuzz 'planted'" in node("worker", "--join", node.join, status=1).stderr
    stop(master)
    assert "compil" not in master.output()
    fetched = node.cache / "fetched" / BUILD
    assert files_under(fetched) == files_under(home(restored) / "builds" / BUILD)
    assert (fetched / "hash").read_text() == BUILD
    assert (fetched / "stock").read_text() == "A stand-in for stock.\n"


def records_in(spool):
    """Each one's kind, and its id or its bucket."""
    pages = [(spool / part).read_bytes() for part in ("crashes", "finds")]
    pages.append(unpack_all((spool / "sent").read_bytes())[3][10])
    values = unpack_all(b"".join(pages))
    return [(kind, fields[0]) for kind, fields in zip(values[::2], values[1::2])]


def test_its_spool_is_sent_whole(restored):
    master = start_tls_master(restored, "planted")
    node, store = Node(restored, "node"), home(restored) / "planted.db"
    (identity,), = sql(store, "SELECT value FROM figures WHERE name = 'identity'")
    spool = node.cache / "spool" / f"{identity % 2**64:016x}" / f"{BUILD}-abcdef"
    with tarfile.open(RELEASE / "spool.tar.xz") as archive:
        archive.extractall(spool)
    records = records_in(spool)
    execs = sum(unpack_all((spool / part).read_bytes())[3][11][0] for part in ("sent", "counts"))

    worker = node.work()
    worker.wait(PATIENCE)
    stop(master)
    assert "sent what an earlier worker had spooled" in worker.output() and node.spools() == []
    after = status(restored)
    assert after["execs"] == SAID["status"]["execs"] + execs > SAID["status"]["execs"]
    assert after["corpus"] > sum(kind == PROGRAM for kind, _ in records) / 2 > 10
    buckets = {f"{key:016x}" for kind, key in records if kind == CRASH}
    ids = tuple(crash["id"] for crash in restored.json("crashes", "--all")["crashes"])
    assert buckets and all(bucket.endswith(ids) for bucket in buckets)


def test_its_how_to_for_a_target_with_a_driver_works(specular, server):
    shutil.copytree(downloaded("lua5.4"), server.folder / "pool/main/l/lua5.4")
    specular.environment.update(SPECULAR_MIRROR=server.url, no_proxy="*")
    follow_how_to(specular, (RELEASE / "targets.md").read_text(), 3)
    assert_fuzzes(specular, "my-lua")


def test_its_how_to_for_a_reprl_binary_works(specular):
    specular.environment["SPECULAR_PATH"] = str(ROOT / "tests" / "fixtures" / "reprl")
    build = folder_of(specular("target", "build", "mujs-reprl", timeout=BUILD_PATIENCE))
    # The reader puts in the path of an engine, and ends the last command with Ctrl-C.
    page = (RELEASE / "reprl.md").read_text()
    page = page.replace("/opt/engine/shell", str(build / "interpreter"))
    follow_how_to(specular, page.replace("specular run my-engine\n", ""), 1)
    assert_fuzzes(specular, "my-engine")
