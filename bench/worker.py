"""One side of one case, in this process: `python -m bench.worker FUNCTION ARGUMENTS_AS_JSON [--peer]`."""

import importlib
import inspect
import json
import os
import sys
from pathlib import Path

from bench.workload import Workload
from jaxphase.backend.runtime import tune_jax

MISSING_PEER = 3


def main(name: str, arguments: dict, peer: bool) -> object:
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"  # so that compile times are real
    if not peer:  # it would replace the allocator settings that a peer is started with
        tune_jax()
    module, _, attribute = name.rpartition(".")
    function, path = getattr(importlib.import_module(f"bench.{module}"), attribute), arguments.pop("workload", None)
    if "precision" not in (wanted := inspect.signature(function).parameters):
        arguments.pop("precision", None)
    if "workload" in wanted:
        arguments["workload"] = Workload.load(Path(path))
    result = function(**arguments)
    if isinstance(result, Workload):
        result.save(Path(path))
        return None
    return result


if __name__ == "__main__":
    try:
        print(f"\n{json.dumps(main(sys.argv[1], json.loads(sys.argv[2]), '--peer' in sys.argv[3:]))}")
    except ModuleNotFoundError as error:
        print(f"\n{error.name} is not installed")
        sys.exit(MISSING_PEER)
