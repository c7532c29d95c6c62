"""What the rule files tell the report about their outputs."""

import ast
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from specgate.provenance.fingerprint import SOURCE_ROOT, locate


@dataclass
class Section:
    """A part of the default target, and of the report."""

    title: str
    introduction: str
    results: Path
    outputs: list[str] = field(default_factory=list)
    contents: list[dict[str, str]] = field(default_factory=list)

    def add(self, paths: Iterable[str]) -> None:
        """Have these outputs built."""
        self.outputs += map(str, paths)

    def show(self, path: str, title: str = "", caption: str = "") -> None:
        """Put an output in the report: a PNG as a figure, Markdown as text, a page as a link."""
        output = Path(path).relative_to(self.results).as_posix()
        self.contents.append({"output": output, "title": title, "caption": caption})

    def as_json(self) -> dict[str, Any]:
        return {"title": self.title, "introduction": self.introduction, "contents": self.contents}


def page_templates(page: str) -> dict[str, Path]:
    """The files that a page is rendered from, so that an edit to one of them remakes it."""
    names = (page, "base.html", "parts.html", "style.css")
    return {(label := f"specgate/report/templates/{name}"): SOURCE_ROOT / label for name in names}


def caption_of(module: str) -> tuple[str, str]:
    """A figure's title and caption: the first line of its module's docstring, and the rest."""
    if (path := locate(module)) is None:
        sys.exit(f"specgate: a figure needs {module}, which does not exist")
    title, _, caption = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")
    return title, " ".join(caption.split())
