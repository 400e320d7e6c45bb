"""Names, owners and neighbours of files: nothing is lost, mixed or shown raw."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from command import DISTSCAN, MPIEXEC, CommandTest, h5py, main, read_json, snapshot
from numpy.testing import assert_array_equal

CLEAR_SCREEN = "\x1b[2J"


class Files(CommandTest):
    def setUp(self):
        super().setUp()
        np.save("x.npy", np.arange(1000))

    def shell(self, script, status=0):
        done = self.launch(["bash", "-c", script, DISTSCAN, MPIEXEC])
        self.assertEqual(done.returncode, status, done.stderr)
        return done


class Descriptors(Files):
    def test_a_descriptor_is_written_through(self):
        Path("link").symlink_to("/dev/fd/3")
        for name, redirection in [
            ("/dev/stderr", "2>>job.log"),
            ("job.log", "2>>job.log"),
            ("/dev/fd/3", "3>>job.log"),
            ("/proc/self/fd/3", "3>>job.log"),
            ("link", "3>>job.log"),
        ]:
            for option, written in ("--log", '"schema"'), ("--out-format text -o", "499500"):
                with self.subTest(name=name, option=option):
                    Path("job.log").write_text("earlier\n")
                    self.shell(f'"$0" x.npy --backend cpu {option} {name} {redirection}')
                    self.assertRegex(Path("job.log").read_text(), f"(?s)^earlier\n.*{written}")

    def test_the_shell_goes_on_where_the_output_ends(self):
        self.shell('exec 3>out.txt; echo 7 | "$0" - -o /dev/fd/3 --out-format text; echo end >&3')
        self.assertEqual(Path("out.txt").read_text(), "7\nend\n")

    def test_a_descriptor_that_was_not_passed_on(self):
        for arguments in "x.npy --log /dev/fd/5", "/dev/fd/5 --format npy":
            self.fails(arguments, 2, "/dev/fd/5: distscan was not given that", before="exec 5>&-")

    def test_only_rank_0_reads_its_descriptor(self):
        np.save("other.npy", np.zeros(1000, int))
        own = "x.npy; (( ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} )) && f=other.npy"
        scan = "/dev/fd/200 --format npy -o out.npy 200<$f"  # MPICH holds a low one
        self.shell(f""""$1" -n 2 bash -c 'f={own}; "$0" {scan}' "$0" """)
        assert_array_equal(np.load("out.npy"), np.arange(1000).cumsum())


class Replacing(Files):
    def test_a_table_keeps_its_other_columns(self):
        Path("t.csv").write_text("day,account,amount,note\n1,a,5,x\n2,a,6,y\n")
        for arguments in "t.csv --column amount -o t.csv", "- --column amount -o ./t.csv <t.csv":
            self.fails(
                arguments, 2, "other columns; pass --append, or name another file", ranks=None
            )
        Path("t.csv").write_text("5\n6\n")
        self.scan("t.csv -o t.csv")
        self.assertEqual(Path("t.csv").read_text(), "5\n11\n")


class Owners(Files):
    OWNER, MEMBER, GUEST, GROUP = 61001, 61002, 61003, 61000
    ACL = "system.posix_acl_access"

    def setUp(self):
        super().setUp()
        if os.geteuid():
            self.skipTest("only root can play other users")
        Path().chmod(0o777)
        shutil.copy(DISTSCAN, "distscan")
        self.output = "y.h5:/first" if self.has("HDF5") else "y.npy"
        self.file = Path(self.output.split(":")[0])
        self.scan(f"x.npy -o {self.output}", ranks=None)
        os.chown(self.file, self.OWNER, self.GROUP)
        self.file.chmod(0o660)

    def run_as(self, user, groups):
        if subprocess.run(
            ["./distscan", "--version"], user=user, check=False, **self.own()
        ).returncode:
            self.skipTest("another user cannot run this build")
        words = ["./distscan", "x.npy", "--backend=cpu", "-o", self.output]
        done = subprocess.run(
            words, user=user, group=user, extra_groups=groups, check=False, **self.own()
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        about = self.file.stat()
        return done.stderr, (about.st_uid, about.st_gid, about.st_mode & 0o777)

    def own(self):
        folders = ["HOME", "OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"]
        environment = os.environ | dict.fromkeys(folders, str(Path.cwd()))
        return {"env": environment, "capture_output": True, "text": True}

    def acl_for_guest(self):
        entries = [(1, 6, -1), (2, 4, self.GUEST), (4, 6, -1), (16, 6, -1), (32, 0, -1)]
        return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)

    def set_acl(self, path, attribute):
        try:
            os.setxattr(path, attribute, self.acl_for_guest())
        except OSError:
            self.skipTest("this file system has no ACLs")

    def test_root_keeps_the_owner(self):
        said, access = self.run_as(0, [])
        self.assertEqual(access, (self.OWNER, self.GROUP, 0o660))
        self.assertNotIn("warning", said)

    def test_a_member_keeps_the_group_and_warns_of_the_owner(self):
        said, access = self.run_as(self.MEMBER, [self.GROUP])
        self.assertEqual(access, (self.MEMBER, self.GROUP, 0o660))
        self.assertRegex(said, f"warning: .* from user {self.OWNER} to you")

    def test_another_group_gains_nothing(self):
        said, access = self.run_as(self.OWNER, [])
        self.assertEqual(access, (self.OWNER, self.OWNER, 0o600))
        self.assertRegex(said, f"warning: .* from group {self.GROUP}")

    def test_the_acl_is_kept(self):
        self.set_acl(self.file, self.ACL)
        self.run_as(self.MEMBER, [self.GROUP])
        self.assertEqual(os.getxattr(self.file, self.ACL), self.acl_for_guest())

    def test_only_a_new_file_takes_the_acl_of_its_folder(self):
        self.set_acl(".", "system.posix_acl_default")
        self.scan(f"x.npy -o {self.output} --log new.json", ranks=None)
        self.assertNotIn(self.ACL, os.listxattr(self.file))
        self.assertEqual(os.getxattr("new.json", self.ACL), self.acl_for_guest())


class ChangingInputs(Files):
    def expect_error_after(self, change, arguments, name):
        """The run waits for a pipe that it opens after the file."""
        Path("out.npy").write_text("an earlier output")
        Path("pipe.txt").unlink(missing_ok=True)
        os.mkfifo("pipe.txt")
        words = [MPIEXEC, "-n", "2", DISTSCAN, *arguments.split(), "--backend=cpu", "-o", "out.npy"]
        with subprocess.Popen(
            words, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as run:
            with Path("pipe.txt").open("w") as pipe:
                self.shell(change.format(name))
                pipe.write("1\n" * 1000)
            said = run.communicate(timeout=100)[1]
        self.assertEqual(run.returncode, 1, said)
        self.assertRegex(said, f"{name}.* was changed or replaced during the run")
        self.assertEqual(Path("out.npy").read_text(), "an earlier output")
        self.assertEqual(list(Path().glob(".distscan*")), [])

    def expect_each_change_is_seen(self, name, save, arguments):
        for change in "cp -p new {}", "mv new {}", "truncate -s -800 {}":
            with self.subTest(name=name, change=change):
                for values, path in (np.arange(1000, 2000), "new"), (np.arange(2000, 3000), name):
                    save(name, values)
                    os.utime(name, (1, 1))
                    Path(name).rename(path)
                self.expect_error_after(change, arguments, name)

    def test_arrays_and_text(self):
        for name, save in {
            "in.npy": np.save,
            "in.bin": lambda name, values: values.tofile(name),
            "in.txt": lambda name, values: np.savetxt(name, values, "%d"),
        }.items():
            self.expect_each_change_is_seen(name, save, f"{name} --dtype int64 --keys pipe.txt")

    def test_coefficients(self):
        self.expect_each_change_is_seen(
            "a.npy", np.save, "pipe.txt --op linear --coeff a.npy --wrap"
        )

    def test_hdf5(self):
        def save(name, values):
            with h5py.File(name, "w") as file:
                file["x"] = values

        self.need_hdf5()
        self.expect_each_change_is_seen("in.h5", save, "in.h5:/x --keys pipe.txt")
        with h5py.File("main.h5", "w") as file:
            file["linked"] = h5py.ExternalLink("in.h5", "/x")
            layout = h5py.VirtualLayout(1000, "i8")
            layout[:] = h5py.VirtualSource("in.h5", "x", 1000)
            file.create_virtual_dataset("virtual", layout)
            file.create_dataset("raw", 1000, "i8", external="in.bin")
        for name, dataset in ("in.h5", "linked"), ("in.h5", "virtual"), ("in.bin", "raw"):
            self.expect_each_change_is_seen(
                name,
                save if name == "in.h5" else lambda name, values: values.tofile(name),
                f"main.h5:/{dataset} --keys pipe.txt",
            )

    def test_data_after_the_array(self):
        Path("two.npy").write_bytes(2 * Path("x.npy").read_bytes())
        message = "more data follows the array of 1000 elements"
        self.fails("two.npy -o out.npy", 2, message)
        self.fails("x.npy --keys two.npy", 2, message)
        self.fails("- --format npy < <(cat two.npy)", 2, message, ranks=None)


class ControlCharacters(Files):
    def expect_escaped(self, *arguments):
        before = snapshot()
        done = subprocess.run([DISTSCAN, *arguments], capture_output=True, check=False)
        said = done.stderr.decode()  # which must be UTF-8
        self.assertRegex(said, r"\\x(1b|c2\\x9b|e9)")
        self.assertNotRegex(said, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")
        self.assertEqual(snapshot(), before)

    def test_cells_keys_and_names(self):
        for content, arguments in [
            (f"1\n2{CLEAR_SCREEN}\n".encode(), []),
            ("1\n2\x9b2J\n".encode(), []),
            (b"caf\xe9\n1\n", []),
            (f"{CLEAR_SCREEN},1\nb,1\n{CLEAR_SCREEN},1\n".encode(), ["--by=1", "--column=2"]),
            (f"a{CLEAR_SCREEN},b\n1,2\n".encode(), ["--column=c"]),
        ]:
            with self.subTest(content):
                Path("in.csv").write_bytes(content)
                self.expect_escaped("in.csv", *arguments)
        self.expect_escaped(f"{CLEAR_SCREEN}.npy")
        Path("in.csv").write_text("São Paulo €\n1\n")
        self.assertIn("'São Paulo €'", self.scan("in.csv", ranks=None).stderr)

    def test_a_dataset(self):
        self.need_hdf5()
        with h5py.File("in.h5", "w") as file:
            file[CLEAR_SCREEN] = 1
        self.expect_escaped("in.h5")

    def test_a_host_name(self):
        rename = r"import socket; socket.sethostname(b'n\xff\x1b')"
        renamed = self.unshared("uts", f'{sys.executable} -c "{rename}"')
        for arguments in ["x.npy", "--log=log.json", "--trace=trace.json"], ["info"]:
            done = self.launch([*renamed, DISTSCAN, *arguments])
            if "MPI_Init" in done.stderr:
                self.skipTest("this MPI does not start with such a name")
            self.assertIn(r"n\xff\x1b", done.stdout + done.stderr)
        self.assertEqual(read_json("log.json")["ranks"][0]["host"], "n\\xff\x1b")
        self.assertIn("traceEvents", read_json("trace.json"))


if __name__ == "__main__":
    main()
