"""What the benchmarks share: simulated inputs, a stopwatch and a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

SHARED = Path(os.environ.get("CELLKIND_TEST_DATA", Path(__file__).resolve().parents[2] / "shared"))
DATA = SHARED / "data"
JOBS = Path(__file__).parent / "jobs"
WORKLOADS = Path(tempfile.gettempdir()) / "cellkind-workloads"


def workload(kind: str, *size: int, depth: float = 1, seed: int = 0) -> Path:
    """A simulated input, made on first use: `workload("cells", 100_000)`, `("panel", 43, 259)`."""
    path = WORKLOADS / f"{kind}-{'-'.join(map(str, size))}-depth{depth:g}-seed{seed}.h5ad"
    if not path.exists():
        WORKLOADS.mkdir(exist_ok=True)
        unfinished = path.with_name(f"unfinished-{path.name}")
        maker = [sys.executable, SHARED / "tools" / "workloads.py", kind, *map(str, size)]
        subprocess.run([*maker, unfinished, f"--depth={depth}", f"--seed={seed}"], check=True)
        unfinished.rename(path)
    return path


def timed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[float, Any]:
    """The seconds that a call took, and its result."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - start, result


def measured_process(command: Sequence[object], **environment: object) -> tuple[float, float]:
    """The seconds and the peak resident gigabytes of a command. Needs Linux or macOS."""
    # A child's peak starts at its parent's size, so a small process stands in between.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", watcher, *map(str, command)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def print_row(*fields: object) -> None:
    """One row of a Markdown table."""
    texts = [f"{field:.3g}" if isinstance(field, float) else str(field) for field in fields]
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(names: Sequence[str]) -> None:
    """The head of a Markdown table."""
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
