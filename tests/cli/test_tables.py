"""Tables as people and their programs save them."""

from pathlib import Path

import numpy as np
from command import CommandTest, main
from numpy.testing import assert_array_equal

CLEAN = "city,sales\nOslo,1.5\nOslo,2\nSão Paulo,1000.25\n"
ROWS = CLEAN.split("\n", 1)[1]
GROUPED = "1.5 3.5 1000.25"


class Tables(CommandTest):
    def gives(self, content, arguments, expected):
        with self.subTest(content=content[:200], arguments=arguments):
            Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
            done = self.scan(f"in.csv --quiet {arguments}", ranks=None)
            self.assertEqual(done.stdout.split(), expected.split())
            return done.stderr

    def refuses(self, content, arguments, message):
        with self.subTest(content=content[:200], arguments=arguments):
            Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
            self.fails(f"in.csv {arguments}", 2, f"in.csv.*{message}", ranks=None)

    def test_one_table_saved_in_many_ways(self):
        semicolons = CLEAN.replace(",", ";")
        for content in [
            CLEAN,
            CLEAN.rstrip(),
            CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
            CLEAN.replace("\n", "\r").encode("latin-1"),
            CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
            ("\ufeff" + CLEAN).encode("utf-16-be"),
            CLEAN.replace(",", " | "),
            CLEAN.replace("\n", ",\n"),
            CLEAN.replace("\n", '\n\n# a note, with 2 commas, "\n'),
            CLEAN.replace("2\n", "2 # late, sorry\n") + ",\n,\n",
            CLEAN.replace("São Paulo", '"São Paulo"').replace(",", "   "),
            CLEAN.replace("São Paulo", '"São\n""Paulo"", Brazil"').replace("Oslo,2", '"Oslo","2"'),
            CLEAN.replace("1000.25", '"1,000.25"'),
            semicolons,
            semicolons.replace(".", ","),
            semicolons.replace(".", ",").replace("1000", "1.000"),
            "sep=;\n" + semicolons,
            "Sales by city\n" + CLEAN,
            "sales\n\n" + CLEAN,
            "2024 report,\nAll cities,\n,\n" + CLEAN,
            "Sales, first quarter 2024\n\n" + semicolons.replace(".", ","),
            "# " + CLEAN,
            CLEAN.upper(),
            "Sales by city\n" + CLEAN.replace("São ", "").replace(",", " "),
            "Report 2024\n\n" + CLEAN.replace("São ", "").replace(",", " "),
            "# a long preamble\n" * 300_000 + CLEAN,
        ]:
            self.gives(content, "--column sales --by city", GROUPED)
            self.gives(content, "--column 2 --by 1", GROUPED)

    def test_choosing_the_column(self):
        self.gives(ROWS, "--column 2", "1.5 3.5 1003.75")
        self.gives(ROWS, "--by 1", GROUPED)
        self.assertIn("scanning 'sales'", self.gives(CLEAN, "", "1.5 3.5 1003.75"))
        self.gives("city,2023,2024\nOslo,1,5\nRome,2,6\n", "--column 2024", "5 11")
        self.gives(",0\n0,5\n1,6\n", "--column 2", "5 11")
        self.gives("Year,2024\nid,tags,v\n1,a;3;b,5\n2,c;4;d,6\n", "--column v", "5 11")
        self.gives("1 2\n3\t 4 # last\n", "--column 2", "2 6")
        self.gives("a,b\n", "--column b", "")
        self.gives("v,V\n1,\N{MINUS SIGN}2\n", "--column V", "-2")
        warning = self.gives("k,v\na,1\nTotal,1\n", "", "1 2")
        self.assertIn("line 3: the last row looks like a total", warning)
        self.refuses("a,b\n1,2\n", "", "line 1: .*--column.* 'a', 'b'")
        self.refuses(CLEAN, "--column price", "'price' matches no column.* 'city', 'sales'")
        self.refuses(ROWS, "--column 3", "matches no column.* 1 to 2")
        self.refuses(ROWS, "--column 0", "matches no column")
        self.refuses("v,v\n1,2\n", "--column v", "several columns")
        self.refuses("id,2023\n1,5\n2,6\n", "--column 2", "line 1: this may be a header or a row")
        self.fails("--count 5 --column 2", 2, "for an input of text", ranks=None)

    def test_missing_values(self):
        for word in ["", "NaN", "nan", "NA", "na", "N/A", "NULL", "None", '""']:
            self.gives(f"k,v\na,1\nb,{word}\nc,2\n", "--column v --op fill", "1.0 1.0 2.0")
        self.gives("a,\nb,1\nc,-INF\n", "--column 2 --skip-nan", "0.0 1.0 -inf")
        self.gives("a\tb\n1\t\n\t2\n", "--column 1", "1.0 nan")
        self.assertIn("line 3: skipping rows", self.gives("a,b\n1,2\n,\n", "--column a", "1"))
        self.refuses("k,v\na,\n", "--column v --dtype int64", "line 2: '' is not written as an int")

    def test_integers_stay_exact_unless_a_float_comes(self):
        self.gives("k;v\na;9007199254740993\nb;2\n", "", "9007199254740993 9007199254740995")
        self.gives("18446744073709551615\n", "--dtype uint64", "18446744073709551615")
        self.gives("-0\n-0\n0.5\n", "", "-0.0 -0.0 0.5")
        self.gives("100000000000000000000\n0.5\n", "", "1e+20 1e+20")
        warning = self.gives("9007199254740993\nNA\n", "", "9007199254740992.0 nan")
        self.assertIn("line 1: this integer is rounded", warning)

    def test_integers_with_gaps_are_exact_or_say_so(self):
        stamps = "k,v\na,1700000000000000001\nb,\nc,1700000000000000003\n"
        warning = self.gives(stamps, "--column v --op fill", "1.7e+18 1.7e+18 1.7e+18")
        self.assertIn("line 2: this integer is rounded", warning)
        warning = self.gives("0.5\n100000000000000000001\n", "", "0.5 1e+20")
        self.assertIn("line 2: this integer is rounded", warning)
        warning = self.gives(f"{2**53}\nNA\n1\n", "--skip-nan", "9007199254740992.0 " * 3)
        self.assertRegex(warning, "warning: .* results .* may be rounded")
        self.assertNotIn("rounded", self.gives("1\nNA\n2\n", "--skip-nan", "1.0 1.0 3.0"))
        self.assertNotIn("rounded", self.gives("1e20\nNA\n", "--op fill", "1e+20 1e+20"))

    def test_no_row_vanishes_without_a_word(self):
        nulls, orders = "v\n4\n\n\n7\n", "id,v\n1001,5\n#1002,6\n# a note\n1003,7\n"
        note = self.gives(nulls, "--column v", "4 11")
        self.assertIn("line 3: skipping blank lines: 2; --keep-blank", note)
        self.assertEqual(
            self.gives(nulls, "--column v --keep-blank --op fill", "4.0 4.0 4.0 7.0"), ""
        )
        self.gives("\n4\n\n", "--keep-blank", "nan nan nan")
        self.gives("k,v\na,1\n,\n\nb,2\n", "--column v --keep-blank --skip-nan", "1.0 1.0 3.0")
        note = self.gives(orders, "--column v", "5 12")
        self.assertIn("line 3: skipping rows that start with #: 1; --no-comments", note)
        self.gives(orders.replace("# a note\n", ""), "--column v --no-comments", "5 11 18")
        self.gives("id v\n#1 5\n#2 6\n", "--column v --no-comments", "5 11")
        self.refuses("1\n#2\n", "--no-comments", "line 2: '#2' is not a number")

    def test_amounts_as_accountants_write_them(self):
        for text, value in {
            "$1200.5": "1200.5",
            "£3": "3",
            "(35.25)": "-35.25",
            "35.25-": "-35.25",
            "1\N{NO-BREAK SPACE}200,5": "1200.5",
            "1 234 567,250\N{NARROW NO-BREAK SPACE}€": "1234567.25",
            "1'200.5": "1200.5",
            "($1,200.50)": "-1200.5",
            "-$ .5": "-0.5",
            "$-5": "-5",
            "#N/A": "nan",
        }.items():
            self.gives(f"k;v\na;{text}\n", "--column v", value)
        self.gives("$1\n(2)\n#N/A\n3-\n", "--skip-nan", "1.0 -1.0 -1.0 -4.0")
        self.gives(
            "1\N{NO-BREAK SPACE}200,5\n2\N{NO-BREAK SPACE}000\n3,25\n", "", "1200.5 3200.5 3203.75"
        )
        self.gives("price,count\n$5,2\n$6,3\n", "", "2 5")  # plain numbers come first
        self.gives("item,price\nx,$5\ny,$6\n", "", "5 11")
        self.refuses(
            "k,v\na,$1\nb,2\nc,£3\n", "", "line 4: '£3' is in another currency than the \\$"
        )
        for text in "(-5)", "$$5", "- 5", "12 34", "5%", "$", "(5", "$nan":
            self.refuses(f"k;v\na;1\nb;{text}\n", "--column v", "line 3: .* is not a number")

    def test_short_rows_units_and_row_names(self):
        note = self.gives("k,v,note\na,1\nb\nc,2,x\n", "--column v --skip-nan", "1.0 1.0 3.0")
        self.assertIn("line 2: rows that end early: 2", note)
        self.refuses("k v w\na 1 2\nb 3\n", "--column v", "line 3: 'b 3' has 2 cells")
        self.refuses("k,v\na,1\n---\n", "--column v", "line 3: '---' has 1 cell")
        for arguments in "--column v", "--column 2", "":
            note = self.gives("k,v\n,kg\na,1\nb,2\n", arguments, "1 3")
            self.assertIn("line 2: skipping a row of units", note)
        self.refuses("k,v\na,1.5 kg\nb,2\n", "--column v", "line 2: '1.5 kg' is not a number")
        from_r = '"k" "v"\n"1" "a" 5\n"2" "b" 6\n'
        plain = from_r.replace('"', "")
        for content in from_r, from_r.replace(" ", ","), plain, plain.replace(" ", "\t"):
            for arguments in "--column v", "":
                self.assertIn("a column of row names", self.gives(content, arguments, "5 11"))
        self.gives('"x"\n"1" 5\n"2" 6\n', "", "5 11")
        self.refuses("id,v\n1,2,5\n2,3,5\n", "--column v", "line 2: '1,2,5' has 3 cells")

    def test_true_and_false_with_gaps(self):
        self.gives("k,v\na,\nb,True\nc,NA\nd,false\ne,TRUE\n", "--skip-nan", "0.0 1.0 1.0 1.0 2.0")

    def test_a_table_of_too_many_columns(self):
        names, row = ",".join(f"c{i}" for i in range(70_000)), ",".join("1" * 70_000)
        for arguments in "", "--column c5", "--column 5":
            self.refuses(f"{names}\n{row}\n", arguments, "line 1: .* limit of 65536 columns")

    def test_any_row_may_show_the_decimal_mark(self):
        self.gives('a,"2,500"\nb,-35.25\n', "--column 2", "2500.0 2464.75")
        self.gives('a,-35.25\nb,"2,500"\n', "--column 2", "-35.25 2464.75")
        self.gives("a;2.500\nb;-35,25\n", "--column 2", "2500.0 2464.75")
        far = 'a,"2,500"\n' + "b,0\n" * 300
        self.gives(far + "c,0.5\n", "--column 2", "2500.0 " * 301 + "2500.5")
        self.refuses(far + 'c,"0,5"\n', "--column 2", "line 1: '2,500' is ambiguous")
        self.refuses('a,1.250\nb,"2,500"\n', "--column 2", "line 2: '2,500' is ambiguous")

    def test_decimal_marks(self):
        self.gives("a;1,234\nb;2\n", "--column 2", "1.234 3.234")
        self.gives("a;1.234\nb;0.5\n", "--column 2", "1.234 1.734")
        self.gives("a\t1,5\nb\t1,250\n", "--column 2", "1.5 2.75")
        self.refuses("a;2\nb;1.234\n", "--column 2", "line 2: '1.234' is ambiguous.*--decimal")
        self.gives("a;2\nb;1.234\n", "--column 2 --decimal comma", "2 1236")
        self.refuses('a,"1,234"\n', "--column 2", "line 1: '1,234' is ambiguous")
        self.gives('a,"1,234"\n', "--column 2 --decimal point", "1234")
        self.refuses("a;1,5\nb;2.5\n", "--column 2", "line 2: '2.5' does not go with the decimal c")
        self.refuses("1,5\n2,5\n", "", "line 1: .*not one number.*--decimal")
        self.refuses("value\n1,5\n2,5\n", "", "line 2: '1,5' .*--decimal")
        self.gives("value\n1,5\n2,5\n", "--decimal comma", "1.5 4.0")
        self.gives("1,5\n2,5\n", "--separator ;", "1.5 4.0")

    def test_bad_rows_name_their_line(self):
        for content, message in {
            "k,v\na,1\nb,2,5\n": "line 3: 'b,2,5' has 3 cells, but line 1 has 2",
            'k,v\n"a\nb",1\nc,2%\n': "line 4: '2%' is not a number",
            "k,v\na,1\nkey,kg\n": "line 3: 'kg' is not a number",
            "k,v\na,#DIV/0!\n": "line 2: '#DIV/0!' is not a number",
            "k,v\na,1\n#f00,2\n": "line 3: '#f00,2' may be a comment or a row",
            'k,v\na,1\n"b,2\n': "line 3: a quote is opened",
            "k,v\na,1\n" + "b" * 2**20 + ",2\n": "line 3: the line is too long",
            "k,v\na,1\n" + "," * 2**16 + "\n": "line 3: .* limit of 65536 columns",
            CLEAN.encode("utf-16")[:-1]: "UTF-16, but is damaged",
        }.items():
            self.refuses(content, "--column 2", message)

    def test_a_key_that_comes_back(self):
        message = "line 5: the key 'Oslo' comes back after another; .* line 2. Sort"
        self.refuses(CLEAN + "Oslo,1\n", "--by city", message)
        self.gives("1,1\n1.0,1\n01,1\n,1\n,1\n", "--by 1", "1 1 1 1 2")  # keys are text

    def test_more_rows_and_keys_than_are_held_at_once(self):
        count = 600_000
        rows = "".join(f'"key\n{i // 2}",{i % 7}\r\n' for i in range(count - 1)) + "last,0.5\r\n"
        pairs = (np.arange(count) % 7.0).reshape(-1, 2).cumsum(1).ravel()
        pairs[-1] = 0.5
        for encoding in ["utf-8", "utf-16"]:
            Path("in.csv").write_bytes(rows.encode(encoding))
            self.scan("in.csv --by 1 -o out.npy --memory 1M --verify")
            assert_array_equal(np.load("out.npy"), pairs)
        again = '"key\n299990",1\n"key\n7",1\n'
        self.refuses(rows + again, "--by 1", f"line {2 * count}: .* began at line 1199961")


if __name__ == "__main__":
    main()
