"""netCDF files, against xarray."""

import sys
from pathlib import Path

import numpy as np
from command import WAYS, CommandTest, main, only_on_cpu
from numpy.testing import assert_allclose, assert_array_equal

try:
    import netCDF4
    import xarray as xr
except ImportError:
    print("skipped: needs xarray and netCDF4")
    sys.exit(77)

RANDOM = np.random.default_rng(5)
FORMATS = "NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4_CLASSIC", "NETCDF4"


def weather(hours=96):
    rain = RANDOM.integers(0, 400, (hours, 5, 7)).astype("float32") / 4
    rain[RANDOM.random(rain.shape) < 0.01] = np.nan
    time = np.datetime64("2020-02-27", "ns") + np.arange(hours) * np.timedelta64(1, "h")
    attributes = {"units": "mm", "long_name": "rain", "grid_mapping": "crs"}
    stale = {"standard_name": "precipitation_amount", "valid_range": np.float32([0, 100])}
    data = xr.Dataset(
        {
            "pr": (("time", "y", "x"), rain, attributes | stale),
            "tas": (("time", "y", "x"), rain + 1),
            "crs": ((), np.int32(0), {"grid_mapping_name": "latitude_longitude"}),
            "y_bnds": (("y", "nv"), np.arange(10.0).reshape(5, 2)),
        },
        {
            "time": time,
            "y": ("y", np.arange(5.0), {"bounds": "y_bnds"}),
            "height": (("y", "x"), RANDOM.random((5, 7))),
            "site": ("x", list("abcdefg")),
        },
        {"title": "made up"},
    )
    data["pr"].encoding["_FillValue"] = -9999
    return data


def load(path, **keywords):
    return xr.load_dataset(path, **keywords)


class NetcdfTest(CommandTest):
    def setUp(self):
        super().setUp()
        if not self.has("netCDF"):
            self.fails("x.nc:pr", 2, "built without netCDF", ranks=None)
            self.skipTest("needs a build with netCDF")
        self.data = weather()

    def assert_same(self, got, expected):
        """Its values, dimensions and coordinates."""
        xr.testing.assert_equal(got, expected.assign_coords(self.data["pr"].coords))


class OneFile(NetcdfTest):
    def test_along_a_named_axis(self):
        rain = self.data["pr"]
        for (ranks, memory), kind in zip(WAYS, FORMATS, strict=True):
            with self.subTest(ranks=ranks, memory=memory, kind=kind):
                self.data.to_netcdf("in.nc", format=kind, unlimited_dims=["time"])
                self.scan(f"in.nc:pr --axis time --skip-nan --verify {memory} -o out.nc:pr", ranks)
                got = load("out.nc")
                self.assert_same(got["pr"], rain.cumsum("time"))
                self.assertEqual(got["pr"].dtype, "float32")
                self.assertEqual(
                    got["pr"].attrs, {"units": "mm", "long_name": "rain", "grid_mapping": "crs"}
                )
                self.assertEqual(
                    (got.attrs, set(got.data_vars)), (self.data.attrs, {"pr", "crs", "y_bnds"})
                )
                xr.testing.assert_identical(got["y_bnds"], self.data["y_bnds"])
                self.assertEqual(got.encoding["unlimited_dims"], {"time"})
                with netCDF4.Dataset("out.nc") as file:
                    self.assertEqual(file.data_model[:7], kind[:7])
                self.scan(f"in.nc:pr --axis x --axis 1 {memory} -o out.nc:pr", ranks)
                self.assert_same(load("out.nc")["pr"], rain.cumsum(["x", "y"], skipna=False))

    def test_packed_and_compressed_values(self):
        packing = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 50.0, "_FillValue": -32767}
        chunks = {"zlib": True, "chunksizes": (50, 2, 3)}
        for (ranks, memory), more in zip(
            WAYS, [{}, chunks, {"chunksizes": (1, 1, 1)}, chunks], strict=True
        ):
            self.data.to_netcdf("in.nc", encoding={"pr": packing | more})
            self.scan(f"in.nc:pr --axis time --skip-nan {memory} -o out.nc:total", ranks)
            self.assert_same(load("out.nc")["total"], load("in.nc")["pr"].cumsum("time"))
        self.scan("in.nc:pr --no-decode -o y.npy")
        assert_array_equal(
            np.load("y.npy"), load("in.nc", mask_and_scale=False)["pr"].values.cumsum()
        )

    @only_on_cpu
    def test_types_and_shapes(self):
        counts = xr.Dataset(
            {"n": ("t", np.int16([3, 0, 2]), {"units": "m", "standard_name": "depth"})},
            {"t": [5, 6, 7]},
        )
        counts.to_netcdf("in.nc", format="NETCDF3_CLASSIC")
        for options, values, dimension, attributes in [
            ("", np.int64([3, 3, 5]), "t", {"units"}),
            ("--op max", np.int16([3, 3, 3]), "t", {"units", "standard_name"}),
            ("--op prod --axis t", np.int64([3, 0, 0]), "t", set()),
            ("--offsets --axis t", np.int64([0, 3, 3, 5]), "t_offsets", {"units"}),
        ]:
            with self.subTest(options):
                self.scan(f"in.nc:n {options} -o out.nc:n", ranks=None)
                got = load("out.nc")["n"]
                self.assertEqual((list(got.values), got.dtype), (list(values), values.dtype))
                self.assertEqual((got.dims, set(got.attrs)), ((dimension,), attributes))
        np.save("x.npy", [[False, True], [False, False]])
        self.scan("x.npy --op or --axis 0 -o new.nc:/a/b/seen")
        seen = load("new.nc", group="a/b")["seen"]
        self.assertEqual(
            (seen.dims, seen.values.tolist()), (("dim_0", "dim_1"), [[False, True]] * 2)
        )
        self.assertEqual(self.scan("new.nc:a/b/seen -o -").stdout.split(), ["0", "1", "1", "2"])
        self.scan("--count 0 -o empty.nc:x")
        self.assertEqual(self.scan("empty.nc:x -o -").stdout, "")

    @only_on_cpu
    def test_writing_keeps_what_else_the_file_holds(self):
        for kind in "NETCDF3_CLASSIC", "NETCDF4":
            self.data.to_netcdf("in.nc", format=kind, unlimited_dims=["time"])
            Path("in.nc").chmod(0o640)
            for options, expected in {
                "--op max": self.data["tas"],
                "": self.data["tas"].cumsum("x", skipna=False),
            }.items():
                self.scan(
                    f"in.nc:tas {'--segment 1' if options else '--axis x'} {options} -o in.nc:new"
                )
                got = load("in.nc")
                self.assert_same(got["new"], expected)
                xr.testing.assert_identical(got.drop_vars("new"), self.data)
            self.assertEqual(Path("in.nc").stat().st_mode & 0o777, 0o640)
        self.data.assign_coords(y=np.arange(5.0) + 1).to_netcdf("moved.nc")
        self.data.isel(time=slice(5)).drop_vars("time").to_netcdf("short.nc")
        Path("text.nc").write_text("not netCDF")
        for arguments, message in {
            "in.nc:pr --out-dtype float64 -o in.nc:tas": "there already, with another type",
            "moved.nc:pr -o in.nc:more": "another y than the input",
            "short.nc:pr -o in.nc:more": "dimension time has the length 96, and the result's has 5",
            "in.nc:pr -o out.nc:time": "the name of one of its coordinates",
            "in.nc:pr -o text.nc:pr": "cannot add a variable to text.nc",
            "in.nc:pr -o in.nc --out-format npy": "replace the input's whole file",
        }.items():
            with self.subTest(arguments):
                self.fails(f"{arguments} --no-decode", 2, message, ranks=2)

    @only_on_cpu
    def test_errors_list_what_the_file_holds(self):
        self.data.to_netcdf("in.nc")
        for arguments, message in {
            "in.nc:snow": "in.nc:snow: there is no such variable; the file has .*pr, tas, crs",
            "in.nc": "name a variable after a colon; the file has .*pr",
            "in.nc:pr --axis lat": "--axis cannot be lat: the input has 3 dimensions: time, y, x",
            "in.nc:site": "cannot scan its text",
            "in.nc:pr -o out.nc": "name the variable to write",
            "absent.nc:pr": "cannot read absent.nc:pr: No such file",
            "--count 3 --dtype float16 -o out.nc:x": "netCDF has no float16",
        }.items():
            with self.subTest(arguments):
                self.fails(f"{arguments} --no-decode", 2, message, ranks=None)

    @only_on_cpu
    def test_a_truncated_file_is_never_read_as_zeros(self):
        for kind in "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4":
            for length, names in (None, "v"), (None, "uv"), (9, "uv"):
                with netCDF4.Dataset("whole.nc", "w", format=kind) as file:
                    file.createDimension("t", length)
                    file.note = "odd"
                    for name in names:
                        file.createVariable(name, "i2", ["t"])[:9] = np.arange(9)
                self.assertEqual(self.scan("whole.nc:v -o -", None).stdout.split()[-1], "36")
                for end in -3, 50:
                    with self.subTest(kind=kind, length=length, names=names, end=end):
                        Path("cut.nc").write_bytes(Path("whole.nc").read_bytes()[:end])
                        self.fails("cut.nc:v", 2, "cut.nc:v: ", ranks=None)


class ManyFiles(NetcdfTest):
    def save_days(self):
        """Each as xarray saves it, with units of time that start on its own day."""
        bounds = np.stack([self.data["time"].values + np.timedelta64(h, "h") for h in [0, 1]], 1)
        self.data["time_bnds"] = ("time", "nv"), bounds
        self.data["time"].attrs["bounds"] = "time_bnds"
        for day, hours in enumerate([slice(0, 24), slice(24, 24), slice(24, 25), slice(25, 96)]):
            part = self.data.isel(time=hours).assign_attrs(day=day)
            units = f"{'hours' if day else 'minutes'} since 2020-02-{27 + day // 2} {day}:00"
            packing = {"dtype": "int16", "scale_factor": 0.25 / 2**day, "_FillValue": -1}
            part.to_netcdf(f"d{day}.nc", encoding={"time": {"units": units}, "pr": packing})
        return " ".join(f"d{day}.nc:pr" for day in range(4))

    def test_into_one_file_or_one_for_each(self):
        inputs = self.save_days()
        expected = self.data["pr"].cumsum("time")
        for ranks, memory in WAYS:
            with self.subTest(ranks=ranks, memory=memory):
                self.scan(f"{inputs} --axis time --skip-nan {memory} -o all.nc:pr", ranks)
                got = load("all.nc")
                self.assert_same(got["pr"], expected)
                assert_array_equal(got["time_bnds"], self.data["time_bnds"])
                self.assertEqual(got.attrs, {"title": "made up"})
                self.scan(f"{inputs} --axis time --skip-nan {memory} -o sum-{{}}.nc:pr", ranks)
                each = [load(f"sum-d{day}.nc") for day in range(4)]
                self.assertEqual([part.attrs["day"] for part in each], [0, 1, 2, 3])
                self.assert_same(xr.concat([part["pr"] for part in each], "time"), expected)

    @only_on_cpu
    def test_times_in_other_units_and_calendars(self):
        units = [
            "days since 1999-12-30",
            "hours since 2000-03-01T06:30:00Z",
            "day since 2001-1-1 0:0:0.5",
        ]
        for calendar in "standard", "noleap", "all_leap", "360_day":
            dates = []
            for i, unit in enumerate(units):
                with netCDF4.Dataset(f"{i}.nc", "w") as file:
                    file.createDimension("t", 2)
                    time = file.createVariable("t", "f4" if i else "i4", ["t"])
                    time.setncatts({"units": unit, "calendar": calendar})
                    time[:] = file.createVariable("v", "f4", ["t"])[:] = [1, 2]
                dates += list(netCDF4.num2date([1, 2], unit.replace("day ", "days "), calendar))
            self.scan("0.nc:v 1.nc:v 2.nc:v -o all.nc:v", ranks=None)
            with netCDF4.Dataset("all.nc") as file:
                self.assertEqual(file["t"].units, "milliseconds since 1999-12-30")
                assert_allclose(
                    file["t"][:], netCDF4.date2num(dates, file["t"].units, calendar), rtol=0
                )
        with netCDF4.Dataset("1.nc", "a") as file:
            file["t"].units = "months since 2000-01-01"
        self.fails("0.nc:v 1.nc:v -o all.nc:v", 2, "1.nc:v has t in 'months since", ranks=None)

    @only_on_cpu
    def test_parts_that_do_not_belong_together(self):
        self.data.to_netcdf("a.nc")
        other_units = self.data.copy(deep=True)
        other_units["pr"].attrs["units"] = "m"
        for data in (
            self.data.assign_coords(y=np.arange(5.0)[::-1]),
            self.data.rename(x="z"),
            other_units,
        ):
            data.to_netcdf("b.nc")
            self.fails(
                "a.nc:pr b.nc:pr --no-decode -o out.nc:pr",
                2,
                "b.nc:pr has other .* than a.nc:pr",
                ranks=2,
            )
        self.data.assign_coords(height=self.data["height"] + 1).to_netcdf("b.nc")
        done = self.scan("a.nc:pr b.nc:pr -o out.nc:pr")
        self.assertIn("leaving out height, which differs between the inputs", done.stderr)
        self.assertNotIn("height", load("out.nc").variables)


if __name__ == "__main__":
    main()
