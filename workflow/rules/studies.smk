# Studies: descriptors audited on the bundled maps, or on a user's images, arrays or network.

from specgate.pipeline.studies import plan_studies, together

STUDIES = plan_studies(settings)
MAP_FIGURES = ("matrix", "curves", "collisions", "agreement", "layers")
INPUT_FIGURES = ("inputs", "channels")
AUDITING = "specgate.pipeline.auditing"
COLLECTION = "specgate.pipeline.drivers.collections:collection"


wildcard_constraints:
    study="[^/]+",
    descriptor="[^/]+",


def in_study(name, study="{study}"):
    return result(f"studies/{study}/{name}")


def stored(maps, study="{study}"):
    """The pixels and the index of a study's maps."""
    return [in_study(f"data/{maps}.{suffix}", study) for suffix in ("npz", "nc")]


def study_figure_files(names):
    formats = settings.figures.formats
    return {name: [in_study(f"figures/{name}.{suffix}") for suffix in formats] for name in names}


def any_study(*, network):
    return "|".join(n for n, plan in STUDIES.items() if bool(plan.study.model) == network) or "/"


def needing(needs):
    """The arguments of `step`, from a function of the study's plan and the wildcards."""
    return {
        "settings": lambda w: needs(STUDIES[w.study], w).settings,
        "files": lambda w: needs(STUDIES[w.study], w).files,
        "options": lambda w: needs(STUDIES[w.study], w).options,
    }


def study_stage(name, function, maps, needs, threads):
    """A job for each group of descriptors. Returns the patterns of the dataset and its shards."""
    return in_shards(
        f"study_{name}",
        in_study(f"data/{maps}.{name}/{{descriptor}}.nc"),
        f"studies/{{study}}/{maps}.{name}/{{descriptor}}",
        f"{AUDITING}.{function}",
        cores=lambda w: threads if STUDIES[w.study].is_thread_safe(w.descriptor) else 1,
        megabytes=4000,
        minutes=240,
        driver="specgate.pipeline.drivers.audit:stage",
        reads={"maps": stored(maps)},
        **needing(needs),
    )


def measured(study):
    """The datasets that a study's findings come from, each followed by its shards."""
    stages = {"values": VALUES, "responses": RESPONSES}
    if STUDIES[study].study.model:
        stages["inputs"] = INPUTS
    return {
        name: [expand(patterns, study=study, descriptor=group) for group in STUDIES[study].groups]
        for name, patterns in stages.items()
    }


def evidence(study):
    datasets = {name: [files[0] for files in groups] for name, groups in measured(study).items()}
    return {"maps": stored("maps", study), "sample": stored("sample", study), **datasets}


def study_outputs(study):
    """All but the page."""
    made = [*rules.study_findings.output, *rules.study_figures.output]
    if STUDIES[study].study.model:
        made += [*stored("images"), *rules.study_channels.output, *rules.study_input_figures.output]
    datasets = [f for groups in measured(study).values() for files in groups for f in files]
    made = [str(path).replace("{study}", study) for path in made]
    return [*stored("maps", study), *stored("sample", study), *datasets, *made]


def study_captions(study):
    names = [*MAP_FIGURES, *(INPUT_FIGURES if STUDIES[study].study.model else ())]
    captions = {name: caption_of(f"specgate.report.study.figures.{name}") for name in names}
    return {
        name: {"output": f"studies/{study}/figures/{name}.png", "title": title, "caption": caption}
        for name, (title, caption) in captions.items()
    }


rule study_maps:
    """Decode the images and read the arrays, once for all descriptors."""
    input:
        step(
            lambda w: STUDIES[w.study].collecting[0],
            driver=COLLECTION,
            reads=lambda w: (name := STUDIES[w.study].study.collection)
            and {"collection": result(f"collections/{name}.nc")},
            **needing(lambda plan, w: plan.collecting[1]),
        ),
    output:
        maps=stored("maps"),
    log:
        log_file("studies/{study}/maps"),
    wildcard_constraints:
        study=any_study(network=False),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    shell:
        RUN


rule study_network:
    """Run the network on the images, and keep every channel of its layers."""
    input:
        step(
            f"{AUDITING}.network:layer_maps",
            driver=COLLECTION,
            **needing(lambda plan, w: together(plan.images, plan.network)),
        ),
    output:
        maps=stored("maps"),
    log:
        log_file("studies/{study}/network"),
    wildcard_constraints:
        study=any_study(network=True),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=240,
    shell:
        RUN


rule study_images:
    """Choose the images to transform as the network's input."""
    input:
        step(
            f"{AUDITING}.network:input_images",
            driver=COLLECTION,
            **needing(
                lambda plan, w: together(
                    plan.images, count=plan.study.input_images, seed=plan.study.seed
                )
            ),
        ),
    output:
        images=stored("images"),
    log:
        log_file("studies/{study}/images"),
    wildcard_constraints:
        study=any_study(network=True),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=20,
    shell:
        RUN


rule study_sample:
    """Choose the maps and crops to transform."""
    input:
        step(
            f"{AUDITING}.sampling:run",
            driver=COLLECTION,
            reads={"maps": stored("maps")},
            settings=lambda w: STUDIES[w.study].sampling,
        ),
    output:
        sample=stored("sample"),
    log:
        log_file("studies/{study}/sample"),
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        RUN


VALUES = study_stage(
    "values", "measuring:values", "maps", lambda plan, w: plan.descriptors(w.descriptor), threads=2
)
RESPONSES = study_stage(
    "responses",
    "measuring:responses",
    "sample",
    lambda plan, w: together(plan.descriptors(w.descriptor), plan.transformations),
    threads=2,
)
INPUTS = study_stage(
    "inputs",
    "network:input_responses",
    "images",
    lambda plan, w: together(plan.descriptors(w.descriptor), plan.transformations, plan.network),
    threads=1,
)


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


rule study_figures:
    """Draw the figures on a study's maps."""
    input:
        step(
            "specgate.report.study.figures:drawings",
            driver="specgate.pipeline.drivers.figures:figures",
            reads={"findings": in_study("findings.nc")},
            options={"dpi": settings.figures.dpi},
        ),
    output:
        **study_figure_files(MAP_FIGURES),
    log:
        log_file("studies/{study}/figures"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


rule study_input_figures:
    """Draw the figures on a network's input."""
    input:
        step(
            "specgate.report.study.figures:input_drawings",
            driver="specgate.pipeline.drivers.figures:figures",
            reads={"findings": in_study("findings.nc")},
            options={"dpi": settings.figures.dpi},
        ),
    output:
        **study_figure_files(INPUT_FIGURES),
    log:
        log_file("studies/{study}/input_figures"),
    wildcard_constraints:
        study=any_study(network=True),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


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
