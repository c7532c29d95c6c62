"""Job specs on Snakemake's side, and the one step runner on the job's side."""
