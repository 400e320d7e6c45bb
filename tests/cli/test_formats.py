"""Reading and writing .npy, raw and text files."""

import os
import stat
import threading
from pathlib import Path

import numpy as np
from command import CommandTest, main
from numpy.testing import assert_array_equal


def npy_bytes(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


class Binary(CommandTest):
    def test_npy_versions_shapes_and_byte_orders(self):
        values = np.arange(24)
        for version, array in [
            ((1, 0), values.reshape(2, 3, 4)),
            ((2, 0), values.astype(">i4")),
            ((3, 0), values.astype(">f8")),
            ((1, 0), values.astype(">i2")),
            ((1, 0), values.astype(">f2")),
            ((1, 0), np.asfortranarray(values.reshape(2, 3, 1, 4).astype(">u2"))),
            ((1, 0), np.arange(1100.0 * 1300).reshape(1100, 1300).T),
            ((1, 0), np.array(7.5)),
            ((1, 0), np.zeros((3, 0))),
        ]:
            with self.subTest(version=version, dtype=array.dtype, shape=array.shape):
                with Path("in.npy").open("wb") as file:
                    np.lib.format.write_array(file, array, version)
                self.scan("in.npy -o out.npy")
                assert_array_equal(np.load("out.npy"), np.cumsum(array))

    def test_bfloat16_is_two_opaque_bytes(self):
        def upper_halves(values):
            return (np.array(values, "float32").view("uint32") >> 16).astype("uint16")

        np.save("in.npy", upper_halves([256, 1, 1]).view("V2"))
        self.scan("in.npy -o out.npy --dtype bfloat16")
        assert_array_equal(np.load("out.npy").view("uint16"), upper_halves([256, 256, 258]))

    def test_any_byte_but_zero_is_true(self):
        Path("in.bin").write_bytes(bytes([255, 0, 2, 1]))
        self.assertEqual(self.scan("in.bin --dtype bool -o -").stdout, "1\n1\n2\n3\n")

    def test_npy_header_from_another_writer(self):
        header = '{"shape": (2L,1), "fortran_order":True, "descr":"<i4"}\n'
        Path("in.npy").write_bytes(npy_bytes(header, np.array([5, 6], "<i4").tobytes()))
        self.assertEqual(self.scan("in.npy -o -").stdout, "5\n11\n")

    def test_npy_that_cannot_be_scanned_says_why(self):
        for array, reason in [
            (np.zeros(3, np.clongdouble), "type"),
            (np.array([None]), "object"),
            (np.zeros(3, "i4,f8"), "structured"),
            (np.zeros(3, "m8[s]"), "time type"),
            (np.zeros(3, "V2"), "if they are bfloat16, pass --dtype bfloat16"),
        ]:
            with self.subTest(reason):
                np.save("in.npy", array)
                self.fails("in.npy -o out.npy", 2, f"in.npy: .*{reason}", ranks=None)

    def test_npy_that_is_damaged_says_how(self):
        start = "{'descr': '<i8', 'fortran_order': False, "
        for content, reason in [
            (b"", "not a .npy file"),
            (b"1\n2\n3\n4\n5\n6\n", "not a .npy file"),
            (b"\x93NUMPY\x09\x00", "version 9"),
            (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "over the limit"),
            (npy_bytes(start + "'shape': (3,)}")[:30], "ends inside"),
            (npy_bytes(start + "}"), "malformed"),
            (npy_bytes(start + "'shape': (-3,)}"), "malformed"),
            (npy_bytes(start + "'shape': (3,"), "malformed"),
            (npy_bytes(start + f"'shape': ({2**32}, {2**32})}}"), "truncated"),
            (npy_bytes(start + f"'shape': {(1,) * 65}}}"), "limit of 64 dimensions"),
        ]:
            with self.subTest(content):
                Path("in.npy").write_bytes(content)
                self.fails("in.npy -o out.npy", 2, f"in.npy: .*{reason}", ranks=None)

    def test_raw_in_and_out(self):
        values = np.arange(1001, dtype="uint32")
        values.tofile("in.dat")
        self.scan("in.dat --format raw --dtype uint32 -o out.bin")
        assert_array_equal(np.fromfile("out.bin", "uint64"), np.cumsum(values))
        self.fails("in.dat --format raw", 2, "pass --dtype", ranks=None)
        self.fails("in.dat --format raw --dtype int64", 2, "4004 bytes", ranks=None)


class Text(CommandTest):
    def test_text_as_people_save_it(self):
        for content, expected in {
            b"1\n2\n3": "1 3 6",
            b"\xef\xbb\xbf1\r\n2\r\n\r\n3\r\n": "1 3 6",
            b"1\r2\r3\r": "1 3 6",
            b'# a comment\ncount\n 1 \n"2"\n\t+3 # last\n': "1 3 6",
            b"9007199254740993\n2\n": "9007199254740993 9007199254740995",
            b"1\n0.5\n1e1\n": "1.0 1.5 11.5",
            b"0.1\n0.2\nINF\n": "0.1 0.30000000000000004 inf",
            b"NA\n1\n": "nan nan",
        }.items():
            with self.subTest(content):
                Path("in.csv").write_bytes(content)
                self.assertEqual(self.scan("in.csv", ranks=None).stdout.split(), expected.split())

    def test_true_and_false_are_bool(self):
        for text in ["True\nFalse\nTRUE\n", "kept\ntrue\n0\n1\n"]:
            for arguments in ["-", "- --dtype bool"]:
                self.assertEqual(self.scan(arguments, stdin=text).stdout, "1\n1\n2\n")
        Path("in.txt").write_text("1\nFalse\n")
        self.fails("in.txt", 2, "line 2: 'False' .* pass --dtype bool")

    def test_bad_text_names_the_line(self):
        for content, reason in {
            b"1\n\nabc\n": "line 3: 'abc' is not a number",
            b"abc\n": "line 1: 'abc' is not a number",
            b"1\n#REF!\n2\n": "line 2: '#REF!' is not a number",
            b"1\r\n2,3\r\n": "line 2: '2,3' is not one number",
            b"1\n9223372036854775808\n": "line 2: .* out of the range of int64",
            b"0." + b"0" * 5000 + b"1\n": "line 1: .* too long",
            b"1\n\x002\n": "zero byte",
        }.items():
            with self.subTest(reason):
                Path("in.txt").write_bytes(content)
                self.fails("in.txt", 2, f"in.txt.*{reason}", ranks=None)

    def test_text_longer_than_one_message_a_rank(self):
        count = 2_200_000
        Path("in.txt").write_text("1\n" * count)
        self.scan("in.txt -o out.txt", ranks=2)
        assert_array_equal(np.array(Path("out.txt").read_text().split(), int), np.arange(count) + 1)


class Targets(CommandTest):
    def test_the_output_may_be_the_input_and_keeps_its_mode(self):
        np.save("in.npy", np.ones(100))
        Path("in.npy").chmod(0o640)
        self.scan("in.npy -o in.npy")
        assert_array_equal(np.load("in.npy"), np.arange(1.0, 101))
        self.assertEqual(stat.S_IMODE(Path("in.npy").stat().st_mode), 0o640)
        self.assertEqual(list(Path().iterdir()), [Path("in.npy")])

    def test_a_symbolic_link_is_written_through(self):
        Path("link.txt").symlink_to("real.txt")
        self.scan("--generate ones --count 2 -o link.txt")
        self.assertTrue(Path("link.txt").is_symlink())
        self.assertEqual(Path("real.txt").read_text(), "1\n2\n")

    def test_a_pipe_is_written_through(self):
        pipe, received = Path("pipe.bin"), []
        os.mkfifo(pipe)
        reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
        reader.start()
        self.scan("--generate ones --count 1000 -o pipe.bin")
        reader.join(60)
        self.assertTrue(pipe.is_fifo())
        assert_array_equal(np.frombuffer(received[0], "int64"), np.arange(1, 1001))


if __name__ == "__main__":
    main()
