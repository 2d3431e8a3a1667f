#!/bin/bash
# A sweep that outlives the time limit: sbatch sweep.slurm CASE.toml
# Slurm signals the ranks two minutes before the limit. They save checkpoints and stop, and the job
# goes back into the queue. Run again, the sweep does what is missing.
#SBATCH --job-name=fluxwalk
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# From Slurm 22.05 on, srun may not inherit the CPUs of each task.
srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" fluxwalk sweep "${1:?name a parameter file}"
status=$?
if [ "$status" -eq $((128 + $(kill -l USR1))) ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
