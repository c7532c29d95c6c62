# Snakemake applies this profile by itself.

# The planner judges staleness by content and tells Snakemake through the spec's time alone.
rerun-triggers: mtime
max-checksum-file-size: 0
rerun-incomplete: true

# Snakemake's reason is always "the spec is new"; `specgate verify` gives the real one.
quiet: [reason, host]

# Most jobs take under a second, so scheduling has to be quick.
scheduler: greedy
max-jobs-per-timespan: 100/0s
