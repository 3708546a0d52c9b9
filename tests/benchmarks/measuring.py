"""Time a command with all its child processes, and watch their memory and scratch disk."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GB = 1e9
POLL_SECONDS = 0.1


@dataclass
class Cost:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_memory: int = 0  # of all processes together
    driver_memory: int = 0  # of the first process alone: for citelake, the Python driver
    worker_memory: int = 0  # of the largest Python worker
    jvm_memory: int = 0
    scratch_disk: int = 0
    output: str = ""

    def __str__(self):
        return (
            f"{self.seconds:6.1f} s, {self.cpu_seconds:6.1f} CPU s, "
            f"memory {self.peak_memory / GB:.1f} GB "
            f"(driver {self.driver_memory / GB:.2f}, JVM {self.jvm_memory / GB:.1f}, "
            f"worker {self.worker_memory / GB:.2f}), "
            f"scratch disk {self.scratch_disk / GB:.1f} GB"
        )


def parse_options(description, **flags):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--full", action="store_true", help="the full size")
    parser.add_argument("--folder", type=Path, help="keep generated input here, and use it again")
    for name, choices in flags.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices)
    return parser.parse_args()


@contextmanager
def input_folder(options):
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def generated(folder, write):
    """`write(folder)` runs unless an earlier run completed it."""
    marker = folder.with_name(f"{folder.name}.done")
    if not marker.exists():
        folder.mkdir(parents=True)
        write(folder)
        marker.touch()
    return folder


def citelake(*arguments):
    return measure([sys.executable, "-m", "citelake", *arguments])


def peer(function, *arguments):
    """A function of a benchmark module, in a process of its own. It gets strings."""
    module = sys.modules[function.__module__].__spec__.name
    code = f"import sys, {module}; {module}.{function.__name__}(*sys.argv[1:])"
    return measure([sys.executable, "-c", code, *arguments])


def measure(command):
    cost, cpu_by_process = Cost(), {}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        environment = {"CITELAKE_ENGINE": "spark", **os.environ}
        environment |= {"SPARK_LOCAL_DIRS": scratch, "TMPDIR": scratch}
        start = time.monotonic()
        process = psutil.Popen(
            list(map(str, command)), env=environment, stdout=output, stderr=subprocess.STDOUT
        )
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                _sample(process, Path(scratch), cost, cpu_by_process)
            time.sleep(POLL_SECONDS)
        cost.seconds = time.monotonic() - start
        cost.cpu_seconds = sum(cpu_by_process.values())
        output.seek(0)
        cost.output = output.read()
        # The JVM outlives Python by a moment, and is still clearing its folder.
        _, alive = psutil.wait_procs(list(cpu_by_process), timeout=30)
    if process.returncode or alive:
        sys.exit(f"{command} failed:\n{cost.output}")
    return cost


def _sample(root, scratch, cost, cpu_by_process):
    memory = {process: process.memory_info().rss for process in [root, *root.children(True)]}
    for process in memory:
        cpu_by_process[process] = sum(process.cpu_times()[:2])
    workers = [size for one, size in memory.items() if one != root and "python" in one.name()]
    cost.peak_memory = max(cost.peak_memory, sum(memory.values()))
    cost.driver_memory = max(cost.driver_memory, memory[root])
    cost.jvm_memory = max([cost.jvm_memory, *(memory[p] for p in memory if p.name() == "java")])
    cost.worker_memory = max([cost.worker_memory, *workers])
    disk = sum(path.stat().st_size for path in scratch.rglob("*") if path.is_file())
    cost.scratch_disk = max(cost.scratch_disk, disk)


def report(name, cost):
    print(f"{name:<34}{cost}", flush=True)
    return cost


def report_ratio(name, ratio, target):
    print(f"=> {name}: {ratio:.2f} (target: {target})\n", flush=True)
