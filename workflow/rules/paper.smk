# The paper: its experiments, tables, figures and claims.

PAPER = section(
    "The paper, reproduced",
    "The maps are drawn from families of smooth, periodic, edged and random patterns, and cut "
    "from photographs. Each is transformed, and its gate is computed afresh.",
)
PAPER.add(COLLECTIONS)
DEPARTURES = departures_from_the_paper(settings, HOME / "resources" / "paper" / "settings.yaml")


def centered(section=()):
    return dict(section, centering=settings.centering)


PAPER_EXPERIMENTS = [
    *experiment("spectrum", PAPER, ["generated"], centered()),
    *experiment("affine", PAPER, ["generated", "patches"], centered(settings.affine), minutes=60),
    *experiment("noise", PAPER, ["generated"], centered(settings.noise), minutes=45),
    *experiment(
        "permutation",
        PAPER,
        ["generated", "patches", "photos"],
        lambda collection: centered(settings.permutation.on(collection)),
    ),
    *experiment("near_constant", PAPER, ["generated"], centered(settings.near_constant)),
    *experiment("derivative", PAPER, ["generated"], centered(settings.derivative)),
]


rule tables:
    """Write the three tables, and the findings in words."""
    input:
        step(
            "specgate.report.paper_tables:write_tables",
            reads={
                name: result(f"experiments/generated/{name}.nc")
                for name in ("spectrum", "affine", "noise", "permutation")
            },
            files={"table1.csv": HOME / "resources" / "paper" / "table1.csv"},
        ),
    output:
        findings=result("tables/findings.md"),
        table1=table_files("quoted", PAPER, "Table 1. Retained length and image-translation scores"),
        table2=table_files("families", PAPER, "Table 2. The gate by family"),
        table3=table_files("noise", PAPER, "Table 3. The gate under additive noise"),
    log:
        log_file("tables"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


rule claims:
    """Set each published number beside the computed one."""
    input:
        step(
            "specgate.report.ledger:write_ledger",
            reads={"experiments": PAPER_EXPERIMENTS},
            settings={"changed": DEPARTURES},
            files={"claims.csv": HOME / "resources" / "paper" / "claims.csv"},
        ),
    output:
        ledger=reported(result("claims.csv"), PAPER, "The ledger of claims", "../report/claims.rst"),
    log:
        log_file("claims"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


PAPER.add([*rules.tables.output, *rules.claims.output])
for name in ("findings", "quoted", "families", "noise"):
    PAPER.show(result(f"tables/{name}.md"))

SPECTRUM = "experiments/generated/spectrum.nc"
figure("construction", PAPER, 1, maps="collections/generated.nc", spectrum=SPECTRUM)
figure("gates", PAPER, 2, spectrum=SPECTRUM)
figure("affine", PAPER, 3, affine="experiments/generated/affine.nc")
figure("noise", PAPER, 4, noise="experiments/generated/noise.nc")
figure(
    "photographs",
    PAPER,
    5,
    photos="collections/photos.nc",
    permutation="experiments/photos/permutation.nc",
)
figure("permutation", PAPER, 6, permutation="experiments/generated/permutation.nc")
figure("near_constant", PAPER, 7, near_constant="experiments/generated/near_constant.nc")
