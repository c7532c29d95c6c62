# Studies: descriptors audited on the bundled maps, or on a user's images, arrays or network.
# These rules gather the maps and measure them; study_findings.smk goes on from there.

from specgate.pipeline.studies import plan_studies, together

STUDIES = plan_studies(settings)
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
METAMERS = study_stage(
    "metamers",
    "metamers:run",
    "sample",
    lambda plan, w: together(plan.descriptors(w.descriptor), seed=plan.study.seed),
    threads=1,
)
