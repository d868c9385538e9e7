"""The templates of styles and reports. Whatever is filled in is escaped, so users' text stays text."""

from collections.abc import Sequence
from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("uavphen.results"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _hex(colour: Sequence[int]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


_TEMPLATES.filters["hex"] = _hex
_TEMPLATES.globals["zip"] = zip


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
