# A study's verdicts, tables, figures and page.

from specgate.report.study import contents


def measured(study):
    """The datasets that a study's findings come from, each followed by its shards."""
    stages = {"values": VALUES, "responses": RESPONSES}
    if STUDIES[study].study.model:
        stages["inputs"] = INPUTS
    if STUDIES[study].study.metamers:
        stages["metamers"] = METAMERS
    return {
        name: [expand(patterns, study=study, descriptor=group) for group in STUDIES[study].groups]
        for name, patterns in stages.items()
    }


def evidence(study):
    datasets = {name: [files[0] for files in groups] for name, groups in measured(study).items()}
    return {"maps": stored("maps", study), "sample": stored("sample", study), **datasets}


def figures_of(study):
    own = STUDIES[study].study
    return contents.figure_names(bool(own.model), own.metamers)


def study_figure_files(name, study="{study}"):
    return [in_study(f"figures/{name}.{suffix}", study) for suffix in settings.figures.formats]


def study_outputs(study):
    """All but the page."""
    outputs = [*stored("maps", study), *stored("sample", study)]
    outputs += [path for groups in measured(study).values() for files in groups for path in files]
    outputs += [path.replace("{study}", study) for path in rules.study_findings.output]
    outputs += [path for name in figures_of(study) for path in study_figure_files(name, study)]
    if STUDIES[study].study.model:
        outputs += [*stored("images", study), in_study("channels.csv", study)]
    return outputs


def study_captions(study):
    captions = {}
    for name in figures_of(study):
        title, caption = caption_of(f"specgate.report.study.figures.{name}")
        output = f"studies/{study}/figures/{name}.png"
        captions[name] = {"output": output, "title": title, "caption": caption}
    return captions


def study_figures(rule_name, names, studies):
    """One job draws these figures, for each of the studies that have them."""

    rule:
        name:
            f"study_{rule_name}"
        input:
            step(
                "specgate.report.study.figures:drawings",
                driver="specgate.pipeline.drivers.figures:figures",
                reads={"findings": in_study("findings.nc")},
                options={"dpi": settings.figures.dpi},
            ),
        output:
            **{name: study_figure_files(name) for name in names},
        log:
            log_file(f"studies/{{study}}/{rule_name}"),
        wildcard_constraints:
            study="|".join(studies) or "/",
        threads: 1
        resources:
            mem_mb=1000,
            runtime=10,
        shell:
            RUN


rule study_findings:
    """Reach the verdicts, find the collisions, and write the tables."""
    input:
        step(
            f"{AUDITING}.findings:run",
            driver=f"{AUDITING}.findings:with_tables",
            reads=lambda w: evidence(w.study),
            **needing(
                lambda plan, w: together(plan.transformations, negligible=plan.study.negligible)
            ),
        ),
    output:
        findings=in_study("findings.nc"),
        table=in_study("maps.csv"),
        blind_spots=in_study("blind_spots.csv"),
        layers=in_study("layers.csv"),
        summary=in_study("summary.txt"),
        pictures=directory(in_study("collisions")),
    log:
        log_file("studies/{study}/findings"),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=60,
    shell:
        RUN


rule study_channels:
    """List the channels that react most to each transformation of the input."""
    input:
        step(
            "specgate.report.study.tables:write_channels",
            reads={"findings": in_study("findings.nc")},
        ),
    output:
        table=in_study("channels.csv"),
    log:
        log_file("studies/{study}/channels"),
    wildcard_constraints:
        study=any_study(network=True),
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        RUN


# Two jobs, since nothing else is left for the other cores by now.
study_figures("figures", contents.VERDICT_FIGURES, STUDIES)
study_figures("value_figures", contents.VALUE_FIGURES, STUDIES)
study_figures(
    "input_figures", contents.INPUT_FIGURES, [n for n in STUDIES if STUDIES[n].study.model]
)
study_figures(
    "metamer_figure", contents.METAMER_FIGURES, [n for n in STUDIES if STUDIES[n].study.metamers]
)


rule study_report:
    """Write one page on a study."""
    input:
        step(
            "specgate.report.study.page:write_page",
            driver=WITH_RECORDS,
            describes=lambda w: study_outputs(w.study),
            settings=lambda w: {
                "study": w.study,
                "folder": f"studies/{w.study}",
                "skipped": STUDIES[w.study].listing.skipped,
                "figures": study_captions(w.study),
            },
            files=page_templates("study.html"),
        ),
    output:
        page=in_study("report.html"),
    log:
        log_file("studies/{study}/report"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    shell:
        RUN


AUDITS = section(
    "What descriptors cannot see",
    "The paper asks of one descriptor what it ignores. A study asks that of many, such as those of "
    "channel attention and pruning; specgate audit runs one on your own images, arrays or network.",
)
for name in STUDIES:
    AUDITS.add([*study_outputs(name), in_study("report.html", name)])
    title, caption = caption_of("specgate.report.study.figures.matrix")
    AUDITS.show(in_study("figures/matrix.png", name), f"{title} of the study {name}", caption)
    AUDITS.show(in_study("report.html", name), f"The whole report on {name}")
