"""Times applications on Tuff and its peers, warm. docs/performance.md has the method."""

import argparse
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from workloads import HEADLINE, LIMITS, WORKLOADS, Time
from workshop import CheckError, Command, Workshop, on_peer

# Each round's time, by what was measured and then by driver.
Rounds = dict[str, dict[str, list[Time]]]


def race(workshop: Workshop, application: str, drivers: dict[str, Command], rounds: int) -> Rounds:
    """The drivers take turns, and each round starts with another. A peer that fails is left out."""
    workshop.begin(f"{application}-race")
    times: Rounds = defaultdict(lambda: defaultdict(list))
    names = list(drivers)
    for _ in range(rounds):
        for name in names.copy():
            try:
                for what, time in WORKLOADS[application](workshop, drivers[name]).items():
                    times[what][name].append(time)
            except CheckError as failure:
                if name == "Tuff":
                    sys.exit(f"{application}: {failure}; see {workshop.log}")
                print(f"{name} does not run {application}: {failure}", flush=True)
                names.remove(name)
        names.append(names.pop(0))
        for what, time in LIMITS[application](workshop).items() if application in LIMITS else []:
            times[what]["CPU back end"].append(time)
    return times


def median(times: list[Time]) -> Time:
    return Time(*(statistics.median(column) for column in zip(*times, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuff", type=Path, required=True, help="the tuff command")
    parser.add_argument("--folder", type=Path, required=True, help="where applications and logs are kept")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=MANIFEST", help="another driver")
    parser.add_argument("--rounds", type=int, default=3, help="how often each driver runs (default: 3)")
    parser.add_argument("applications", nargs="*", help=f"any of: {' '.join(WORKLOADS)} (default: all)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.applications if name not in WORKLOADS]:
        parser.error(f"there is no application {unknown[0]!r}; there are: {' '.join(WORKLOADS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    peers = {name: on_peer(Path(manifest)) for name, manifest in (peer.split("=", 1) for peer in arguments.peer)}
    headline: dict[str, list[Time]] = defaultdict(list)
    print("Milliseconds and ratios, as wall time / CPU time. Above 1, Tuff is faster.")
    with Workshop(arguments.tuff, arguments.folder, None) as workshop:
        for application in arguments.applications or WORKLOADS:
            for what, times in race(
                workshop, application, {"Tuff": workshop.on_tuff, **peers}, arguments.rounds
            ).items():
                ours = median(times.pop("Tuff"))
                row = f"{what:24} Tuff {ours.wall:8.2f} /{ours.cpu:8.2f}"
                for name, theirs in times.items():
                    ratio = Time(*(their / our for their, our in zip(median(theirs), ours, strict=True)))
                    row += f"    {name} {ratio.wall:5.2f}x /{ratio.cpu:5.2f}x"
                    if what in HEADLINE and name in peers:
                        headline[name].append(ratio)
                print(row, flush=True)
    for name, ratios in headline.items():
        wall, cpu = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
        print(f"Against {name}, the geometric mean of {len(ratios)} is {wall:.2f}x / {cpu:.2f}x.")


if __name__ == "__main__":
    main()
