"""Where things are, and how a process is measured."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

Command = list[str | Path]

ROOT = Path(__file__).resolve().parent.parent.parent
WORK = ROOT / "target/bench"
BUILT = Path(os.environ.get("BUILT", ROOT / "target/release")).resolve()
TOOL = BUILT / "jfrtool"
JAR = ROOT / "profiler-agent/java/jfrtool.jar"
# A JVM copies its environment into what it records.
ENVIRONMENT = {"LC_ALL": "C.UTF-8", "PATH": "/usr/bin:/bin"}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def peer(variable: str) -> Path:
    if variable not in os.environ:
        raise SystemExit(f"this needs {variable}; see --help")
    return Path(os.environ[variable])


@cache
def jdk() -> Path:
    return Path(output(ROOT / "scripts/jdks").splitlines()[-1])


@cache
def java() -> Command:
    """The newest JDK's launcher, with the benchmarks' programs compiled."""
    classes, programs = WORK / "classes", ROOT / "testdata/java"
    sources = [programs / f"{name}.java" for name in ("Record", "Decode", "Commit", "Compile")]
    flags = ["-nowarn", "-encoding", "UTF-8", "--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED"]
    output(jdk() / "bin/javac", *flags, "-cp", JAR, "-d", classes, *sources, *(programs / "agent").rglob("*.java"))
    return [jdk() / "bin/java", "--enable-native-access=ALL-UNNAMED", "-cp", f"{classes}:{JAR}"]


@cache
def agent_library() -> str:
    return os.environ.get("AGENT") or output(TOOL, "agent")


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: int
    printed: str


def measure(command: Command, stdin: IO[bytes] | None = None, keeps_output: bool = False) -> Run:
    """Runs a whole process, in a new folder for whatever it writes."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as said:
        environment, stdout = {**ENVIRONMENT, "JAVA_HOME": str(jdk())}, printed if keeps_output else subprocess.DEVNULL
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdin=stdin, stdout=stdout, stderr=said)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        printed.seek(0)
        said.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, command[:8]))} failed: {said.read(300)}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, printed.read())


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for cells in [head, ["---", *["---:"] * (len(head) - 1)], *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
