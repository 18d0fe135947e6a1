"""The recordings that are timed, made on first use."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .common import ENVIRONMENT, ROOT, TOOL, WORK, agent_library, java, output, peer


@dataclass
class Input:
    # One recording, as the JDK needs it.
    plain: Path
    # The same as jfrtool gets it.
    files: list[Path]
    is_piped: bool = False


def made(name: str, make: Callable[[Path], object]) -> Path:
    path, partial = WORK / name, WORK / "partial" / name
    if not path.exists():
        shutil.rmtree(partial.parent, ignore_errors=True)
        partial.parent.mkdir(parents=True)
        make(partial)
        partial.rename(path)
    return path


def run_java(*words: str | Path) -> None:
    subprocess.run([*java(), *words], check=True, env=ENVIRONMENT, stdout=subprocess.DEVNULL)


def recorded(kind: str, megabytes: float) -> Path:
    depth = "-XX:FlightRecorderOptions:stackdepth=" + ("2048" if kind == "deep" else "64")
    return made(f"{kind}-{megabytes}.jfr", lambda path: run_java(depth, "Record", kind, str(megabytes), path))


def javac(agent: str, *words: str | Path) -> None:
    run_java(f"-agentpath:{agent}", "Compile", ROOT / "testdata/java/Record.java", *words)


def one_chunk() -> Path:
    options = "start,event=cpu,interval=250us,alloc=64k,chunksize=0,chunktime=0"
    return made("javac.jfr", lambda path: javac(f"{peer('PEER_AGENT')}={options},file={path}", "60"))


def small_files() -> list[Path]:
    return sorted(made("files", lambda folder: javac(agent_library(), "0", "2000", folder)).iterdir())


def tiny_chunks() -> Path:
    return made("chunks.jfr", lambda path: output(TOOL, "merge", *small_files(), "--output", path))


def one_file_a_chunk(plain: Path) -> list[Path]:
    def split(folder: Path) -> None:
        folder.mkdir()
        output(TOOL, "disassemble", "--max-chunks", "1", "--output", folder, plain)

    return sorted(made(f"{plain.stem}-chunks", split).iterdir())


def packed(plain: Path) -> Path:
    def pack(path: Path) -> None:
        with path.open("wb") as file:
            subprocess.run(["gzip", "--stdout", plain], check=True, stdout=file)

    return made(f"{plain.name}.gz", pack)


def single(path: Path) -> Input:
    return Input(path, [path])


ALL: dict[str, Callable[[], Input]] = {
    "service": lambda: single(recorded("service", 100)),
    "dense": lambda: single(recorded("dense", 100)),
    "stacks": lambda: single(recorded("stacks", 100)),
    "small": lambda: single(min(small_files(), key=lambda file: abs(file.stat().st_size - 50_000))),
    "gigabyte": lambda: single(recorded("service", 1000)),
    "javac": lambda: single(one_chunk()),
    "chunks": lambda: single(tiny_chunks()),
    "files": lambda: Input(tiny_chunks(), small_files()),
    "folder": lambda: Input(recorded("service", 100), one_file_a_chunk(recorded("service", 100))),
    "gzip": lambda: Input(recorded("service", 100), [packed(recorded("service", 100))]),
    "pipe": lambda: Input(recorded("service", 100), [Path("-")], is_piped=True),
    "deep": lambda: single(recorded("deep", 100)),
    "strings": lambda: single(recorded("strings", 100)),
}


def named(name: str) -> Input:
    return ALL[name]() if name in ALL else single(Path(name).resolve(strict=True))
