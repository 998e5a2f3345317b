"""Public data sets by name. Each is a YAML file in `data_prep/`."""

from pathlib import Path

from jaxphase.bundled import locate
from jaxphase.errors import InputError
from jaxphase.files import MAX_TRACKING_BYTES
from jaxphase.outputs import cache_folder, write_text
from jaxphase.ownership import sha256
from jaxphase.readers.finding import find_sources, is_archive, unpacked
from jaxphase.readers.recognise import UNKNOWN, kinds_of, recognise, visible
from jaxphase.readers.source import Source
from jaxphase.settings import Settings, read_yaml

TIMEOUT_SECONDS = 60


class Recipe(Settings):
    name: str
    credit: str
    licence: str
    page: str
    url: str | None = None
    """Where the files are. Without it, users bring their own copy."""
    files: tuple[str, ...] = ()
    """Each match's files under `url`, with `{id}` for the match. Without them, any match folders in the copy."""
    matches: dict[str, tuple[str, ...] | None] = {}  # noqa: RUF012
    """Ids, each with its files if they differ from `files`."""
    sha256: dict[str, str] = {}  # noqa: RUF012
    labels: str = "auto"
    periods: tuple[int, ...] = ()
    """Those that are kept, if not all."""
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()


def load_recipe(name: str | Path) -> Recipe:
    path = locate(name, "data_prep", "recipe")
    return Recipe.checked({"name": path.stem} | read_yaml(path), path)


class _SizeLimit:
    """Stops a download that passes the limit. pooch takes it for a progress bar."""

    def __init__(self) -> None:
        self.total = self.received = 0

    def update(self, size: int) -> None:
        self.received += size
        if max(self.total, self.received) > MAX_TRACKING_BYTES:
            raise OSError(f"larger than the limit of {MAX_TRACKING_BYTES >> 20} MB")

    def reset(self) -> None:
        self.received = 0

    close = reset


def download(url: str, path: Path, expected: str | None = None) -> Path:
    """Fetch a file unless it is there and still has the checksum that it had when it was fetched."""
    import pooch

    receipt = path.with_name(f".{path.name}.sha256")
    if path.is_file() and receipt.is_file() and sha256(path) == (expected or receipt.read_text()):
        return path
    if not url.startswith(("https://", "http://")):
        raise InputError(f"{url}: only http and https addresses are fetched")
    path.unlink(missing_ok=True)
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=_SizeLimit(), chunk_size=1 << 20, timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(url, expected, path.name, path.parent, downloader=downloader)
    except OSError as error:
        raise InputError(f"{url}: download failed ({error}); with a local copy, pass --files") from error
    except ValueError as error:
        raise InputError(f"{url}: the download's checksum is not the recipe's") from error
    if (kind := kinds_of(path)[0]).startswith("?/") and kind != UNKNOWN:
        path.unlink()
        raise InputError(f"{url}: the download {kind[2:]}")
    write_text(receipt, sha256(path))
    return path


def recipe_sources(recipe: Recipe, local: Path | None) -> tuple[list[Source], list[str]]:
    """The recipe's matches, from the copy at `local` or else from its host, and why any could not be had."""
    if local is None and recipe.url is None:
        raise InputError(f"{recipe.name}: get the files from {recipe.page}, then pass their folder with --files")
    if local is not None:
        local = unpacked(local) if is_archive(local) else local
        if not local.is_dir():
            raise InputError(f"{local}: no such folder")
        if not recipe.matches:
            found = find_sources(local)
            return found.sources, found.failures
    present = sorted(path for path in local.rglob("*") if path.is_file()) if local else []
    sources, failures = [], []
    for id, own in recipe.matches.items():
        names = [name.replace("{id}", id) for name in own or recipe.files]
        if local:
            endings = [(name, Path(name).name) if _distinct(names) else (name,) for name in names]
            paths = [path for ending in endings for path in [p for p in present if _is(p, ending)][:1]]
        else:
            home = cache_folder() / "downloads" / Path(recipe.name).name / Path(id).name
            try:
                kept = 1 if _distinct(names) else 2  # how many of the last parts of a name tell the files apart
                targets = [
                    home.joinpath(*(part for part in Path(name).parts[-kept:] if part not in ("..", "/")))
                    for name in names
                ]
                paths = [download(f"{recipe.url}/{n}", to, recipe.sha256.get(n)) for n, to in zip(names, targets)]
            except InputError as error:
                failures.append(str(error))
                continue
        if paths:
            # In a folder of the match's own, the user's labels, events and settings count too.
            own_folder = local and {path.parent.name for path in paths} == {id}
            beside = [path for path in visible(paths[0].parent) if path.is_file()] if own_folder else []
            sources.append(Source(id, f"{paths[0].parent} (match {id})", recognise(beside or paths)))
    if not sources:
        raise InputError(failures[0] if failures else f"{local}: has none of the files of the recipe '{recipe.name}'")
    return sources, failures


def _distinct(names: list[str]) -> bool:
    """Whether the files can be told apart without their folders."""
    return len({Path(name).name for name in names}) == len(names)


def _is(path: Path, endings: tuple[str, ...]) -> bool:
    whole = path.as_posix().casefold()
    plain = whole.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")
    return any(text.endswith(f"/{ending.casefold()}") for text in (whole, plain) for ending in endings)
