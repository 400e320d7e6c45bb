"""--exact, bit for bit against Python's fractions."""

import math
import os
from fractions import Fraction
from pathlib import Path

import numpy as np
from command import BACKEND, MPIEXEC, CommandTest, main, only_on_cpu, read_json
from numpy.testing import assert_array_equal

RANDOM = np.random.default_rng(7)
COUNT = 24000  # more than a GPU's tile
# Bits of the significand, and the exponents of the least number and of the first that is too large.
TYPES = {
    "float16": (11, -24, 16),
    "bfloat16": (8, -133, 128),
    "float32": (24, -149, 128),
    "float64": (53, -1074, 1024),
}


def to_bits(values, dtype):
    """bfloat16 is cut short, which makes an input of anything, and leaves a result as it is."""
    with np.errstate(over="ignore"):
        if dtype == "bfloat16":
            return (np.asarray(values, "f4").view("u4") >> 16).astype("u2")
        values = np.asarray(values, dtype)
    return values.view(f"u{values.itemsize}")


def from_bits(bits, dtype):
    with np.errstate(invalid="ignore"):
        if dtype == "bfloat16":
            return (bits.astype("u4") << 16).view("f4").astype(float)
        return bits.view(dtype).astype(float)


def nearest(value, dtype):
    digits, _, too_large = TYPES[dtype]
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    unit = Fraction(2) ** (exponent + 1 - digits)
    rounded = round(value / unit) * unit  # Python rounds a tie to even
    return float(rounded) if abs(rounded) < 2**too_large else math.inf * (1 if value > 0 else -1)


def exact_sums(values, dtype, heads=(), init=None):
    """With and without each value."""
    inclusive, exclusive, heads = [], [], {0, *heads}
    for i, value in enumerate(values.tolist()):
        if i in heads:
            total, shown, rest = Fraction(init or 0), init or 0.0, init or -0.0
        exclusive.append(shown)
        # `rest` takes what fractions cannot: infinities, NaN and the sign of zero.
        rest += value if value == 0 or not math.isfinite(value) else 0.0
        total += Fraction(value) if math.isfinite(value) else 0
        if not math.isfinite(rest):
            shown = math.nan if math.isnan(rest) else rest
        else:
            shown = nearest(total, dtype) if total else (rest if rest == 0 else 0.0)
        inclusive.append(shown)
    return np.array(inclusive), np.array(exclusive)


def draw(kind, dtype):
    digits, least, too_large = TYPES[dtype]
    bits = to_bits(np.zeros(COUNT), dtype)
    bits = RANDOM.integers(0, np.iinfo(bits.dtype).max, COUNT, bits.dtype)
    wild = np.nan_to_num(from_bits(bits, dtype), nan=1, posinf=1, neginf=-1)
    signs = RANDOM.choice([-1.0, 1.0], COUNT)
    # Steps of half a last place, from a number that has no room for them.
    ties = np.r_[1.5 * 2.0**digits, signs[1:]]
    values = {
        "uniform": RANDOM.random(COUNT),
        "normal": RANDOM.normal(size=COUNT),
        "lognormal": RANDOM.lognormal(sigma=2, size=COUNT),
        "bits": wild,
        "pairs": np.c_[wild, wild * 2.0**-digits, -wild].ravel()[:COUNT],
        "cancelling": RANDOM.permutation(np.r_[wild[: COUNT // 2], -wild[: COUNT // 2]]),
        "ties": ties,
        "ties_above": np.r_[2.0**least, ties[:-1]],
        "ties_below": np.r_[ties[:9000], -(2.0**least), ties[9000:-1]],
        "ties_nearly": np.r_[2.0 ** max(least, -digits), ties[:-1]],
        "subnormal": RANDOM.integers(-(2**digits), 2**digits, COUNT) * 2.0**least,
        "overflowing": signs * (2.0 - 2.0 ** (1 - digits)) * 2.0 ** (too_large - 1) / 32,
        "special": np.r_[[-0.0] * 9000, 0.0, signs[:9000], np.inf, 1, -np.inf, [1] * 5996],
    }[kind]
    return from_bits(to_bits(values, dtype), dtype)


KINDS = "uniform normal lognormal bits pairs cancelling ties ties_above ties_below ties_nearly"
KINDS = [*KINDS.split(), "subnormal", "overflowing", "special"]


class Exact(CommandTest):
    def setUp(self):
        super().setUp()
        self.jobs = []

    def expect(self, values, dtype, arguments, expected, out_dtype=None):
        name = f"in{len(self.jobs)}.npy"
        np.save(name, to_bits(values, dtype).view("V2" if dtype == "bfloat16" else dtype))
        job = f"{name} --dtype {dtype} --out-dtype {out_dtype or dtype} {arguments}"
        self.jobs.append((job, to_bits(expected, out_dtype or dtype)))

    def run_jobs(self, ranks, exchange="mpi", every=1):
        jobs = self.jobs[::every]
        lines = [f"{job} --exact --verify -o out{i}.bin\n" for i, (job, _) in enumerate(jobs)]
        Path("jobs.txt").write_text("".join(lines))
        suite = [os.environ["DISTSCAN_TESTS"], "jobs", BACKEND, exchange, "seeded"]
        done = self.launch([MPIEXEC, "-n", ranks, *suite])
        self.assertEqual(done.returncode, 0, done.stderr)
        for i, (job, expected) in enumerate(jobs):
            with self.subTest(job, ranks=ranks):
                assert_array_equal(np.fromfile(f"out{i}.bin", expected.dtype), expected.ravel())
            Path(f"out{i}.bin").unlink()

    def test_every_kind_of_input_on_any_ranks(self):
        for dtype in TYPES:
            for kind in KINDS:
                values = draw(kind, dtype)
                self.expect(values, dtype, "", exact_sums(values, dtype)[0])
        for ranks in [1, 2, 3, 8]:
            self.run_jobs(ranks)

    def test_every_form(self):
        for dtype, kind in zip(TYPES, ["normal", "cancelling", "normal", "pairs"], strict=True):
            values = draw(kind, dtype)[:6000]
            self.expect_forms(values, dtype, "")
            self.expect_forms(values, dtype, "--memory 48K")
        values = draw("lognormal", "float32")
        self.expect(values, "float32", "", exact_sums(values, "float64")[0], "float64")
        self.run_jobs(1)
        self.run_jobs(3)
        if BACKEND == "cuda" and "NCCL      none" not in self.scan("info", ranks=None).stdout:
            self.run_jobs(2, "nccl", every=5)

    def expect_forms(self, values, dtype, more):
        sums, before = exact_sums(values, dtype, init=0.375)
        self.expect(values, dtype, f"--exclusive --init 0.375 {more}", before)
        offsets = np.r_[0.375, sums][::-1]
        self.expect(values[::-1], dtype, f"--offsets --reverse --init 0.375 {more}", offsets)
        gaps = RANDOM.random(len(values)) < 0.1
        skipped = exact_sums(np.where(gaps, 0, values), dtype)[0]
        self.expect(np.where(gaps, np.nan, values), dtype, f"--skip-nan {more}", skipped)

        flags = RANDOM.random(len(values)) < 0.002
        name = f"keys{len(self.jobs)}.npy"
        np.save(name, np.cumsum(flags)[::-1])
        grouped = exact_sums(values, dtype, np.flatnonzero(flags), 0.375)[1][::-1]
        job = f"--keys {name} --reverse --exclusive --init 0.375 {more}"
        self.expect(values[::-1], dtype, job, grouped)

        lines = exact_sums(values, dtype, range(0, len(values), 500))[0]
        self.expect(values, dtype, f"--segment 500 {more}", lines)
        box, sums = (
            array.reshape(2, 6, 500).transpose(0, 2, 1).copy() for array in [values, lines]
        )
        self.expect(box, dtype, f"--axis 1 {more}", sums)

    def test_known_cases(self):
        for dtype, given, expected in [
            ("float32", "16777216 1 1 -16777216", "16777216 16777216 16777218 2"),
            ("float32", "16777216 3 3 0", "16777216 16777220 16777222 16777222"),
            ("float64", "-1e308 1e308 1e308", "-1e308 0 1e308"),
            ("float64", "1e308 1e308 -1e308 nan 1", "1e308 inf 1e308 nan nan"),
            ("float16", "65504 15 1 -1", "65504 65504 inf 65504"),
        ]:
            values, sums = (np.array(text.split(), float) for text in [given, expected])
            self.expect(values, dtype, "", sums)
        for ranks in [1, 2, 3]:
            self.run_jobs(ranks)

    def test_the_command_and_its_log(self):
        done = self.scan("- --exact --log log.json", stdin="0.1\n0.2\n0.3\n")
        self.assertEqual(done.stdout.split(), ["0.1", "0.30000000000000004", "0.6"])
        log = read_json("log.json")
        self.assertEqual((log["exact"], log["total"], log["strategy"]), (True, 0.6, "seeded"))

    @only_on_cpu
    def test_other_operators(self):
        for job in ["--op prod --wrap", "--dtype float32 --op max", "--dtype float64 --op min"]:
            outputs = [
                self.scan(f"--count 99 {job} -o - {more}").stdout for more in ["", "--exact"]
            ]
            self.assertEqual(*outputs)
        for job, message in {
            "--op prod": "exact is for the sum of floats, not for 'prod'",
            "--op logsumexp": "not for 'logsumexp'",
            "--op fill": "not for 'fill'",
            "--op linear --coeff 0.5": "not for 'linear'",
            "--strategy fixup": "needs the seeded strategy",
            "--tile blelloch": "needs the default tile",
        }.items():
            self.fails(f"--count 99 --dtype float64 --exact {job}", 2, message, ranks=None)

    @only_on_cpu
    def test_verify_demands_equal_bits(self):
        rigged = {
            "command": os.environ["DISTSCAN_RIGGED"],
            "env": {"DISTSCAN_FAULT": "verify 1 1 0"},
        }
        job = "--count 99 --dtype float64 --exact"  # the fault is one last place of one output
        self.fails(job, 1, "verification failed: element 33 ", **rigged)


if __name__ == "__main__":
    main()
