"""Load a pretrained model of timm or of transformers, with its own preprocessing.

Neither is allowed to run code that comes with a model.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image

from specgate.aliases import Maps
from specgate.errors import UserError
from specgate.sources.collection import full_scale


class Network(NamedTuple):
    module: torch.nn.Module
    # From a PIL image, or a (colour, y, x) tensor with white at 1, to a normalized tensor.
    preprocess: Callable[[Any], torch.Tensor]
    mean: Sequence[float]
    std: Sequence[float]

    def prepare(self, pixels: Maps) -> torch.Tensor:
        """A (y, x, colour) image as a batch of one input."""
        rgb = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
        if rgb.dtype == np.uint8:
            return self.preprocess(Image.fromarray(rgb))[None]
        deep = np.divide(rgb, full_scale(rgb.dtype), dtype=np.float32)  # PIL has no deep colour
        return self.preprocess(torch.from_numpy(deep).permute(2, 0, 1))[None]

    def relit(self, inputs: torch.Tensor, gain: float, offset: float) -> torch.Tensor:
        """The input for gain · image + offset, neither clipped nor rounded."""
        mean, std = (torch.tensor(values).reshape(-1, 1, 1) for values in (self.mean, self.std))
        return gain * inputs + (offset + (gain - 1) * mean) / std


def load(name: str, folder: Path | None = None) -> Network:
    """The model in `folder`, or else the one of this name on the Hugging Face hub or in timm."""
    try:
        if folder is None and "/" not in name:
            return _from_timm(name)
        config = folder / "config.json" if folder else Path(hf_hub_download(name, "config.json"))
        if "architecture" in json.loads(config.read_bytes()):
            return _from_timm(f"local-dir:{folder}" if folder else f"hf-hub:{name}")
        return _from_transformers(str(folder or name))
    except Exception as error:  # the hub, its client and both libraries each have their own
        reason = " ".join(str(error).split())[:200]
        raise UserError(
            f"cannot load the model {name!r}; give a name such as timm/resnet18.a1_in1k, or a "
            f"folder with config.json and the weights ({type(error).__name__}: {reason})"
        ) from error


def _from_timm(name: str) -> Network:
    module = timm.create_model(name, pretrained=True).eval()
    data: Any = timm.data  # which declares no exports
    config = data.resolve_model_data_config(module)
    return Network(module, data.create_transform(**config), config["mean"], config["std"])


def _from_transformers(name: str) -> Network:
    import transformers  # slow, and timm's models do without it

    hub: Any = transformers
    hub.logging.set_verbosity_error()
    module, found = hub.AutoModel.from_pretrained(
        name, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
    )
    # A classifier's checkpoint lacks the pooler, which comes after every map.
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it has no weights for {missing[0]}")
    if found["missing_keys"]:
        module.pooler = None  # its random weights would change the model's hash
    processor = hub.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)

    def preprocess(image: Any) -> torch.Tensor:
        deep = {"do_rescale": False, "input_data_format": "channels_first"}
        options = deep if isinstance(image, torch.Tensor) else {}
        return processor(image, return_tensors="pt", **options)["pixel_values"][0]

    if not getattr(processor, "do_normalize", False):
        return Network(module.eval(), preprocess, [0], [1])
    return Network(module.eval(), preprocess, processor.image_mean, processor.image_std)
