"""python -m bench [CASE ...] [--json FILE] [--chart FILE]"""

import argparse
import fnmatch
import sys
from pathlib import Path

from bench.cases import CASES
from bench.formats import FORMATS
from bench.output import results_chart, results_table
from bench.runner import NotInstalled, Row, SideFailed, compare, machine
from jaxphase.outputs import write_json


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench", description="Time jaxphase beside its peers.")
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"'all', 'read', a pattern with *, or any of: {', '.join(CASES)}"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rows here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios here, as PNG")
    parser.add_argument("--peer", action="append", help="only this peer or setting, such as 'pyg eager'; repeatable")
    parser.add_argument("--precision", choices=("float32", "bfloat16"), default="float32")
    options = parser.parse_args()
    names = [] if options.cases else [name for name in CASES if CASES[name].default]
    for pattern in options.cases:
        named = {"all": ["*"], "read": [f"read-{format}{end}" for format in FORMATS for end in ("", "-gz")]}
        if not (matching := [name for own in named.get(pattern, [pattern]) for name in fnmatch.filter(CASES, own)]):
            parser.error(f"no case '{pattern}'; choose from {', '.join(CASES)}")
        names += matching

    setting, failed = machine(options.precision), False
    rows: list[Row] = []
    for name in names:
        print(f"{name} ...", file=sys.stderr)
        try:
            rows += compare(name, CASES[name], setting, options.peer)
        except NotInstalled as missing:
            print(f"{name}: left out, since {missing}", file=sys.stderr)
        except SideFailed as failure:
            print(f"error: {name}: {failure}", file=sys.stderr)
            failed = True
        if options.json:
            write_json(options.json, rows)
    print(f"{setting['hardware']}, {setting['matrix_gflops']:.0f} GFLOP/s in {options.precision} matrix products.")
    print(f"Medians ± half the interquartile range; pairs are ours / the peer's.\n\n{results_table(rows)}")
    if options.chart:
        results_chart(rows).savefig(options.chart)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
