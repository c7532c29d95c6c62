"""Pretrained models of timm and of transformers, with their own preprocessing.

Neither library is allowed to run code that comes with a model.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from specgate.errors import UserError
from specgate.modules import input_channels
from specgate.networks.preprocessing import Preprocess
from specgate.state import shared


def from_folder(folder: Path) -> torch.nn.Module:
    if _is_timms(folder / "config.json"):
        return _from_timm(f"local-dir:{folder}")
    return _from_transformers(str(folder), None)


def from_hub(repository: str, commit: str) -> torch.nn.Module:
    from huggingface_hub import hf_hub_download

    if _is_timms(Path(hf_hub_download(repository, "config.json", revision=commit))):
        return _from_timm(f"hf-hub:{repository}@{commit}")
    return _from_transformers(repository, commit)


def own_preprocessing(module: torch.nn.Module, commit: str | None = None) -> Preprocess | None:
    """The preprocessing that a model of timm or transformers names. Any other has none."""
    if getattr(module, "pretrained_cfg", None):
        import timm

        data: Any = timm.data  # which declares no exports
        config = data.resolve_model_data_config(module)
        # A model that was built for another size than its weights' says so only here.
        size = getattr(getattr(module, "patch_embed", None), "img_size", None)
        if isinstance(size, tuple | list) and not getattr(module, "dynamic_img_size", False):
            config["input_size"] = (config["input_size"][0], *size)
        if input_channels(module) == 1:  # timm adapts the weights to grey, but not these
            config |= {key: [fmean(config[key])] for key in ("mean", "std")}
        return data.create_transform(**config)
    if name := getattr(module, "name_or_path", ""):
        commit = commit or getattr(getattr(module, "config", None), "_commit_hash", None)
        with _transformers() as library:
            return library.AutoImageProcessor.from_pretrained(
                name, revision=commit, trust_remote_code=False
            )
    return None


class ImageTower(torch.nn.Module):
    """The half of a model such as CLIP or SigLIP that takes images. Its layers keep their names."""

    def __init__(self, whole: Any) -> None:
        super().__init__()
        self.training = whole.training
        self.vision_model = whole.vision_model
        self.visual_projection = getattr(whole, "visual_projection", None)

    def forward(self, images: torch.Tensor) -> Any:
        output = self.vision_model(images)
        return self.visual_projection(output.pooler_output) if self.visual_projection else output


def for_images(module: torch.nn.Module) -> torch.nn.Module:
    """The module itself, unless it also needs text."""
    has_text = hasattr(getattr(module, "config", None), "vision_config")
    return ImageTower(module) if has_text and hasattr(module, "vision_model") else module


def _is_timms(config: Path) -> bool:
    return "architecture" in json.loads(config.read_bytes())


def _from_timm(name: str) -> torch.nn.Module:
    import timm

    return timm.create_model(name, pretrained=True).eval()


def _from_transformers(name: str, commit: str | None) -> torch.nn.Module:
    with _transformers() as library:
        module, found = library.AutoModel.from_pretrained(
            name,
            revision=commit,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
    tower = for_images(module)
    if tower is module and module.main_input_name != "pixel_values":
        raise UserError(f"{name!r} is no model of images: it takes {module.main_input_name}")
    missing = sorted(tower.state_dict().keys() & found["missing_keys"])
    # A classifier's checkpoint lacks the pooler, which comes after every map.
    if needed := [key for key in missing if not key.startswith("pooler.")]:
        raise ValueError(f"it has no weights for {needed[0]}")
    if missing:
        module.pooler = None  # its random weights would change the model's hash
    if module.config.model_type == "vit_mae":
        module.embeddings.random_masking = _keep_in_order
    return module.eval()


def _keep_in_order(tokens: torch.Tensor, noise: object = None) -> tuple[torch.Tensor, ...]:
    """In place of a masked autoencoder's masking, which shuffles even where it drops nothing."""
    order = torch.arange(tokens.shape[1], device=tokens.device).expand(tokens.shape[:2])
    return tokens, torch.zeros_like(order), order


@shared
@contextmanager
def _transformers() -> Iterator[Any]:
    """The library, without its progress bars and its table of the weights that go unused."""
    import transformers  # slow, and timm's models do without it

    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.set_tqdm_hook(_without_bar)
    logging.set_verbosity_error()
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(bars)


def _without_bar(make: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    return make(*arguments, **options | {"disable": True})
