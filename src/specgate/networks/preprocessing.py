"""From an image to a network's input, by the model's own preprocessing.

An 8-bit image takes the usual way, through PIL. PIL has no deep colour, and would clip and round
what has been transformed, so any other image goes through the same steps as a float tensor.
"""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from specgate.aliases import Maps
from specgate.errors import UserError
from specgate.usercode import describe_error

Preprocess = Callable[[Any], Any]

LUMA = (0.299, 0.587, 0.114)  # as PIL makes grey


def white(dtype: np.dtype[Any]) -> int:
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def as_float(image: Maps) -> NDArray[np.float32]:
    """A copy of the image with white at 1."""
    return np.divide(image, white(image.dtype), dtype=np.float32)


def input_channels(module: torch.nn.Module) -> int:
    convolutions = (each for each in module.modules() if isinstance(each, torch.nn.Conv2d))
    return next((each.in_channels for each in convolutions), 3)


@dataclass
class Preprocessing:
    steps: Preprocess | None  # a function, torchvision's transforms or a processor of transformers
    channels: int = 3  # that the model takes
    for_tensors: bool = False  # a tensor skips the model's own steps, but not the caller's

    def __call__(self, image: Maps | torch.Tensor) -> torch.Tensor:
        """A (y, x, 1 or 3) image as a (channel, y, x) input."""
        try:
            if isinstance(image, torch.Tensor):
                return self._from_tensor(image.clone()) if self.for_tensors else image
            if image.dtype == np.uint8 and self._takes_pil:
                return self._from_pil(image)
            if self._takes_pil and (fault := self._fault_with_floats):
                raise UserError(
                    f"the preprocessing {fault}, and so takes 8-bit images only; give a "
                    "`preprocess` that also takes a (C, H, W) tensor with white at 1"
                )
            return self._from_floats(as_float(image))
        except UserError:
            raise
        except Exception as error:
            size = "×".join(map(str, image.shape))
            raise UserError(
                f"on an image of {size}, the preprocessing raised {describe_error(error)}"
            ) from error

    @cached_property
    def _takes_pil(self) -> bool:
        try:
            self._from_pil(_ramps())
        except Exception:
            return False
        return True

    @cached_property
    def _fault_with_floats(self) -> str:
        """A function may accept a tensor and misread it, say by dividing by 255 again."""
        usual = self._from_pil(_ramps()).float()
        try:
            deep = self._from_floats(as_float(_ramps()))
        except Exception as error:
            return f"raised {describe_error(error)} on a tensor"
        same = deep.shape == usual.shape and (deep - usual).abs().mean() <= 0.05 * usual.std()
        return "" if same else "treats a tensor and a PIL image of one picture differently"

    def _from_pil(self, image: Maps) -> torch.Tensor:
        picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        return self._apply(picture.convert("L" if self.channels == 1 else "RGB"))

    def _from_floats(self, image: NDArray[np.float32]) -> torch.Tensor:
        x = torch.from_numpy(image).permute(2, 0, 1)
        if self.channels == 1 and len(x) == 3:
            x = torch.tensordot(torch.tensor(LUMA), x, 1)[None]
        x = x.expand(1 if self.channels == 1 else 3, -1, -1).contiguous()
        return x if self.steps is None else self._from_tensor(x)

    def _from_tensor(self, x: torch.Tensor) -> torch.Tensor:
        scale = 255.0 if x.is_floating_point() else 1.0
        # On the scale of 8 bits, a processor's own rescaling and a padding's colour stay right.
        if self._is_processor:
            return self._apply(scale * x, input_data_format="channels_first")
        steps = getattr(self.steps, "transforms", [])
        if not any(map(_makes_tensor, steps)):
            return self._apply(x)
        x = scale * x
        for step in steps:
            x = x / 255 if _makes_tensor(step) else _on_tensor(step, x)
        return x

    @property
    def _is_processor(self) -> bool:
        return hasattr(self.steps, "model_input_names")

    def _apply(self, image: Any, **options: Any) -> torch.Tensor:
        steps: Any = self.steps
        found = (
            steps(images=image, return_tensors="pt", **options)
            if self._is_processor
            else steps(image)
        )
        found = found["pixel_values"] if isinstance(found, Mapping) else found
        if not isinstance(found, torch.Tensor):
            raise TypeError(f"it should return a tensor, not {type(found).__name__}")
        return found[0] if found.ndim == 4 and len(found) == 1 else found


def _makes_tensor(step: object) -> bool:
    return type(step).__name__ in ("ToTensor", "MaybeToTensor")


def _on_tensor(step: Any, x: torch.Tensor) -> torch.Tensor:
    """A step that pads with a colour runs on each channel, as a tensor takes only a number."""
    if not isinstance(colour := getattr(step, "fill", None), tuple | list):
        return step(x)
    planes, step = [], copy.copy(step)
    for plane, value in zip(x, colour, strict=True):
        step.fill = value
        planes.append(step(plane[None]))
    return torch.cat(planes)


def _ramps() -> Maps:
    """A picture so smooth that all ways of resizing agree on it."""
    y, x = np.mgrid[:256, :320]
    return np.stack([y, x * 0.75, 255 - (x + y) * 0.4], axis=-1).astype(np.uint8)
