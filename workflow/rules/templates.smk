# The rules that every experiment and every figure gets.


def experiment(name, section, collections, arguments, minutes=30):
    """Run specgate.experiments.NAME on each collection, in shards if the config asks for them.

    `arguments` is a dict, or a function of the collection's name that gives one. Returns the
    datasets' paths.
    """
    dataset = result(f"experiments/{{collection}}/{name}.nc")
    shard = result(f"experiments/{{collection}}/{name}.shards/{{shard}}.nc")
    sharded = settings.shards > 1
    shards = [shard.replace("{shard}", str(i)) for i in range(settings.shards)] if sharded else []
    section.add(expand([dataset, *shards], collection=collections))

    rule:
        name:
            f"{name}_shard" if sharded else name
        input:
            step(
                f"specgate.experiments.{name}:run",
                driver=EXPERIMENT,
                reads={"collection": result("collections/{collection}.nc")},
                settings=lambda w: arguments(w.collection) if callable(arguments) else arguments,
                options=lambda w: sharded and {"shard": int(w.shard), "shards": settings.shards},
            ),
        output:
            dataset=shard if sharded else dataset,
        log:
            log_file(f"{name}/{{collection}}" + (".{shard}" if sharded else "")),
        threads: 1
        resources:
            mem_mb=1000,
            runtime=minutes,
        shell:
            RUN

    if sharded:

        rule:
            name:
                name
            input:
                step("specgate.pipeline.drivers.datasets:merge", reads={"shards": shards}),
            output:
                dataset=dataset,
            log:
                log_file(f"{name}/{{collection}}"),
            threads: 1
            resources:
                mem_mb=1000,
                runtime=20,
            shell:
                RUN

    return expand(dataset, collection=collections)


def figure(name, section, number=None, **datasets):
    """Draw specgate.report.figures.NAME from datasets, given by their paths in the results."""
    drawing = f"specgate.report.figures.{name}"
    title, caption = caption_of(drawing)
    title = f"Figure {number}. {title}" if number else title
    stem = f"figure{number}_{name}" if number else name
    files = {suffix: result(f"figures/{stem}.{suffix}") for suffix in settings.figures.formats}
    section.add(files.values())
    section.show(files["png"], title, caption)
    files["png"] = report(
        files["png"],
        caption="../report/figure.rst",
        category=section.title,
        labels={"figure": title},
    )

    rule:
        name:
            f"figure_{name}"
        input:
            step(
                f"{drawing}:draw",
                driver=FIGURE,
                reads={key: result(path) for key, path in datasets.items()},
                options={"dpi": settings.figures.dpi},
            ),
        output:
            files=list(files.values()),
        log:
            log_file(f"figure_{name}"),
        threads: 1
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            caption=caption,
        shell:
            RUN
