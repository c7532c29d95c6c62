"""Put the weights in a file into a module. The file is never run as code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from specgate.errors import UserError, describe_error

# Where training scripts keep the weights, beside the optimizer's state.
CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")
# What DataParallel, torch.compile and a Lightning module put before each name.
WRAPPERS = ("module.", "_orig_mod.", "model.")


def load_weights(module: torch.nn.Module, path: Path) -> None:
    """Every weight of the module must be in the file, and every weight in the file be used."""
    state = _read(path)
    wanted = module.state_dict(keep_vars=True)
    while not state.keys() & wanted.keys():
        shared = (each for each in WRAPPERS if all(key.startswith(each) for key in state))
        if not (prefix := next(shared, "")):
            break
        state = {key.removeprefix(prefix): value for key, value in state.items()}
    try:
        missing, unused = module.load_state_dict(state, strict=False)
    except RuntimeError as error:
        reason = str(error).splitlines()[-1].strip()
        raise UserError(f"the weights in {path.name!r} do not fit the model: {reason}") from error
    # safetensors saves a weight that two layers share under one of its names.
    loaded = {id(wanted[key]) for key in state if key in wanted}
    if missing := [key for key in missing if id(wanted.get(key)) not in loaded]:
        has = f"; it has {unused[0]}, which the model lacks" if unused else ""
        raise UserError(f"{path.name!r} has no weights for {_some(missing)}{has}")
    if unused:
        raise UserError(f"the model has no place for {_some(unused)} in {path.name!r}")


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"the weights' file {str(path)!r} does not exist")
    try:
        if path.suffix.lower() == ".safetensors":
            state: Any = load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:
        # PyTorch's own message advises a way of loading that would run the file as code.
        refused = "weights_only" in str(error)
        reason = "it holds more than tensors, or is damaged" if refused else describe_error(error)
        raise UserError(
            f"cannot read the weights in {path.name!r} ({reason}); "
            "save them with torch.save(model.state_dict(), FILE), or as safetensors"
        ) from error
    if isinstance(state, Mapping):
        inner = (state[key] for key in CHECKPOINT_KEYS if isinstance(state.get(key), Mapping))
        state = next(inner, state)
    if not isinstance(state, Mapping) or not state or not all(isinstance(k, str) for k in state):
        raise UserError(f"{path.name!r} holds no state_dict, which names each weight")
    return dict(state)


def _some(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if names[1:] else "")
