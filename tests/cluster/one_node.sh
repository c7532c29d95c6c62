#!/bin/bash
# Usage: one_node.sh FOLDER COMMAND...
# Runs COMMAND beside a one-node SLURM. Start it in new network, host-name, mount and process
# namespaces: the daemons then see only a private loopback, and end when this script does.
set -euo pipefail
state=$1
shift

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, getaddrinfo finds no configured address

mkdir -p "$state"/{etc,spool,node}
mount --bind "$state/etc" /etc/slurm # job steps lose SLURM_CONF, so it must be in the usual place
mount -t tmpfs run /run
mkdir /run/munge
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$state/spool
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/finished_jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
END

mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file "$state/munged.log" --seed-file "$state/seed"
slurmctld
slurmd
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format %t)" = idle ] && break
    sleep 0.5
done
"$@"
