"""Scans by another tile, chain or block size, in closed form, and with tags."""

import numpy as np
from command import BACKEND, CommandTest, main, only_on_cpu, read_json


class Methods(CommandTest):
    def test_the_tile_and_chain_that_are_named_run(self):
        values = np.random.default_rng(3).integers(-99, 99, 100_003).astype("int32")
        np.save("in.npy", values)
        for tile, chain, threads, kernel in [
            ("shuffle", "lookback", 256, "scan_p"),
            ("shuffle", "three-phase", 64, "scan_tiles"),
            ("hillis-steele", "lookback", 128, "scan_chained"),
            ("hillis-steele-inplace", "three-phase", 32, "scan_tiles"),
            ("blelloch", "lookback", 1024, "scan_chained"),
        ]:
            method = f"--tile {tile} --chain {chain} --block-size {threads}"
            self.scan(f"in.npy -o out.npy --log log.json {method}", ranks=2)
            np.testing.assert_array_equal(np.load("out.npy"), np.cumsum(values))
            log = read_json("log.json")
            self.assertEqual((log["tile"], log["chain"]), (tile, chain))
            if BACKEND == "cuda":
                first = log["ranks"][0]["kernels"][0]
                self.assertEqual(
                    (first["name"][: len(kernel)], first["threads"]), (kernel, threads)
                )

    @only_on_cpu
    def test_what_cannot_be_served_is_refused_by_name(self):
        self.fails("--tile sklansky", 2, "one of: shuffle, hillis-steele, ")
        self.fails("--count 9 --block-size 100", 2, "cannot be 100; the default scan takes 128 to")
        self.fails(
            "--count 9 --block-size 192 --tile blelloch", 2, "the blelloch tile .* power of two"
        )
        self.fails(
            "--count 9 --chain $chain",
            2,
            "chain differs from rank 0's",
            before="chain=lookback; ((rank)) && chain=three-phase",
        )

    def test_ones_and_iota_are_summed_in_closed_form_unless_a_method_is_named(self):
        count = 100_003
        for arguments, strategy, expected in [
            ("iota --dtype int32", "closed-form", np.cumsum(np.arange(count))),
            ("ones --offsets --init 7 --verify", "closed-form", 7 + np.arange(count + 1)),
            ("ones --tile shuffle", "fixup", 1 + np.arange(count)),
            ("ones --strategy seeded", "seeded", 1 + np.arange(count)),
            ("iota --op max", "fixup", np.arange(count)),
        ]:
            self.scan(f"--generate {arguments} --count {count} -o out.npy --log log.json")
            np.testing.assert_array_equal(np.load("out.npy"), expected)
            log = read_json("log.json")
            self.assertEqual(log["strategy"], strategy)
            self.assertEqual(log["ranks"][1]["seconds"]["exchange"] == 0, strategy == "closed-form")
        narrow = "--generate iota --dtype int32 --out-dtype int32 --count 1e5"
        self.fails(narrow, 2, "overflows int32 at index 65536")

    def test_the_log_gives_the_share_of_each_tag(self):
        shard = np.arange(500_000)
        np.save("in.npy", np.concatenate([0 * shard + 1, 3 * shard, shard**2]))
        done = self.scan("in.npy --strategy seeded --verify --log log.json")
        for rank, tag in zip(
            read_json("log.json")["ranks"], ["uniform", "affine", "varying"], strict=True
        ):
            self.assertGreater(rank["tags"][tag], 0.99)
            self.assertAlmostEqual(sum(rank["tags"].values()), 1)
        self.assertRegex(done.stderr, r"uniform +affine +varying\n +0 +(99|100)\.\d%")
        self.scan("in.npy --log log.json")
        self.assertIsNone(read_json("log.json")["ranks"][0]["tags"])


if __name__ == "__main__":
    main()
