"""The pages' templates, which escape all that they are given."""

from pathlib import Path
from typing import Any

import jinja2

from jaxphase import __version__
from jaxphase.report.palette import TEAMS


def render(name: str, data: dict[str, Any], **values: Any) -> str:
    """One HTML document that needs no network. `data` goes to its script."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(name).render(data=data | {"teamColours": TEAMS}, version=__version__, **values)
