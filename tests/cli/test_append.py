"""Whole tables: several columns, groups in any order, decimals, and the table written back."""

import gzip
import itertools
import unittest
from decimal import Decimal
from pathlib import Path

import numpy as np
from command import WAYS, CommandTest, main, only_on_cpu, read_json
from numpy.testing import assert_allclose, assert_array_equal

try:
    import pandas as pd
except ImportError:
    pd = None

LEDGER = "k,v\na,1.5\nb,2\na,0.25\n"


class TableTest(CommandTest):
    def gives(self, content, arguments, expected, name="in.csv"):
        """`expected` is the output's bytes, or its text, or a list of its lines."""
        with self.subTest(content=content[:200], arguments=arguments):
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
            done = self.scan(f"{name} --quiet {arguments} -o out.csv", ranks=None)
            written = Path("out.csv").read_bytes()
            if isinstance(expected, list):
                self.assertEqual(written.decode().splitlines(), expected)
            else:
                self.assertEqual(
                    written if isinstance(expected, bytes) else written.decode(), expected
                )
            return done.stderr

    def refuses(self, content, arguments, message):
        with self.subTest(content=content[:200], arguments=arguments):
            Path("in.csv").write_text(content)
            self.fails(f"in.csv {arguments}", 2, message, ranks=None)


@unittest.skipUnless(pd, "needs pandas")
class AgainstPandas(TableTest):
    def save(self, rows, accounts):
        random = np.random.default_rng(rows)
        table = pd.DataFrame(
            {
                "region": random.choice(["north", "south, far", 'the "east"'], rows),
                "account": random.integers(0, accounts, rows),
                "cents": random.integers(-(10**6), 10**6, rows),
                "rate": random.normal(size=rows),
            }
        )
        table["amount"] = [str(Decimal(int(cents)).scaleb(-2)) for cents in table["cents"]]
        table.to_csv("in.csv", index=False)
        return table

    def test_columns_by_a_compound_key(self):
        table = self.save(3000, 40)
        groups = table.groupby(["region", "account"])
        job = "in.csv --column amount --column rate --column cents --append -o out.csv"
        for ranks, memory in WAYS:
            with self.subTest(ranks=ranks, memory=memory):
                self.scan(f"{job} --group-by region --group-by account --verify {memory}", ranks)
                got = pd.read_csv("out.csv", dtype={"amount_sum": str})
                assert_array_equal(got["cents_sum"], groups["cents"].cumsum())
                assert_allclose(got["rate_sum"], groups["rate"].cumsum(), atol=1e-12)
                self.assertEqual(
                    list(got["amount_sum"]),
                    [str(Decimal(int(c)).scaleb(-2)) for c in groups["cents"].cumsum()],
                )
                rows = zip(
                    *(Path(n).read_text().splitlines() for n in ["in.csv", "out.csv"]), strict=True
                )
                self.assertTrue(all(after.rsplit(",", 3)[0] == before for before, after in rows))

    def test_every_kind_of_scan_by_groups(self):
        table = self.save(2000, 7)
        groups, backward = table.groupby("account"), table[::-1].groupby("account")
        np.save("keep.npy", np.arange(2000) % 5 > 0)
        runs = (np.arange(2000) % 5 == 0).astype(int)
        resets = pd.Series(runs).groupby(table["account"]).cumsum()
        for options, expected in {
            "--op max": groups["cents"].cummax(),
            "--op min --reverse": backward["cents"].cummin()[::-1],
            "--exclusive --init 5": groups["cents"].cumsum() - table["cents"] + 5,
            "--op linear --coeff keep.npy": table.groupby(["account", resets])["cents"].cumsum(),
        }.items():
            with self.subTest(options):
                self.scan(
                    f"in.csv --column cents --group-by account {options} --memory 4K -o y.npy"
                )
                assert_array_equal(np.load("y.npy"), expected)

    @only_on_cpu
    def test_more_rows_than_are_sorted_at_once(self):
        random = np.random.default_rng(1)
        rows = 600_001
        for keys in random.integers(0, 3, rows), random.integers(0, 400_000, rows):
            table = pd.DataFrame({"k": keys, "v": random.integers(0, 100, rows)})
            table.to_csv("in.csv", index=False)
            self.scan("in.csv --column v --group-by k --append --memory 1M -o out.csv", None)
            assert_array_equal(pd.read_csv("out.csv")["v_sum"], table.groupby("k")["v"].cumsum())
        table.loc[[300_000, 500_000], ["k", "v"]] = 7, 2**62
        table.to_csv("in.csv", index=False)
        message = "the sum of 'v' overflows int64 in row 500001 of"
        self.fails("in.csv --column v --group-by k -o y.npy", 2, message, ranks=None)


class Decimals(TableTest):
    def test_against_pythons_decimal(self):
        random = np.random.default_rng(3)
        draws = zip(
            random.integers(-(10**11), 10**11, 2000), random.integers(0, 4, 2000), strict=True
        )
        amounts = [Decimal(int(digits)).scaleb(-int(places)) for digits, places in draws]
        Path("in.txt").write_text("".join(f"{amount}\n" for amount in amounts))
        sums = [f"{total:.3f}" for total in itertools.accumulate(amounts)]
        for ranks, memory in WAYS:
            done = self.scan(f"in.txt --dtype decimal {memory} -o out.txt --log log.json", ranks)
            self.assertEqual(Path("out.txt").read_text().split(), sums)
            self.assertIn(f"total       {sums[-1]}\n", done.stdout)
            self.assertEqual(read_json("log.json")["dtype"], "decimal")

    def test_a_gap_ends_a_sum_unless_it_is_skipped(self):
        table = "k,v\na,0.10\nb,1\na,\nb,2\na,0.20\n"
        job = "--column v --dtype decimal"
        self.gives(table, job, ["0.10", "1.10", "nan", "nan", "nan"])
        self.gives(table, f"{job} --skip-nan", ["0.10", "1.10", "1.10", "3.10", "3.30"])
        self.gives(table, f"{job} --group-by k", ["0.10", "1.00", "nan", "3.00", "nan"])
        self.gives(table, f"{job} --reverse --exclusive", ["nan", "nan", "2.20", "0.20", "0.00"])

    @only_on_cpu
    def test_places(self):
        self.gives("0.10\n0.20\n-0.30\n", "--dtype decimal", ["0.10", "0.30", "0.00"])
        self.gives("1\n2\n", "--dtype decimal --init .005 --offsets", ["0.005", "1.005", "3.005"])
        self.gives("1.5E+3\n-25e-3\n", "--dtype decimal", ["1500.000", "1499.975"])
        self.gives("-0.05\n", "--dtype decimal", ["-0.05"])
        self.gives(
            "92233720368547758.06\n0.01\n",
            "--dtype decimal --exclusive --reverse",
            ["0.01", "0.00"],
        )

    @only_on_cpu
    def test_what_does_not_fit_is_refused(self):
        for content, options, message in [
            ("92233720368547758.07\n0.01\n", "", "overflows the 18 digits of a decimal in row 2"),
            ("1\n92233720368547758.08\n", "", "line 2: .* out of the range of decimal"),
            ("0.000000001\n12345678901\n", "", "line 2: with the column's 9 decimal places"),
            ("1\ninf\n", "", "line 2: 'inf' is not a number"),
            ("1.5\n", "--init 1e18", "--init '1e18' is over the limit"),
            ("1.5\n", "--op max", "is for sums"),
            ("1.5\n", "-o y.npy", "--dtype decimal writes text"),
        ]:
            self.refuses(content, f"--dtype decimal {options}", message)

    @only_on_cpu
    def test_append_takes_plain_decimals_as_such(self):
        self.gives("v\n0.1\n0.2\n", "--append", ["v,v_sum", "0.1,0.1", "0.2,0.3"])
        for more in "--dtype float64", "--out-dtype float64":
            self.gives("0.1\n0.2\n", f"--append {more}", ["0.1,0.1", "0.2,0.30000000000000004"])
        self.gives("0.1\n2e-1\n", "--append", ["0.1,0.1", "2e-1,0.30000000000000004"])
        long = "0.12345678901234568"
        note = self.gives(
            f"{long}\n1000\n", "--append", [f"{long},{long}", "1000,1000.1234567890124"]
        )
        self.assertIn("column 1 is summed as float64", note)
        stamps = "k,v\na,1700000000000000001\nb,\nc,2\n"
        sums = ["k,v,v_sum", "a,1700000000000000001,1700000000000000001", "b,,1700000000000000001"]
        self.gives(stamps, "--append --skip-nan", [*sums, "c,2,1700000000000000003"])


@only_on_cpu
class Dialects(TableTest):
    def test_every_cell_stays_as_it_was(self):
        for content, expected in {
            LEDGER: "k,v,v_sum\na,1.5,1.50\nb,2,3.50\na,0.25,3.75\n",
            "k;v\r\n007;1,5\r\n=1+1;1.000,25": "k;v;v_sum\r\n007;1,5;1,50\r\n=1+1;1.000,25;1001,75",
            "k\tv\n \t1 \n": "k\tv\tv_sum\n \t1 \t1\n",
            'k,v\n"a\n""b""","1,5"\n': 'k,v,v_sum\n"a\n""b""","1,5","1,5"\n',
            '"k","v"\n"a","1"\n': '"k","v","v_sum"\n"a","1","1"\n',
            "k  v\na  1 # one\nb  NA\n": "k  v v_sum\na  1 1 # one\nb  NA nan\n",
            "sep=|\nTitle\n\nk|v\n# c\na|1\n|\n\n": "sep=|\nTitle\n\nk|v|v_sum\n# c\na|1|1\n||\n\n",
            "# k,v\na,1\n": "# k,v,v_sum\na,1,1\n",
            "k,v,n\nname,kg,\na,1\nb,2,x,,\n": "k,v,n,v_sum\nname,kg,,kg\na,1,,1\nb,2,x,3,,\n",
            '"k" "v"\n"1" "a" 5\n': '"k" "v" "v_sum"\n"1" "a" 5 5\n',
            "v\n1\n\n2\n": "v,v_sum\n1,1\n\n2,3\n",
            "k,v\n": "k,v,v_sum\n",
        }.items():
            self.gives(content, "--column v --append", expected)
        self.gives("v\n1\n\n", "--append --keep-blank --op fill", "v,v_fill\n1,1.0\n,1.0\n")
        self.gives("v\n1,5\n", "--append --decimal comma", "v;v_sum\n1,5;1,5\n")
        self.gives("v\n1\n", "--append", "v\tv_sum\n1\t1\n", name="in.tsv")
        self.gives("a,1\n", "--column 2 --append", "a,1,1\n")

    def test_the_encoding_stays(self):
        rows = 100_000  # so that characters straddle the buffers
        before = "città,v\n" + "é😀,1\n" * rows
        after = "città,v,v_sum\n" + "".join(f"é😀,1,{i + 1}\n" for i in range(rows))
        for encoding in "utf-8", "utf-16-le", "utf-16-be":
            marked = (f"\ufeff{text}".encode(encoding) for text in [before, after])
            self.gives(next(marked), "--column v --append", next(marked))
        self.gives(b"k,v\n\xe9,\xa31\n", "--append", b"k,v,v_sum\n\xe9,\xa31,1\n")

    def test_a_long_preamble_is_kept(self):
        preamble = "# a note\n" * 600_000
        self.gives(f"{preamble}k,v\na,1\n", "--column v --append", f"{preamble}k,v,v_sum\na,1,1\n")

    def test_in_place_from_a_pipe_and_compressed(self):
        after = "k,v,v_sum\na,1.5,1.50\nb,2,2.00\na,0.25,1.75\n"
        job = "--column v --group-by k --append"
        self.assertEqual(self.scan(f"- {job}", stdin=LEDGER).stdout, after)
        Path("t.csv").write_text(LEDGER)
        self.scan(f"t.csv {job} -o t.csv")
        self.assertEqual(Path("t.csv").read_text(), after)
        self.fails(f"t.csv {job} -o t.csv", 2, "would add 'v_sum', but the table has that column")
        if self.has("zlib"):
            Path("t.csv.gz").write_bytes(gzip.compress(LEDGER.encode()))
            self.scan(f"t.csv.gz {job} -o t.csv.gz")
            self.assertEqual(gzip.decompress(Path("t.csv.gz").read_bytes()).decode(), after)


@only_on_cpu
class ColumnsAndKeys(TableTest):
    def test_keys(self):
        self.gives("a,1\nb,10\na,2\nb,20\n", "--group-by 1", ["1", "10", "3", "30"])
        compound = "a,1,1\na,1,2\nb,1,4\nb,2,8\n"
        for option in "--by", "--group-by":
            self.gives(compound, f"{option} 1 {option} 2", ["1", "3", "4", "8"])
            self.gives('ab,,1\na,b,2\n"a",b,4\n', f"{option} 1 {option} 2", ["1", "2", "6"])
        self.refuses(compound + "a,1,1\n", "--by 1 --by 2", "line 5: the key 'a,1' comes back")
        self.refuses(compound, "--by 1 --group-by 2", "choose one of --by and --group-by")
        self.refuses(LEDGER, "--group-by q", "--group-by 'q' matches no column.* 'k', 'v'")

    def test_several_columns_alone(self):
        table = "a;b;c\n1;0,5;3\n2;1;4\n"
        self.gives(table, "--column c --column b --column c", ["3;0.5", "7;1.5"])
        self.scan("in.csv --column a --column c -o y.npy")
        assert_array_equal(np.load("y.npy"), [[1, 3], [3, 7]])
        self.fails(
            "in.csv --column a --column b -o y.npy", 2, "'a' gives int64 and 'b' gives float64"
        )
        self.refuses(table, "--column a --column 1", "'1' is a column that was given already")
        self.refuses(table, " ".join(f"--column {i}" for i in range(65)), "limit of 64 times")

    def test_what_append_cannot_do(self):
        self.refuses(LEDGER, "--append --offsets", "a value more than the table has rows")
        self.refuses(LEDGER, "--append -o y.npy", "--append writes text")
        self.refuses(LEDGER, "-o in.csv --column v", "other columns; pass --append")
        self.fails("--count 3 --append", 2, "are for an input of text", ranks=None)

    def test_several_files(self):
        files = {"a": "", "b": "Title\r\n\r\nk,v\r\nx,1", "c": "k,v\n", "d": "k,v\nx,0.5\ny,2\n"}
        for name, content in files.items():
            Path(f"{name}.csv").write_bytes(content.encode())
        job = "a.csv b.csv c.csv d.csv --column v --group-by k --append"
        self.scan(f"{job} -o all.csv")
        merged = b"Title\r\n\r\nk,v,v_sum\r\nx,1,1.0\r\nx,0.5,1.5\ny,2,2.0\n"
        self.assertEqual(Path("all.csv").read_bytes(), merged)
        self.scan(f"{job} -o new-{{}}.csv")
        each = ["", "Title\n\nk,v,v_sum\nx,1,1.0", "k,v,v_sum\n", "k,v,v_sum\nx,0.5,1.5\ny,2,2.0\n"]
        self.assertEqual([Path(f"new-{name}.csv").read_text() for name in files], each)
        self.assertEqual(
            self.scan("c.csv d.csv c.csv d.csv").stdout.split(), ["0.5", "2.5", "3.0", "5.0"]
        )

        Path("e.csv").write_text("v,k\n7,x\n")
        Path("f.csv").write_text("k;v\nx;7\n")
        self.assertEqual(self.scan("b.csv e.csv f.csv --column v").stdout.split(), ["1", "8", "15"])
        self.fails("d.csv e.csv --column v --group-by 1", 2, "e.csv has other columns than d.csv")
        self.fails("d.csv e.csv --column v --append", 2, "e.csv has other columns than d.csv")
        self.fails("d.csv f.csv --column v --append", 2, "f.csv has another separator than d.csv")
        self.fails("d.csv b.csv --column v --by k", 2, "b.csv, line 4: .* began at line 2 of d.csv")


if __name__ == "__main__":
    main()
