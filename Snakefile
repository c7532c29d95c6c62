# Reproduce the paper, test the claim on linear readouts, and audit descriptors.
#
# snakemake --cores N          everything
# snakemake --cores N paper    only the paper's tables, figures and claims

from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/templates.smk"
include: "workflow/rules/collections.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/certificates.smk"
include: "workflow/rules/readouts.smk"
include: "workflow/rules/comparisons.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/report.smk"


# Targets list every output, or Snakemake would not remake a deleted one whose readers stand. They
# have a command, though an empty one, so that every run reaches the judgement below.
rule all:
    default_target: True
    input:
        EVERYTHING,
        rules.report.output,
        rules.crate.output,
    localrule: True
    message:
        "localrule {rule}: judge the ledger"
    shell:
        ":"


rule paper:
    input:
        PAPER.outputs,
    localrule: True
    message:
        "localrule {rule}: judge the ledger"
    shell:
        ":"


if workflow.output_settings.dryrun:  # a dry run does not judge, so it has nothing to list for them
    rules.all.rule.norun = rules.paper.rule.norun = True


onstart:
    planner.remember_run()
    warm_up_for_local_jobs()


onsuccess:
    judge_the_ledger()
