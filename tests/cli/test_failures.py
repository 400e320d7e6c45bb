"""Each failure gives one message and one status on every rank, and changes no file."""

import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
from command import DISTSCAN, SANITIZED, CommandTest, main, only_on_cpu, only_on_gpu

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Failures(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("in.npy", np.arange(1000))
        Path("out.npy").write_text("an earlier result")

    @only_on_cpu
    def test_bad_files(self):
        self.fails("absent.npy -o out.npy", 2, "cannot read absent.npy: No such file")
        Path("cut.npy").write_bytes(Path("in.npy").read_bytes()[:-9])
        self.fails("cut.npy -o out.npy", 2, "cut.npy: truncated.* 1000 elements.* 998")
        Path("bad.npy").write_bytes(Path("in.npy").read_bytes().replace(b"shape", b"sh@pe"))
        self.fails("bad.npy -o out.npy --log log.json", 2, "bad.npy: .*malformed")
        Path("bad.txt").write_text("1\ntwo\n")
        self.fails("bad.txt -o out.npy", 2, "bad.txt, line 2")
        Path("folder.npy").mkdir()
        self.fails("folder.npy", 2, "regular file")

    @only_on_cpu
    def test_bad_options(self):
        self.fails("--frobnicate", 2, "unknown option '--frobnicate'")
        for arguments, message in {
            "--op mean": "--op cannot be 'mean'; it takes one of: sum, min, max",
            "--count": "--count needs a value",
            "--count 1.5": "whole number",
            "--wrap=yes": "takes no value",
            "--json": "does not apply",
            "--exclusive --offsets": "choose one",
            "in.npy out.txt": "out.txt is text, but in.npy is npy; .* the output follows -o",
            "in.npy --count 5": "'in.npy' is the input",
            "in.npy --init 1.5": "--init '1.5' is not written as an integer",
            "in.npy --dtype float32": "holds int64",
            "in.npy --out-dtype int32": "cannot scan int64 into int32",
            "in.npy -o out.xyz": "--out-format",
            "in.npy --log ./in.npy": "would overwrite the input",
            "in.npy -o - --log -": "would overwrite the output",
            "in.npy -o new.npy --log new.npy": "would overwrite the output",
            "--generate iota --dtype int32 --count 2^32": "iota cannot count",
        }.items():
            with self.subTest(arguments):
                self.fails(arguments, 2, message, ranks=None)

    @only_on_cpu
    def test_ranks_given_different_jobs(self):
        before = "op=sum count=9; [ $rank = 2 ] && op=max count=8"
        self.fails("in.npy --op $op", 2, "rank 2: op differs", before=before)
        self.fails("--count $count", 2, "rank 2: --count differs", before=before)

    @only_on_cpu
    def test_unwritable_output(self):
        self.fails("in.npy -o absent/out.npy", 1, "cannot write absent/out.npy: No such file")
        self.fails("in.npy -o out.npy --log absent/log.json", 1, "cannot write absent/log.json")
        Path("folder.npy").mkdir()
        self.fails("in.npy -o folder.npy", 1, "cannot write folder.npy: Is a directory")

    @only_on_cpu
    @unittest.skipIf(os.geteuid() == 0, "root may write anywhere")
    def test_read_only_output(self):
        Path("out.npy").chmod(0o444)
        self.fails("in.npy -o out.npy", 1, "cannot write out.npy: Permission denied")

    def test_a_write_fails_on_one_rank(self):
        limit = "[ $rank = {} ] && ulimit -f 20000"
        job = "--generate iota --count 6e6 -o "
        self.fails(
            job + "out.npy", 1, "rank 2: cannot write out.npy: File too", before=limit.format(2)
        )
        self.fails(job + "out.txt", 1, "cannot write out.txt: File too", before=limit.format(0))

    def test_an_allocation_fails_on_one_rank(self):
        limit = "ASAN_OPTIONS+=:max_allocation_size_mb=100" if SANITIZED else "ulimit -d 200000"
        before = f"[ $rank = 1 ] && {limit}"
        self.fails(
            "--count 1e8 -o out.npy --memory 2G", 1, "rank 1: cannot allocate", before=before
        )

    def test_cuda_without_a_gpu(self):
        self.fails(
            "in.npy -o out.npy", 1, "CUDA back end cannot run: .", backend="cuda", env=NO_GPU
        )

    @only_on_cpu
    def test_nccl_without_a_gpu(self):
        self.fails("in.npy -o out.npy --exchange nccl", 1, "NCCL needs a GPU on every rank")

    @only_on_gpu
    def test_nccl_on_a_shared_gpu(self):
        one_gpu = {
            "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        }
        self.fails("in.npy -o out.npy --exchange nccl", 1, "3 ranks share one", env=one_gpu)

    @only_on_cpu
    def test_sigterm_leaves_no_temporary_file(self):
        files = set(Path().iterdir())
        with subprocess.Popen([DISTSCAN, "-", "-o", "out.npy"], stdin=subprocess.PIPE) as process:
            deadline = time.monotonic() + 60
            while set(Path().iterdir()) == files:
                self.assertLess(time.monotonic(), deadline, "the output was never opened")
                time.sleep(0.01)
            process.terminate()
            self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual(set(Path().iterdir()), files)
        self.assertEqual(Path("out.npy").read_text(), "an earlier result")


if __name__ == "__main__":
    main()
