# Users' own representations, from `comparisons:` in the config.

from specgate.pipeline.comparisons import comparison_job

COMPARISONS = section(
    "Your comparisons", "Whether linear readouts can tell your representations apart."
)
COMPARISON_CAPTION = dict(
    zip(("title", "caption"), caption_of("specgate.report.figures.comparison"))
)


def compared(name):
    return result(f"comparisons/{{comparison}}/{name}")


def job_of(wildcards):
    return comparison_job(settings.comparisons[wildcards.comparison], settings.locate)


wildcard_constraints:
    comparison="|".join(settings.comparisons) or "(?!)",


rule compare:
    """Give the verdict, its witness and the scores for each pair of arrays."""
    input:
        step(
            "specgate.experiments.comparison:run",
            driver=DATASET,
            files=lambda w: job_of(w)[0],
            settings=lambda w: job_of(w)[1],
        ),
    output:
        comparison=compared("comparison.nc"),
        witness=compared("witness.nc"),
    log:
        log_file("compare/{comparison}"),
    threads: 1
    resources:
        mem_mb=16000,
        runtime=120,
    shell:
        RUN


rule figure_comparison:
    """Draw the gap against b, and the layers against each other."""
    input:
        step(
            "specgate.report.figures.comparison:draw",
            driver=FIGURE,
            reads={"comparison": compared("comparison.nc")},
            options={"dpi": settings.figures.dpi},
        ),
    output:
        files=[compared(f"gap.{suffix}") for suffix in settings.figures.formats],
    log:
        log_file("figure_comparison/{comparison}"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


rule comparison_report:
    """Write the page on one comparison."""
    input:
        step(
            "specgate.report.comparison_page:write_page",
            driver=WITH_RECORDS,
            describes=[*rules.compare.output, compared("gap.png")],
            settings=lambda w: {
                "name": w.comparison,
                "figure": {"output": f"comparisons/{w.comparison}/gap.png", **COMPARISON_CAPTION},
            },
            files=page_templates("comparison.html"),
        ),
    output:
        page=compared("report.html"),
    log:
        log_file("comparison_report/{comparison}"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


for name in sorted(settings.comparisons):
    made = [*rules.compare.output, *rules.figure_comparison.output, *rules.comparison_report.output]
    COMPARISONS.add(expand(made, comparison=name))
    COMPARISONS.show(result(f"comparisons/{name}/report.html"), name)
