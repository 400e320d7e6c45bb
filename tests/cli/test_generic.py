"""Complex numbers, argmin and argmax, and --groups."""

import itertools
from pathlib import Path

import numpy as np
from command import WAYS, CommandTest, h5py, main, only_on_cpu
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
TURNS = np.exp(1j * RANDOM.normal(size=(700, 3)))


class Complex(CommandTest):
    def test_sums_and_products(self):
        for (ranks, memory), (dtype, op, axis, accumulate) in zip(
            WAYS,
            [
                ("<c8", "sum", 1, np.cumsum),
                (">c16", "prod", 0, np.cumprod),
                (">c8", "prod", None, np.cumprod),
                ("<c16", "sum", 0, np.cumsum),
            ],
            strict=True,
        ):
            np.save("in.npy", values := np.asfortranarray(TURNS.astype(dtype)))
            along = "" if axis is None else f"--axis {axis}"
            self.scan(f"in.npy -o out.npy --op {op} {along} {memory} --verify", ranks)
            self.assertEqual(np.load("out.npy").dtype.name, values.dtype.name)
            assert_allclose(np.load("out.npy"), accumulate(values.astype(complex), axis), 1e-6)

    def test_a_recurrence(self):
        terms, coeffs = TURNS[:, 0], 0.9 * TURNS[:, 1]
        np.save("in.npy", terms), np.save("a.npy", coeffs), np.save("real.npy", terms.real)
        for (ranks, memory), (source, b, coeff, a) in zip(
            WAYS,
            [
                ("in.npy", terms, "a.npy", coeffs),
                ("in.npy", terms, "0.5-0.5j", itertools.repeat(0.5 - 0.5j)),
                ("in.npy", terms, "real.npy", terms.real),
                ("real.npy", terms.real, "a.npy", coeffs),
            ],
            strict=True,
        ):
            self.scan(f"{source} -o out.npy --op linear --coeff {coeff} --init 2j {memory}", ranks)
            steps = zip(a, b, strict=False)
            states = itertools.accumulate(steps, lambda h, ab: ab[0] * h + ab[1], initial=2j)
            assert_allclose(np.load("out.npy"), list(states)[1:], 1e-10)

    @only_on_cpu
    def test_text_and_raw_files(self):
        Path("in.txt").write_text("1+2j\n(0.5-1e1j)\n-3i\n4\n")
        expected = ["1.0+2.0j", "1.5-8.0j", "1.5-11.0j", "5.5-11.0j"]
        self.assertEqual(self.scan("in.txt --dtype complex64").stdout.split(), expected)
        self.fails("in.txt", 2, "line 1: .*--dtype complex")
        TURNS.tofile("in.bin")
        self.scan("in.bin --dtype complex128 -o out.txt")
        assert_allclose(np.loadtxt("out.txt", complex), TURNS.cumsum(), 1e-12)

    @only_on_cpu
    def test_hdf5_as_h5py_writes_it(self):
        self.need_hdf5()
        with h5py.File("in.h5", "w") as file:
            file["x"] = TURNS.astype(">c8")
        self.scan("in.h5:/x -o out.h5:/y --axis 0")
        with h5py.File("out.h5") as file:
            self.assertEqual(file["y"].dtype, "complex64")
            assert_allclose(file["y"], TURNS.cumsum(0), atol=1e-4)

    @only_on_cpu
    def test_no_imaginary_part_is_dropped(self):
        np.save("in.npy", TURNS), np.save("real.npy", TURNS.real)
        self.fails("in.npy -o out.npy --out-dtype float64", 2, "complex128 into float64")
        self.fails(
            "real.npy -o out.npy --op linear --coeff in.npy --out-dtype float64", 2, "complex"
        )
        self.fails(
            "real.npy -o out.npy --op linear --coeff 1j --out-dtype float64", 2, "complex|1j"
        )
        self.fails("real.npy -o out.npy --init 1j", 2, "1j")
        self.fails("in.npy -o out.nc:y", 2, "complex|netCDF")


class Extremes(CommandTest):
    def test_the_index_of_the_first_extreme(self):
        np.save("in.npy", values := RANDOM.integers(0, 300, (900, 2)).astype("float32"))
        for ranks, memory in WAYS:
            self.scan(f"in.npy -o out.npy --op argmax --axis 0 {memory} --verify", ranks)
            self.assertEqual(np.load("out.npy").dtype, "int64")
            assert_array_equal(np.load("out.npy"), [values[: i + 1].argmax(0) for i in range(900)])

    def test_in_reverse_in_segments_and_with_nan(self):
        Path("in.txt").write_text("2\n1\nnan\n1\n0\n5\n")
        for options, expected in {
            "": "0 1 2 2 2 2",
            "--skip-nan": "0 1 1 1 4 4",
            "--skip-nan --exclusive": "-1 0 1 1 1 4",
            "--skip-nan --reverse --segment 4": "3 3 3 3 4 5",
        }.items():
            self.assertEqual(
                self.scan(f"in.txt --op argmin {options}").stdout.split(), expected.split()
            )
        self.fails("in.txt --op argmin --init 0", 2, "init")


class Groups(CommandTest):
    def test_one_scan_for_each_key(self):
        keys = RANDOM.integers(-20, 20, 2100) * 2**40
        np.save("keys.npy", keys), np.savetxt("keys.txt", keys, "%d")
        for (ranks, memory), (values, options, accumulate) in zip(
            WAYS,
            [
                (RANDOM.integers(0, 9, 2100).astype(">i2"), "keys.txt", np.cumsum),
                (TURNS, "keys.npy --op prod", np.cumprod),
                (TURNS.real, "keys.npy --reverse --resume", lambda x: x[::-1].cumsum()[::-1]),
                (TURNS.real > 0, "keys.npy --exclusive --init 5", lambda x: 5 + x.cumsum() - x),
            ],
            strict=True,
        ):
            np.save("in.npy", values)
            check = "" if "--resume" in options else "--verify"
            self.scan(f"in.npy -o out.npy --groups {options} {memory} {check}", ranks)
            for key in set(keys):
                own = keys == key
                assert_allclose(np.load("out.npy")[own], accumulate(values.ravel()[own]), 1e-10)

    def test_coefficients_stay_with_their_elements(self):
        for name, text in ("in", "1 1 1 1"), ("a", "0 0 2 3"), ("keys", "7 -1 -1 7"):
            Path(f"{name}.txt").write_text(text.replace(" ", "\n"))
        done = self.scan("in.txt --op linear --coeff a.txt --groups keys.txt")
        self.assertEqual(done.stdout.split(), ["1", "1", "3", "4"])

    @only_on_cpu
    def test_refusals(self):
        np.save("in.npy", np.ones((2, 3))), np.save("keys.npy", np.arange(6))
        np.save("few.npy", np.arange(5))
        for options, message in [
            ("few.npy", "few.npy.* 5 .* 6"),
            ("absent.npy", "absent.npy"),
            ("keys.npy --segment 2", "--groups makes the segments"),
            ("keys.npy --offsets", "no --offsets"),
            ("keys.npy --op argmax", "cannot go with groups"),
            ("keys.npy --axis 0", "--groups"),
        ]:
            with self.subTest(options):
                self.fails(f"in.npy -o out.npy --groups {options}", 2, message)
        self.fails("in.npy -o keys.npy --groups keys.npy", 2, "keys.npy")


if __name__ == "__main__":
    main()
