"""Draw the atlas's matrix: python docs/images/draw_atlas.py docs/images/atlas.png"""

import sys
from pathlib import Path

import specgate
from specgate.blindspots.plan import StudyPlan
from specgate.pipeline.configuration import layered_settings, read_layer

ROOT = Path(__file__).parents[2]

settings = layered_settings(ROOT, [read_layer(ROOT / "config" / "atlas.yaml")])
study = settings.studies["atlas"]
photographs = list(StudyPlan(study, settings).listing.files.values())
result = specgate.audit(
    photographs,
    study.named_descriptors,
    study.transformations,
    sample=study.sample,
    crop=study.crop,
    lineup=study.lineup,
)
print(result)
result.plot().savefig(sys.argv[1], dpi=150)
