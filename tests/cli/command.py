"""Runs the built command in a scratch folder, as a user would."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MPIEXEC, DISTSCAN, BACKEND = sys.argv[1:4]
SOURCE = Path(__file__).resolve().parents[2]
try:
    import h5py
except ImportError:
    h5py = None

SANITIZED = "ASAN_OPTIONS" in os.environ

# Ranks and options, for one round and for many.
WAYS = [(None, ""), (3, ""), (None, "--memory 8K"), (3, "--memory 8K")]

only_on_gpu = unittest.skipUnless(BACKEND == "cuda", "needs the CUDA back end")
only_on_cpu = unittest.skipUnless(BACKEND == "cpu", "the same on either back end")


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def launch(self, words, stdin="", env=None, timeout=200):
        return subprocess.run(
            [str(word) for word in words],
            input=stdin,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )

    def words(self, arguments, ranks=3, backend=BACKEND, command=DISTSCAN):
        launcher = [MPIEXEC, "-n", ranks] if ranks else []
        return [
            *launcher,
            command,
            *arguments.split(),
            *(["--backend", backend] if backend else []),
        ]

    def scan(self, arguments, ranks=3, backend=BACKEND, **keywords):
        """Runs distscan, which must succeed. With no ranks it runs without a launcher."""
        done = self.launch(self.words(arguments, ranks, backend), **keywords)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def has(self, library):
        return f"{library:10}none" not in self.launch([DISTSCAN, "info", "--backend", "cpu"]).stdout

    def need_hdf5(self):
        if not (h5py and self.has("HDF5")):
            self.skipTest("needs h5py, and a build with HDF5")

    def unshared(self, namespace, setup):
        """The words that run a command in a namespace of its own, after some shell code."""
        words = ["unshare", f"--{namespace}", *(["--map-root-user"] if os.geteuid() else [])]
        words += ["bash", "-c", f'{setup} && exec "$@"', "-"]
        if self.launch([*words, "true"]).returncode:
            self.skipTest(f"cannot have a {namespace} namespace here")
        return words

    def fails(
        self,
        arguments,
        status,
        message,
        ranks=3,
        before="",
        backend=BACKEND,
        env=None,
        command=None,
    ):
        """Every rank must exit with `status`, say `message` once, and leave the files alone.

        `before` is shell code that each rank runs first, with its number in $rank.
        """
        files = snapshot()
        choice = f"--backend {backend}" if backend else ""
        script = (
            "rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}\n"
            f'{before}\n"$0" {arguments} {choice}\necho "exit $?"'
        )
        launcher = [MPIEXEC, "-n", ranks] if ranks else []
        done = self.launch([*launcher, "bash", "-c", script, command or DISTSCAN], env=env)
        self.assertEqual(done.stdout.splitlines(), [f"exit {status}"] * (ranks or 1), done.stderr)
        messages = [line for line in done.stderr.splitlines() if line.startswith("distscan: ")]
        self.assertEqual(len(messages), 1, done.stderr)
        self.assertRegex(messages[0], message)
        self.assertEqual(snapshot(), files)


def parse_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def read_json(path):
    return parse_json(Path(path).read_text())


def snapshot(folder="."):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def main():
    if BACKEND == "cuda" and "DISTSCAN_REQUIRE_GPU" not in os.environ:
        probe = subprocess.run(
            [DISTSCAN, "info", "--backend", "cuda"], capture_output=True, text=True, check=False
        )
        if "the CUDA back end cannot run" in probe.stderr:
            print("skipped:", probe.stderr.strip())
            sys.exit(77)
    unittest.main(argv=[sys.argv[0], "-v", *sys.argv[4:]])
