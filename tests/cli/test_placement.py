"""How ranks are started, and which devices they take."""

import os

import numpy as np
from command import DISTSCAN, MPIEXEC, CommandTest, main, only_on_cpu, only_on_gpu, read_json

MADE_UP_GPUS = os.environ["DISTSCAN_RIGGED"]


class Placement(CommandTest):
    def scan_seeing(self, views, arguments, program=MADE_UP_GPUS):
        """Gives each rank its own CUDA_VISIBLE_DEVICES."""
        words = [MPIEXEC]
        for view in views:
            words += ["-n", 1, "env", f"CUDA_VISIBLE_DEVICES={view}", program]
            words += [*arguments.split(), "--log", "log.json", ":"]
        done = self.launch(words[:-1])
        self.assertEqual(done.returncode, 0, done.stderr)
        return done, read_json("log.json")

    @only_on_cpu
    def test_ranks_take_gpus_of_their_own_whatever_they_see(self):
        for views, expected in [
            (["0,1,2"] * 3, "012"),
            (["2", "0", "1"], "201"),
            (["0,1", "2,3", "0,1", "2,3"], "0213"),
            (["0,1", "", "0,1"], "01"),
        ]:
            done, log = self.scan_seeing(views, "--count 1000 --exchange mpi")
            self.assertEqual("".join(rank["gpu_uuid"][-1:] for rank in log["ranks"]), expected)
            self.assertNotIn("warning", done.stderr)

    @only_on_cpu
    def test_threads_are_a_share_of_the_cores_unless_given(self):
        def threads(arguments, ranks, limit="", before=()):
            words = self.words(f"--count 3000000 --log log.json {arguments}", ranks)
            done = self.launch([*before, *words], env={"OMP_NUM_THREADS": limit})
            self.assertEqual(done.returncode, 0, done.stderr)
            return [rank["threads"] for rank in read_json("log.json")["ranks"]]

        cores = os.sched_getaffinity(0)
        self.assertEqual(threads("--threads 5", 2, limit="1"), [5, 5])
        self.assertEqual(threads("", None, limit="1"), [1])
        self.assertEqual(threads("", None, before=["taskset", "-c", min(cores)]), [1])
        self.assertLessEqual(sum(threads("", 2, limit="1000")), max(len(cores), 2))
        for count in "0", "-1", "1025", "99999999999999999999", "two":
            done = self.launch(self.words(f"--threads {count}", None))
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, "--threads.* 1 to 1024")

    @only_on_cpu
    def test_uneven_sharing_gets_one_warning(self):
        for views, warnings in [(["0,1"] * 3, 1), (["0", "0", "1"], 1), (["0,1"] * 4, 0)]:
            done, _ = self.scan_seeing(views, "--count 1000 --quiet")
            self.assertEqual(done.stderr.count("shared unevenly, by 1 to 2 ranks"), warnings)

    @only_on_gpu
    def test_ranks_with_and_without_a_gpu_scan_together(self):
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        values = np.random.default_rng(1).integers(-1000, 1000, 1_000_003)
        for dtype, strategy, views in [
            ("int32", "fixup", [gpu, "", gpu]),
            ("float64", "seeded", ["", gpu, ""]),
        ]:
            np.save("in.npy", values.astype(dtype))
            done, log = self.scan_seeing(views, f"in.npy -o o.npy --strategy {strategy}", DISTSCAN)
            np.testing.assert_array_equal(np.load("o.npy"), np.cumsum(values))
            backends = ["cuda" if view else "cpu" for view in views]
            self.assertEqual([rank["backend"] for rank in log["ranks"]], backends)
            self.assertRegex(done.stderr, rf"rank {views.index('')}: running on the CPU")
            self.assertRegex(log["ranks"][views.index(gpu)]["gpu_uuid"], r"^GPU-[-0-9a-f]{36}$")

    @only_on_cpu
    def test_a_rank_that_is_cut_off_from_its_launch_writes_nothing(self):
        for variable, message in [
            ("SLURM_STEP_NUM_TASKS", r"srun started 4 processes.*use srun --mpi=pmi[x2]"),
            ("OMPI_COMM_WORLD_SIZE", "mpirun started 4 processes.*the MPI that distscan was built"),
        ]:
            env = {variable: "4", "SLURM_PROCID": "1"}
            self.fails("--count 9 -o o.npy --log l.json", 2, message, ranks=None, env=env)
            done = self.scan("--count 9", ranks=None, env=env | {"DISTSCAN_ALONE": "1"})
            self.assertIn("verified", done.stdout)

    @only_on_cpu
    def test_one_rank_under_mpirun_is_not_held_to_slurms_count(self):
        done = self.scan("--count 9", ranks=1, env={"SLURM_STEP_NUM_TASKS": "4"})
        self.assertIn("verified", done.stdout)


if __name__ == "__main__":
    main()
