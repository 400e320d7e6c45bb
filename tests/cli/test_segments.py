"""The command's segments, axes and recurrences, against NumPy."""

from pathlib import Path

import numpy as np
from command import CommandTest, main, only_on_cpu, read_json
from numpy.testing import assert_allclose, assert_array_equal


def in_segments(scan, values, heads):
    return np.concatenate([scan(part) for part in np.split(values, np.flatnonzero(heads[1:]) + 1)])


def backwards(scan):
    return lambda values: scan(values[::-1])[::-1]


def recurrence(coeffs, terms, start=0):
    result = np.empty_like(terms)
    for i, term in enumerate(terms):
        start = result[i] = coeffs[i] * start + term
    return result


class Segments(CommandTest):
    def expect(self, options, expected, ranks=3):
        with self.subTest(options):
            self.scan(f"in.npy -o out.npy --verify {options}", ranks=ranks)
            assert_array_equal(np.load("out.npy"), expected, strict=True)

    def test_keys_flags_and_lengths_mark_the_same_segments(self):
        values = np.random.default_rng(1).integers(-99, 99, 90_000)
        keys = np.arange(values.size) // 7500  # the ranks' shards end where segments do
        heads = np.diff(keys, prepend=0) != 0
        np.save("in.npy", values)
        np.save("keys.npy", keys.astype("int16") % 2)
        np.save("flags.npy", heads)
        (heads * 256).astype("uint32").tofile("flags.bin")
        np.savetxt("keys.txt", keys / 2)
        Path("flags.csv").write_text("\n".join(["head", *map(str, heads)]))
        forward = in_segments(np.cumsum, values, heads)
        for marks in ["--keys keys.npy", "--keys keys.txt", "--flags flags.bin", "--segment 7500"]:
            self.expect(marks, forward)
        self.expect("--flags flags.csv --exclusive --init 5", forward - values + 5, ranks=2)
        self.expect(
            "--flags flags.npy --reverse --op max",
            in_segments(backwards(np.maximum.accumulate), values, heads),
        )

    def test_float_keys_compare_by_value(self):
        np.save("in.npy", np.ones(5, "int64"))
        np.save("keys.npy", np.array([0.0, -0.0, np.nan, -np.nan, 1]))
        self.expect("--keys keys.npy", np.array([1, 2, 1, 2, 1]))

    def test_each_axis_matches_numpy(self):
        values = np.random.default_rng(2).integers(-99, 99, (5, 70, 41), "int32")
        np.save("in.npy", values)
        for axis in [0, 1, -1]:
            sums = values.cumsum(axis)
            zeros = np.zeros_like(sums.take([0], axis))
            falling = np.flip(np.flip(values, axis).cumsum(axis), axis)
            self.expect(f"--axis {axis}", sums, ranks=8 if axis == 0 else 3)
            self.expect(f"--axis {axis} --offsets", np.concatenate([zeros, sums], axis), ranks=2)
            self.expect(
                f"--axis {axis} --offsets --reverse", np.concatenate([falling, zeros], axis)
            )

    def test_segments_along_an_axis(self):
        values = np.random.default_rng(3).integers(-99, 99, (3, 10, 4))
        np.save("in.npy", values)
        np.save("along.npy", np.arange(10) // 4)
        np.save("whole.npy", np.broadcast_to(np.arange(10)[:, None] // 4, values.shape))
        expected = np.concatenate([part.cumsum(1) for part in np.split(values, [4, 8], 1)], 1)
        for marks in ["--segment 4", "--keys along.npy", "--keys whole.npy"]:
            self.expect(f"--axis 1 {marks}", expected)

    def test_an_empty_array_keeps_its_shape(self):
        np.save("in.npy", np.zeros((2, 0, 3)))
        self.expect("--axis 0", np.zeros((2, 0, 3)))
        self.expect("--axis 1 --offsets", np.zeros((2, 1, 3)))

    def test_linear_matches_a_loop(self):
        random = np.random.default_rng(4)
        terms, coeffs = random.normal(size=50_000), random.uniform(-1.5, 1.5, 50_000)
        np.save("in.npy", terms)
        np.save("a.npy", coeffs)
        for options, expected in {
            "a.npy --init 2": recurrence(coeffs, terms, 2),
            "a.npy --reverse": recurrence(coeffs[::-1], terms[::-1])[::-1],
            "0.99": recurrence(np.full_like(terms, 0.99), terms),
        }.items():
            with self.subTest(options):
                self.scan(f"in.npy -o out.npy --verify --op linear --coeff {options}")
                assert_allclose(np.load("out.npy"), expected, rtol=0, atol=1e-11)

    def test_text_is_real_if_its_coefficient_is(self):
        for coeff, expected in {"10": "1 12 123", "0.5": "1.0 2.5 4.25"}.items():
            done = self.scan(f"- --op linear --coeff {coeff}", stdin="1\n2\n3\n")
            self.assertEqual(done.stdout.split(), expected.split())

    def test_integers_are_real_if_the_results_are(self):
        np.save("in.npy", [1, 0, 2, 4])
        np.save("halves.npy", [1, 0.5, 0.5, 0.5])
        np.save("whole.npy", [1.0, 2, 2, 2])
        for options, expected in {
            "--op linear --coeff 0.5 --reverse": np.array([2.0, 2, 4, 4]),
            "--op linear --coeff 0.5 --reverse --out-dtype float32": np.float32([2, 2, 4, 4]),
            "--op linear --coeff halves.npy": np.array([1, 0.5, 2.25, 5.125]),
            "--op linear --coeff whole.npy": np.array([1, 2, 6, 16]),
            "--op logsumexp --segment 1": np.array([1.0, 0, 2, 4]),
        }.items():
            self.expect(options, expected)

    def test_coefficients_keep_their_own_precision(self):
        np.save("in.npy", np.ones(4096, "float16"))
        np.save("a32.npy", np.full(4096, 0.999, "float32"))
        np.save("a64.npy", np.full(4096, 0.999))
        np.savetxt("a.txt", np.full(4096, 0.999))
        for coeff in "0.999", "a32.npy", "a64.npy", "a.txt":
            with self.subTest(coeff):
                self.scan(f"in.npy -o out.npy --op linear --coeff {coeff} --verify --memory 16K")
                self.assertEqual(np.load("out.npy")[-1], 983.5)  # 1000 (1 - 0.999^4096), rounded
        np.save("in.npy", np.float16([2**-8, 0]))
        np.save("a.npy", [0, 70000])  # too large for float16
        self.expect("--op linear --coeff a.npy", np.float16([2**-8, 70000 / 256]))

    def test_the_log_has_no_one_total(self):
        self.scan("--count 1000 --segment 10 --log log.json")
        log = read_json("log.json")
        self.assertEqual((log["strategy"], log["count"], log["total"]), ("seeded", 1000, None))
        self.assertEqual({(rank["first"], rank["offset"]) for rank in log["ranks"]}, {(None, None)})

    def test_an_overflow_is_named_by_its_index(self):
        np.save("in.npy", np.array([[1, 100], [1, 20], [1, 20]], "int8"))
        self.fails("in.npy -o out.npy --axis 0 --out-dtype int8", 2, "overflow.* index 5")
        self.fails("in.npy -o out.npy --axis 0 --out-dtype int8 --offsets", 2, "index 7;")
        self.expect("--axis 1 --out-dtype int8", np.array([[1, 101], [1, 21], [1, 21]], "int8"))

    @only_on_cpu
    def test_what_has_no_meaning_is_refused(self):
        np.save("in.npy", np.arange(12).reshape(3, 4))
        np.save("turned.npy", np.arange(12).reshape(4, 3))
        np.save("short.npy", np.arange(11))
        np.save("halves.npy", np.full(12, 0.5))
        Path("odd.bin").write_bytes(bytes(36))
        for options, message in {
            "--op linear": "needs --coeff",
            "--coeff 2": "only for --op linear",
            "--op linear --coeff .5 --out-dtype int64": "'.5' is not written as an integer",
            "--op linear --coeff halves.npy --out-dtype int64": "coefficient 0, 0.5, is no int64",
            "--op linear --coeff 2 --strategy fixup": "needs the seeded strategy",
            "--keys short.npy": "11 elements, but the input has 12",
            "--keys absent.npy": "cannot read absent.npy",
            "--keys turned.npy --axis 0": "must have the input's shape",
            "--keys turned.npy --log turned.npy": "would overwrite the keys",
            "--flags odd.bin": "not 1, 2, 4 or 8 for each",
            "--flags short.npy --segment 2": "choose one of",
            "--segment 0": "from 1 up",
            "--segment 2 --offsets": "no --offsets",
            "--segment 2 --strategy fixup": "need the seeded strategy",
            "--axis 0 --tile blelloch": "neither segments nor an axis",
            "--axis 2": "has 2 dimensions",
            "--axis x": "takes a whole number",
            "--axis 0 --axis 2": "cannot be 2: the input has 2 dimensions",
            "--axis 0 --axis 1 --init 1": "belong to one axis",
            "--keys short.npy --keys halves.npy": "--keys is given twice",
        }.items():
            with self.subTest(options):
                self.fails(f"in.npy -o out.npy {options}", 2, message, ranks=2)


if __name__ == "__main__":
    main()
