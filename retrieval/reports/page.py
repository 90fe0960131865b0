"""Pages from the templates in this package.

Every value is escaped, and made printable, so any label or file name stays text. A page extends
`base.html` and may import `parts.html`. Two filters serve pictures: `data_uri` takes a PNG's
bytes, and `svg` takes what `retrieval.pictures` drew and leaves it unescaped.
"""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from indexer.drawing.printable import printable
from indexer.drawing.svg import data_uri
from retrieval.search.results import MEANINGS


def render(template_name: str, **context: Any) -> str:
    """Fill a template. `render("style.css")` is the stylesheet by itself."""
    return _environment().get_template(template_name).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("retrieval.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_uri": data_uri, "svg": Markup}
    environment.globals["meanings"] = MEANINGS
    return environment


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) else printable(str(value))
