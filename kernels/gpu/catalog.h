// Every kind of kernel. A kernel is one of these for one operator, `Op`. This list names them for
// the host, spells them out for NVRTC, and instantiates those that are built ahead.
#ifndef DS_KERNELS_GPU_CATALOG_H
#define DS_KERNELS_GPU_CATALOG_H

#include "kernels/operators/define.h"

// Which operators a kind serves, by their traits and the size of their output.
#define DS_FOR_NONE(traits, size) ((size) == 0) // its code is the same for all
#define DS_FOR_NUMBERS(traits, size) ((size) > 0 && !((traits)&DS_GENERIC))
#define DS_FOR_PLAIN(traits, size) (DS_FOR_NUMBERS(traits, size) && !((traits)&DS_RECURS))
#define DS_FOR_WIDE_PLAIN(traits, size) (DS_FOR_PLAIN(traits, size) && (size) >= 4)
#define DS_FOR_CONVERTED(traits, size) (((traits) & (DS_CONVERTS | DS_RECURS)) == DS_CONVERTS)
#define DS_FOR_TAGS(traits, size) DS_HAS(traits, DS_TAGS)
#define DS_FOR_FIXUP(traits, size) ((size) > 0 && !((traits)&DS_NEEDS_SEED))
#define DS_FOR_INTEGER_SUMS(traits, size) DS_HAS(traits, DS_INTEGERS | DS_ADDS)
#define DS_FOR_SCHEDULES(traits, size) DS_HAS(traits, DS_SCHEDULES)
#define DS_FOR_STEPS(traits, size) DS_HAS(traits, DS_CONVERTS)
#define DS_FOR_MAPS(traits, size) DS_HAS(traits, DS_RECURS)
#define DS_FOR_EXACT(traits, size) DS_HAS(traits, DS_ADDS | DS_ROUNDS | DS_CONVERTS)
#define DS_FOR_GENERIC(traits, size) DS_HAS(traits, DS_GENERIC)
#define DS_FOR_SLOTS(traits, size) (((traits) & (DS_GENERIC | DS_FUSED)) != 0)
#define DS_FOR_OPERANDS(traits, size) DS_HAS(traits, DS_OPERANDS)

// When a kind is used. The common ones are built ahead for the wide sums.
typedef enum ds_use {
  DS_COMMON = 1 << 0,
  DS_BULK = 1 << 1,     // with the sm_90 mover
  DS_PORTABLE = 1 << 2, // with the other
  DS_TEXTBOOK = 1 << 3, // with a tile or chain other than the default
  DS_BOXES = 1 << 4,    // with either mover, for a batch
  DS_ALONG = 1 << 5,    // with either mover, for one long scan
  DS_SLOTS = 1 << 6,    // with a slot for each element
  DS_STAGING = 1 << 7,  // with the user's operands in boxes
  DS_PEERS = 1 << 8     // with the peer exchange; never built ahead
} ds_use;

// A row is X(kind, name in the log, operators, use, header, the kernel in C++). A kind with the
// portable mover comes right after the same with the bulk one.
// clang-format off
#define DS_IN_DEVICE(name) "kernels/gpu/device/" #name ".cuh"
#define DS_IN_TEXTBOOK "kernels/textbook/scan_scheduled.cuh"
#define DS_CATALOG(X) \
  X(PLAIN,               "scan_pipelined", PLAIN,        DS_BULK | DS_COMMON,     DS_IN_DEVICE(scans), scan<PlainScan<Op, BulkMover>>) \
  X(PLAIN_PORTABLE,      "scan_portable",  PLAIN,        DS_PORTABLE | DS_COMMON, DS_IN_DEVICE(scans), scan<PlainScan<Op, PortableMover>>) \
  X(SEGMENTS,            "scan_segments",  STEPS,        DS_BULK,     DS_IN_DEVICE(scans), scan<SegmentScan<Op, BulkMover>>) \
  X(SEGMENTS_PORTABLE,   "scan_segments",  STEPS,        DS_PORTABLE, DS_IN_DEVICE(scans), scan<SegmentScan<Op, PortableMover>>) \
  X(CONSTANT,            "scan_segments",  MAPS,         DS_BULK,     DS_IN_DEVICE(scans), scan<SegmentScan<WithConstant<Op>, BulkMover>>) \
  X(CONSTANT_PORTABLE,   "scan_segments",  MAPS,         DS_PORTABLE, DS_IN_DEVICE(scans), scan<SegmentScan<WithConstant<Op>, PortableMover>>) \
  X(LINES,               "scan_columns",   STEPS,        DS_BOXES,    DS_IN_DEVICE(scans), scan<LineScan<Op>>) \
  X(LINE_SEGMENTS,       "scan_columns",   STEPS,        DS_BOXES,    DS_IN_DEVICE(scans), scan<LineSegmentScan<Op>>) \
  X(EXACT,               "scan_certified", EXACT,        DS_BULK,     DS_IN_DEVICE(scans), scan<PlainScan<Certified<Op>, BulkMover>>) \
  X(EXACT_PORTABLE,      "scan_certified", EXACT,        DS_PORTABLE, DS_IN_DEVICE(scans), scan<PlainScan<Certified<Op>, PortableMover>>) \
  X(EXACT_ROWS,          "scan_certified", EXACT,        DS_BULK,     DS_IN_DEVICE(scans), scan<SegmentScan<Certified<Op>, BulkMover>>) \
  X(EXACT_ROWS_PORTABLE, "scan_certified", EXACT,        DS_PORTABLE, DS_IN_DEVICE(scans), scan<SegmentScan<Certified<Op>, PortableMover>>) \
  X(EXACT_LINES,         "scan_certified", EXACT,        DS_BOXES,    DS_IN_DEVICE(scans), scan<LineScan<Certified<Op>>>) \
  X(EXACT_LINE_SEGMENTS, "scan_certified", EXACT,        DS_BOXES,    DS_IN_DEVICE(scans), scan<LineSegmentScan<Certified<Op>>>) \
  X(GENERIC,             "scan_generic",   SLOTS,        DS_ALONG | DS_SLOTS, DS_IN_DEVICE(generic_scans), scan<GenericScan<GenericLoad<Op>, LookBack>>) \
  X(GENERIC_SEGMENTS,    "scan_generic",   SLOTS,        DS_ALONG | DS_SLOTS, DS_IN_DEVICE(generic_scans), scan<GenericScan<WithHeads<GenericLoad<Op>>, LookBack>>) \
  X(GENERIC_LINES,       "scan_generic",   SLOTS,        DS_BOXES | DS_SLOTS, DS_IN_DEVICE(generic_scans), scan<GenericScan<GenericLines<Op>, LineLookBack>>) \
  X(OPERANDS,            "scan_operands",  OPERANDS,     DS_BOXES | DS_STAGING, DS_IN_DEVICE(generic_scans), scan<OperandScan<Op, false>>) \
  X(OPERAND_SEGMENTS,    "scan_operands",  OPERANDS,     DS_BOXES | DS_STAGING, DS_IN_DEVICE(generic_scans), scan<OperandScan<Op, true>>) \
  X(WAVES,               "scan_waves",     PLAIN,        DS_ALONG | DS_PEERS, DS_IN_DEVICE(scans), scan<WaveScan<PlainLoad<Op>>>) \
  X(WAVES_OF_MAPS,       "scan_waves",     MAPS,         DS_ALONG | DS_PEERS, DS_IN_DEVICE(scans), scan<WaveScan<StepLoad<Op>>>) \
  X(WAVES_OF_CONSTANT,   "scan_waves",     MAPS,         DS_ALONG | DS_PEERS, DS_IN_DEVICE(scans), scan<WaveScan<StepLoad<WithConstant<Op>>>>) \
  X(GENERIC_WAVES,       "scan_waves",     SLOTS,        DS_ALONG | DS_PEERS | DS_SLOTS, DS_IN_DEVICE(generic_scans), scan<GenericScan<GenericLoad<Op>, PeerLookBack>>) \
  X(MEET,                "meet",           NONE,         DS_COMMON,   DS_IN_DEVICE(mailbox), meet<Op>) \
  X(LAST_HEAD,           "find_last_head", NONE,         DS_COMMON,   DS_IN_DEVICE(last_head), find_last_head<Op>) \
  X(SELECT_8,            "select",         NONE,         DS_ALONG,    DS_IN_DEVICE(select), scan<Compaction<uint8_t>>) \
  X(SELECT_16,           "select",         NONE,         DS_ALONG,    DS_IN_DEVICE(select), scan<Compaction<uint16_t>>) \
  X(SELECT_32,           "select",         NONE,         DS_ALONG,    DS_IN_DEVICE(select), scan<Compaction<uint32_t>>) \
  X(SELECT_64,           "select",         NONE,         DS_ALONG,    DS_IN_DEVICE(select), scan<Compaction<uint64_t>>) \
  X(REDUCE,              "reduce",         WIDE_PLAIN,   DS_COMMON,   DS_IN_DEVICE(reduce), reduction::reduce<Op, reduction::Plain<Op>>) \
  X(REDUCE_CONVERTING,   "reduce",         CONVERTED,    DS_COMMON,   DS_IN_DEVICE(reduce), reduction::reduce<Op, reduction::Converting<Op>>) \
  X(REDUCE_TAGGING,      "reduce_tagging", TAGS,         DS_COMMON,   DS_IN_DEVICE(reduce), reduction::reduce<Op, reduction::Tagging<Op>>) \
  X(FIXUP,               "fixup",          FIXUP,        DS_COMMON,   DS_IN_DEVICE(fixup), fixup::apply<Op>) \
  X(SEAMS,               "check_seams",    INTEGER_SUMS, DS_COMMON,   DS_IN_DEVICE(fixup), fixup::check_seams<Op>) \
  X(CLOSED_FORM,         "closed_form",    INTEGER_SUMS, DS_COMMON,   DS_IN_DEVICE(closed_form), closed_form::write<Op>) \
  X(CHAINED,             "scan_chained",   SCHEDULES,    DS_TEXTBOOK, DS_IN_TEXTBOOK, scheduled::scan_chained<Op>) \
  X(TILES,               "scan_tiles",     SCHEDULES,    DS_TEXTBOOK, DS_IN_TEXTBOOK, scheduled::scan_tiles<Op>) \
  X(ADD,                 "add_prefixes",   SCHEDULES,    DS_TEXTBOOK, DS_IN_TEXTBOOK, scheduled::add<Op>) \
  X(FOLD,                "fold",           NUMBERS,      DS_COMMON,   DS_IN_DEVICE(fold), carries::fold<carries::Segmented<Op>>) \
  X(LOAD,                "load",           NUMBERS,      DS_COMMON,   DS_IN_DEVICE(fold), carries::load<carries::Segmented<Op>>) \
  X(STORE,               "store",          NUMBERS,      DS_COMMON,   DS_IN_DEVICE(fold), carries::store<carries::Segmented<Op>>) \
  X(EXACT_FOLD,          "fold",           EXACT,        0,           DS_IN_DEVICE(fold), carries::fold<carries::Exact<Op>>) \
  X(EXACT_LOAD,          "load",           EXACT,        0,           DS_IN_DEVICE(fold), carries::load<carries::Exact<Op>>) \
  X(EXACT_STORE,         "store",          EXACT,        0,           DS_IN_DEVICE(fold), carries::store<carries::Exact<Op>>) \
  X(GENERIC_FOLD,        "fold",           GENERIC,      0,           DS_IN_DEVICE(fold), carries::fold<carries::Generic<Op>>) \
  X(GENERIC_LOAD,        "load",           GENERIC,      0,           DS_IN_DEVICE(fold), carries::load<carries::Generic<Op>>) \
  X(GENERIC_STORE,       "store",          GENERIC,      0,           DS_IN_DEVICE(fold), carries::store<carries::Generic<Op>>) \
  X(OPEN,                "open_sums",      NONE,         0,           DS_IN_DEVICE(exact_carries), exact::open<Op>) \
  X(CLOSE,               "close_sums",     NONE,         0,           DS_IN_DEVICE(exact_carries), exact::close<Op>) \
  X(TOTAL_PIECES,        "total_pieces",   NONE,         0,           DS_IN_DEVICE(exact_pieces), exact::total_pieces<Op>) \
  X(SCAN_LEVEL,          "scan_level",     NONE,         0,           DS_IN_DEVICE(exact_pieces), exact::scan_level<Op>) \
  X(SCAN_PIECES,         "scan_pieces",    NONE,         0,           DS_IN_DEVICE(exact_pieces), exact::scan_pieces<Op>) \
  X(SEARCH,              "search",         NONE,         DS_COMMON,   DS_IN_DEVICE(search), search<Op>) \
  X(PACK,                "pack",           NONE,         DS_COMMON,   DS_IN_DEVICE(pack), pack::copy<Op>)
// clang-format on

// Architectures, as in 90: a GPU's own, and the latest whose instructions its kernels may use.
typedef struct ds_target {
  int gpu, code;
} ds_target;

#define DS_KIND_OF_ROW(kind, ...) DS_KIND_##kind,
typedef enum ds_kind { DS_NO_KIND, DS_CATALOG(DS_KIND_OF_ROW) DS_KIND_COUNT } ds_kind;

// The entry of a kernel that was built ahead, or NULL. The operator goes by the name of its row,
// which is NULL for a kind that has none.
#ifdef __cplusplus
extern "C"
#endif
    const void *
    ds_find_built_kernel(ds_kind kind, const char *op);

#endif
