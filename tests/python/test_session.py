"""Tests sessions through the package. SESSION_TARGET and SESSION_ARCH select the machine."""

import functools
import os
import pickle
import random
import signal
import struct
import subprocess
import tempfile
import time
import unittest
import warnings
from pathlib import Path

import barecount
from barecount import nanobench

TARGET = os.environ.get("SESSION_TARGET", "host")
ARCH = os.environ.get("SESSION_ARCH", "x86_64")
FAST_OPTIONS = {"samples": 3, "quiet_wait": 0}
INCREMENT, FAULT, NOP = {
    "x86_64": ("bc_set rdi, data; inc qword ptr [rdi]", "ud2", b"\x90"),
    "aarch64": (
        "bc_set x1, data; ldr x2, [x1]; add x2, x2, 1; str x2, [x1]",
        "udf 0",
        bytes.fromhex("1f2003d5"),
    ),
}[ARCH]
WRITE_AREA, FAULT_IF_WRITTEN = {
    "x86_64": (
        "mov byte ptr [rdi], 1",
        ".irp r, rsp, rbp, rsi, rdi, r14; cmp byte ptr [\\r], 1; jne 1f; ud2; 1:; .endr",
    ),
    "aarch64": ("mov w0, 1; strb w0, [x28]", "ldrb w0, [x28]; cbz w0, 1f; udf 0; 1:"),
}[ARCH]
# A write to the PC's reset register, or PSCI's SYSTEM_RESET.
RESET = {
    "x86_64": "mov dx, 0xcf9; mov al, 6; out dx, al",
    "aarch64": "mov x0, 9; movk x0, 0x8400, lsl 16; hvc 0",
}[ARCH]


@functools.cache
def open_shared_machine():
    machine = barecount.open(TARGET, arch=ARCH, events=["branches"], **FAST_OPTIONS)
    unittest.addModuleCleanup(machine.close)
    return machine


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def list_children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until_ended(pids):
    deadline = time.monotonic() + 120
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return not any(map(is_running, pids))


class TargetTest(unittest.TestCase):
    """What every target must do. The tests share one session."""

    @classmethod
    def setUpClass(cls):
        cls.machine = open_shared_machine()

    def create_buffer(self, name, size):
        buffer = self.machine.create_buffer(name, size)
        self.addCleanup(buffer.free)
        return buffer

    def test_request_replaces_default_events(self):
        self.assertIn("branches", self.machine.run(code=NOP)["counts"])
        counts = self.machine.run(code=NOP, events=["branch-misses"])["counts"]
        self.assertIn("branch-misses", counts)
        self.assertNotIn("branches", counts)

    def test_emulated_value_keeps_its_label(self):
        count = self.machine.run(code=NOP * 2).counts.get("instructions")
        if self.machine.info["emulated"]:
            self.assertEqual((count, count.labels), (2, ("emulated",)))

    def test_arrays_keep_their_values_and_labels(self):
        declarations = "bc_output_array zeros, i8, 3; bc_output_array times, u64, 2"
        arrays = self.machine.run(asm=declarations + "; bc_append times" * 3).arrays
        self.assertEqual((arrays["zeros"], arrays["times"].dropped), ([0, 0, 0], 1))
        self.assertEqual(arrays["times"].differences, arrays["times"][1:])
        self.assertEqual("emulated" in arrays["times"].labels, bool(self.machine.info["emulated"]))
        self.assertEqual(pickle.loads(pickle.dumps(arrays))["times"].unit, "ticks")
        with self.assertRaisesRegex(barecount.NotCountedError, "zeros, times"):
            arrays["other"]

    def test_buffer_keeps_pages_and_contents_across_placements_and_faults(self):
        buffer = self.create_buffer("data", "64K")
        buffer.write(struct.pack("<Q", 40))
        first = self.machine.run(asm="nop", once=INCREMENT, placements=3)
        with self.assertRaisesRegex(barecount.MeasurementError, "fault"):
            self.machine.run(asm=FAULT)
        second = self.machine.run(asm="bc_buffer data, 4K; nop", once=INCREMENT)
        self.assertEqual(buffer.read(0, 8), struct.pack("<Q", 42))
        self.assertEqual(first.buffers, second.buffers)
        self.assertTrue(first.buffers["data"]["persistent"])
        if TARGET != "host":
            self.assertEqual(int(first.buffers["data"]["physical"], 16), buffer.physical)

    def test_areas_are_zeroed_for_each_request(self):
        for _ in range(2):
            self.machine.run(asm=FAULT_IF_WRITTEN, steady_state=True)
            self.machine.run(code=NOP)
            self.machine.run(asm=WRITE_AREA, steady_state=True)

    def test_buffer_matches_model_after_random_writes(self):
        generator = random.Random(1)
        model = bytearray(1000)
        buffer = self.create_buffer("bytes", len(model))
        for _ in range(10):
            offset = generator.randrange(len(model))
            data = generator.randbytes(generator.randrange(min(len(model) - offset, 50) + 1))
            buffer.write(data, offset)
            model[offset:offset + len(data)] = data
        self.assertEqual(buffer.read(), model)

    def test_rejected_request_changes_no_buffer(self):
        buffer = self.create_buffer("data", 16)
        with self.assertRaisesRegex(barecount.RequestError, "outside the 16 bytes"):
            self.machine.request(
                ["--buffer=other=1", "--write-buffer=data=01", "--read-buffer=data+9,8"]
            )
        with self.assertRaisesRegex(barecount.RequestError, "no buffer other"):
            self.machine.request(["--read-buffer=other,1"])
        with self.assertRaisesRegex(barecount.MeasurementError, "needs 17 bytes"):
            self.machine.run(asm="bc_buffer data, 17; nop")
        self.assertEqual(buffer.read(), bytes(16))

    def test_builtin_kernel_keeps_its_own_buffer(self):
        name = next(iter(self.machine.run("memory/latency", params={"size": "4K"}).buffers))
        buffer = self.create_buffer(name, "4K")
        self.machine.run("memory/latency", params={"size": "4K"})
        self.assertEqual(buffer.read(), bytes(4096))


@unittest.skipUnless(TARGET.startswith("qemu"), "it resets the machine")
class ResetTest(unittest.TestCase):
    """Run it after TargetTest, whose guest it ends."""

    def test_reset_ends_request_and_guest(self):
        machine = open_shared_machine()
        machine.create_buffer("data", 8)
        guest_pids = list_children(machine.pid)
        with self.assertRaisesRegex(barecount.BuffersLostError, "reset"):
            machine.run(asm=RESET)
        self.assertTrue(wait_until_ended(guest_pids))
        self.assertTrue(is_running(machine.pid))


class HostTest(unittest.TestCase):
    def setUp(self):
        self.machine = self.enterContext(barecount.open(**FAST_OPTIONS))
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_version_matches_command(self):
        self.assertEqual(barecount.__version__, self.machine.info["version"])

    def test_crash_loses_buffers_and_session_continues(self):
        buffer = self.machine.create_buffer("data", 8)
        with self.assertRaisesRegex(barecount.BuffersLostError, "terminated"):
            self.machine.run(asm="mov eax, 231; syscall")
        self.machine.create_buffer("data", 8)
        with self.assertRaises(barecount.BuffersLostError):
            buffer.read()
        self.machine.run(code=NOP)

    def test_kernel_that_blocks_signals_is_killed(self):
        block = "push -1; mov eax, 14; xor edi, edi; mov rsi, rsp; xor edx, edx; mov r10d, 8"
        with self.assertRaisesRegex(barecount.RequestError, "--timeout"):
            self.machine.run(asm=f"{block}; syscall; 1: jmp 1b", timeout=0.05)
        self.machine.run(code=NOP)

    def test_privileged_option_is_rejected_on_open_cpu(self):
        with self.assertRaisesRegex(barecount.RequestError, "bare machine"):
            self.machine.run(code=NOP, ring=0)

    def test_machine_code_reaches_buffer_by_address(self):
        buffer = self.machine.create_buffer("data", 8)
        self.machine.run(code=b"\xb0\x07\xa2" + struct.pack("<Q", buffer.address + 1))
        self.assertEqual(buffer.read(0, 2), b"\0\7")

    def test_c_kernel_shares_buffer_with_other_processes(self):
        buffer = self.machine.create_buffer("data", "4K")
        path = self.directory / "store.c"
        path.write_text(
            '#include <barecount.h>\nBC_BUFFER(volatile char, data, "4K", "64");\n'
            "BC_RANK(rank, ranks);\nvoid bc_body(void) { data[rank] = 1; }\n"
        )
        cpus = sorted(os.sched_getaffinity(0))[:2]
        self.machine.run_all(path, cpus=cpus, together=True)
        self.assertEqual(buffer.read(0, 3), (b"\1" * len(cpus)).ljust(3, b"\0"))

    def test_missing_count_has_reason_and_no_value(self):
        result = self.machine.run(asm=FAULT, check=False)
        self.assertIsNone(result.counts.get("cycles"))
        with self.assertRaisesRegex(barecount.NotCountedError, "cycles: fault"):
            result.cycles

    def test_labels_survive_pickling(self):
        value = barecount.Value(3, {"source": "estimate", "noisy": True})
        self.assertEqual(repr(pickle.loads(pickle.dumps(value))), "3.0 (estimated, noisy)")

    def test_sweep_gives_several_results(self):
        results = self.machine.run_all(asm="add rax, offset n", params={"n": range(3)})
        self.assertEqual([result.params["n"] for result in results], [0, 1, 2])

    def test_words_names_and_swept_options(self):
        results = self.machine.run_all(
            asm=["op rax, rbx", "nop"], name=["a", "b"], params={"op": ["or", "sub"]}, unroll=[8, 9]
        )
        self.assertEqual([result.kernel for result in results], list("aaaabb"))
        self.assertEqual(results[3].params, {"op": "sub", "unroll": 9})
        self.assertEqual(self.machine.run(code=b"\x90", name="one").kernel, "one")

    def test_signal_leaves_no_process(self):
        pids = [self.machine.pid, *list_children(self.machine.pid)]
        os.kill(self.machine.pid, signal.SIGKILL)
        self.assertTrue(wait_until_ended(pids))
        with self.assertRaises(barecount.SessionError):
            self.machine.run(code=NOP)

    def test_load_gives_flat_rows(self):
        path = self.directory / "results.json"
        arguments = ["-a", "add rax, offset n", "-a", FAULT, "-pn=5", "--quiet-wait=0", "-o", path]
        subprocess.run(["barecount", "run", *arguments], capture_output=True)
        first, second = barecount.load(path)
        self.assertEqual((first["n"], first["target"], first["run"]), (5, "host", 0))
        self.assertEqual((second["cycles"], second["cycles.reason"]), (None, "fault"))
        with self.assertRaises(barecount.Error):
            barecount.load(self.directory / "absent.json")


class NanobenchTest(unittest.TestCase):
    def setUp(self):
        nanobench.setTarget("host")
        self.addCleanup(nanobench.setTarget, "host")
        self.addCleanup(nanobench.resetNanoBench)
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def test_result_has_names_of_counters(self):
        nanobench.setNanoBenchParameters(config="C0.00 RETIRED", fixedCounters=True, range=True)
        values = nanobench.runNanoBench("3*|add rax, rbx|; |5", init="mov ebx, 1")
        self.assertEqual((next(iter(values)), next(reversed(values))), ("RDTSC", "RETIRED"))
        self.assertEqual(len(values["RDTSC"]), 3)

    def test_r14_memory_lasts_between_runs(self):
        address = int(nanobench.getAddress("r14"), 16)
        nanobench.runNanoBench("nop", oneTimeInit="mov [r14], r14")
        nanobench.runNanoBench(f"mov rax, {address}; cmp [r14], rax; je 1f; ud2")
        self.assertNotEqual(nanobench.getAddress("RDI"), nanobench.getAddress("RSI"))


if __name__ == "__main__":
    unittest.main()
