"""A real Slurm of one node, on which a job array fuzzes. test_schedulers.py runs this in
namespaces of its own, so the daemons reach no network and end with it."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from campaigns import await_progress, status, stop
from conftest import BINARY, ROOT, Specular, wait_until
from nodes import Node, start_tls_master

SETTINGS = """
ClusterName=test
SlurmctldHost=node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeAddr=127.0.0.1 CPUs=4 RealMemory=16384
PartitionName=all Nodes=node Default=YES State=UP
"""


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def start_slurm(folder):
    run("hostname", "node")
    (folder / "hosts").write_text("127.0.0.1 localhost node\n")
    run("mount", "--bind", folder / "hosts", "/etc/hosts")
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    run("mungekey", "--create", f"--keyfile={folder}/munge.key")
    subprocess.Popen(["munged", "--foreground", "--force", f"--key-file={folder}/munge.key",
                      f"--socket={folder}/munge.socket", f"--seed-file={folder}/munge.seed",
                      f"--pid-file={folder}/munge.pid"])
    wait_until((folder / "munge.socket").exists, "munge")
    subprocess.Popen(["slurmctld", "-D"])
    subprocess.Popen(["slurmd", "-D"])
    wait_until(lambda: "idle" in subprocess.getoutput("sinfo"), "the node")


def worker_of_task(number):
    """Its process id. This /proc shows only what the test started."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if ((process / "exe").samefile(BINARY) and
                    b"\0SLURM_ARRAY_TASK_ID=%d\0" % number in (process / "environ").read_bytes()):
                return int(process.name)
    return None


def main():
    assert os.getpid() == 1, "it must run in namespaces of its own"
    specular = Specular(Path(sys.argv[1]))
    start_slurm(specular.folder)
    master = start_tls_master(specular, "mruby")
    node = Node(specular, "node")
    os.environ.update(SPECULAR=str(BINARY), XDG_CACHE_HOME=node.environment["XDG_CACHE_HOME"])
    job = run("sbatch", "--parsable", "--array=1-2", "--cpus-per-task=2", "--chdir", node.folder,
              ROOT / "deploy" / "slurm" / "worker.sbatch", node.join).strip()
    wait_until(lambda: status(specular)["workers"] == 2, "both tasks")
    await_progress(specular)

    def await_restart(task):
        log = node.folder / f"slurm-{job}_{task}.out"
        wait_until(lambda: log.read_text().count("fuzzing with 2 jobs") == 2,
                   f"task {task} to start again", 300)

    def restarts():
        lines = run("squeue", "--noheader", "--array", "--Format=ArrayTaskID,RestartCnt")
        return dict(map(int, line.split()) for line in lines.splitlines())

    # The last task has the id of the whole array.
    os.kill(wait_until(lambda: worker_of_task(2), "the second worker"), signal.SIGKILL)
    await_restart(2)
    assert restarts() == {1: 0, 2: 1}, restarts()
    run("scancel", "--batch", "--signal=USR1", f"{job}_1")
    await_restart(1)
    assert restarts() == {1: 1, 2: 1}, restarts()
    wait_until(lambda: status(specular)["workers"] == 2, "both tasks again")

    run("scancel", job)
    wait_until(lambda: not run("squeue", "--noheader"), "the job to end")
    assert status(specular)["workers"] == 0
    assert node.spools() == []
    stop(master)


if __name__ == "__main__":
    main()
