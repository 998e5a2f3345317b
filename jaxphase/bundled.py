"""The configs, recipes, taxonomies and models that ship with jaxphase."""

from pathlib import Path

from jaxphase.errors import InputError
from jaxphase.files import local_path


def bundled(folder: str) -> dict[str, Path]:
    """The entries of a folder that ships with jaxphase, by name. A wheel has it inside the package, a clone beside."""
    package = Path(__file__).parent
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    return {path.stem: path for path in sorted(home.iterdir()) if path.is_dir() or path.suffix == ".yaml"}


def locate(name: str | Path, folder: str, what: str) -> Path:
    """The YAML file at the path `name`, or else the bundled one of that name."""
    if (path := local_path(name)).is_file():
        return path
    choices = bundled(folder)
    if str(name) not in choices:
        raise InputError(f"{name}: no such file, and no bundled {what} ({', '.join(choices)})")
    return choices[str(name)]
