# Reproduce the paper, test the claim on linear readouts, and audit descriptors.
#
# snakemake --cores N              everything
# snakemake --cores N paper        only the paper's tables, figures and claims
# snakemake --cores N replicate    the paper's study again and again, with independent seeds

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/templates.smk"
include: "workflow/rules/collections.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/replicates.smk"
include: "workflow/rules/certificates.smk"
include: "workflow/rules/metamers.smk"
include: "workflow/rules/readouts.smk"
include: "workflow/rules/comparisons.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/study_findings.smk"
include: "workflow/rules/report.smk"


# The crate describes every other output, and so asks for them all.
rule all:
    default_target: True
    input:
        rules.crate.output.metadata,


rule paper:
    input:
        leaves(PAPER.outputs),


onsuccess:
    judge_the_ledger()
