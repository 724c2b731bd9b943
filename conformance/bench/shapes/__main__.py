"""Time deltactl beside delta-rs, Polars and DuckDB on tables of many shapes. The method is in measure.py."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from growth import compare_sizes
from job import Catalog
from measure import Comparison, parse_arguments
from report import Result, summary_of, table_of
from runner import runner_for

from shapes.drawn import drawn_shapes
from shapes.jobs import jobs_in
from shapes.named import named_shapes
from shapes.workload import Shape, prepare

Suite = Callable[[float], list[Shape]]  # given the scale of columns


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="shapes", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="where the tables are made and kept")
    suites = parser.add_mutually_exclusive_group(required=True)
    suites.add_argument("--named", action="store_true", help="run the named shapes")
    suites.add_argument("--seeds", nargs="+", type=int, metavar="SEED", help="run the two tables that each seed draws")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--column-scale", type=float, default=1, help="multiplies the columns")
    parser.add_argument(
        "--tenfold", choices=["rows", "columns"], help="time deltactl alone, at this scale and with ten times as many"
    )
    return parse_arguments(parser)


def make_data(name: str, suite: Suite, rows: float, columns: float, comparison: Comparison) -> tuple[Path, Catalog]:
    """Makes the tables of the selected jobs, unless they are there."""
    suffix = "" if rows == columns == 1 else f"-rows-{rows:g}-columns-{columns:g}"
    data = comparison.args.data.resolve() / f"{name}{suffix}"
    for shape in suite(columns):
        if any(map(comparison.selects, shape.jobs)):
            print(f"{shape.name}: {prepare(shape, rows, data, comparison.args.deltactl).description}")
    return data, partial(jobs_in, data)


def check_growth(name: str, suite: Suite, comparison: Comparison) -> None:
    args = comparison.args
    rows, columns = (10, 1) if args.tenfold == "rows" else (1, 10)
    small = make_data(name, suite, args.scale, args.column_scale, comparison)
    large = make_data(name, suite, args.scale * rows, args.column_scale * columns, comparison)
    with runner_for(*small, args.scratch) as before, runner_for(*large, args.scratch) as after:
        names = list(filter(comparison.selects, before.jobs))
        if missing := [job for job in names if job not in after.jobs]:
            raise SystemExit(f"{', '.join(missing)}: not drawn at both sizes; give a --column-scale of at least 1")
        outgrown = compare_sizes(before, after, args.deltactl, names, args.runs)
    comparison.failures += [f"{job}: over a limit with ten times the {args.tenfold}" for job in outgrown]


def main() -> None:
    args = arguments()
    comparison = Comparison(args)
    suites: dict[str, Suite] = {f"seed-{seed}": partial(drawn_shapes, seed) for seed in args.seeds or []}
    everything: list[Result] = []
    for name, suite in (suites or {"named": named_shapes}).items():
        if args.tenfold:
            check_growth(name, suite, comparison)
        elif results := comparison.run(*make_data(name, suite, args.scale, args.column_scale, comparison)):
            print(f"\n{table_of(results)}\n\n{summary_of(results)}\n")
            everything += results
    if len(suites) > 1 and everything:
        print(f"All seeds. {summary_of(everything)}")
    comparison.finish()


if __name__ == "__main__":
    main()
