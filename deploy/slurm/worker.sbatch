#!/bin/bash
# One Specular worker for each task of a job array, on the cores of its allocation:
#
#     sbatch --array=1-100 --cpus-per-task=32 worker.sbatch JOIN_FILE [WORKER_FLAGS...]
#
# Every node must be able to read JOIN_FILE, and find `specular` on PATH or in $SPECULAR.
# The node's binary needs nothing installed, so a copy in a shared home will do.
#
#SBATCH --job-name=specular
#SBATCH --array=1-4
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=1-00:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -u

join=${1:?name the join.conf of the master}
"${SPECULAR:-specular}" worker --join "$join" --jobs "${SLURM_CPUS_PER_TASK:-1}" --wait 90d "${@:2}" &
worker=$!

# Slurm itself requeues a job that it pre-empts or whose node fails, but not one whose time is up.
# USR1 warns of that.
time_is_up=false
slurm_ends_it=false
trap 'time_is_up=true; kill -TERM "$worker"' USR1
trap 'slurm_ends_it=true; kill -TERM "$worker"' TERM

# A signal ends `wait` early, while the worker still hands in its last batch.
while
    wait "$worker"
    status=$?
    kill -0 "$worker" 2>/dev/null
do :; done

# Nor one whose worker was killed, as for want of memory. A worker that was refused exits with 1.
if ! $slurm_ends_it && { $time_is_up || ((status > 128)); }; then
    # Not by $SLURM_JOB_ID, which in the last task is that of the whole array.
    scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
