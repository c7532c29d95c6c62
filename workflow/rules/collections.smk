# The collections of maps: generated ones, and the photographs with their patches.
#
# One job of each stage covers all photographs, since starting a job costs more than its work.

photos = settings.photos
BUNDLED = photos.source == "bundled"


def photo_files(stage, suffix="npy"):
    return [result(f"photos/{stage}/{name}.{suffix}") for name in photos.use]


def obtain():
    if BUNDLED:
        files = {
            f"{name}.png": HOME / "resources" / "photos" / f"{name}.png" for name in photos.use
        }
        return step("specgate.sources.photos.bundled:copy_bundled", files=files)
    patience = {"timeout": photos.timeout, "retries": photos.retries}
    images = photos.each("url", "sha256")
    return step(
        "specgate.sources.photos.download:download", settings={"images": images, **patience}
    )


rule obtain_photos:
    """Copy the bundled photographs, or download the originals."""
    input:
        obtain(),
    output:
        originals=photo_files("original", "png" if BUNDLED else "dat"),
    log:
        log_file("obtain_photos"),
    localrule: True  # a cluster's nodes often have no network
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    shell:
        RUN


rule verify_photos:
    """Check each file's hash, and only then decode it."""
    input:
        step(
            "specgate.sources.photos.verify:verify_and_decode",
            reads={"originals": rules.obtain_photos.output.originals},
            settings={
                "images": photos.each(
                    "url", "sha256", "bundled_sha256", "pixel_sha256", "encoding", "shape"
                )
            },
        ),
    output:
        pixels=photo_files("pixels"),
    log:
        log_file("verify_photos"),
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        RUN


rule grayscale:
    """Crop the columns, scale to [0, 1] and weight the colours."""
    input:
        step(
            "specgate.sources.photos.prepare:grayscale",
            reads={"pixels": photo_files("pixels")},
            settings={"images": photos.each("columns"), "weights": photos.gray_weights},
        ),
    output:
        gray=photo_files("gray"),
    log:
        log_file("grayscale"),
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        RUN


rule block_average:
    """Shrink each photograph by averaging square blocks."""
    input:
        step(
            "specgate.sources.photos.prepare:block_average",
            reads={"gray": photo_files("gray")},
            settings={"images": photos.each("block")},
        ),
    output:
        averaged=photo_files("averaged"),
    log:
        log_file("block_average"),
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        RUN


rule patches:
    """Collect the whole photographs, and their patches."""
    input:
        step(
            "specgate.sources.photos.patches:collect",
            driver=DATASET,
            reads={"averaged": photo_files("averaged")},
            settings={"side": photos.patch},
        ),
    output:
        photos=result("collections/photos.nc"),
        patches=result("collections/patches.nc"),
    log:
        log_file("patches"),
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        RUN


rule generate:
    """Draw the families of maps from their seeds."""
    input:
        step("specgate.sources.generated:generate", driver=DATASET, settings=settings.generated),
    output:
        maps=result("collections/generated.nc"),
    log:
        log_file("generate"),
    priority: 1000  # most other jobs wait for it
    threads: 1
    resources:
        mem_mb=500,
        runtime=30,
    shell:
        RUN


COLLECTIONS = [
    str(path)
    for name in (
        "obtain_photos",
        "verify_photos",
        "grayscale",
        "block_average",
        "patches",
        "generate",
    )
    for path in getattr(rules, name).output
]
