"""A job that is killed goes on from its last finished round."""

import os
import random
import signal
from pathlib import Path

import numpy as np
from command import CommandTest, main, only_on_cpu, read_json, snapshot
from numpy.testing import assert_array_equal

RIGGED = os.environ["DISTSCAN_RIGGED"]
DRAWS = random.Random(os.environ.get("DISTSCAN_TEST_SEED", ""))
RANDOM = np.random.default_rng(6)

# As version 1 stored it, after 126 elements.
STORED_JOB = "--generate random --count 200 --seed 1 -o y.bin --resume"
STORED_STATE = bytes.fromhex(
    "6473726573756d6501000000000000008152d61b6193394b3e000000000000001001000000000000"
    "0000000000000000010000000000000000000000000000007e00000000000000ffffffffffffffff"
    "000000000000000001000000000000002d2d6f75747075742027792e62696e270a2d2d67656e6572"
    "617465202772616e646f6d270a2d2d636f756e742027323030270a2d2d73656564202731270a6469"
    "73747363616e010000000000000023d225833c1fe78910010000000000007e00000000000000c800"
    "00000000000002000000000000000200000000000000000000000000000000000000000000000100"
    "00000000000000000000000000000000000000000000000000000000000000000000000000000000"
    "00000000000000000000000000000000000000000000000000000000000000000000000000000000"
    "00000000000000000000000000000000000000000000000000000000000001000000000000000100"
    "000000000000157c4a7fb979379e0000000000000000a12200000000000000000000000000000000"
    "000000000000010000000000000000000000000000000000000000000000"
)


class Resume(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("x.npy", RANDOM.integers(-1000, 1000, 3000))
        self.sums = np.load("x.npy").cumsum()

    def run_until(self, job, step, turn, ranks=None, rank=0, how=signal.SIGKILL):
        """The rigged command has no real GPU, so a GPU resumes what the CPU began."""
        fault = {"DISTSCAN_FAULT": f"{step} {rank} {turn} {how:d}"}
        return self.launch(self.words(f"{job} --resume --quiet", ranks, "cpu", RIGGED), env=fault)

    def interrupt(self, job, step="write", turn=5):
        self.assertEqual(self.run_until(job, step, turn).returncode, -signal.SIGKILL)

    def is_as_if_unbroken(self, job, outputs, kills=2):
        """Each run is killed somewhere else, and has other ranks and memory than the one before."""
        with self.subTest(job):
            self.scan(f"{job} --quiet", ranks=None)
            unbroken = snapshot()
            for name in outputs:
                Path(name).unlink()
            history = []
            for _ in range(kills):
                ranks = DRAWS.choice([None, 2, 3])
                step, turn = DRAWS.choice([("read", 4), ("write", 4), ("sync", 9), ("rename", 3)])
                fault = (
                    step,
                    turn + DRAWS.randrange(turn),
                    ranks,
                    DRAWS.randrange(ranks or 1) * (step in "read write"),
                )
                history.append(fault)
                done = self.run_until(f"{job} --memory {DRAWS.choice([2, 3])}K", *fault)
                self.assertNotEqual(done.returncode, 0, history)
                self.assertFalse(any(Path(name).exists() for name in outputs), history)
            done = self.scan(f"{job} --resume --memory 16K", DRAWS.choice([None, 2, 3]))
            self.assertRegex(
                done.stderr, "resuming from .*with ([1-9]|0 of .* pass [2-9])", history
            )
            self.assertEqual(snapshot(), unbroken, history)

    def test_killed_at_random_points(self):
        np.save("long.npy", RANDOM.integers(-1000, 1000, 12_000))
        np.save("keys.npy", np.arange(12_000) // 700)
        np.save("real.npy", RANDOM.lognormal(0, 20, 12_000) * RANDOM.choice([-1, 1], 12_000))
        np.save("wide.npy", RANDOM.integers(0, 9, (150, 21), "int8"))
        for job, output in [
            ("long.npy", "y.npy"),
            ("long.npy --keys keys.npy --reverse --exclusive", "y.bin"),
            ("real.npy --exact --offsets", "y.npy"),
            ("wide.npy --axis 0 --offsets", "y.npy"),
            ("long.npy --op linear --coeff -1", "y.txt"),
        ]:
            self.is_as_if_unbroken(f"{job} -o {output}", [output])

    @only_on_cpu
    def test_killed_in_other_kinds_of_job(self):
        np.save("a.npy", RANDOM.integers(0, 9, 9000))
        cents = RANDOM.integers(0, 10**4, 9000)
        rows = (f"{cent % 7},{cent / 100},{cent if cent % 999 else ''}\n" for cent in cents)
        Path("t.csv").write_text("k,v,w\n" + "".join(rows))
        self.is_as_if_unbroken("x.npy a.npy -o y-{}.npy", ["y-x.npy", "y-a.npy"])
        self.is_as_if_unbroken(
            "t.csv --column v --column w --group-by k --append -o y.csv", ["y.csv"]
        )
        self.is_as_if_unbroken("--generate iota --count 12000 -o y.npy", ["y.npy"])
        for library, output in {"HDF5": "y.h5:/y", "netCDF": "y.nc:y", "zlib": "y.npy.gz"}.items():
            if self.has(library):
                self.is_as_if_unbroken(f"a.npy x.npy -o {output}", [output.split(":")[0]], kills=1)

    @only_on_cpu
    def test_killed_at_every_sync_and_rename_of_three_passes(self):
        values = RANDOM.integers(0, 9, (3, 2, 3))
        np.save("x.npy", values)
        job = "x.npy --axis 0 --axis 1 --axis 2 -o y.npy --log log.json --memory 5K"
        for step in "sync", "rename":
            turn = 0
            while self.run_until(job, step, turn := turn + 1).returncode:
                with self.subTest(step=step, turn=turn):
                    self.scan(f"{job} --resume", ranks=None)
                    assert_array_equal(np.load("y.npy"), values.cumsum(0).cumsum(1).cumsum(2))
                    left = set(snapshot()) - {path.name for path in Path().glob(".distscan-*[!k]")}
                    self.assertEqual(left, {"x.npy", "y.npy", "log.json"})
                    Path("y.npy").unlink()
            self.assertGreater(turn, 4)

    def test_finished_rounds_are_not_scanned_again(self):
        job = "x.npy -o x.npy --memory 4K"
        self.assertEqual(
            self.run_until(job, "write", 5, how=signal.SIGTERM).returncode, -signal.SIGTERM
        )
        self.assertEqual(self.run_until(job, "write", 2, how=0).returncode, 1)  # the disk is full
        self.scan(f"{job} --resume --log log.json")
        log = read_json("log.json")
        self.assertEqual(sum(rank["count"] for rank in log["ranks"]), 3000 - 5 * 255)
        self.assertEqual(log["total"], self.sums[-1])
        assert_array_equal(np.load("x.npy"), self.sums)

    @only_on_cpu
    def test_another_job_or_input_is_refused(self):
        np.save("keys.npy", np.zeros(3000))
        job = "x.npy --keys keys.npy -o y.npy --memory 4K"
        self.interrupt(job)
        Path(*Path().glob(".distscan-*.lock")).unlink()
        kept = snapshot("y.npy.resume")
        message = (
            "the last run had other options, --output 'y.npy' --keys 'keys.npy'; "
            ".* remove .*y.npy.resume"
        )
        self.fails(f"{job} --resume --op max", 2, message)
        state = Path("y.npy.resume/state")
        for content, message in {
            kept["state"][:-1]: "the state is damaged",
            kept["state"][:64] + b"\1" + kept["state"][65:]: "the state is damaged",
            kept["state"][:8] + b"\2" + kept["state"][9:]: "the state has version 2",
        }.items():
            state.write_bytes(content)
            self.fails(f"{job} --resume", 2, message, ranks=None)
        state.write_bytes(kept["state"])
        os.truncate("y.npy.resume/output", 1000)
        self.fails(f"{job} --resume", 2, "output is not as the last run left it", ranks=None)
        before = Path("keys.npy").stat()
        np.save("keys.npy", np.ones(3000))
        os.utime("keys.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
        self.fails(f"{job} --resume", 2, "keys.npy is not the input that the last run read")
        self.assertEqual(state.read_bytes(), kept["state"])

    @only_on_cpu
    def test_what_cannot_be_resumed(self):
        for arguments, message in {
            "x.npy": "--resume needs an output",
            "x.npy -o -": "must be a regular file",
            "- -o y.npy": "standard input: --resume needs inputs that are regular files",
            "x.npy -o y.npy --verify": "cannot go with --resume",
            "x.npy -o y.npy --op prod --memory 1K": "overflows",  # which leaves no folder either
        }.items():
            with self.subTest(arguments):
                self.fails(f"{arguments} --resume", 2, message, ranks=None)

    @only_on_cpu
    def test_the_state_is_synced_after_the_data(self):
        self.run_until("x.npy -o y.npy --memory 4K", "sync", 1, how=0)
        self.assertFalse(Path("y.npy.resume/state").exists())
        self.interrupt("x.npy -o y.npy --memory 4K", "sync", 1)
        self.assertEqual(set(snapshot("y.npy.resume")), {"output"})

    def test_a_state_that_version_1_stored(self):
        self.scan(STORED_JOB.replace("--resume", ""))
        unbroken = Path("y.bin").read_bytes()
        Path("y.bin.resume").mkdir()
        Path("y.bin.resume/state").write_bytes(STORED_STATE)
        Path("y.bin.resume/output").write_bytes(b"\xff" * len(unbroken))
        self.scan(STORED_JOB)
        self.assertEqual(Path("y.bin").read_bytes(), b"\xff" * 8 * 126 + unbroken[8 * 126 :])


if __name__ == "__main__":
    main()
