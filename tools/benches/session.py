"""session.py TARGET KIND COUNT [OPTION...]: the rate of a chain of kernels from Python.

Each kernel is 1 to 4 multiplies, as the last result selects. KIND is bytes; assembly, in which a
constant also differs in each kernel; or labels, which makes each kernel start the assembler.
"""

import sys
import time
from pathlib import Path

import barecount

MULTIPLIES = {
    "x86_64": ("imul rax, rax", "mov ebx", bytes.fromhex("480fafc0")),
    "aarch64": ("mul x0, x0, x0", "mov w2", bytes.fromhex("007c009b")),
}


def read_resident_kib(pid: int) -> int:
    """Returns the resident memory of process `pid` and of its descendants."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    status = Path(f"/proc/{pid}/status").read_text()
    own_kib = int(status.split("VmRSS:")[1].split()[0])
    return own_kib + sum(read_resident_kib(int(child)) for child in children)


def main(target: str, kind: str, count: int, options: list[str]) -> None:
    with barecount.open(target, *options) as machine:
        text, move, code = MULTIPLIES[machine.info["cpu"]["arch"]]
        length = 1
        latencies = []
        start, start_kib = time.perf_counter(), 0
        for index in range(count):
            if kind == "bytes":
                result = machine.run(code=code * length)
            else:
                label = "1: " if kind == "labels" else ""
                result = machine.run(asm=label + f"{text};" * length + f"{move}, {index}")
            cycles = result.counts.get("cycles") or 0
            if result.status == "ok" and not result.get("emulated"):
                latencies.append(cycles / length)
            length = 1 + (int(cycles * 1000) + index) % 4
            if index == count // 10:
                start_kib = read_resident_kib(machine.pid)
        rate = count / (time.perf_counter() - start)
        growth_kib = read_resident_kib(machine.pid) - start_kib
    print(f"  {kind}: {rate:.0f} a second; memory grew by {growth_kib} KiB in {count} requests")
    if latencies:
        true_latency = round(sorted(latencies)[len(latencies) // 2])
        error = max(abs(latency / true_latency - 1) for latency in latencies)
        print(f"    {len(latencies)} were ok, and the worst of those was off by {error:.2%}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4:])
