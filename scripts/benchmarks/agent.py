"""What the agent costs, beside async-profiler at the same settings.

A mode's cost is the CPU time of the whole process, less that without an agent. The three take turns. `churn` takes 20
minutes. AGENT may name another build of ours.
"""

import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .common import ROOT, WORK, Command, agent_library, java, jdk, measure, output, peer


@dataclass
class Mode:
    program: str
    ours: str
    peer: str


MODES = {
    "start": Mode("Hello", "cpu=10ms", "event=cpu,interval=10ms"),
    "cpu": Mode("Work compute", "cpu=250us", "event=cpu,interval=250us"),
    "wall": Mode("ManyThreads 8", "wall=50ms", "wall=50ms"),
    "alloc": Mode("Work allocate", "memory=512k:a,allocrate=1000000", "alloc=512k"),
    "live": Mode("Work allocate", "memory=512k:l,allocrate=1000000", "alloc=512k,live"),
    "lock": Mode("Work contend", "lock=10us", "lock=10us"),
    "nativemem": Mode("Work malloc", "nativemem=512k", "nativemem=512k"),
}


@cache
def helper() -> Path:
    include, library = jdk() / "include", WORK / "helper.so"
    output("cc", "-O2", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", "-o", library, ROOT / "testdata/native/helper.c")
    return library


def command(agent: str | Path | None, options: str, program: str, *flags: str) -> Command:
    loading = [f"-agentpath:{agent}=start,{options},file={WORK}/out.jfr"] if agent else []
    return [*java(), f"-Dhelper={helper()}", *flags, *loading, *program.split()]


def printed(words: Command) -> str:
    return measure(words, keeps_output=True).printed


def figure(text: str, name: str) -> float:
    match = re.search(rf"{name}[=:]\s*([\d.]+)", text)
    if not match:
        raise SystemExit(f"no {name} in {text}")
    return float(match[1])


def mode(name: str, runs: int) -> None:
    job = MODES[name]
    agents = [(None, ""), (agent_library(), job.ours), (peer("PEER_AGENT"), job.peer)]
    heap = ["-Xms256m", "-Xmx256m"]
    rounds = [[measure(command(agent, options, job.program, *heap)).cpu_seconds for agent, options in agents] for _ in range(runs)]
    plain, ours, theirs = (1000 * statistics.median(times) for times in zip(*rounds))
    print(f"| {name} | `{job.ours}` | {plain:.0f} | {ours - plain:+.0f} | {theirs - plain:+.0f} |", flush=True)


def scope() -> None:
    text = printed(command(agent_library(), "cpu=10ms", "Work scopes"))
    clocks, event, ours, context = (figure(text, name) for name in ("clocks", "jdk", "scope", "context"))
    print(f"Two CPU clock reads {clocks:.0f} ns; JDK event {event - clocks:+.0f}; scope {ours - clocks:+.0f}; context alone {context:.0f}")


def classes() -> None:
    agents = [None, agent_library(), peer("PEER_AGENT")]
    heap = ["-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    commands = (command(agent, "interval=10ms", "ManyClasses 150000", *heap) for agent in agents)
    plain, ours, theirs = (figure(printed(words), "VmRSS") / 1024 for words in commands)
    print(f"150,000 classes: {plain:.0f} MB; ours {ours - plain:+.0f}; peer {theirs - plain:+.0f}")


def churn() -> None:
    """Resident memory of two JVMs that run side by side, one with every mode on."""
    heap = ["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch"]
    options = "cpu=1ms,wall=10ms,memory=512k,lock,nativemem=512k"
    processes = [subprocess.Popen(command(agent, options, "Churn 1210", *heap), env={}) for agent in (None, agent_library())]
    for minute in range(2, 21, 2):
        time.sleep(120)
        plain, ours = (figure(Path(f"/proc/{process.pid}/status").read_text(), "VmRSS") / 1024 for process in processes)
        print(f"Minute {minute}: {plain:.0f} MB; ours {ours - plain:+.0f}", flush=True)
    for process in processes:
        process.wait()


OTHERS: dict[str, Callable[[], None]] = {"scope": scope, "classes": classes, "churn": churn}
JOBS = [*MODES, *OTHERS]


def run(jobs: list[str], runs: int) -> None:
    for job in jobs:
        if job in OTHERS:
            OTHERS[job]()
        else:
            mode(job, runs)
