"""The batch scripts, submitted to the Slurm that ./cluster starts."""

import os
import re
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from command import DISTSCAN, MPIEXEC, SOURCE, CommandTest, main, read_json

LAUNCHER = os.environ["DISTSCAN_LAUNCHER"]
MADE_UP_GPUS = os.environ["DISTSCAN_RIGGED"]
TWO_NODES = ["n1"] * 4 + ["n2"] * 4


class Jobs(CommandTest):
    def setUp(self):
        super().setUp()
        self.scripts = Path(shutil.copytree(SOURCE / "slurm", "my scripts")).resolve()
        on_mpich = "MPICH" in self.scan("info", ranks=None).stdout
        self.plugin = "pmi2" if on_mpich else "pmix"
        self.set_site(MPI="mpich" if on_mpich else "openmpi", COMMAND=DISTSCAN)
        self.path = {"PATH": f"{Path(MPIEXEC).parent}:{os.environ['PATH']}"}

    def set_site(self, **settings):
        site = self.scripts / "site.sh"
        for name, value in settings.items():
            site.write_text(
                re.sub(rf"(DISTSCAN_{name}:=)[^}}]*", rf"\g<1>{value}", site.read_text())
            )

    def record_of(self, job):
        shown = self.launch(["scontrol", "show", "job", job]).stdout
        return dict(re.findall(r"(\w+)=(\S*)", shown))

    def wait_for(self, condition):
        deadline = time.monotonic() + 200
        while not condition():
            self.assertLess(time.monotonic(), deadline, "gave up waiting")
            time.sleep(0.05)

    def run_job(self, *words, state="COMPLETED", env=None, cancel_when=None):
        """Gives the job's number, what it printed, and Slurm's record of it."""
        done = self.launch(words, env=self.path | (env or {}))
        self.assertEqual(done.returncode, 0, done.stderr)
        job = done.stdout.split()[-1]
        for _ in range(2000):  # sbatch --wait polls far more slowly
            record = self.record_of(job)
            if record["JobState"] not in ["PENDING", "CONFIGURING", "RUNNING", "COMPLETING"]:
                break
            if cancel_when and cancel_when():
                self.launch(["scancel", job])
                cancel_when = None
            time.sleep(0.1)
        printed = Path(f"distscan-{job}.out").read_text()
        self.assertEqual(record["JobState"], state, printed)
        return job, printed, record

    def submit(self, *words, **keywords):
        return self.run_job(self.scripts / "submit", *words, **keywords)

    def test_sbatch_scans_a_file_over_two_nodes(self):
        values = np.random.default_rng(2).integers(0, 1000, 1_000_003)
        np.save("my input.npy", values)
        script = "my scripts/multi-node.sbatch"
        job, _, _ = self.run_job("sbatch", script, "my input.npy", "--offsets", "-o", "out.npy")
        np.testing.assert_array_equal(np.load("out.npy"), [0, *np.cumsum(values)])
        ranks = read_json(f"distscan-{job}.json")["ranks"]
        self.assertEqual([rank["host"] for rank in ranks], TWO_NODES)

    def test_each_rank_takes_a_gpu_of_its_own(self):
        self.set_site(COMMAND=MADE_UP_GPUS)
        for name, hosts, gpus in [
            ("one-node", ["n1"] * 8, "01234567"),
            ("multi-node", TWO_NODES, "01230123"),
        ]:
            _, printed, _ = self.submit(name, "--count=1e4", "--exchange=mpi", "--log=log.json")
            ranks = read_json("log.json")["ranks"]
            self.assertEqual([rank["host"] for rank in ranks], hosts)
            self.assertEqual("".join(rank["gpu_uuid"][-1] for rank in ranks), gpus)
            self.assertIn("verified", printed)
            self.assertNotIn("warning", printed)

    def test_sbatch_options_pass_through_and_uneven_sharing_is_named(self):
        self.set_site(COMMAND=MADE_UP_GPUS)
        _, printed, _ = self.submit("--gpus-per-node=3", "-N", "1", "multi-node", "info")
        self.assertIn("shared unevenly, by 1 to 2 ranks", printed)
        self.assertEqual(len(re.findall(r"rank \d +n1", printed)), 4)

    def test_the_site_file_gives_account_partition_and_modules(self):
        self.set_site(
            ACCOUNT="physics", GPU_PARTITION="gpus", CPU_PARTITION="cpus", MODULES="a b/2"
        )
        module = {"BASH_FUNC_module%%": '() { echo "module $*"; }'}
        job, printed, record = self.submit("-J", "scaling", "cpu", "--count=1e4", env=module)
        self.assertEqual((record["Account"], record["Partition"]), ("physics", "cpus"))
        self.assertNotIn("TresPerNode", record)
        self.assertIn("module load a b/2", printed)
        ranks = read_json(f"distscan-{job}.json")["ranks"]
        self.assertEqual(
            [(r["host"], r["backend"]) for r in ranks], [(n, "cpu") for n in TWO_NODES]
        )

        module = {"BASH_FUNC_module%%": "() { false; }"}
        _, printed, record = self.submit("one-node", state="FAILED", env=module)
        self.assertEqual(record["Partition"], "gpus")
        self.assertIn("cannot load the modules 'a b/2'", printed)

    def test_a_failed_scan_fails_the_job(self):
        np.save("in.npy", np.full(8, 2**62))
        _, printed, record = self.submit("multi-node", "in.npy", "-o", "out.npy", state="FAILED")
        self.assertEqual(record["ExitCode"], "2:0")
        self.assertEqual(printed.count("the sum overflows int64 at index 1"), 1)
        self.assertFalse(Path("out.npy").exists())
        _, printed, _ = self.submit("scaling", "--op=median", state="FAILED")
        self.assertEqual(printed.count("--op cannot be"), 1)

    def test_a_cancelled_job_leaves_the_old_output_and_no_litter(self):
        def unfinished():
            return list(Path().glob(".distscan-*"))

        os.mkfifo("never.txt")
        Path("out.txt").write_text("old")
        words = ["multi-node", "never.txt", "-o", "out.txt"]
        self.submit(*words, state="CANCELLED", cancel_when=lambda: len(unfinished()) == 2)
        self.assertEqual((unfinished(), Path("out.txt").read_text()), ([], "old"))

    def test_a_job_requeues_itself_and_goes_on(self):
        slow_at_first = Path("slow-at-first").resolve()
        choice = 'memory=1K; [ -n "$SLURM_RESTART_COUNT" ] && memory=64M'
        slow_at_first.write_text(f'#!/bin/sh\n{choice}\nexec "{DISTSCAN}" "$@" --memory $memory\n')
        slow_at_first.chmod(0o755)
        self.set_site(COMMAND=slow_at_first)
        count = 2**23
        words = f"--generate iota --count {count} -o out.npy --backend cpu".split()
        job = self.launch(
            [self.scripts / "submit", "resume", *words], env=self.path
        ).stdout.split()[-1]
        self.wait_for(Path("out.npy.resume/state").exists)
        self.launch(["scancel", "--batch", "--signal=USR1", job])  # as before the time limit
        self.wait_for(lambda: self.record_of(job)["JobState"] == "PENDING")
        self.assertFalse(Path("out.npy").exists())
        time.sleep(2)  # a node refuses a job that starts in the second in which it was killed
        self.launch(["scontrol", "update", f"JobId={job}", "StartTime=now"])  # not in two minutes
        self.wait_for(lambda: self.record_of(job)["JobState"] in ["COMPLETED", "FAILED"])
        printed = Path(f"distscan-{job}.out").read_text()
        self.assertEqual(self.record_of(job)["JobState"], "COMPLETED", printed)
        self.assertRegex(printed, "(?s)back in the queue.*resuming from .*, with [1-9]")
        np.testing.assert_array_equal(np.load("out.npy"), np.arange(count).cumsum())
        self.assertFalse(Path("out.npy.resume").exists())
        _, _, record = self.submit("resume", "absent.npy", "-o", "out.npy", state="FAILED")
        self.assertEqual(record["ExitCode"], "2:0")

    def test_a_slurm_that_does_not_set_the_number_of_tasks(self):
        with (self.scripts / "site.sh").open("a") as site:
            site.write("unset SLURM_NTASKS SLURM_NPROCS\n")
        job, _, _ = self.submit("cpu", "--count=1e4")
        self.assertEqual([r["host"] for r in read_json(f"distscan-{job}.json")["ranks"]], TWO_NODES)

    def test_the_sweep_gives_a_table_and_a_plot(self):
        sizes = {"DISTSCAN_SHARD": "1000", "DISTSCAN_REPEATS": "1"}
        job, printed, _ = self.submit("scaling", "--dtype=float32", "--backend=cpu", env=sizes)
        rows = re.findall(r"^ +(\d+) +(\d+) +(\d+) +[\d.]+ ", printed, re.MULTILINE)
        places = [(1, 1), (2, 1), (4, 1), (8, 2)]
        expected = [(*at, 8000) for at in places] + [(*at, 1000 * at[0]) for at in places]
        self.assertEqual([tuple(map(int, row)) for row in rows], expected, printed)
        self.assertIn("weak scaling: sum of float32", printed)
        words = "--nodes=1", "--ntasks-per-node=2", "exchanges", "--backend=cpu", "--exchange=tree"
        _, table, _ = self.submit(*words, env=sizes)
        self.assertRegex(table, r"exchange +1 +2\n(.*\n)*cyclic, seeded +tree( +[\d.]+){2}\n")
        plot = ElementTree.parse(f"scaling-{job}/scaling.svg")
        self.assertEqual(len(plot.findall("{*}circle")), 4 * len(places))

    def test_srun_without_an_mpi_plugin_writes_nothing_and_is_told_why(self):
        if LAUNCHER != "srun":
            self.skipTest("only srun has plugins")
        self.set_site(MPI="none")
        _, printed, _ = self.submit("multi-node", "--count=9", "-o", "out.npy", state="FAILED")
        self.assertRegex(printed, f"distscan: .*use srun --mpi={self.plugin}")
        self.assertEqual([path.suffix for path in Path().iterdir() if path.is_file()], [".out"])

    def test_ranks_that_each_see_one_gpu_do_not_share(self):
        if LAUNCHER != "srun":
            self.skipTest("only srun hands out single GPUs")
        srun = ["srun", f"--mpi={self.plugin}", "-N2", "-n4", "--gpus-per-task=1"]
        done = self.launch([*srun, MADE_UP_GPUS, "info", "--exchange=mpi"])
        gpus = set(re.findall(r"(n\d), cuda:0 .*(GPU-\S+)$", done.stdout, re.MULTILINE))
        self.assertEqual(len(gpus), 4, done.stdout + done.stderr)


if __name__ == "__main__":
    main()
