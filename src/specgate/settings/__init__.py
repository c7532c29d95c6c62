"""The config as a validated model. It imports pydantic only, so the workflow parses quickly."""

from specgate.settings.model import Settings, changed_keys, validate

__all__ = ["Settings", "changed_keys", "validate"]
