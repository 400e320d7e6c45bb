"""Arrays that are larger than --memory."""

import os
import pty
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

import numpy as np
from command import BACKEND, DISTSCAN, MPIEXEC, SANITIZED, CommandTest, main, only_on_cpu, read_json
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)


class Rounds(CommandTest):
    def streamed(self, arguments, memory="16K", **keywords):
        self.scan(f"{arguments} -o out.npy --log log.json --verify --memory {memory}", **keywords)
        self.assertGreater(read_json("log.json")["rounds"], 3)
        return np.load("out.npy")

    def test_forms_and_the_log(self):
        values = RANDOM.integers(-1000, 1000, 30001, "int32")
        np.save("in.npy", values)
        sums = np.cumsum(values)
        assert_array_equal(self.streamed("in.npy --offsets --init 5"), np.r_[0, sums] + 5)
        log = read_json("log.json")
        self.assertEqual(log["total"], sums[-1] + 5)
        self.assertEqual(sum(rank["count"] for rank in log["ranks"]), len(values))
        for rank in log["ranks"]:
            self.assertEqual(rank["offset"], 5 + values[: rank["first"]].sum())
        assert_array_equal(self.streamed("in.npy --reverse --exclusive"), sums[-1] - sums)

    def test_a_float_sum_keeps_its_wide_carry_between_rounds(self):
        np.save("in.npy", np.full(300_000, 0.1, "float32"))
        expected = np.arange(1, 300_001) * np.float64(np.float32(0.1))
        assert_allclose(self.streamed("in.npy"), expected, rtol=2**-24 * 1.001)

    def test_operators_that_skip(self):
        values = np.where(RANDOM.random(20000) < 0.001, RANDOM.random(20000), np.nan)
        np.save("in.npy", values)
        latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(20000)))
        assert_array_equal(self.streamed("in.npy --op fill"), values[latest])
        expected = np.logaddexp.accumulate(np.nan_to_num(values, nan=-np.inf))
        assert_allclose(self.streamed("in.npy --op logsumexp --skip-nan"), expected)

    def test_generated_input(self):
        expected = np.cumsum(np.arange(20000))
        assert_array_equal(self.streamed("--generate iota --count 20000"), expected)
        self.scan("--generate iota --count 20000 --memory 4K -o out.npy")
        assert_array_equal(np.load("out.npy"), expected)

    def test_rows_too_wide_to_hold_in_fortran_order(self):
        values = RANDOM.integers(0, 1000, (5, 3, 700))
        np.save("in.npy", np.asfortranarray(values))
        expected = np.flip(np.cumsum(np.flip(values, 0), 0), 0)
        assert_array_equal(self.streamed("in.npy --axis 0 --reverse", "256K"), expected)

    def test_an_overflow_in_a_late_round(self):
        np.save("in.npy", np.ones(40000, "int16"))
        job = "in.npy --out-dtype int16 -o out.npy --memory 4K"
        self.fails(job, 2, "overflows int16 at index 32767")

    @only_on_cpu
    def test_pipes_in_and_out(self):
        values = RANDOM.integers(0, 1000, 1_500_000)  # more than a spool keeps in memory
        np.save("in.npy", values)
        job = "- --format npy --reverse --memory 1M --out-format raw -o -"
        done = self.launch(["sh", "-c", f"cat in.npy | {DISTSCAN} {job} >out.bin"])
        self.assertEqual(done.returncode, 0, done.stderr)
        assert_array_equal(np.fromfile("out.bin", "int64"), np.cumsum(values[::-1])[::-1])

    def test_the_trace_has_each_round(self):
        self.streamed("--count 20000 --trace trace.json", ranks=2)
        events = [event for event in read_json("trace.json")["traceEvents"] if event["ph"] == "X"]
        for name in ["read", "scan", "write"]:
            count = sum(event["name"] == name for event in events)
            self.assertEqual(count, 2 * read_json("log.json")["rounds"], name)

    @only_on_cpu
    def test_with_the_transport_left_to_distscan(self):
        plain = ["env", "-u", "OMPI_MCA_pml", "-u", "OMPI_MCA_btl"]
        for launcher in [], [MPIEXEC, "-n", 3]:
            done = self.launch([*plain, *launcher, DISTSCAN, "--count=1e5", "--memory=64K"])
            self.assertIn("verified", done.stdout, done.stderr)

    @only_on_cpu
    def test_bad_sizes(self):
        for size in ["0", "12", "-5M", "5X", "M"]:
            self.fails(f"--memory={size}", 2, "it takes a size from 1K up", ranks=None)
        self.fails("--count 2^57", 2, "over the limit of 2\\^56", ranks=None)


@only_on_cpu
@unittest.skipIf(SANITIZED, "the sanitizer has memory of its own")
class Memory(CommandTest):
    def peak_bytes(self, arguments):
        measure = (
            "import resource as r, subprocess as s, sys;"
            "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
            "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        )
        words = [DISTSCAN, *arguments.split(), "--backend", "cpu", "--memory", "8M"]
        done = self.launch([sys.executable, "-c", measure, *words])
        self.assertEqual(done.returncode, 0, done.stderr)
        return 1024 * int(done.stdout)

    def test_it_does_not_grow_with_the_input(self):
        np.save("flat.npy", np.ones(12_000_000))
        np.save("fortran.npy", np.ones((3000, 4000), order="F"))
        Path("in.csv").write_text("".join(f"k{i},1\n" for i in range(3_000_000)))
        least = self.peak_bytes("--count 1")
        for job in [
            "flat.npy -o out.npy --verify --reverse",
            "fortran.npy -o out.npy --axis 0",
            "in.csv --by 1 --column 2 -o out.txt --reverse",
        ]:
            with self.subTest(job):
                self.assertLess(self.peak_bytes(job) - least, 64e6)


@only_on_cpu
class Progress(CommandTest):
    SHOWN = r"scanning: {}\d+% of [\d.]+ TB, [\d.]+ [kMG]B/s, \d+:\d\d:\d\d left"

    def watch(self, reading, writing):
        """Gives the first two lines of a scan that would run for hours."""
        job = f"--generate random --count 2^40 --memory 1M --backend {BACKEND}"
        environment = os.environ | {"TERM": "xterm"}
        began = time.monotonic()
        with subprocess.Popen([DISTSCAN, *job.split()], stderr=writing, env=environment) as process:
            os.close(writing)
            with os.fdopen(reading, "rb") as errors:
                lines = [errors.readline().decode(), errors.readline().decode()]
                process.kill()
        return lines, time.monotonic() - began

    def test_a_log_gets_a_line_now_and_then(self):
        lines, seconds = self.watch(*os.pipe())
        for line in lines:
            self.assertRegex(line, "^" + self.SHOWN.format("") + "$")
        self.assertGreater(seconds, 5)

    def test_a_terminal_gets_a_bar_that_is_redrawn(self):
        lines, _ = self.watch(*pty.openpty())
        bar = self.SHOWN.format(r"\[ {20}\] ")
        self.assertRegex(lines[0], "^" + bar)
        self.assertRegex(lines[1], re.escape("\033[A\r\033[K") + bar)


if __name__ == "__main__":
    main()
