"""`gpulab bench`: run the benchmarks, record the lessons' sweeps, or measure a card."""

import argparse
from pathlib import Path

from gpulab.benchmarks import card, peers, suite
from gpulab.lessons.record import record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(suite.USUAL)} (all by default), or {' or '.join(suite.WITH_OWN_TABLE)}",
    )
    parser.add_argument(
        "--quick", action="store_true", help="the smallest sizes, whatever the device's speed"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures, and a chart")
    parser.add_argument(
        "--peers", metavar="LIST", help=f"some of {','.join(peers.PEERS)}; by default all installed"
    )
    parser.add_argument(
        "--record",
        type=Path,
        metavar="DIR",
        help="instead, record the lessons' sweeps (or those named) into DIR",
    )
    parser.add_argument(
        "--card", type=Path, metavar="FILE", help="instead, measure this GPU for gl.estimate"
    )


def run(args: argparse.Namespace) -> int:
    suite.hold_clocks()
    if args.card:
        return card.run(args.card, args.quick)
    if args.record:
        return record(args.record, args.names, args.quick)
    peer_names = None if args.peers is None else list(filter(None, args.peers.split(",")))
    return suite.run(args.names, args.quick, peer_names, args.json)
