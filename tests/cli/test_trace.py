"""The timeline, and the NVTX ranges."""

import os
import re
import unittest
from itertools import pairwise
from pathlib import Path

from command import BACKEND, CommandTest, main, only_on_cpu, read_json

RECORDER = os.environ.get("NVTX_RECORDER")


def phases(*middle):
    copied = ["upload", *middle, "download"] if BACKEND == "cuda" else middle
    return ["read", "setup", *copied, "verify", "write"]


def rows_of(path):
    events = read_json(path)["traceEvents"]
    return {
        name["args"]["name"]: [e for e in events if e["ph"] == "X" and e["tid"] == name["tid"]]
        for name in events
        if name["name"] == "thread_name"
    }


class Trace(CommandTest):
    def test_each_rank_has_a_row_of_its_phases(self):
        for strategy, middle in [
            ("seeded", "reduce exchange scan"),
            ("fixup", "scan exchange fixup"),
        ]:
            self.scan(f"--count 3e6 -o o.npy --trace t.json --log l.json --strategy {strategy}")
            rows, log = rows_of("t.json"), read_json("l.json")
            self.assertEqual([name.split(":")[0] for name in rows], ["rank 0", "rank 1", "rank 2"])
            for row, rank in zip(rows.values(), log["ranks"], strict=True):
                ran = [name for name in middle.split() if name != "fixup" or rank["rank"] > 0]
                self.assertEqual([event["name"] for event in row], phases(*ran))
                self.assertGreaterEqual(row[0]["ts"], 0)
                for before, after in pairwise(row):
                    self.assertLess(before["ts"] + before["dur"], after["ts"])
                for event in row:
                    if event["name"] in rank["seconds"]:
                        logged = 1e6 * rank["seconds"][event["name"]]
                        self.assertAlmostEqual(event["dur"], logged, delta=0.01)

    def test_the_rows_share_a_clock(self):
        self.scan("--count 3e6 --trace t.json --exchange mpi")
        first, _, last = (
            {event["name"]: event for event in row} for row in rows_of("t.json").values()
        )
        # The last rank's offset needs the first rank's total.
        self.assertLess(first["scan"]["ts"] + first["scan"]["dur"], last["fixup"]["ts"])
        self.assertLess(last["scan"]["ts"], first["verify"]["ts"])

    @only_on_cpu
    def test_a_trace_overwrites_nothing_else_and_only_follows_success(self):
        Path("in.txt").write_text("1\n2\n")
        self.fails("in.txt --trace in.txt", 2, "the trace would overwrite the input")
        self.fails("in.txt -o o.txt --trace ./o.txt", 2, "the trace would overwrite the output")
        self.fails("in.txt --log l.json --trace l.json", 2, "the trace would overwrite the log")
        self.fails("in.txt -o o.txt --trace none/t.json", 1, "cannot write none/t.json")
        self.fails("absent.npy -o o.txt --log l.json --trace t.json", 2, "cannot read absent.npy")

    @unittest.skipUnless(RECORDER, "built without NVTX")
    def test_nvtx_marks_the_same_phases(self):
        done = self.scan(
            "--count 1000 -o o.npy --trace t.json --exchange mpi",
            ranks=None,
            env={"NVTX_INJECTION64_PATH": RECORDER},
        )
        (row,) = rows_of("t.json").values()
        self.assertEqual(re.findall(r"\[(\w+)\]", done.stdout), phases("scan"))
        self.assertEqual([event["name"] for event in row], phases("scan"))


if __name__ == "__main__":
    main()
