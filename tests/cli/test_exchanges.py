"""The exchanges and strategies that the command offers, what it says of them, and their bench."""

import os
import sys
import unittest
from pathlib import Path

import numpy as np
from command import (
    BACKEND,
    SOURCE,
    CommandTest,
    main,
    only_on_cpu,
    only_on_gpu,
    parse_json,
    read_json,
)

NOT_PEER = "distscan: not using the peer exchange: "


class Exchanges(CommandTest):
    def sum_of(self, values, arguments, ranks=3, **keywords):
        """Gives the output, the log and what was said."""
        np.save("in.npy", values)
        command = f"in.npy -o out.npy --log log.json --verify {arguments}"
        done = self.scan(command, ranks, **keywords)
        return np.load("out.npy"), read_json("log.json"), done.stderr

    def test_the_tree_repeats_its_bits(self):
        values = np.random.default_rng(0).standard_normal(10007)
        first, log, _ = self.sum_of(values, "--exchange tree", 5)
        self.assertEqual((log["exchange"], log["why_exchange"]), ("tree", "it was asked for"))
        np.testing.assert_allclose(first, np.cumsum(values), atol=1e-9)
        self.assertEqual(self.sum_of(values, "--exchange tree", 5)[0].tobytes(), first.tobytes())

    @only_on_cpu
    def test_auto_says_what_it_picked_and_why(self):
        for ranks, words, picked, why in [
            (3, "", "mpi", "too few ranks"),
            (9, "", "tree", "over 8 ranks"),
            (9, "--exchange mpi", "mpi", "asked for"),
        ]:
            _, log, said = self.sum_of(np.arange(100), words, ranks)
            self.assertEqual(log["exchange"], picked)
            self.assertIn(why, log["why_exchange"])
            self.assertIn(f"why that exchange: {log['why_exchange']}", said)

    def test_an_axis_can_be_pipelined(self):
        values = np.random.default_rng(0).integers(-99, 99, (50, 1100))
        for words in "", "--memory 2M", "--reverse":
            got, log, _ = self.sum_of(values, f"--axis 0 --strategy pipelined {words}")
            way = -1 if words == "--reverse" else 1
            np.testing.assert_array_equal(got, values[::way].cumsum(0)[::way])
            self.assertEqual(log["strategy"], "pipelined")
        self.fails("in.npy -o y.npy --strategy pipelined", 2, "needs a batch of several lines")
        self.fails("in.npy --strategy deferred", 2, "takes one of: seeded, fixup, pipelined$")

    @only_on_cpu
    def test_without_gpus_the_peers_give_way_and_say_so(self):
        got, log, said = self.sum_of(np.arange(100), "--exchange peer")
        np.testing.assert_array_equal(got, np.arange(100).cumsum())
        self.assertEqual(log["exchange"], "mpi")
        self.assertIn("a GPU on every rank", log["why_exchange"])
        self.assertEqual(said.count(NOT_PEER + "peers need a GPU on every rank"), 1)

    @only_on_cpu
    @unittest.skipUnless("DISTSCAN_MOCKED" in os.environ, "needs a build with CUDA")
    def test_so_do_gpus_that_cannot_map_each_other(self):
        words = self.words("info --exchange peer", 2, "cuda", os.environ["DISTSCAN_MOCKED"])
        done = self.launch(words, env={"DISTSCAN_MOCK_NO_PEERS": "1"})
        self.assertRegex(done.stderr, NOT_PEER + "(CUDA cannot map another rank's|.*without NVRTC)")
        self.assertRegex(done.stdout, "\nexchange  mpi")

    @only_on_gpu
    def test_peers_scan_a_file_in_blocks(self):
        values = np.random.default_rng(0).integers(-99, 99, 6_000_007)
        got, log, said = self.sum_of(values, "--exchange peer", 2)
        np.testing.assert_array_equal(got, values.cumsum())
        self.assertEqual((log["exchange"], log["rounds"] > 1), ("peer", True), said)
        self.assertEqual([k["name"] for k in log["ranks"][1]["kernels"]], ["scan_waves", "meet"])
        got, log, _ = self.sum_of(values[:1000], "--exchange peer --reverse --exclusive --init 5")
        np.testing.assert_array_equal(got, 5 + values[999::-1].cumsum()[::-1] - values[:1000])
        _, log, said = self.sum_of(values[:1000], "--exchange peer --segment 10")
        self.assertEqual((log["exchange"], said.count(NOT_PEER)), ("mpi", 1))

    def test_bench_times_every_exchange_and_strategy(self):
        names = "middle_by_keys,middle_known_total,ranks_batch,ranks_cyclic,all_ranks"
        done = self.scan(f"bench --count 300007 --dtype int32 --only {names} --json")
        rows = parse_json(done.stdout)["rows"]
        self.assertEqual([row["name"] for row in rows[:5]], names.split(","))
        self.assertEqual([row["ranks_are"][0] for row in rows[3:5]], ["t", "p"])
        self.assertEqual(rows[3]["exchange"], "peer" if BACKEND == "cuda" else "gather")
        self.assertTrue(all(row["of_copy"] > 0 for row in rows))
        ran = {(row["exchange"], row["strategy"]) for row in rows[4:]}
        strategies = "seeded", "fixup", "deferred", "pipelined"
        self.assertLessEqual({(e, s) for e in ("mpi", "tree") for s in strategies}, ran)
        for exchange in "nccl", "peer":
            was_skipped = f"skipped: the {exchange} exchange" in done.stderr
            self.assertNotEqual((exchange, "seeded") in ran, was_skipped)

        Path("bench-3.json").write_text(done.stdout)
        table = self.launch([sys.executable, "-B", SOURCE / "slurm/exchanges.py", "."])
        self.assertRegex(table.stdout, rf"\nline, seeded +mpi +{rows[4]['of_copy']:.2f}\n")
        self.assertIn("batch, pipelined", Path("exchanges.svg").read_text())


if __name__ == "__main__":
    main()
