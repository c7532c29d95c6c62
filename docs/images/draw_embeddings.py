"""The results of docs/embeddings.md: PYTHONPATH=benchmarks python docs/images/draw_embeddings.py"""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from quarters import quarters

import specgate

HERE = Path(__file__).parent
MODELS = {"DINOv2": "facebook/dinov2-small", "ResNet-18": "timm/resnet18.a1_in1k"}
pictures = quarters(256)

with TemporaryDirectory() as folder:
    for name, picture in pictures.items():
        Image.fromarray(picture).save(Path(folder, f"{name}.png"))
    result = specgate.audit(folder, MODELS)
print(result)
result.plot("recognition").savefig(HERE / "recognition.png", dpi=150)

twelve = list(pictures.values())[:12]
for model in MODELS.values():
    print(specgate.equivariance(model, twelve, transformations=["mirror", "shift"]))

found = specgate.eigendistortions(MODELS["DINOv2"], quarters(128)["chelsea 1"])
print(found)
found.plot().savefig(HERE / "eigendistortions.png", dpi=120)
