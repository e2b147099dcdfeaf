"""python -m benchmarks.peers [PART ...]

Needs mvn, for the peers' jars: a peer that it cannot fetch is left out. TPC-DS needs SAB_CORPUS,
and the real Atlas SAB_ATLAS_URL or SAB_ATLAS_MODELS. Exits with 1 if a target is missed.
"""

import sys
import time
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import click

from benchmarks.peers import accuracy, contenders, freshness, peers, short_job, wall, workloads

PARTS = {
    "workloads": workloads,
    "wall": wall,
    "short-job": short_job,
    "freshness": freshness,
    "accuracy": accuracy,
}
_COUNT = click.IntRange(1)
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def _holding_jars(_context, _option, folder):
    if folder and not any(folder.glob("*.jar")):
        raise click.BadParameter(f"{folder} holds no jar.")
    return folder


def _jars_option(peer):
    text = f"A folder with {peer}'s jars and those that they need, in place of its release."
    return click.option(f"--{peer.lower()}-jars", type=_FOLDER, callback=_holding_jars, help=text)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--workload",
    "workloads",
    multiple=True,
    default=workloads.NAMES,
    type=click.Choice(workloads.NAMES),
)
@click.option(
    "--mode",
    "modes",
    multiple=True,
    default=list(contenders.MODES),
    type=click.Choice(list(contenders.MODES)),
    help="Of ours, for the workloads and the short job.",
)
@click.option("--peer", "names", multiple=True, default=peers.NAMES, type=click.Choice(peers.NAMES))
@_jars_option(peers.SPLINE)
@_jars_option(peers.KYUUBI)
@click.option(
    "--scale",
    default=1.0,
    type=click.FloatRange(0, min_open=True),
    help="Of each workload's size, and of the corpus.",
)
@click.option("--rounds", default=1, type=_COUNT, help="Of each workload.")
@click.option("--pairs", default=60, type=_COUNT, help="Of blocks, for our wall time.")
@click.option("--peer-pairs", default=20, type=_COUNT, help="The same for each peer.")
@click.option("--block", default=10, type=_COUNT, help="Inserts in one of those blocks.")
@click.option("--launches", default=3, type=_COUNT, help="Of the short job, for each listener.")
@click.option("--java-options", default=contenders.JAVA_OPTIONS, help="For every driver.")
@click.option("--verbose", is_flag=True, help="List each wrong edge.")
def main(parts, modes, names, spline_jars, kyuubi_jars, **options):
    folders = {peers.SPLINE: spline_jars, peers.KYUUBI: kyuubi_jars}
    # Fetched once, by the first part that compares.
    options["peers"] = cache(partial(peers.available, dict.fromkeys(names), folders))
    options["ours"] = [contenders.MODES[mode] for mode in dict.fromkeys(modes)]
    met = []
    for part in parts or PARTS:
        start = time.monotonic()
        met += PARTS[part].compare(SimpleNamespace(**options))
        print(f"({part} took {time.monotonic() - start:.0f} s)", flush=True)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
