#!/usr/bin/env python3
"""cache_size.py [TARGET [OPTION...]]: finds the size of the L1 data cache by bisection.

Each step links the lines of part of one buffer into a random cycle, and times a pointer chase
around it. The result selects the next size. TARGET is a value of --on, such as serial:/dev/ttyUSB0.
"""

import random
import struct
import sys

import barecount

LINE_SIZE = 64
MIN_SIZE = 4 * 1024
MAX_SIZE = 256 * 1024
RESOLUTION = 1024
# A chain that fits has no misses, and one that is a few lines too long has many.
MISS_RATIO = 1.2
ATTEMPT_COUNT = 4

# The set-up and the body of the pointer chase. A kernel refers to the buffer by its name.
KERNELS = {
    "x86_64": ("bc_set rax, chain", "mov rax, [rax]"),
    "aarch64": ("bc_set x0, chain", "ldr x0, [x0]"),
}


def write_chain(buffer: barecount.Buffer, size: int) -> None:
    """Links the lines in the first `size` bytes of `buffer` into one cycle."""
    offsets = list(range(0, size, LINE_SIZE))
    random.Random(size).shuffle(offsets)
    data = bytearray(size)
    for offset, next_offset in zip(offsets, offsets[1:] + offsets[:1]):
        struct.pack_into("<Q", data, offset, buffer.address + next_offset)
    buffer.write(data)


def measure_latency(
    machine: barecount.Machine, buffer: barecount.Buffer, size: int
) -> barecount.Value:
    """Returns the cycles of one load in a chain of `size` bytes."""
    write_chain(buffer, size)
    init, body = KERNELS[machine.info["cpu"]["arch"]]
    attempts = []
    for _ in range(ATTEMPT_COUNT):
        # Each sample goes around the cycle several times.
        attempts.append(machine.run(asm=body, init=init, unroll=64, loop=size // 1024).cycles)
        if not attempts[-1].noisy:
            break
    cycles = min(attempts, key=lambda value: (value.noisy, value))
    print(f"{size // 1024:4} KiB: {cycles} cycles")
    return cycles


def main() -> None:
    with barecount.open(*sys.argv[1:], steady_state=True, quiet_wait=0.2) as machine:
        buffer = machine.create_buffer("chain", MAX_SIZE)
        hit_cycles = measure_latency(machine, buffer, MIN_SIZE)
        labels = set(hit_cycles.labels)
        low, high = MIN_SIZE, MAX_SIZE
        while high - low > RESOLUTION:
            size = (low + high) // 2 // RESOLUTION * RESOLUTION
            cycles = measure_latency(machine, buffer, size)
            labels.update(cycles.labels)
            low, high = (low, size) if cycles > MISS_RATIO * hit_cycles else (size, high)
    suffix = f" ({', '.join(sorted(labels))})" if labels else ""
    if high == MAX_SIZE:
        print(f"The latency does not rise up to {MAX_SIZE // 1024} KiB{suffix}")
    else:
        print(f"The L1 data cache holds about {low // 1024} KiB{suffix}")


if __name__ == "__main__":
    main()
