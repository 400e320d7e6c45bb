// The sizes of the kernels' blocks and tiles, which the host needs as much as the device does. The
// figures were tuned on an H100.
#ifndef DS_KERNELS_GPU_GEOMETRY_H
#define DS_KERNELS_GPU_GEOMETRY_H

enum { DS_PACKET_BYTES = 16 }; // the widest access that a thread can make

#define DS_ROUND_UP(bytes, unit) (((bytes) + (unit)-1) / (unit) * (unit))

// ---- The pipeline ----

enum { DS_HELPER_WARPS = 2, DS_MAX_SLICES = 7 }; // each slice has two warps more

// In a lane's run. For a plain scan, 11 to 15 are within 0.5% of each other. For a window, 13
// would leave room for a stage less, and cost 2%.
enum { DS_PLAIN_PACKETS = 13, DS_WINDOW_PACKETS = 11 };
#define DS_SEGMENT_PACKETS(traits) ((traits)&DS_RECURS ? 13 : 11)

enum { DS_KEY_MARGIN = 128 }; // each side of a slice's keys

#define DS_SEGMENTED_BYTES(acc_bytes) DS_ROUND_UP((acc_bytes) + 4, 8)
#define DS_STAGE_HEADER_BYTES(carry_bytes)                                                         \
  DS_ROUND_UP(40 + (1 + DS_MAX_SLICES) * (carry_bytes), 128)

// ---- The look-back's memory: the tickets, and then a total for each tile ----

// A lane polls at most so many totals at once, and those of so many lanes are interleaved.
enum { DS_LOOK_BACK_HEADER = 128, DS_MAX_POLLED = 8, DS_INTERLEAVED_LANES = 8 };

// ---- The other kernels. A row is a packet for each lane, or for each thread. ----

// 8 to 32 warps and 2 to 8 rows are all within 1.5% of each other.
enum { DS_REDUCE_WARPS = 16, DS_REDUCE_ROWS = 8, DS_CONVERTED_ROWS = 2 };
enum { DS_MAX_REDUCE_BLOCKS = 4096 };

// 2 rows of wide types lose 3% to the overflow check.
enum { DS_FIXUP_THREADS = 256 };
#define DS_FIXUP_ROWS(out_bytes) ((out_bytes) < 4 ? (out_bytes) : 4)

// Tiles of up to 32 KiB. Odd, to spread the runs over the banks; and a mask has a bit to spare.
enum { DS_COLUMN_THREADS = 256 };
#define DS_COLUMN_RUN_ROWS(staged_bytes) (128 / ((staged_bytes) < 4 ? 4 : (staged_bytes)) - 1)

enum { DS_EXACT_THREADS = 128 }; // whose digits take 37 KiB
enum { DS_CARRY_THREADS = 64 };
enum { DS_PACK_THREADS = 256, DS_PACK_ROWS = 4 }; // of single elements

#endif
