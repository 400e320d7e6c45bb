"""The script that turns a sweep's logs into a table, on logs whose times are made up."""

import json
import sys
from pathlib import Path

from command import SOURCE, CommandTest, main, read_json


class Scaling(CommandTest):
    def write_log(self, name, ranks, count, seconds):
        self.scan(f"--count {count} --log {name}.json", ranks=ranks)
        log = read_json(f"{name}.json") | {"seconds": seconds}
        for rank in log["ranks"]:
            rank["seconds"] |= {"scan": 0.5 / ranks, "fixup": 0, "exchange": 1 + rank["rank"]}
        Path(f"{name}.json").write_text(json.dumps(log))

    def tabulate(self):
        return self.launch([sys.executable, "-B", SOURCE / "slurm/scaling.py", "."])

    def test_efficiency_comes_from_the_median(self):
        self.write_log("strong-1", 1, 100, 8)
        for run, seconds in enumerate([4, 5, 90]):
            self.write_log(f"strong-2-{run}", 2, 100, seconds)
        self.write_log("weak-1", 1, 100, 3)
        self.write_log("weak-2", 2, 200, 4)
        rows = [line.split() for line in self.tabulate().stdout.splitlines()]
        self.assertIn(["2", "1", "100", "5000.000", "250.000", "1000.000", "0.80", "1.00"], rows)
        self.assertIn(["2", "1", "200", "4000.000", "250.000", "1000.000", "0.75", "2.00"], rows)

    def test_logs_that_make_no_sweep_are_refused(self):
        def refused(message):
            done = self.tabulate()
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, rf"\A.*{message}.*\n\Z")
            self.assertFalse(Path("scaling.svg").exists())

        refused("there is no strong-")
        self.write_log("strong-1", 1, 100, 8)
        self.write_log("strong-2", 2, 200, 8)
        refused("differ in their scan or its size")
        for text in ["{", "[]", '{"schema": 2}']:
            Path("strong-2.json").write_text(text)
            refused("strong-2.json: cannot use this as a distscan log")


if __name__ == "__main__":
    main()
