// The sizes of the kernels' blocks and tiles, which the host needs as much as the device does. The
// figures were tuned on an H100.
#ifndef DS_KERNELS_GPU_GEOMETRY_H
#define DS_KERNELS_GPU_GEOMETRY_H

enum { DS_PACKET_BYTES = 16 };                      // the widest access that a thread can make
enum { DS_SECTOR_BYTES = 32, DS_LINE_BYTES = 128 }; // of the caches

#define DS_ROUND_UP(bytes, unit) (((bytes) + (unit)-1) / (unit) * (unit))

// ---- The pipeline ----

enum { DS_HELPER_WARPS = 2, DS_MAX_SLICES = 7 }; // each slice has two warps more

// In a lane's run. For a plain scan, 11 to 15 are within 0.5% of each other. Segments need a bit
// for each element.
enum { DS_PLAIN_PACKETS = 13 };
#define DS_SEGMENT_PACKETS(traits, out_bytes)                                                      \
  ((out_bytes) == 1     ? 7                                                                        \
   : (out_bytes) == 2   ? ((traits)&DS_RECURS ? 9 : 11)                                            \
   : (traits)&DS_RECURS ? 13                                                                       \
                        : 11)

enum { DS_KEY_MARGIN = 128 }; // each side of a slice's keys

#define DS_SEGMENTED_BYTES(acc_bytes) DS_ROUND_UP((acc_bytes) + 4, 8)
#define DS_STAGE_HEADER_BYTES(note_bytes) DS_ROUND_UP(40 + (note_bytes), 128)
#define DS_LOOK_BACK_NOTE_BYTES(carry_bytes) ((1 + DS_MAX_SLICES) * (carry_bytes))

// ---- The pipeline, in boxes ----

enum { DS_BOX_HELPER_WARPS = 4, DS_BOX_LOADERS = 2, DS_BOX_SLICES = 8 };
#define DS_BOX_NOTE_BYTES(staged, outputs) DS_ROUND_UP(40 + 4 * (staged) + 44 * (outputs), 8)

enum { DS_LIGHT_CARRY_BYTES = 8 }; // up to which a look-back has registers to spare
enum { DS_SHORT_LINES = 4 }; // that a thread takes abreast, where a box has that many for each

// The rows that a run reads at once; and the most lines of a box that does not hold whole scans.
#define DS_BOX_PACKET_ROWS(out_bytes) ((out_bytes) < 8 ? 8 : 4)
#define DS_CHAINED_LINES(carry_bytes) ((carry_bytes) <= 4 ? 128 : 64)
#define DS_LINE_NOTE_BYTES(carry_bytes) (8 + DS_CHAINED_LINES(carry_bytes) * (carry_bytes))

// ---- The pipeline, for generic operators ----

// A run is an odd number of packets of slots, as near to a plain scan's length as can be.
#define DS_SLOTS_IN_PACKET(slot_bytes) ((slot_bytes) == 8 ? 2 : 4 % (slot_bytes) == 0 ? 4 : 1)
#define DS_GENERIC_PACKETS(slot_bytes)                                                             \
  ((slot_bytes) <= 16   ? DS_PLAIN_PACKETS                                                         \
   : (slot_bytes) <= 64 ? (DS_PLAIN_PACKETS * DS_PACKET_BYTES / (slot_bytes)-1) | 1                \
                        : 3)
// The fillers for each slice, where there are any; and the most slices. The wider a value is, the
// more registers a thread needs.
#define DS_GENERIC_FILLERS(acc_bytes) ((acc_bytes) <= 24 ? 2 : 1)
#define DS_GENERIC_SLICES(acc_bytes, fillers)                                                      \
  ((acc_bytes) <= 48 ? ((fillers) ? 4 : DS_MAX_SLICES) : (fillers) ? 2 : 3)
enum { DS_GENERIC_BOX_HELPER_WARPS = 1 + DS_BOX_HELPER_WARPS - DS_BOX_LOADERS };

// ---- The pipeline, for compaction ----

#define DS_SELECT_PACKETS(unit_bytes) ((unit_bytes) == 1 ? 7 : (unit_bytes) == 2 ? 11 : 13)
enum { DS_KEPT_BYTES = 2 * DS_LINE_BYTES };

// ---- The look-back's memory: the tickets, and then a total for each tile ----

// A lane polls at most so many totals at once, and those of so many lanes are interleaved.
enum { DS_LOOK_BACK_HEADER = 128, DS_MAX_POLLED = 8, DS_INTERLEAVED_LANES = 8 };

// A word of that header which a search for the last head may use.
enum { DS_FOUND_TILE_OFFSET = 64, DS_SEARCH_THREADS = 512 };

// ---- A peer's mailbox ----
//
// Its first word is 0, or says why the run was abandoned. Then each rank has a word with the latest
// run that it has ended. After the header, the waves' totals lie as the tiles' do.
enum {
  DS_MAILBOX_ARRIVALS = 128,
  DS_MAILBOX_STAMPS = 3072,
  DS_STAMPS = 128,
  DS_MAILBOX_HEADER = 4096
};
enum { DS_PEER_TIMED_OUT = 1, DS_PEER_FAILED }; // to the latter, add the rank

// ---- The other kernels. A row is a packet for each lane, or for each thread. ----

// 8 to 32 warps and 2 to 8 rows are all within 1.5% of each other.
enum { DS_REDUCE_WARPS = 16, DS_REDUCE_ROWS = 8, DS_CONVERTED_ROWS = 2 };
enum { DS_MAX_REDUCE_BLOCKS = 4096 };

// 2 rows of wide types lose 3% to the overflow check.
enum { DS_FIXUP_THREADS = 256 };
#define DS_FIXUP_ROWS(out_bytes) ((out_bytes) < 4 ? (out_bytes) : 4)

enum { DS_EXACT_THREADS = 128 }; // whose digits take 37 KiB
enum { DS_CARRY_THREADS = 64 };
enum { DS_PACK_THREADS = 256, DS_PACK_ROWS = 4 }; // of single elements

#endif
