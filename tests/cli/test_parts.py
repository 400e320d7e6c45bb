"""Several inputs as one array, several axes, and compressed files."""

import gzip
import io
import unittest
import zipfile
from pathlib import Path

import numpy as np
from command import WAYS, CommandTest, h5py, main, only_on_cpu, read_json
from numpy.testing import assert_array_equal

RANDOM = np.random.default_rng(4)


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class Parts(CommandTest):
    def save(self, lengths, rest=()):
        self.parts = [RANDOM.integers(-99, 99, (length, *rest), "int32") for length in lengths]
        self.names = [f"day.{i}" for i in range(len(lengths))]
        for name, part in zip(self.names, self.parts, strict=True):
            np.save(f"{name}.npy", part)
        return " ".join(f"{name}.npy" for name in self.names), np.concatenate(self.parts)

    def each(self):
        return [np.load(f"out-{name}.npy") for name in self.names]

    def test_into_one_output_or_one_for_each(self):
        inputs, whole = self.save([0, 300, 1, 0, 77, 0], (3, 5))
        for ranks, memory in WAYS:
            for options, expected in {"--axis 0": whole.cumsum(0), "": whole.cumsum()}.items():
                with self.subTest(ranks=ranks, memory=memory, options=options):
                    self.scan(f"{inputs} {options} {memory} --verify -o all.npy", ranks)
                    assert_array_equal(np.load("all.npy"), expected)
                    self.scan(f"{inputs} {options} {memory} -o out-{{}}.npy", ranks)
                    assert_array_equal(np.concatenate(self.each()), expected)
                    self.assertEqual([a.size for a in self.each()], [a.size for a in self.parts])

    def test_in_reverse_along_a_later_axis_and_as_offsets(self):
        inputs, whole = self.save([4, 0, 9], (6,))
        self.scan(f"{inputs} --reverse --axis 0 --memory 1K -o all.npy")
        assert_array_equal(np.load("all.npy"), whole[::-1].cumsum(0)[::-1])
        self.scan(f"{inputs} --axis 1 -o out-{{}}.npy")
        assert_array_equal(np.concatenate(self.each()), whole.cumsum(1))
        self.scan(f"{inputs} --offsets -o out-{{}}.npy")
        starts = [0, *whole.cumsum()]
        self.assertEqual([list(a) for a in self.each()], [starts[:25], starts[24:25], starts[24:]])

    @only_on_cpu
    def test_parts_that_are_stored_in_other_ways(self):
        inputs, whole = self.save([5, 6, 7, 8], (4,))
        np.save("day.1.npy", np.asfortranarray(self.parts[1]))
        np.save("day.2.npy", self.parts[2].astype(">i4"))
        np.save("nothing.npy", [])
        self.scan(f"nothing.npy {inputs} --axis 0 -o all.npy --memory 1K")
        assert_array_equal(np.load("all.npy"), whole.cumsum(0))
        np.save("one.npy", 5)
        self.assertEqual(self.scan("one.npy one.npy -o -").stdout.split(), ["5", "10"])
        Path("folder").mkdir()
        self.parts[0].tofile("folder/x.bin")
        self.scan("folder/x.bin --dtype int32 -o {}-{}.npy")
        assert_array_equal(np.load("x-x.npy"), self.parts[0].cumsum())

    @only_on_cpu
    def test_each_hdf5_part_is_decoded_by_its_own_attributes(self):
        self.need_hdf5()
        stored = RANDOM.integers(0, 99, (2, 40, 30), "int16")
        for name, values, scale in zip("ab", stored, [0.5, 2.0], strict=True):
            with h5py.File(f"{name}.h5", "w") as file:
                file.create_dataset("x", data=values, compression="gzip").attrs["scale_factor"] = (
                    scale
                )
        self.scan("a.h5:/x b.h5:/x --axis 0 --memory 8K -o {}.h5:/y")
        with h5py.File("b.h5") as file:
            assert_array_equal(file["x"], stored[1])
            assert_array_equal(file["y"], (0.5 * stored[0]).sum(0) + (2.0 * stored[1]).cumsum(0))

    @only_on_cpu
    def test_a_part_that_does_not_fit_is_refused_before_any_output(self):
        inputs, _ = self.save([2, 3], (4,))
        np.save("wide.npy", np.zeros((2, 5), "int32"))
        np.save("real.npy", np.zeros((2, 4)))
        Path("other").mkdir()
        np.save("other/day.0.npy", self.parts[0])
        for more, message in {
            "wide.npy -o y-{}.npy": r"wide.npy has the shape \(2, 5\), but day.0.npy has \(2, 4\)",
            "real.npy -o all.npy": "real.npy holds float64, but day.0.npy holds int32",
            "absent.npy -o all.npy": "cannot read absent.npy",
            "other/day.0.npy -o out-{}.npy": "out-day.0.npy: two inputs have one name",
            "-o {}.npy": "day.0.npy: the output would overwrite the input",
            "-o day.1.npy": "day.1.npy: the output would overwrite the input",
            "--log day.1.npy": "the log would overwrite the input",
            "-o all.h5:/{}": "must be in the file's name",
        }.items():
            with self.subTest(more):
                self.fails(f"{inputs} {more}", 2, message, ranks=2)
        self.fails(f"{inputs} -o {{}}/y.npy", 1, "cannot write day.0/y.npy: No such file")

    @only_on_cpu
    def test_a_failure_leaves_each_output_old_or_complete(self):
        inputs, whole = self.save([2, 3000, 2])
        for name in self.names:
            Path(f"out-{name}.txt").write_text("old")
        limited = ["bash", "-c", 'ulimit -f 64 && exec "$@"', "-"]
        np.save("day.1.npy", np.full(7000, 2**30, "int32"))  # its stage fits, but not its text
        done = self.launch([*limited, *self.words(f"{inputs} -o out-{{}}.txt", ranks=None)])
        self.assertRegex(done.stderr, "cannot write out-day.1.txt: File too large")
        texts = [Path(f"out-{name}.txt").read_text().split() for name in self.names]
        self.assertEqual(texts, [[str(n) for n in whole[:2].cumsum()], ["old"], ["old"]])
        self.assertEqual(list(Path().glob(".*")), [])

    @only_on_cpu
    def test_thousands_of_files_need_few_descriptors(self):
        inputs, whole = self.save(RANDOM.integers(0, 4, 2000))
        limited = ["bash", "-c", 'ulimit -n 64 && exec "$@"', "-"]
        done = self.launch([*limited, *self.words(f"{inputs} -o out-{{}}.npy", ranks=None)])
        self.assertEqual(done.returncode, 0, done.stderr)
        assert_array_equal(np.concatenate(self.each()), whole.cumsum())


class Axes(CommandTest):
    def test_a_summed_area_table(self):
        np.save("x.npy", np.full((2, 2), 250, "uint8"))
        self.assertEqual(
            self.scan("x.npy --axis 0 --axis 1 -o -").stdout.split(), ["250", "500", "500", "1000"]
        )
        values = RANDOM.integers(0, 256, (40, 7, 33), "uint8")
        np.save("x.npy", values)
        for ranks, memory in WAYS:
            self.scan(
                f"x.npy --axis 0 --axis -1 --axis 1 {memory} --verify -o y.npy --log log.json",
                ranks,
            )
            assert_array_equal(np.load("y.npy"), values.cumsum(0).cumsum(2).cumsum(1))
            self.assertEqual(read_json("log.json")["passes"], 3)
        self.assertEqual(
            sorted(path.name for path in Path().iterdir()), ["log.json", "x.npy", "y.npy"]
        )

    def test_each_axis_takes_the_form_and_the_operator(self):
        values = RANDOM.integers(-9, 9, (5, 6))
        np.save("x.npy", values)
        highest = np.maximum.accumulate(np.maximum.accumulate(values[::-1, ::-1], 0), 1)
        for options, expected in {
            "--axis 1 --offsets": np.pad(values.cumsum(0).cumsum(1), (1, 0)),
            "--axis 1 --op max --reverse": highest[::-1, ::-1],
            "--axis 0": values.cumsum(0).cumsum(0),
        }.items():
            self.scan(f"x.npy --axis 0 {options} -o y.npy")
            assert_array_equal(np.load("y.npy"), expected)


@only_on_cpu
class Compressed(CommandTest):
    def setUp(self):
        super().setUp()
        if not self.has("zlib"):
            Path("x.txt.gz").write_bytes(gzip.compress(b"1\n"))
            self.fails("x.txt.gz", 2, "built without zlib", ranks=None)
            self.skipTest("needs a build with zlib")
        self.values = RANDOM.integers(0, 1000, 50_000)
        self.text = "".join(f"{value}\n" for value in self.values).encode()

    def test_in_and_out(self):
        Path("x.npy.gz").write_bytes(gzip.compress(as_npy(self.values)))
        Path("x.txt.GZ").write_bytes(
            gzip.compress(self.text[:999]) + gzip.compress(self.text[999:])
        )
        for ranks, memory in WAYS:
            self.scan(f"x.npy.gz --reverse {memory} -o y.txt.gz", ranks)
            assert_array_equal(np.loadtxt("y.txt.gz"), self.values[::-1].cumsum()[::-1])
            self.scan(f"x.txt.GZ {memory} -o y.npy.gz", ranks)
            self.assertEqual(
                gzip.decompress(Path("y.npy.gz").read_bytes()), as_npy(self.values.cumsum())
            )
        np.save("first.npy", [7])
        self.scan("first.npy x.npy.gz -o out-{}.npy.gz")
        with gzip.open("out-x.npy.gz") as file:
            assert_array_equal(np.load(file), 7 + self.values.cumsum())

    def test_one_that_is_cut_short_or_damaged(self):
        for name, content in {"x.txt.gz": self.text, "x.npy.gz": as_npy(self.values)}.items():
            packed = gzip.compress(content)
            for end in 0, 1, 20, len(packed) // 2, -1:
                with self.subTest(name=name, end=end):
                    Path(name).write_bytes(packed[:end])
                    self.fails(f"{name} -o y.npy", 2, f"{name}: its gzip data is truncated", None)
            Path(name).write_bytes(packed[:-8] + bytes(4) + packed[-4:])
            self.fails(f"{name} -o y.npy", 2, f"{name}: its gzip data is damaged")

    @unittest.skipUnless(Path("/dev/full").exists(), "needs /dev/full")
    def test_a_write_that_fails_only_at_the_end(self):
        Path("y.txt.gz").symlink_to("/dev/full")
        self.fails("--count 3 -o y.txt.gz", 1, "cannot write y.txt.gz: No space", ranks=None)


@only_on_cpu
class Foreign(CommandTest):
    def test_the_message_names_the_format_and_a_way_out(self):
        np.savez("x.npz", [1])
        with zipfile.ZipFile("sheet.csv", "w") as sheet:
            sheet.writestr("xl/workbook.xml", "")
        Path("x.csv").write_bytes(b"PAR1\x15\x04\x00")
        Path("packed.csv").write_bytes(gzip.compress(b"1\n"))
        for arguments, message in {
            "x.parquet": "it is Parquet; convert it with pandas",
            "x.csv": "it is Parquet",
            "x.npz": "it is a .npz archive.* unzip it",
            "x.npz --format npy": "ZIP archive",
            "x.XLSX": "it is a spreadsheet; save the sheet as CSV",
            "sheet.csv": "a spreadsheet",
            "packed.csv": "compressed with gzip; end its name in .gz",
        }.items():
            with self.subTest(arguments):
                self.fails(arguments, 2, message, ranks=None)


if __name__ == "__main__":
    main()
