"""What `cmake --install` and the source archive give, and the examples built against it."""

import os
import re
import shutil
import tarfile
from pathlib import Path

from command import MPIEXEC, SOURCE, CommandTest, main, only_on_cpu, only_on_gpu

CMAKE, BUILD, MPICC, NVCC = (os.environ[name] for name in ["CMAKE", "BUILD", "MPICC", "NVCC"])
MPIFORT = os.environ["MPIFORT"]
NO_MPI = "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"


class Installed(CommandTest):
    def setUp(self):
        super().setUp()
        self.succeed(CMAKE, "--install", BUILD, "--prefix", "first")
        self.prefix = Path("first").rename("moved").resolve()

    def succeed(self, *words, env=None):
        if not shutil.which(words[0]):
            self.skipTest(f"needs {words[0]}")
        done = self.launch(words, env=env, timeout=500)  # some build the whole project
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def on_three_ranks(self, program, env=None):
        return sorted(self.succeed(MPIEXEC, "-n", 3, program, env=env).splitlines())

    def build(self, source, *options):
        prefix = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        self.succeed(CMAKE, "-S", source, "-B", "built", prefix, *options)
        self.succeed(CMAKE, "--build", "built", "--parallel", 2)

    def build_examples(self):
        self.build(self.prefix / "share/distscan/examples", f"-DCMAKE_CUDA_COMPILER={NVCC}")

    def check_csr_offsets(self, lines):
        # 1000 rows of 3 or 4 entries, then rows of 5 but for the two ends of each grid line.
        ends = [0, 5 * 333333 - 1000 - 667, 5 * 666666 - 1000 - 1333, 4996000]
        expected = [
            f"rank {r} holds non-zeros {ends[r]} to {ends[r + 1]} of 4996000" for r in range(3)
        ]
        self.assertEqual(lines, expected)

    def check_threads(self, program):
        expected = [f"rank {r}: {5 * r + 3} {5 * r + 3} {5 * r + 5}" for r in range(4)]
        self.assertEqual(sorted(self.succeed(program).splitlines()), expected)
        self.assertNotIn("libmpi", self.succeed("ldd", program))

    def test_the_examples_build_with_find_package_and_are_right(self):
        self.build_examples()
        self.assertEqual(Path("built/device_stream").exists(), bool(NVCC))
        self.check_csr_offsets(self.on_three_ranks("built/csr_offsets"))
        self.check_threads("built/threads")
        self.assertEqual(
            self.on_three_ranks("built/compact"),
            [
                "rank 0 keeps 90000 of 240000; particle 10 is number 0",
                "rank 1 keeps 80000 of 240000; particle 100020 is number 90000",
                "rank 2 keeps 70000 of 240000; particle 200030 is number 170000",
            ],
        )
        fractions = [line.split()[-1] for line in self.on_three_ranks("built/matrices")]
        self.assertEqual(fractions, ["2/1", "11/4", "106/39"])
        self.assertEqual(
            self.on_three_ranks("built/sequences"),
            [
                f"rank {rank} has reached {states}; the second sequence ends at 105 and 4"
                for rank, states in enumerate(["101 and 34", "103 and 10", "105 and 4"])
            ],
        )
        self.assertEqual(
            self.on_three_ranks("built/brackets"),
            [
                f"rank {rank} ends at depth {depth}; the text goes from 0 to 3, and leaves 3 open"
                for rank, depth in enumerate([2, 1, 3])
            ],
        )
        self.assertEqual(Path("built/particles").exists(), bool(MPIFORT))
        if MPIFORT:
            self.assertEqual(
                self.on_three_ranks("built/particles"),
                [
                    "rank 0 has particles 1 to 900 and pairs 1 to 4500 of 10900",
                    "rank 1 has particles 901 to 1700 and pairs 4501 to 8100 of 10900",
                    "rank 2 has particles 1701 to 2400 and pairs 8101 to 10900 of 10900",
                ],
            )
        work = [re.findall(r"\d+", line) for line in self.on_three_ranks("built/balance")]
        self.assertEqual([had for _, had, _ in work], ["25000", "50000", "75000"])
        for _, _, has in work:
            self.assertAlmostEqual(int(has), 50000, delta=12)  # the heaviest item

    @only_on_cpu
    def test_the_manual_shows_the_whole_of_an_operator_in_30_lines(self):
        lines = (SOURCE / "examples/matrices.c").read_text().splitlines(keepends=True)[1:]
        shown = "".join(line for line in lines if "clang-format" not in line)
        self.assertIn(f"```c\n{shown}```", (SOURCE / "docs/library.md").read_text())
        self.assertLessEqual(shown.count("\n"), 30)

    @only_on_gpu
    def test_the_cuda_example_is_right(self):
        self.build_examples()
        shard = 6 << 20
        self.assertEqual(
            self.on_three_ranks("built/device_stream"),
            [
                f"rank {rank}, step {step}: the last cell starts at particle "
                f"{step * ((rank + 1) * shard - 3)} of {step * 3 * shard}"
                for rank in range(3)
                for step in [1, 2, 3]
            ],
        )

    @only_on_cpu
    def test_balance_takes_items_that_cost_nothing(self):
        example = self.prefix / "share/distscan/examples/balance.cpp"
        self.assertIn("(1 + i % 4)", source := example.read_text())
        for cost, total in ("(3 - i % 4)", 90000), ("(0)", 0):
            example.write_text(source.replace("(1 + i % 4)", cost))
            self.build(example.parent, "-DCMAKE_CUDA_COMPILER=")
            has = [int(line.split()[-1]) for line in self.on_three_ranks("built/balance")]
            self.assertEqual(sum(has), total)

    @only_on_cpu
    def test_a_project_without_c_finds_the_package(self):
        Path("CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(solver CXX)\n"
            "set(CMAKE_CXX_STANDARD 17)\n"
            "find_package(distscan REQUIRED)\n"
            f'add_executable(solver "{SOURCE}/examples/balance.cpp")\n'
            "target_link_libraries(solver distscan::distscan)\n"
        )
        self.build(".")
        self.assertEqual(len(self.on_three_ranks("built/solver")), 3)

    @only_on_cpu
    def test_fortran_with_the_old_mpi_module_stops_with_the_message(self):
        if not MPIFORT:
            self.skipTest("needs the Fortran module")
        Path("solver.f90").write_text(
            "use mpi\nuse distscan\ntype(distscan_context) :: context\n"
            "call MPI_Init(ierror)\ncall distscan_context_create(context, MPI_COMM_WORLD)\n"
            "call distscan_count_offset(MPI_COMM_WORLD, 4, total=n)\nprint *, 'total', n\n"
            "x = 1\ncall distscan_scan(context, x, op=DISTSCAN_XOR)\nprint *, 'went on'\nend\n"
        )
        Path("CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(solver Fortran)\n"
            "find_package(distscan REQUIRED COMPONENTS fortran)\n"
            "add_executable(solver solver.f90)\ntarget_link_libraries(solver distscan::fortran)\n"
        )
        self.build(".")
        folder = next(self.prefix.rglob("pkgconfig"))
        env = {"PKG_CONFIG_PATH": str(folder)}
        flags = self.succeed("pkg-config", "--cflags", "--libs", "distscan_fortran", env=env)
        self.succeed(MPIFORT, "solver.f90", *flags.split(), f"-Wl,-rpath,{folder.parent}")
        for program in "built/solver", "./a.out":
            done = self.launch([MPIEXEC, "-n", 1, program])
            self.assertNotEqual(done.returncode, 0)
            self.assertEqual(done.stdout.split(), ["total", "4"])
            self.assertIn("distscan: 'xor' works on the bits of integers", done.stderr)

    def write_project(self, components):
        Path("CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(threads C)\n"
            f"find_package(distscan REQUIRED {components})\nfind_package(Threads)\n"
            f'add_executable(threads "{SOURCE}/examples/threads.c")\n'
            "target_link_libraries(threads distscan::core Threads::Threads)\n"
        )

    @only_on_cpu
    def test_the_core_is_found_and_linked_without_mpi(self):
        self.write_project("COMPONENTS core")
        self.build(".", NO_MPI)
        self.check_threads("built/threads")

        env = {"PKG_CONFIG_PATH": str(next(self.prefix.rglob("pkgconfig")))}
        flags = self.succeed("pkg-config", "--cflags", "--libs", "distscan_core", env=env).split()
        libdir = next(self.prefix.rglob("libdistscan_core.so")).parent
        example = SOURCE / "examples/threads.c"
        self.succeed("cc", example, *flags, "-pthread", f"-Wl,-rpath,{libdir}")
        self.check_threads("./a.out")

        Path("alone.cpp").write_text(
            "#include <distscan.hpp>\nint main() { int x[] = {3, 4};\n"
            "return distscan::inclusive_scan(distscan::context::local(), x, x).total - 7; }\n"
        )
        self.succeed("c++", "-std=c++17", "alone.cpp", *flags, f"-Wl,-rpath,{libdir}")
        self.succeed("./a.out")

    @only_on_cpu
    def test_the_core_builds_and_installs_where_there_is_no_mpi(self):
        refused = self.launch([CMAKE, "-S", SOURCE, "-B", "refused", NO_MPI])
        self.assertIn("-DDISTSCAN_MPI=OFF", refused.stderr)
        alike = f"-DDISTSCAN_WERROR={os.environ['WERROR']}"  # so that ccache has the objects
        self.build(SOURCE, NO_MPI, "-DDISTSCAN_MPI=OFF", "-DDISTSCAN_CUDA=OFF", alike)
        shutil.rmtree(self.prefix)
        self.succeed(CMAKE, "--install", "built", "--prefix", self.prefix)
        shutil.rmtree("built")
        self.write_project("COMPONENTS core")
        self.build(".", NO_MPI)
        self.check_threads("built/threads")
        self.write_project("")
        self.assertIn("built without MPI", self.launch([CMAKE, "built"]).stderr)

    @only_on_cpu
    def test_a_native_build_is_for_the_gpus_that_are_listed(self):
        os.environ.pop("CUDAARCHS", None)

        def configure(listing, *options):
            Path("nvidia-smi").write_text(f"#!/bin/sh\nprintf '{listing}'\n")
            Path("nvidia-smi").chmod(0o755)
            words = "-S", SOURCE, "-B", "built", "-DDISTSCAN_MPI=OFF", "-DDISTSCAN_HDF5=OFF"
            env = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
            return self.succeed(CMAKE, *words, *options, env=env)

        for listing in "6.1\n", "Failed to initialize NVML\nNVML library version: 580.95\n":
            self.assertIn("lists no GPU", configure(listing, "-DDISTSCAN_NATIVE=ON"))
        if not NVCC:
            self.skipTest("the rest needs nvcc")
        self.assertIn(" for 80-real\n", configure("8.6\n8.9\n", f"-DCMAKE_CUDA_COMPILER={NVCC}"))
        self.assertIn(" for 90 75-real\n", configure("12.0\n7.5\n"))
        self.assertIn(" for 75-real 80-real 90\n", configure("9.0\n", "-DDISTSCAN_NATIVE=OFF"))

    @only_on_cpu
    def test_pkg_config_gives_working_flags(self):
        env = {"PKG_CONFIG_PATH": str(next(self.prefix.rglob("pkgconfig")))}
        flags = self.succeed("pkg-config", "--cflags", "--libs", "distscan", env=env).split()
        libdir = self.succeed("pkg-config", "--variable=libdir", "distscan", env=env).strip()
        mpi = Path(MPICC).parent.parent / "lib"
        self.succeed("cc", SOURCE / "examples/csr_offsets.c", *flags, f"-Wl,-rpath,{libdir}:{mpi}")
        self.check_csr_offsets(self.on_three_ranks("./a.out"))

    @only_on_cpu
    def test_the_library_exports_the_header_and_nothing_else(self):
        for name, pattern in ("libdistscan.so.0", "*.h"), ("libdistscan_core.so.0", "distscan_*.h"):
            library = next(self.prefix.rglob(name))
            self.assertIn(f"[{name}]", self.succeed("readelf", "-d", library))
            exported = self.succeed("nm", "-D", "--defined-only", library).split()[2::3]
            headers = "".join(path.read_text() for path in (self.prefix / "include").glob(pattern))
            declared = re.findall(r"^DISTSCAN_API[^(]*?(distscan_\w+)\(", headers, re.MULTILINE)
            self.assertEqual(sorted(exported), sorted(declared))

    @only_on_cpu
    def test_the_man_page_has_every_option(self):
        page = (self.prefix / "share/man/man1/distscan.1").read_text().replace("\\-", "-")
        options = page[page.index(".SH COMMANDS") : page.index(".SH ENVIRONMENT")]
        usage = self.succeed(self.prefix / "bin/distscan", "--help")
        self.assertEqual(
            set(re.findall(r"--[-a-z]+", options)), set(re.findall(r"--[-a-z]+", usage))
        )

    def unpack_source_archive(self):
        cpack = Path(CMAKE).with_name("cpack")
        self.succeed(cpack, "--config", f"{BUILD}/CPackSourceConfig.cmake", "-B", Path.cwd())
        (archive,) = Path().glob("distscan-*.tar.gz")
        self.succeed(CMAKE, "-E", "tar", "xf", archive)
        return archive

    @only_on_cpu
    def test_the_source_archive_holds_the_repository(self):
        if not (SOURCE / ".git").exists():
            self.skipTest("needs a Git checkout")
        with tarfile.open(self.unpack_source_archive()) as archive:
            packed = {member.name.split("/", 1)[1] for member in archive if member.isfile()}
        tracked = self.succeed("git", "-C", SOURCE, "ls-files").splitlines()
        self.assertEqual({name for name in tracked if (SOURCE / name).exists()} - packed, set())

    @only_on_cpu
    def test_a_copy_from_the_source_archive_runs_on_its_own(self):
        source = self.unpack_source_archive().name.removesuffix(".tar.gz")
        quickly = "-DDISTSCAN_CUDA=OFF", "-DDISTSCAN_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None"
        self.build(source, *quickly, f"-DMPI_C_COMPILER={MPICC}")
        self.succeed(CMAKE, "--install", "built", "--prefix", "second")
        shutil.rmtree(source)
        shutil.rmtree("built")
        self.assertIn("verified", self.succeed(MPIEXEC, "-n", 8, "second/bin/distscan"))


if __name__ == "__main__":
    main()
