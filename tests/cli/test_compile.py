"""Kernels that are compiled on demand, on a mock GPU, and `distscan compile`."""

import os
from pathlib import Path

from command import DISTSCAN, CommandTest, main

CHOICE = "--op xor --dtype int64"
NO_NVRTC = {"DISTSCAN_NVRTC": "/no/libnvrtc.so"}


class Compiling(CommandTest):
    def setUp(self):
        super().setUp()
        os.environ |= {"DISTSCAN_CACHE": f"{Path.cwd()}/cache", "CUDA_VISIBLE_DEVICES": ""}
        self.info = self.scan("info", ranks=None).stdout
        if "NVRTC     none" in self.info:
            self.skipTest("needs a build with NVRTC")

    def compile(self, arguments, ranks=None):
        return self.scan(f"compile {arguments}", ranks=ranks, backend=None).stdout

    def on_mock_gpu(self, arguments, env):
        """The mock's kernels do nothing, so the output is not looked at."""
        Path("in.txt").write_text("1\n2\n")
        words = [os.environ["DISTSCAN_MOCKED"], "in.txt", "--backend", "cuda", *arguments.split()]
        return self.launch(words, env={"DISTSCAN_MOCK_COMPILE": "1"} | env)

    def test_a_filled_cache_serves_a_job_and_no_other_gpu(self):
        self.assertIn(f"cache     {Path.cwd()}/cache\n", self.info)
        self.assertRegex(
            self.compile(f"{CHOICE} --device sm_90", ranks=2),
            r"^sm_90: 11 kernels compiled, 0 already in the cache, 0 built ahead\n$",
        )
        self.assertIn(": 0 kernels compiled, 11 already", self.compile(f"{CHOICE} --device sm_90"))
        for more in "", "--segment 2":
            done = self.on_mock_gpu(f"{CHOICE} {more}", NO_NVRTC)
            self.assertEqual(done.returncode, 0, done.stderr)
        done = self.on_mock_gpu(CHOICE, NO_NVRTC | {"DISTSCAN_MOCK_GPU": "80"})
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "for xor_u64: NVRTC does not load .* install .*cuda-nvrtc")

    def test_common_scans_need_neither_nvrtc_nor_a_cache(self):
        for arguments in "--dtype int64", "--dtype float32", "--dtype int32 --offsets":
            done = self.on_mock_gpu(arguments, NO_NVRTC)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertFalse(Path("cache").exists())

    def test_a_home_that_cannot_be_written_stops_only_the_filling(self):
        env = {"DISTSCAN_CACHE": "", "XDG_CACHE_HOME": "", "HOME": "/proc"}
        done = self.on_mock_gpu(f"{CHOICE} --axis 0 --offsets --quiet", env)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        arguments = "compile --op xor --dtype int8 --out-dtype int8 --device sm_90"
        self.fails(arguments, 1, "cannot fill the cache: .*/proc", 0, backend=None, env=env)

    def test_bad_requests(self):
        for arguments, status, message in [
            ("--device hopper", 2, "--device cannot be 'hopper'"),
            ("--device sm_70", 2, "from sm_75 on"),
            ("--device sm_90 --op xor --dtype float32", 2, "'xor' works on the bits of integers"),
            ("", 1, "name the GPU to compile for"),
        ]:
            self.fails(f"compile {arguments}", status, message, ranks=2, backend=None)
        env = {"DISTSCAN_KERNELS": "fast"}
        self.fails("compile --device sm_90", 2, "takes auto or portable", backend=None, env=env)

    def test_a_file_of_that_name_is_still_scanned(self):
        Path("compile").write_text("1\n2\n")
        self.assertEqual(self.launch([DISTSCAN, "compile", "--format", "text"]).stdout, "1\n3\n")


if __name__ == "__main__":
    main()
