"""HDF5 in and out, against h5py."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from command import DISTSCAN, SOURCE, CommandTest, main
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
        if not self.has("HDF5"):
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
            file["pairs"], file["text"] = np.ones(3, "f8,f8"), ["a"]
            file.create_dataset("lzf", data=VALUES, compression="lzf")
            file["elsewhere"] = h5py.ExternalLink("other.h5", "/")
        h5py.File("other.h5", "w").close()
        Path("text.h5").write_text("not HDF5")
        Path("cut.h5").write_bytes(Path("in.h5").read_bytes()[:-999])
        Path("twice.h5").write_bytes(2 * Path("in.h5").read_bytes())
        no_plugins = {"HDF5_PLUGIN_PRELOAD": "::"}
        for arguments, status, message in [
            ("in.h5", 2, "name a dataset .* /group/x"),
            ("in.h5:/group/y", 2, "no such dataset"),
            ("in.h5:/pairs", 2, "compound"),
            ("in.h5:/text", 2, "strings"),
            ("in.h5:/lzf", 2, "lacks its filter 'lzf'"),
            ("absent.h5:/x", 2, "No such file"),
            ("cut.h5:/group/x", 2, "truncated"),
            ("in.h5:/group/x -o in.h5", 2, "name the dataset to write"),
            ("in.h5:/group/x -o in.h5:/group", 2, "not a dataset to replace"),
            ("in.h5:/group/x -o in.h5:/elsewhere/y", 1, "cannot write"),
            ("in.h5:/group/x -o text.h5:/y", 2, "cannot add a dataset to text.h5"),
            ("in.h5:/group/x -o in.h5 --out-format npy", 2, "replace the input's whole file"),
            ("twice.h5:/group/x", 2, "another HDF5 file follows"),
            ("in.h5:/group/x --log in.h5", 2, "would overwrite the input"),
            ("--count 24000 --keys in.h5:group/x -o in.h5:/group/x", 2, "overwrite the keys"),
            ("in.h5:/group/x --op prod --init 9 --flags in.h5:/text -o in.h5:/y", 2, "strings"),
        ]:
            with self.subTest(arguments):
                self.fails(arguments, status, message, ranks=None, env=no_plugins)

    def test_packed_and_masked_values_are_decoded(self):
        f32, nan = np.float32, np.nan
        for stored, attributes, expected in [
            (f32([1.5, -9999, 2]), {"_FillValue": f32(-9999)}, f32([1.5, nan, 2])),
            (f32([1e20, 1, 2]), {"missing_value": [1e20, 2]}, f32([nan, 1, nan])),
            (np.int16([3, -1]), {"_FillValue": np.int16([-1])}, f32([3, nan])),
            (np.array([2**62, 2**62 + 1]), {"_FillValue": 2**62 + 1}, np.array([2.0**62, nan])),
            (np.int16([3, 5]), {"scale_factor": 0.1}, np.array([3, 5]) * 0.1),
            (
                np.array([3, 5, 7], ">i2"),
                {"scale_factor": f32(0.1), "add_offset": f32(7), "_FillValue": 5},
                f32([3, nan, 7]) * f32(0.1) + f32(7),
            ),
            (np.int32([3]), {"scale_factor": f32(2), "add_offset": f32(1)}, np.array([7.0])),
            (np.int8([-2, -1]), {"_Unsigned": "true", "_FillValue": np.int8(-1)}, f32([254, nan])),
            (np.int8([-2]), {"_Unsigned": np.bytes_("true")}, np.uint8([254])),
            (f32([1, nan]), {"_FillValue": f32(nan), "units": "K"}, f32([1, nan])),
        ]:
            with self.subTest(attributes):
                with h5py.File("cf.h5", "w") as file:
                    file.create_dataset("x", data=stored).attrs.update(attributes)
                self.scan("cf.h5:/x --op max --segment 1 -o out.npy", ranks=2)
                assert_array_equal(np.load("out.npy"), expected, strict=True)
                self.scan("cf.h5:/x --op max --segment 1 -o out.npy --no-decode", ranks=None)
                assert_array_equal(np.load("out.npy"), stored)

    def test_decoding_in_rounds_and_of_operands(self):
        gaps = np.where(VALUES == 8, np.nan, VALUES / 2)
        with h5py.File("in.h5", "a") as file:
            packed = file.create_dataset("p", data=VALUES.astype("i1"), chunks=(3, 30, 7))
            packed.attrs.update(scale_factor=0.5, _FillValue=8)
            file.create_dataset("a", data=np.ones(40, "i1")).attrs["scale_factor"] = 0.5
            file.create_dataset("bad", data=[1]).attrs["scale_factor"] = "half"
            file.create_dataset("long", data=[2**53 + 1, -1]).attrs["_FillValue"] = -1
        done = self.scan("in.h5:/p --axis 0 --skip-nan --memory 64K --verify -o out.npy")
        assert_array_equal(np.load("out.npy"), np.nancumsum(gaps, 0))
        self.assertRegex(done.stderr, "decoding int8 to float64 .*--no-decode")
        done = self.scan("--generate ones --count 40 --op linear --coeff in.h5:/a -o -")
        self.assertEqual(done.stdout.split()[:3], ["1.0", "1.5", "1.75"])
        self.assertIn("may be rounded", self.scan("in.h5:/long --op fill").stderr)
        self.fails("in.h5:/bad", 2, "its scale_factor is not one number; pass --no-decode")

    def test_jobs_that_share_a_file_take_turns(self):
        apart = str(SOURCE / "tests/support/apart")
        for lap in range(5):
            file = "in.h5" if lap % 2 else f"new{lap}.h5"
            jobs = {
                name: subprocess.Popen(
                    [apart, DISTSCAN, "in.h5:/group/x", "--backend=cpu", "-o", f"{file}:/{name}"],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    text=True,
                )
                for name in [f"d{lap}{job}" for job in range(4)]
            }
            for job in jobs.values():
                said = job.communicate(timeout=100)[1]
                self.assertEqual(job.returncode, 0, said)
            for name in jobs:
                assert_array_equal(load(file, name), VALUES.cumsum())
        self.assertEqual(list(Path().glob(".distscan*")), [])

    def test_a_file_that_another_program_is_writing(self):
        with h5py.File("in.h5", "a"):
            self.fails("--count 5 -o in.h5:/y", 1, "another program has it open for writing")


def save(path, values, name="x", **keywords):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=values, **keywords)


def save_virtual(path, sources, name="x"):
    """Takes the first 4 elements of each source, a FILE:DATASET."""
    layout = h5py.VirtualLayout(4 * len(sources), "i8")
    for i, source in enumerate(sources):
        layout[4 * i : 4 * i + 4] = h5py.VirtualSource(*source.split(":"), 99)[:4]
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(name, layout)


class OtherFiles(CommandTest):
    """Datasets whose elements are elsewhere."""

    def setUp(self):
        super().setUp()
        self.need_hdf5()
        Path("run/parts").mkdir(parents=True)
        save("run/a.h5", [1, 2, 3, 4])

    def expect_scan_of(self, name, values, **keywords):
        self.scan(f"{name} -o out.npy", **keywords)
        assert_array_equal(np.load("out.npy"), np.cumsum(values))

    def test_sources_are_found_where_the_library_finds_them(self):
        for path in "here.h5", "run/100%.h5", "run/parts/b.h5":
            save(path, [1, 2, 3, 4])
        save("run/v.h5", [1, 2, 3, 4], "own")
        save_virtual("run/inner.h5", ["a.h5:x"])
        files = ["a.h5", Path("here.h5").resolve(), "/moved/a.h5", "here.h5", "100%%.h5"]
        files += ["inner.h5", "inner.h5", "parts/b.h5"]
        save_virtual("run/v.h5", [".:own", *(f"{file}:x" for file in files)])
        Path("link.h5").symlink_to("run/v.h5")
        for name in "run/v.h5:/x", "link.h5:/x":
            self.expect_scan_of(name, 9 * [1, 2, 3, 4])
        save_virtual("run/prefixed.h5", ["b.h5:x"])
        for prefix in "absent::run/parts", "${ORIGIN}/parts":
            self.expect_scan_of("run/prefixed.h5:/x", [1, 2, 3, 4], env={"HDF5_VDS_PREFIX": prefix})

    def test_no_target_overwrites_a_source(self):
        save_virtual("run/v.h5", ["a.h5:x"])
        np.save("in.npy", np.arange(4))
        for arguments, role in [
            ("run/v.h5:/x -o out.npy --log run/a.h5", "log"),
            ("run/v.h5:/x -o out.npy --trace run/a.h5", "trace"),
            ("in.npy --keys run/v.h5:/x -o run/a.h5:/x", "output"),
            ("in.npy --op linear --coeff run/v.h5:/x -o run/a.h5:/x", "output"),
        ]:
            with self.subTest(arguments):
                self.fails(arguments, 2, f"the {role} would overwrite a file that holds elements")

    def test_sources_that_grow(self):
        save("run/growing.h5", [5, 6, 7], maxshape=(None,))
        for block in range(3):
            save(f"run/part{block}.h5", [block])
        endless = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
        endless.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
        for name, source, selection, values in [
            ("whole", b"growing.h5", endless, [5, 6, 7]),
            ("numbered", b"part%b.h5", h5py.h5s.create_simple((1,)), [0, 1, 2]),
        ]:
            creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            creation.set_virtual(endless, source, b"x", selection)
            with h5py.File("run/v.h5", "a") as file:
                h5py.h5d.create(file.id, name.encode(), h5py.h5t.NATIVE_INT64, endless, creation)
            self.expect_scan_of(f"run/v.h5:/{name}", values)

    def test_a_source_that_would_read_as_the_fill_value(self):
        save("run/short.h5", [1, 2, 3], chunks=(1,))
        save_virtual("run/inner.h5", ["absent.h5:x"])
        Path("run/text.h5").write_text("not HDF5")
        for i, (source, message) in enumerate(
            [
                ("absent.h5:x", "its source absent.h5:x: No such file"),
                ("inner.h5:x", "its source absent.h5:x: No such file"),
                ("text.h5:x", "its source text.h5:x: .*signature"),
                ("a.h5:y", "its source a.h5:y: .*'y' doesn't exist"),
                ("short.h5:x", "its source short.h5:x is smaller"),
            ]
        ):
            with self.subTest(source):
                save_virtual("run/v.h5", ["a.h5:x", source], f"x{i}")
                self.fails(f"run/v.h5:/x{i} -o out.npy", 2, message)

    def test_more_sources_than_descriptors(self):
        for i in range(150):
            save(f"run/{i}.h5", [1, 2, 3, 4])
        save_virtual("run/v.h5", [f"{i}.h5:x" for i in range(150)])
        self.expect_scan_of("run/v.h5:/x", 150 * [1, 2, 3, 4])
        self.fails("run/v.h5:/x -o out.npy", 1, "ulimit -n", ranks=1, before="ulimit -n 128")

    def test_external_storage(self):
        slots = [("a.bin", 8, 16), ("b.bin", 0, 800), ("unused.bin", 0, 800)]
        save("run/raw.h5", [1, 2, 3, 4], external=slots)
        self.expect_scan_of("run/raw.h5:/x", [1, 2, 3, 4])
        self.fails("run/raw.h5:/x -o b.bin", 2, "replace the input's whole file")
        save("run/b.h5", [5, 6])
        self.fails("run/raw.h5:/x run/b.h5:/x -o {}.bin", 2, "b.bin: .* the input's whole file")
        for name in "a.bin", "b.bin":
            Path(name).rename(f"run/{name}")
        self.fails("run/raw.h5:/x", 2, "raw file a.bin is missing")
        prefix = {"HDF5_EXTFILE_PREFIX": "${ORIGIN}"}
        self.expect_scan_of("run/raw.h5:/x", [1, 2, 3, 4], env=prefix)
        save("run/raw.h5", [5, 6], "absolute", external=Path("c.bin").resolve())
        self.expect_scan_of("run/raw.h5:/absolute", [5, 6], env=prefix)
        Path("run/b.bin").write_bytes(bytes(15))
        self.fails("run/raw.h5:/x", 2, "b.bin is .* shorter than 16 bytes", env=prefix)


if __name__ == "__main__":
    main()
