"""What every page shares: the templates, embedded figures, and each output's lineage."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from specgate.provenance.records import Record
from specgate.report.rule_graph import rule_graph_svg, rule_parents


def render(
    template: str,
    page: Path,
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    **context: Any,
) -> None:
    """Write one self-contained page. `files` holds the templates; all values are escaped."""
    sources = {label: path.read_text(encoding="utf-8") for label, path in files.items()}
    environment = Environment(
        loader=DictLoader(sources),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    markdown = MarkdownIt("js-default")  # with tables, and without raw HTML
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.filters |= {
        "anchor": lambda output: "o" + hashlib.sha256(output.encode()).hexdigest()[:10],
        "png": lambda output: (
            "data:image/png;base64," + base64.b64encode((root / output).read_bytes()).decode()
        ),
        "markdown": lambda output: Markup(
            markdown.render((root / output).read_text(encoding="utf-8"))
            .replace("<table>", '<div class="wide"><table>')
            .replace("</table>", "</table></div>")
        ),
    }
    environment.globals |= {
        "records": records,
        "rule_graph": Markup(rule_graph_svg(rule_parents(records))),
    }
    text = environment.get_template(template).render(context)
    page.write_text(text, encoding="utf-8", errors="backslashreplace")
