"""The worked example of docs/compare.md: ResNet-18 against DINOv2, on scikit-image's pictures."""

from pathlib import Path

import numpy as np
from skimage import data

import specgate

PHOTOGRAPHS = [
    *("astronaut", "brick", "camera", "chelsea", "coffee", "coins"),
    *("grass", "gravel", "hubble_deep_field", "immunohistochemistry", "retina", "rocket"),
]


def resnet_against_dino(tiles=2):
    """Each photograph is cut into tiles × tiles pictures, which make one group."""
    pictures = [
        tile
        for name in PHOTOGRAPHS
        for row in np.array_split(getattr(data, name)(), tiles)
        for tile in np.array_split(row, tiles, axis=1)
    ]
    stages = [f"layer{i}" for i in range(1, 5)]
    blocks = [f"encoder.layer.{i}" for i in range(12)]
    resnet = specgate.features("timm/resnet18.a1_in1k", pictures, stages, pool="mean")
    dino = specgate.features("facebook/dinov2-small", pictures, blocks, pool="mean")
    return specgate.compare_layers(resnet, dino, groups=np.repeat(PHOTOGRAPHS, tiles**2))


if __name__ == "__main__":
    pairs = resnet_against_dino()
    columns = ["cka_unbiased", "cka_low", "cka_high", "cka_chance", "y_from_x", "x_from_y", "rsa"]
    print(pairs[columns].isel(y=pairs["best"]).to_dataframe().round(2).to_string())
    print(pairs["tied"].to_pandas().astype(int).to_string(header=False))
    pairs.plot().savefig(Path(__file__).with_name("comparison.png"), dpi=130)
