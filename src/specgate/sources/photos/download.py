"""Obtain the photographs from their URLs."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pooch
import requests

from specgate.errors import UserError


def download(
    originals: list[Path], images: Mapping[str, Mapping[str, str]], timeout: float, retries: int
) -> None:
    """Fetch each photograph. A wrong file is never kept, so the next run tries again."""
    over_http = pooch.HTTPDownloader(timeout=timeout)

    def fetch(*arguments: Any) -> None:
        # A transfer that breaks off goes on to the hash check, which reports both hashes.
        with suppress(requests.exceptions.ChunkedEncodingError):
            over_http(*arguments)

    for original in originals:
        name, image = original.stem, images[original.stem]
        store = pooch.Pooch(
            original.parent,
            base_url="",
            registry={original.name: image["sha256"]},
            urls={original.name: image["url"]},
            retry_if_failed=retries,
        )
        try:
            store.fetch(original.name, downloader=fetch)
        except requests.RequestException as error:
            raise UserError(f"cannot download {name} from {image['url']}: {error}") from None
        except ValueError as mismatch:
            raise UserError(f"the photograph {name} is refused: {mismatch}") from None
