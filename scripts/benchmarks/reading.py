"""The commands and the library, on each input."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import inputs
from .common import BUILT, TOOL, Command, Run, java, jdk, measure, print_table


@dataclass
class Job:
    # IN stands for the input's files.
    ours: str
    # A command of the JDK's `jfr`, or the name of another peer. Where the JDK lacks the job, it is the nearest.
    peer: str
    takes_many: bool = True
    # Larger inputs take the peer minutes, and are left out.
    most_megabytes: int = 2000
    # The inputs that it does not apply to.
    unfit: tuple[str, ...] = ()


SCRUB = "scrub --exclude-events jdk.ActiveSetting IN out.jfr"
JOBS = {
    "validate": Job("validate IN", "RecordingFile"),
    "summary": Job("summary IN", "summary IN"),
    "filter": Job("print --events jdk.CPULoad IN", "print --events jdk.CPULoad IN"),
    "print": Job("print IN", "print IN", most_megabytes=200),
    "json": Job("print --json --events ExecutionSample IN", "print --json --events ExecutionSample IN", most_megabytes=200),
    "metadata": Job("metadata IN", "metadata IN"),
    "view": Job("view hot-methods IN", "view hot-methods IN"),
    "query": Job("query SELECT_COUNT(*)_FROM_ExecutionSample_GROUP_BY_sampledThread IN", "view hot-methods IN"),
    "snapshot": Job("snapshot IN", "print IN", takes_many=False, most_megabytes=200),
    "dump": Job("dump IN", "summary IN", takes_many=False),
    "scrub": Job(SCRUB, SCRUB, takes_many=False),
    "secrets": Job("scrub --secrets IN out.jfr", SCRUB, takes_many=False),
    "repair": Job("repair IN --output out.jfr", SCRUB, takes_many=False),
    "slice": Job("slice --from 1ms IN --output out.jfr", SCRUB),
    "merge": Job("merge IN --output out.jfr", SCRUB),
    "disassemble": Job("disassemble --output . IN", "disassemble --output . IN", takes_many=False, unfit=("small", "javac")),
    "collapsed": Job("convert --to collapsed IN --output out", "JFRCONV -o collapsed IN out"),
    "flame": Job("flame IN --output out", "JFRCONV -o html IN out"),
    "pprof": Job("convert --to pprof IN --output out", "JFRCONV -o pb.gz IN out"),
    "otlp": Job("convert --to otlp IN --output out", "JFRCONV -o otlp IN out"),
    "firefox": Job("convert --to firefox IN --output out", "JFRCONV -o heatmap IN out"),
    "parquet": Job("convert --to parquet IN --output out", "RecordingFile"),
    "values": Job("decode values IN", "RecordingFile"),
    "serde": Job("decode serde IN", "RecordingFile"),
    "observer": Job("decode observer IN", "RecordingFile"),
    "observer-other": Job("decode observer IN", "PEER_DECODE IN"),
}


def spelt(words: str, files: list[Path]) -> Command:
    return [part for word in words.split() for part in (files if word == "IN" else [word.replace("_", " ")])]


def median(runs: list[Run]) -> Run:
    seconds = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == seconds)


@cache
def timed(command: tuple[str | Path, ...], runs: int) -> float | None:
    """A peer that takes seconds runs once, and serves every job that it is the peer of."""
    try:
        first = measure(list(command))
        return median([first, *(measure(list(command)) for _ in range(runs - 1 if first.seconds < 1.5 else 0))]).seconds
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return None


def theirs(peer: str, source: inputs.Input, runs: int) -> float | None:
    """A peer gets one plain file, unless it is a loop over a library. `gzip` unpacks that first if ours has to."""
    (program, _, rest), files = peer.partition(" "), source.files if len(source.files) > 1 else [source.plain]
    if program == "RecordingFile":
        command = [*java(), "Decode", *files]
    elif not program.isupper():
        command = [jdk() / "bin/jfr", *spelt(peer, [source.plain])]
    elif program in os.environ:
        command = [os.environ[program], *spelt(rest, files if program == "PEER_DECODE" else [source.plain])]
    else:
        return None
    seconds = timed(tuple(command), runs)
    unpacking = timed(("gzip", "--test", source.files[0]), runs) if source.files[0].suffix == ".gz" else 0
    return seconds and seconds + (unpacking or 0)


def ours(job: Job, source: inputs.Input) -> Run:
    words = spelt(job.ours, source.files)
    command = [BUILT / "examples/decode", *words[1:]] if words[0] == "decode" else [TOOL, *words]
    if not source.is_piped:
        return measure(command)
    with subprocess.Popen(["cat", source.plain], stdout=subprocess.PIPE) as feeder:
        return measure(command, feeder.stdout)


def cells(name: str, on: str, runs: int, alone: bool) -> list[str]:
    """The ratio, the milliseconds and the megabytes."""
    job, source = JOBS[name], inputs.named(on)
    is_too_large = source.plain.stat().st_size > job.most_megabytes * 1e6
    if on in job.unfit or (len(source.files) > 1 and not job.takes_many) or is_too_large:
        return ["", "", ""]
    try:
        own = median([ours(job, source) for _ in range(runs)])
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return ["failed"] * 3
    peer = None if alone else theirs(job.peer, source, runs)
    ratio = f"{peer / own.seconds:.{int(peer < 10 * own.seconds)}f}" if peer else ""
    print(f"{name} {on}: {own.seconds * 1000:.0f} ms, {own.cpu_seconds * 1000:.0f} of CPU, {own.megabytes} MB; {ratio or '?'}x", file=sys.stderr)
    return [ratio, f"{own.seconds * 1000:.0f}", str(own.megabytes)]


def run(jobs: list[str], names: list[str], runs: int, alone: bool) -> None:
    results = {(job, name): cells(job, name, runs, alone) for name in names for job in jobs}
    for nth, title in enumerate(["Times as fast", "Milliseconds", "Peak MB"]):
        rows = [[job, *(results[job, name][nth] for name in names)] for job in jobs]
        print_table([title, *(Path(name).stem for name in names)], rows)
