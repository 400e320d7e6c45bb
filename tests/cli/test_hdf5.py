"""HDF5 in and out, against h5py."""

import sys
from pathlib import Path

import numpy as np
from command import CommandTest, main
from numpy.testing import assert_array_equal

try:
    import h5py
except ImportError:
    print("skipped: these tests need h5py")
    sys.exit(77)

VALUES = np.random.default_rng(0).integers(0, 9, (40, 30, 20))


def load(path, name):
    with h5py.File(path) as file:
        return file[name][()]


class Hdf5(CommandTest):
    def setUp(self):
        super().setUp()
        if not self.has_hdf5():
            self.fails("in.h5:/x", 2, "built without HDF5", ranks=None)
            self.fails("--count 5 -o out.h5:/x", 2, "built without HDF5", ranks=None)
            self.skipTest("built without HDF5")
        with h5py.File("in.h5", "w") as file:
            file["group/x"] = VALUES
            file["group"].attrs["unit"] = "kg"

    def test_every_type_in_and_out(self):
        for dtype in ["bool", "i1", "u2", ">i4", "u8", "f2", ">f4", "f8"]:
            with self.subTest(dtype):
                values = VALUES[0].astype(dtype)
                with h5py.File("typed.h5", "w") as file:
                    file["x"] = values
                self.scan("typed.h5:/x --op max -o out.h5:/y", ranks=None)
                result = load("out.h5", "y")
                self.assertEqual(result.dtype, values.dtype.newbyteorder("="))
                assert_array_equal(result, np.maximum.accumulate(values.ravel()))

    def test_layouts_in_rounds(self):
        for layout in [{}, {"chunks": (7, 8, 9)}, {"compression": "gzip", "shuffle": True}]:
            with self.subTest(layout), h5py.File("in.h5", "w") as file:
                file.create_dataset("x", data=VALUES, **layout)
                file.close()
                self.scan("in.h5:x --axis 1 --memory 32K -o out.h5:/a/b")
                assert_array_equal(load("out.h5", "a/b"), VALUES.cumsum(1))
                self.scan("in.h5:x --reverse --memory 5K -o out.npy")
                assert_array_equal(np.load("out.npy"), np.cumsum(VALUES.ravel()[::-1])[::-1])

    def test_chunks_that_each_cross_every_row(self):
        values = np.arange(1200 * 1000).reshape(1200, 1000)
        with h5py.File("tall.h5", "w") as file:
            file.create_dataset("x", data=values, chunks=(1200, 7), compression="gzip")
        self.scan("tall.h5:/x --memory 1M -o out.npy")
        assert_array_equal(np.load("out.npy"), values.cumsum())

    def test_scalar_and_empty(self):
        with h5py.File("in.h5", "w") as file:
            file["scalar"], file["empty"] = 7, np.zeros((3, 0))
        for name, expected in [("scalar", [7]), ("empty", [])]:
            self.scan(f"in.h5:/{name} -o out.h5:/{name}")
            assert_array_equal(load("out.h5", name), expected)

    def test_a_file_keeps_what_it_held(self):
        self.scan("in.h5:/group/x --axis 0 -o in.h5:/group/sums")
        self.scan("in.h5:/group/sums --axis 0 --keys in.h5:/group/x --op min -o in.h5:/least")
        self.scan("in.h5:/group/sums --axis 2 -o in.h5:/group/sums")
        with h5py.File("in.h5") as file:
            assert_array_equal(file["group/x"], VALUES)
            assert_array_equal(file["group/sums"], VALUES.cumsum(0).cumsum(2))
            self.assertEqual(file["group"].attrs["unit"], "kg")
            self.assertEqual(sorted(file), ["group", "least"])

    def test_refusals_change_nothing(self):
        with h5py.File("in.h5", "a") as file:
            file["complex"], file["text"] = np.ones(3, complex), ["a"]
            file.create_dataset("lzf", data=VALUES, compression="lzf")
            file["elsewhere"] = h5py.ExternalLink("other.h5", "/")
        h5py.File("other.h5", "w").close()
        Path("text.h5").write_text("not HDF5")
        Path("cut.h5").write_bytes(Path("in.h5").read_bytes()[:-999])
        no_plugins = {"HDF5_PLUGIN_PRELOAD": "::"}
        for arguments, status, message in [
            ("in.h5", 2, "name a dataset .* /complex, /group/x"),
            ("in.h5:/group/y", 2, "no such dataset"),
            ("in.h5:/complex", 2, "complex"),
            ("in.h5:/text", 2, "strings"),
            ("in.h5:/lzf", 2, "lacks its filter 'lzf'"),
            ("absent.h5:/x", 2, "No such file"),
            ("cut.h5:/group/x", 2, "truncated"),
            ("in.h5:/group/x -o in.h5", 2, "name the dataset to write"),
            ("in.h5:/group/x -o in.h5:/group", 2, "not a dataset to replace"),
            ("in.h5:/group/x -o in.h5:/elsewhere/y", 1, "cannot write"),
            ("in.h5:/group/x -o text.h5:/y", 2, "cannot add a dataset to text.h5"),
            ("in.h5:/group/x --log in.h5", 2, "would overwrite the input"),
            ("--count 24000 --keys in.h5:group/x -o in.h5:/group/x", 2, "overwrite the keys"),
            ("in.h5:/group/x --op prod --init 9 --flags in.h5:/text -o in.h5:/y", 2, "strings"),
        ]:
            with self.subTest(arguments):
                self.fails(arguments, status, message, ranks=None, env=no_plugins)

    def test_a_file_that_another_program_is_writing(self):
        with h5py.File("in.h5", "a"):
            self.fails("--count 5 -o in.h5:/y", 1, "another program has it open for writing")


if __name__ == "__main__":
    main()
