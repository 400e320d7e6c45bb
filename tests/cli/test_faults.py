"""Whatever goes wrong, on whichever rank, a target is its old self or complete."""

import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from command import BACKEND, DISTSCAN, MPIEXEC, CommandTest, main, only_on_cpu, snapshot

RIGGED = os.environ["DISTSCAN_RIGGED"]
RANKS = 3
JOB = "data.npy -o data.npy --log log.json --memory 16K --quiet"  # in place, in several rounds
FAILS, COMES_UP_SHORT, LOSES_A_BYTE = 0, -1, -2


def without_temporaries(files):
    return {name: held for name, held in files.items() if not name.startswith(".distscan-")}


class Faults(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("data.npy", np.arange(50000))
        Path("log.json").write_text("an earlier log")

    @only_on_cpu
    def test_each_step_fails_on_each_rank(self):
        for step, turn, how, more, message in [
            ("read", 2, FAILS, "", "cannot read data.npy: Input/output error"),
            ("read", 2, COMES_UP_SHORT, "", "cannot read data.npy: it ended early"),
            ("setup", 2, FAILS, "", "out of memory"),
            ("reduce", 2, FAILS, "--strategy seeded", "the reduce has failed"),
            ("exchange", 2, FAILS, "", "the exchange has failed"),
            ("exchange", 2, FAILS, "--segment 999", "the exchange has failed"),
            ("scan", 2, FAILS, "", "the scan has failed"),
            ("verify", 2, FAILS, "--verify", "verification failed"),
            ("write", 2, FAILS, "", "cannot write data.npy: No space left"),
            ("write", 2, COMES_UP_SHORT, "", "cannot write data.npy: No space left"),
            ("sync", 1, FAILS, "", "cannot write data.npy: Input/output error"),
        ]:
            for rank in range(RANKS):
                self.inject(step, rank, turn, how, more, f"rank {rank}: {message}")
        for rank in range(RANKS):  # the first rank of the scan needs no fixup
            self.inject("fixup", rank, 2, FAILS, "" if rank else "--reverse", "fixup has failed")
        self.inject("rename", 0, 1, FAILS, "", "cannot write data.npy: Input/output error")

    @only_on_cpu
    def test_verify_reads_back_what_reached_the_file(self):
        for rank in range(RANKS):
            message = "data.npy does not hold what was written"
            self.inject("write", rank, 2, LOSES_A_BYTE, "--verify --init 1", message)

    def inject(self, step, rank, turn, how, more, message, ranks=RANKS, backend=BACKEND):
        with self.subTest(step=step, rank=rank, how=how):
            fault = {"DISTSCAN_FAULT": f"{step} {rank} {turn} {how}"}
            self.fails(f"{JOB} {more}", 1, message, ranks, "", backend, fault, command=RIGGED)

    @only_on_cpu
    def test_a_step_fails_while_the_steps_overlap(self):
        gpus = "export CUDA_VISIBLE_DEVICES=012"  # made up, which is enough to overlap
        for step, rank in itertools.product(["read", "scan", "write"], range(RANKS)):
            with self.subTest(step=step, rank=rank):
                fault = {"DISTSCAN_FAULT": f"{step} {rank} 3 {FAILS}"}
                job = f"{JOB} --exchange mpi"
                self.fails(job, 1, f"rank {rank}: ", RANKS, gpus, "cuda", fault, command=RIGGED)

    @only_on_cpu
    def test_a_rank_gets_a_signal(self):
        files = snapshot()
        for number, (rank, step) in itertools.product(
            [signal.SIGTERM, signal.SIGINT, signal.SIGKILL],
            [(0, "read"), (1, "exchange"), (2, "write"), (1, "sync"), (0, "rename")],
        ):
            with self.subTest(signal=number.name, rank=rank, step=step):
                turn = 1 if step in ("sync", "rename") else 2
                done = self.launch(
                    [MPIEXEC, "-n", RANKS, RIGGED, *JOB.split(), "--backend", "cpu"],
                    env={"DISTSCAN_FAULT": f"{step} {rank} {turn} {number:d}"},
                )
                self.assertNotEqual(done.returncode, 0)
                left = snapshot()
                self.assertEqual(without_temporaries(left), files)
                for name in left.keys() - files.keys():
                    Path(name).unlink()
                    self.assertEqual(number, signal.SIGKILL, f"{name} was left")

    @only_on_cpu
    def test_a_warning_signal_leaves_nothing_behind(self):
        files = snapshot()
        outputs = ["data.npy", "new.h5:/y"] if self.has("HDF5") else ["data.npy"]
        for number, output in itertools.product(
            [signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGRTMIN + 1], outputs
        ):
            with self.subTest(signal=number, output=output):
                done = self.launch(
                    [RIGGED, *JOB.split(), "-o", output, "--backend", "cpu"],
                    env={"DISTSCAN_FAULT": f"write 0 2 {number:d}"},
                )
                self.assertEqual(done.returncode, -number, done.stderr)
                self.assertEqual(snapshot(), files)

    def test_the_launcher_gets_a_signal(self):
        files = snapshot()
        job = f"--generate random --count 2^40 --memory 16K -o data.txt --backend {BACKEND}"
        # A launcher's own pause before it kills the ranks; the other tests do without it.
        environment = {k: v for k, v in os.environ.items() if "sigkill_timeout" not in k}
        for number in [signal.SIGTERM, signal.SIGINT]:
            with subprocess.Popen(
                [MPIEXEC, "-n", str(RANKS), DISTSCAN, *job.split()], env=environment
            ) as process:
                deadline = time.monotonic() + 100
                while not any(path.stat().st_size for path in Path().glob(".distscan-*")):
                    self.assertLess(time.monotonic(), deadline, "nothing was written")
                    time.sleep(0.01)
                process.send_signal(number)
                process.wait(60)
            self.assertEqual(snapshot(), files)


@only_on_cpu
class FullFileSystem(CommandTest):
    def on_small_file_system(self, script):
        """Runs it in a folder of 4 MiB that holds a copy of old/, and keeps the result in new/."""
        Path("small").mkdir(exist_ok=True)
        enter = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
        mount = "mount -t tmpfs -o size=4m tmpfs small"
        if self.launch(["sh", "-c", f"{' '.join(enter)} {mount}"]).returncode:
            self.skipTest("cannot mount a file system here")
        return self.launch(
            [
                *enter,
                "bash",
                "-c",
                f"{mount} && cp -rT old small && cd small && {script}\n"
                "status=$?; rm -rf ../new; cp -r . ../new; exit $status",
            ]
        )

    def test_every_kind_of_output(self):
        Path("old").mkdir()
        np.save("old/data.npy", np.arange(300_000) << 20)
        np.savetxt("big.txt", np.ones(700_000), "%d")
        scan = f"{MPIEXEC} -n {RANKS} {DISTSCAN} --backend cpu"
        jobs = [
            f"{scan} data.npy -o data.npy",
            f"{scan} data.npy -o data.npy --memory 256K",
            f"{DISTSCAN} --backend cpu data.npy -o data.npy",
            f"{scan} data.npy -o out.bin --reverse --memory 16K",
            f"{scan} data.npy -o out.txt --memory 256K",
            f"{scan} data.npy --axis 0 --axis 0 --wrap -o out.npy",
            f"TMPDIR=. {DISTSCAN} --backend cpu ../big.txt -o /dev/null --out-format raw",
        ]
        if self.has("HDF5"):
            self.scan("--count 1000 -o old/sums.h5:/first", ranks=None)
            jobs += [f"{scan} data.npy -o {name}.h5:/second" for name in ["sums", "new"]]
        if self.has("netCDF"):
            self.scan("--count 1000 --dtype float32 -o old/sums.nc:a/first", ranks=None)
            jobs += [f"{scan} data.npy -o {name}.nc:second" for name in ["sums", "new"]]
            jobs += [f"{DISTSCAN} --backend cpu data.npy -o new.nc:x --memory 256K"]
        if self.has("zlib"):
            jobs += [f"{scan} --count 1e6 --dtype float64 -o out.npy.gz"]
        for job in jobs:
            with self.subTest(job):
                done = self.on_small_file_system(job)
                self.assertEqual(done.returncode, 1, done.stderr)
                guess = "|disk may be full" if ".nc:" in job else ""  # netCDF-4 gives no cause
                self.assertRegex(done.stderr, f"distscan: .*(No space left on device{guess})")
                self.assertNotIn("HDF5-DIAG", done.stderr)
                # Open MPI 5 keeps a folder of its own in TMPDIR.
                left = {k: v for k, v in snapshot("new").items() if not k.startswith("ompi.")}
                self.assertEqual(left, snapshot("old"))


if __name__ == "__main__":
    main()
