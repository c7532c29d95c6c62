# Snakemake applies this profile by itself.

rerun-incomplete: true

# All but the cache of sources, which Snakemake would keep in the home folder, writable or not.
shared-fs-usage:
  - input-output
  - persistence
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies

# For a step, Snakemake's reason is always "the spec is new"; `specgate verify` gives the real one.
quiet: [reason, host]

# Most jobs take under a second, so scheduling has to be quick.
scheduler: greedy
# Snakemake sleeps this span before it exits, and reads none between 0s and 1s.
max-jobs-per-timespan: 100/0s
