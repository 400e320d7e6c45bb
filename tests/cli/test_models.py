"""The commands that explain the speed: tiles, occupancy and tune."""

import os
import re
from pathlib import Path

from command import CommandTest, main, only_on_cpu, only_on_gpu, parse_json, read_json

PLAIN = "--sm-threads 2048 --sm-blocks 32 --sm-registers 65536 --sm-shared 65536"
KERNEL = "--threads 128 --registers 40 --shared 20480"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Models(CommandTest):
    def text(self, arguments, **keywords):
        return self.scan(arguments, ranks=None, backend=None, **keywords).stdout

    def json(self, arguments, **keywords):
        return parse_json(self.text(f"{arguments} --json", **keywords))


class Tiles(Models):
    def counts(self, arguments=""):
        return self.json(f"tiles --backend cpu {arguments}")

    @only_on_cpu
    def test_the_counts_for_1024_elements(self):
        tiles = self.counts()
        keys = ["adds", "steps", "barriers", "shared_bytes"]
        for name, expected, per_byte in [
            ("hillis-steele", [9217, 10, 10, 8192], 1.13),
            ("hillis-steele-inplace", [9217, 10, 20, 4096], 1.13),
            ("blelloch", [2046, 20, 20, 4224], 0.25),
        ]:
            self.assertEqual([tiles[name][key] for key in keys], expected)
            self.assertEqual(round(tiles[name]["adds_per_byte"], 2), per_byte)
        self.assertEqual(tiles["serial"]["adds"], 1023)
        self.assertEqual(tiles["hillis-steele"]["shared_writes"], 10240)
        blelloch = tiles["blelloch"]
        self.assertEqual((blelloch["swaps"], blelloch["threads"]), (1023, 512))
        self.assertEqual(sum(lanes < 512 / 4 for lanes in blelloch["active_lanes"]), 14)
        self.assertEqual((blelloch["bank_conflict"], blelloch["bank_conflict_unpadded"]), (1, 32))
        self.assertIn("14 of 20 steps use under a quarter of 512", self.text("tiles", env=NO_GPU))

    @only_on_cpu
    def test_the_adds_for_a_million(self):
        tiles = self.counts("--size 2^20")
        self.assertEqual(tiles["hillis-steele"]["adds"], 19_922_945)
        self.assertEqual(tiles["blelloch"]["adds"], 2_097_150)

    @only_on_cpu
    def test_one_wavefront_needs_no_barrier(self):
        for lanes, steps in [(32, 5), (64, 6)]:
            shuffle = self.counts(f"--size {lanes} --lanes {lanes}")["shuffle"]
            self.assertEqual(
                [shuffle[k] for k in ["steps", "barriers", "shared_bytes"]], [steps, 0, 0]
            )

    @only_on_cpu
    def test_a_ragged_tile_costs_a_whole_one(self):
        tiles = self.counts("--size 1000")
        self.assertEqual((tiles["serial"]["adds"], tiles["blelloch"]["adds"]), (999, 2046))

    @only_on_gpu
    def test_a_gpu_adds_speeds_and_the_roofline(self):
        tiles = self.json("tiles --count 1000003")
        for name in set(tiles) - {"serial"}:
            measured = tiles[name]["measured"]
            self.assertGreater(min(measured[c]["of_copy"] for c in ["lookback", "three-phase"]), 0)
            expected = min(1, measured["ridge"] / tiles[name]["adds_per_byte"])
            self.assertAlmostEqual(measured["roof"], expected, places=5)


class Occupancy(Models):
    def outcome(self, arguments):
        result = self.json(f"occupancy {arguments}")
        return result["blocks"], result["warps"], result["occupancy"], result["limiter"]

    @only_on_cpu
    def test_a_kernel_bound_by_shared_memory(self):
        result = self.json(f"occupancy {PLAIN} {KERNEL} --sweep --want-blocks 8")
        self.assertEqual(
            result["limits"], {"threads": 16, "registers": 12, "shared": 3, "blocks": 32}
        )
        self.assertEqual(result["advice"], "for 4 blocks, use at most 16384 shared bytes")
        for change in ["", "--registers 24"]:
            self.assertEqual(self.outcome(f"{PLAIN} {KERNEL} {change}"), (3, 12, 0.1875, "shared"))
        curve = {point["threads"]: point["occupancy"] for point in result["sweep"]}
        self.assertEqual([curve[threads] for threads in [256, 512, 1024]], [0.375, 0.75, 0.5])
        self.assertEqual(
            [result["budget"][key] for key in ["shared_bytes", "occupancy"]], [8192, 0.5]
        )
        self.assertEqual(self.outcome(f"{PLAIN} {KERNEL} --lanes 64"), (3, 6, 0.1875, "shared"))

    @only_on_cpu
    def test_the_text_says_the_same_and_draws_the_curve(self):
        text = self.text(f"occupancy {PLAIN} {KERNEL} --sweep --want-blocks 13")
        self.assertIn(
            "3 blocks, 12 warps: theoretical occupancy 18.75%, bound by shared memory", text
        )
        self.assertIn("for 13 blocks, use at most 39 registers", text)
        self.assertRegex(text, r"\n +1024 +1 +50.00% +registers +#{25}\.{25}\n")

    @only_on_cpu
    def test_gfx90a_allocates_whole_granules(self):
        for asked, allocated in [(20480, 20480), (20481, 20992)]:
            result = self.json(f"occupancy --device gfx90a {KERNEL} --shared {asked}")
            self.assertEqual((result["shared_allocated"], result["warps"]), (allocated, 6))

    @only_on_cpu
    def test_the_advice_is_just_enough(self):
        flags = {"threads": "--threads", "registers": "--registers", "shared": "--shared"}
        for kernel in [
            "--device sm_90 --threads 256 --registers 64 --shared 57344",
            "--device sm_86 --threads 1024 --registers 32",
            "--device sm_70 --threads 512 --registers 255 --shared 200000",
        ]:
            before = self.json(f"occupancy {kernel}")
            needs = {
                flags[u]: int(n) for n, u in re.findall(r"at most (\d+) (\w+)", before["advice"])
            }
            self.assertTrue(needs, before["advice"])
            for loosened in [None, *needs]:
                changes = " ".join(f"{flag} {n + (flag == loosened)}" for flag, n in needs.items())
                blocks = self.outcome(f"{kernel} {changes}")[0]
                self.assertEqual(blocks, before["blocks"] + (loosened is None), changes)

    @only_on_cpu
    def test_bad_questions_get_clear_answers(self):
        for arguments, status, message in [
            ("occupancy --device sm_1 --threads 32", 2, "one of: sm_70, .*gfx90a"),
            ("occupancy --device sm_90 --threads 1025", 2, "at most 1024 threads"),
            ("occupancy --device sm_90 --threads 32 --registers 256", 2, "at most 255 registers"),
            ("occupancy --device sm_90 --threads 0", 2, "--threads cannot be '0'"),
            ("occupancy --device sm_90 --shared 5", 2, "give the kernel's --threads"),
            (f"occupancy --device sm_90 {PLAIN} {KERNEL}", 2, "choose one"),
            (f"occupancy --sm-threads 2048 {KERNEL}", 2, "a plain device needs"),
            (f"occupancy {KERNEL}", 1, "name a GPU with --device"),
            ("occupancy", 1, "own kernels are fitted to a GPU"),
            ("tiles --lanes 48", 2, "it takes 32 or 64"),
            ("tiles --size 0", 2, "--size cannot be '0'"),
            ("tune", 1, "nothing to tune on a CPU"),
        ]:
            self.fails(arguments, status, message, ranks=2, backend=None, env=NO_GPU)

    @only_on_gpu
    def test_its_own_kernels_are_listed_as_the_model_has_them(self):
        kernels = self.json("occupancy --dtype int64")["kernels"]
        own = {k["name"]: k for k in kernels if (k["op"], k["dtype"]) == ("sum", "int64")}
        self.assertLess({"reduce", "reduce_tagging", "fixup", "closed_form"}, set(own))
        self.assertIn("scan_columns", own)
        scan = own.get("scan_pipelined") or own["scan_portable"]
        blocks, _, occupancy, limiter = self.outcome(
            "--threads {threads} --registers {registers} --shared {shared_bytes}".format(**scan)
        )
        self.assertEqual(
            [scan[k] for k in ["blocks_per_sm", "occupancy", "limiter"]],
            [blocks, occupancy, limiter],
        )
        self.assertRegex(self.text("occupancy --tile blelloch"), r"scan_chained +512 ")


class Tuning(Models):
    def logged_scan(self, arguments, env):
        self.scan(f"--count 1e6 --log log.json {arguments}", ranks=None, env=env)
        (rank,) = read_json("log.json")["ranks"]
        return rank["tuned"], [rank["kernels"][0][key] for key in ["threads", "stages", "loads"]]

    @only_on_gpu
    def test_later_runs_use_what_was_saved(self):
        env = {"DISTSCAN_TUNING": "", "XDG_CONFIG_HOME": f"{Path.cwd()}/new"}
        tuned = self.json("tune --count 1000003", env=env)
        self.assertGreater(len({row["threads"] for row in tuned["rows"]}), 3)
        (best,) = (row for row in tuned["rows"] if row["chosen"] and row["dtype"] == "int64")
        self.assertEqual(
            self.logged_scan("", env), (True, [best[k] for k in ["threads", "stages", "loads"]])
        )

        (file,) = Path("new/distscan").iterdir()
        file.write_text(re.sub(r"threads .*", "threads 192 stages 3 loads 1", file.read_text()))
        self.assertEqual(self.logged_scan("", env)[1][:2], [192, 3])
        self.assertEqual(self.logged_scan("--block-size 256", env)[1][0], 256)
        self.assertFalse(self.logged_scan("", env | {"DISTSCAN_TUNING": "none"})[0])

    @only_on_cpu
    def test_a_damaged_or_foreign_file_is_ignored_with_a_warning(self):
        def scan_with(text):
            Path("file").write_bytes(text.encode("latin-1"))
            env = {"DISTSCAN_TUNING": "file", "CUDA_VISIBLE_DEVICES": "0"}
            made_up_gpus = os.environ["DISTSCAN_RIGGED"]
            done = self.launch([made_up_gpus, "--count=9", "--quiet", "--log=log.json"], env=env)
            self.assertIn("verified", done.stdout)
            return done.stderr, read_json("log.json")["ranks"][0]

        device = scan_with("")[1]
        good = (
            f"distscan-tuning 1\ndevice {device['device']}\nkernels {device['kernel_path']}\n"
            "scan in 8 out 8 threads 256 stages 4 loads 2\nend\n"
        )
        warning, rank = scan_with(good)
        self.assertEqual((warning, rank["tuned"]), ("", True))
        for text, reason in [
            ("", "not a tuning file"),
            ("\0\xff" * 999, "not a tuning file"),
            (good.replace("tuning 1", "tuning 2"), "its version is 2"),
            (good.replace("device ", "device Other "), "it is for device Other"),
            (good.replace("256", "250"), "line 4 is damaged"),
            (good.replace("stages 4", "stages 1"), "line 4 is damaged"),
            (good.replace("loads 2", "loads 2x"), "line 4 is damaged"),
            (good.removesuffix("end\n"), "line 5 is damaged"),
        ]:
            warning, rank = scan_with(text)
            self.assertRegex(
                warning, f"^distscan: warning: ignoring the tuning file file: .*{reason}"
            )
            self.assertFalse(rank["tuned"])


if __name__ == "__main__":
    main()
