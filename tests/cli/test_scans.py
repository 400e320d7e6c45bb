"""The command's results, against NumPy."""

import shutil
import unittest
from pathlib import Path

import numpy as np
from command import SANITIZED, CommandTest, main, only_on_cpu
from numpy.testing import assert_allclose, assert_array_equal

OPERATORS = {"sum": np.add, "min": np.minimum, "max": np.maximum}


class Scans(CommandTest):
    def expect_output(self, expected):
        got = np.load("out.npy")
        self.assertEqual(got.dtype, expected.dtype)
        assert_array_equal(got, expected)

    def test_each_type_matches_numpy(self):
        random = np.random.default_rng(1)
        types = ["int32", "int64", "uint32", "uint64", "float32", "float64"]
        for i, dtype in enumerate([*types, "bool", "int8", "int16", "uint8", "uint16"]):
            values = random.integers(0, 100, 100_003).astype(dtype)
            np.save("in.npy", values)
            for op in ["sum", ["min", "max"][i % 2]]:
                with self.subTest(dtype=dtype, op=op):
                    self.scan(f"in.npy -o out.npy --op {op} --verify", ranks=1 + i % 3)
                    self.expect_output(OPERATORS[op].accumulate(values))

    def test_forms_and_init(self):
        for options, expected in {
            "": "3 3 5",
            "--exclusive": "0 3 3",
            "--offsets": "0 3 3 5",
            "--offsets --init -10 --strategy seeded": "-10 -7 -7 -5",
            "--exclusive --op min --dtype float32": "inf 3.0 0.0",
            "--reverse": "5 2 2",
            "--reverse --exclusive --init 1": "3 3 1",
            "--reverse --offsets": "5 2 2 0",
            "--op fill --exclusive": "nan 3.0 0.0",
        }.items():
            with self.subTest(options):
                done = self.scan(f"- --verify {options}", ranks=4, stdin="3\n0\n2\n")
                self.assertEqual(done.stdout, expected.replace(" ", "\n") + "\n")

    def test_bitwise_and_skipping_scans_match_numpy(self):
        random = np.random.default_rng(4)
        bits = 1 << random.integers(0, 64, 5000)
        gaps = np.where(random.random(5000) < 0.7, np.nan, random.integers(-99, 99, 5000))
        gaps[:3] = np.nan
        filled = gaps[np.maximum.accumulate(np.where(np.isnan(gaps), 0, np.arange(5000)))]
        for options, values, expected in [
            ("and", ~bits, np.bitwise_and.accumulate(~bits)),
            ("or --reverse", bits, np.bitwise_or.accumulate(bits[::-1])[::-1]),
            ("xor", bits, np.bitwise_xor.accumulate(bits)),
            ("sum --skip-nan", gaps, np.nancumsum(gaps)),
            ("min --skip-nan", gaps, np.fmin.accumulate(gaps)),
            ("max --skip-nan --reverse", gaps, np.fmax.accumulate(gaps[::-1])[::-1]),
            ("fill", gaps, filled),
        ]:
            with self.subTest(options):
                np.save("in.npy", values)
                self.scan(f"in.npy -o out.npy --verify --op {options}")
                self.expect_output(expected)

    def test_inexact_scans_are_close_to_numpy_in_float64(self):
        random = np.random.default_rng(5)
        terms = random.normal(0, 3, 200_000)
        factors = np.exp(terms / 3000) * random.choice([-1, 1], terms.size)
        gaps = np.where(random.random(terms.size) < 0.3, np.nan, factors)
        for options, values, reference in [
            ("sum", np.abs(terms / 50), np.cumsum),
            ("prod", factors, np.cumprod),
            ("prod --skip-nan", gaps, np.nancumprod),
            ("logsumexp", terms, np.logaddexp.accumulate),
        ]:
            for dtype, tolerance in {"float16": 1e-3, "float32": 1e-6, "float64": 1e-11}.items():
                with self.subTest(options, dtype=dtype):
                    np.save("in.npy", values.astype(dtype))
                    self.scan(f"in.npy -o out.npy --verify --op {options}", ranks=2)
                    expected = reference(values.astype(dtype).astype("float64"))
                    self.assertEqual(np.load("out.npy").dtype, dtype)
                    assert_allclose(np.load("out.npy"), expected, tolerance, tolerance)

    def test_a_product_widens_and_stops_at_an_overflow(self):
        factors = np.arange(1, 31, dtype="int8")
        np.save("in.npy", factors)
        for strategy in ["fixup", "seeded"]:
            self.fails(f"in.npy --op prod --strategy {strategy}", 2, "product .* int64 at index 20")
        self.scan("in.npy -o out.npy --op prod --wrap --verify")
        self.expect_output(np.cumprod(factors))

    @only_on_cpu
    def test_a_combination_with_no_meaning_is_refused_with_the_reason(self):
        for options, reason in [
            ("--op xor --dtype float32", "'xor' works on the bits of integers, not on float32"),
            ("--op fill --dtype int32", "'fill' replaces NaN, which int32 does not have"),
            ("--op logsumexp --out-dtype int32", "'logsumexp' works on floats, not on int32"),
            ("--dtype bool --out-dtype bool", "a sum of bool .* needs an integer output type"),
            ("--dtype float16 --out-dtype bfloat16", "cannot scan float16 into bfloat16"),
            ("--dtype complex64 --op max", "'max' .*complex64"),
            ("--op prod --dtype float64 --strategy fixup", "'prod' .* needs the seeded strategy"),
            ("--dtype float16 --tile blelloch", "4 or 8 bytes, not 'sum' into float16"),
            ("--op and --tile blelloch", "the blelloch tile .* not 'and'"),
            ("--reverse --chain three-phase", "three-phase chain .* not 'sum' in reverse"),
        ]:
            self.fails(f"--count 9 {options}", 2, reason)

    def test_offsets_file_has_one_more_value(self):
        np.save("in.npy", np.arange(1000, dtype="int32"))
        self.scan("in.npy -o out.npy --offsets")
        self.expect_output(np.concatenate([[0], np.cumsum(np.arange(1000))]))

    def test_empty_input_succeeds(self):
        np.save("in.npy", np.zeros(0, "float64"))
        self.scan("in.npy -o out.npy --verify")
        self.expect_output(np.zeros(0))
        self.assertEqual(self.scan("- --offsets").stdout, "0\n")

    def test_overflow_stops_unless_wrapping(self):
        np.save("in.npy", np.array([2**31 - 1, 1], "int32"))
        self.fails("in.npy -o out.npy --out-dtype int32", 2, "overflows int32 at index 1.*--wrap")
        self.fails("in.npy --out-dtype int32 --exclusive", 2, "at index 2, the total")
        self.fails("in.npy --out-dtype int32 --reverse", 2, "overflows int32 at index 0")
        self.scan("in.npy -o out.npy --out-dtype int32 --wrap --verify")
        self.expect_output(np.array([2**31 - 1, -(2**31)], "int32"))

    def test_float32_is_rounded_once_by_default(self):
        done = self.scan("- --dtype float32", ranks=2, stdin="-16777216\n0\n16777216\n1\n")
        self.assertEqual([float(line) for line in done.stdout.split()], [-(2**24), -(2**24), 0, 1])

    def test_inexact_sums_verify(self):
        for options in ["float64", "float32", "float32 --strategy fixup --exclusive"]:
            with self.subTest(options):
                self.assertIn("verified", self.scan(f"--count 3e6 --dtype {options}").stdout)

    @only_on_cpu
    def test_generated_input_is_the_same_for_any_rank_count(self):
        self.scan("--generate random --count 1e4 --seed 5 -o one.npy", ranks=None)
        self.scan("--generate random --count 10000 --seed 5 -o out.npy", ranks=8)
        self.expect_output(np.load("one.npy"))
        self.scan("--generate random --count 1e4 --seed 6 -o out.npy")
        self.assertFalse(np.array_equal(np.load("out.npy"), np.load("one.npy")))
        self.scan("--generate iota --count 2^10 -o out.npy")
        self.expect_output(np.cumsum(np.arange(1024)))

    @only_on_cpu
    @unittest.skipIf(SANITIZED, "too slow under the sanitizers")
    def test_one_rank_writes_and_reads_over_2_gib(self):
        if shutil.disk_usage(Path()).free < 3 << 30:
            self.skipTest("needs 3 GiB of free disk")
        count = 2**28 + 1
        self.scan(f"--generate ones --strategy fixup --count {count} -o out.npy", ranks=1)
        written = np.load("out.npy", mmap_mode="r")
        self.assertEqual((written.shape, written[-1]), ((count,), count))
        done = self.scan("out.npy", ranks=1)
        self.assertRegex(done.stdout, rf"total +{count * (count + 1) // 2}\n")


if __name__ == "__main__":
    main()
