"""Small JSON and XML files as one kind of tree, so that a fact is found however it is spelled or wrapped."""

import collections
import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from jaxphase.files import MAX_TABLE_BYTES, is_xml, read_bytes, read_head, read_text
from jaxphase.readers.blame import blaming

Node = dict[str, Any]
"""Keys have only lower-case letters and digits. XML's attributes and child elements are both keys."""
_EMPTY: tuple = (None, "", [], {})


@functools.lru_cache(4096)
def _key(name: str) -> str:
    return re.sub(r"\{.*\}|[^a-z0-9]", "", name.casefold())


def _tree(element: etree._Element) -> Any:
    if not len(element) and not element.attrib:
        return (element.text or "").strip()
    children = collections.defaultdict(list)
    for child in element.iterchildren(etree.Element):
        children[_key(child.tag)].append(_tree(child))
    node = {_key(name): value for name, value in element.items()}
    return node | {name: own if len(own) > 1 else own[0] for name, own in children.items()}


def read_xml(path: Path) -> etree._Element:
    with blaming(path):
        return etree.fromstring(read_bytes(path, MAX_TABLE_BYTES).lstrip())


def read_document(path: Path) -> Any:
    if is_xml(read_head(path, 256)):
        return _tree(read_xml(path))
    with blaming(path):
        return json.loads(read_text(path), object_pairs_hook=lambda pairs: {_key(key): value for key, value in pairs})


def nodes(tree: Any, *keys: str) -> Iterator[Node]:
    """Every node that has one of these keys, the outermost first."""
    waiting = collections.deque([tree])
    while waiting:
        node = waiting.popleft()
        if isinstance(node, dict):
            if any(key in node for key in keys):
                yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def holder(tree: Any, *keys: str) -> Node:
    """The outermost node that has one of these keys, or an empty one."""
    return next(nodes(tree, *keys), {})


def get(node: Any, *keys: str) -> Any:
    """The first of a node's own values that is not empty, or `None`."""
    values = map(node.get, keys) if isinstance(node, dict) else ()
    return next((value for value in values if value not in _EMPTY), None)


def find(tree: Any, *keys: str) -> Any:
    """`get`, at any depth."""
    return next((value for node in nodes(tree, *keys) if (value := get(node, *keys)) is not None), None)


def several(value: Any) -> list:
    """XML does not tell a list of one from its member."""
    return value if isinstance(value, list) else [] if value in _EMPTY else [value]


def text(value: Any) -> str:
    """An id or a word. JSON may give the id 7 as 7.0."""
    return (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    )


def number(value: Any) -> float | None:
    """`None` for anything that is not a number."""
    plain = text(value).replace(",", ".")
    return float(plain) if re.fullmatch(r"-?\d+(\.\d*)?", plain) else None
