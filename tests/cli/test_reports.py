"""The summary, the tables, the log, and the other subcommands."""

import re
import socket

import numpy as np
from command import BACKEND, CommandTest, main, only_on_cpu, parse_json, read_json

ON_GPU = BACKEND == "cuda"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Reports(CommandTest):
    def test_no_arguments_scans_verifies_and_logs_eight_ranks(self):
        done = self.scan("", ranks=8, backend=None, env={} if ON_GPU else NO_GPU)
        self.assertRegex(
            done.stdout, r"count +16777216\ntotal +-?\d+\ntime .*\nthroughput .*\nverified"
        )
        shards = re.findall(
            rf"^ +(\d) +\S+ +{BACKEND}.* 2097152 +-?\d+$", done.stderr, re.MULTILINE
        )
        self.assertEqual(shards, list("01234567"))
        self.assertRegex(done.stderr, r"slowest: rank \d")
        self.assertEqual("occupancy" in done.stderr, ON_GPU)
        self.assertEqual(len(re.findall(r"running on the CPU: \w", done.stderr)), not ON_GPU)

    def check_kernels(self, kernels, names):
        self.assertEqual([kernel["name"].split("_")[0] for kernel in kernels], names * ON_GPU)
        for kernel in kernels:
            self.assertGreater(
                min(kernel[key] for key in ["threads", "registers", "blocks_per_sm"]), 0
            )
            self.assertGreaterEqual(kernel["shared_bytes"], 0)
            self.assertTrue(0 < kernel["occupancy"] <= 1)
            self.assertIn(kernel["limiter"], ["threads", "registers", "shared", "blocks"])

    def test_the_log_says_what_ran(self):
        np.save("in.npy", np.arange(10, dtype="int32"))
        for strategy in ["fixup", "seeded"]:
            self.scan(
                f"in.npy -o out.npy --log log.json --exchange mpi --strategy {strategy} --wrap"
            )
            log = read_json("log.json")
            keys = ["schema", "count", "op", "dtype", "out_dtype", "strategy", "exchange", "total"]
            self.assertEqual(
                [log[key] for key in keys], [1, 10, "sum", "int32", "int64", strategy, "mpi", 45]
            )
            keys = ["rank", "first", "count", "offset"]
            shards = [[rank[key] for key in keys] for rank in log["ranks"]]
            self.assertEqual(shards, [[0, 0, 4, 0], [1, 4, 3, 6], [2, 7, 3, 21]])
            for rank in log["ranks"]:
                self.assertEqual((rank["host"], rank["backend"]), (socket.gethostname(), BACKEND))
                self.assertTrue(rank["device"])
                kernels = ["reduce", "scan"] if strategy == "seeded" else ["scan", "fixup"]
                kernels = [name for name in kernels if name != "fixup" or rank["rank"] > 0]
                ran = [name for name in ["reduce", "scan", "fixup"] if rank["seconds"][name] > 0]
                self.assertEqual(ran, kernels)
                self.assertGreater(
                    min(rank["seconds"][key] for key in ["read", "exchange", "write"]), 0
                )
                self.check_kernels(rank["kernels"], kernels)

    @only_on_cpu
    def test_the_log_spells_what_is_not_finite(self):
        self.scan("- --op min --log log.json", stdin="1\n-inf\nnan\n")
        log = read_json("log.json")
        self.assertEqual([rank["offset"] for rank in log["ranks"]], ["inf", 1.0, "-inf"])
        self.assertEqual(log["total"], "nan")

    @only_on_cpu
    def test_quiet_leaves_out_the_tables(self):
        done = self.scan("--count 10 --quiet")
        self.assertEqual(done.stderr, "")
        self.assertIn("total", done.stdout)

    @only_on_cpu
    def test_help_and_version_print_once(self):
        self.assertEqual(self.scan("--help").stdout.count("usage: distscan"), 1)
        self.assertRegex(self.scan("--version").stdout, r"\Adistscan \d+\.\d+\.\d+\n\Z")

    def test_info_lists_each_rank(self):
        done = self.scan("info", env={"DISTSCAN_KERNELS": "portable"})
        self.assertEqual(len(re.findall(rf"rank \d .*{BACKEND}.*portable kernels", done.stdout)), 3)

    def test_bench_rows_are_consistent(self):
        bench = parse_json(self.scan("bench --count 100003 --json", ranks=2).stdout)
        self.assertTrue(bench["device"])
        scans = [row for row in bench["rows"] if row["name"] == "scan"]
        self.assertEqual(len({row["dtype"] for row in scans}), 10)
        for row in scans:
            self.assertEqual(
                (row["op"], row["out_dtype"], row["count"]), ("sum", row["dtype"], 100003)
            )
            self.assertAlmostEqual(row["of_copy"], row["copy_seconds"] / row["seconds"], places=5)
            self.assertEqual(row["vs_cub"] is not None, ON_GPU)
        segmented = {row["name"]: row for row in bench["rows"] if row["dtype"] == "float32"}
        self.assertEqual([segmented[f"axis_{k}"]["count"] for k in [0, 1]], [316**2] * 2)
        for name in ["by_keys", "by_flags"]:
            self.assertEqual(segmented[name]["vs_cub"] is not None, ON_GPU)
        for op in ["prod", "logsumexp", "linear"]:
            self.assertIn(f" {op} ", self.scan(f"bench --count 9999 --op {op}", ranks=None).stdout)
        table = self.scan("bench --count 1000 --op max --dtype float32", ranks=None).stdout
        self.assertRegex(table, r"\nscan +max +float32")
        some = parse_json(self.scan("bench --count 9999 --only seeded,closed_form --json").stdout)
        self.assertEqual({row["name"] for row in some["rows"]}, {"seeded", "closed_form"})
        self.fails("bench --only scan,seed", 2, "--only cannot be 'scan,seed'.*: scan,reverse,")
        sizes = parse_json(self.scan("bench --sizes --count 5000 --op fill --json").stdout)["rows"]
        self.assertEqual([row["count"] for row in sizes], [1024, 2048, 4096, 5000] * 2)


if __name__ == "__main__":
    main()
