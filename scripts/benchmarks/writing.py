"""The writer beside the JVM's, by the times that their loops report."""

import statistics

from .common import BUILT, Command, java, measure, print_table

MODES = ["builder", "cloned", "clock", "serde", "known-stack", "new-stack"]


def run(runs: int) -> None:
    commands: dict[str, Command] = {mode: [BUILT / "examples/write", mode] for mode in MODES}
    commands["JVM"] = [*java(), "Commit"]
    rounds = [
        [float(measure([*command, "out.jfr"], keeps_output=True).printed) for command in commands.values()]
        for _ in range(runs)
    ]
    medians = dict(zip(commands, map(statistics.median, zip(*rounds))))
    rows = [[name, f"{each:.0f}", f"{1000 / each:.1f}", f"{medians['JVM'] / each:.1f}x"] for name, each in medians.items()]
    print_table(["Writing", "ns an event", "Million a second", "Ratio"], rows)
