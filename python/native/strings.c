// Numbers the distinct objects of an array, as a dict would. With a million of them a dict spends
// its time on one cache miss after another, so this asks for the memory of a whole batch at once.
#include "python/native/module.h"
#include "python/native/signature.h"

#include "base/hash.h"

enum { FIRST_SLOT_BITS = 12, BATCH = 64, LINE_BYTES = 64 };

typedef struct slot {
  PyObject *key; // NULL in a free slot
  Py_hash_t hash;
  uint32_t number;
} slot;

// Open addressing, at most half full.
typedef struct table {
  slot *slots;
  int bits;
  PyObject *keys; // a list, by number
} table;

static slot *home_of(const table *t, Py_hash_t hash) {
  return &t->slots[(uint64_t)hash * DS_HASH_START >> (64 - t->bits)];
}

static slot *after(const table *t, slot *at) {
  return at + 1 == t->slots + ((size_t)1 << t->bits) ? t->slots : at + 1;
}

// A string's text follows its header.
static void prefetch(const PyObject *key) {
  __builtin_prefetch(key), __builtin_prefetch((const char *)key + LINE_BYTES);
}

static bool make_room_for_batch(table *t) {
  const Py_ssize_t wanted = PyList_Size(t->keys) + BATCH;
  if (t->slots && 2 * wanted <= (Py_ssize_t)1 << t->bits) return true;
  if (wanted > INT32_MAX)
    return PyErr_SetString(PyExc_ValueError, "there are over 2^31 strings"), false;
  table grown = {.bits = t->slots ? t->bits + 1 : FIRST_SLOT_BITS, .keys = t->keys};
  grown.slots = PyMem_Calloc((size_t)1 << grown.bits, sizeof(slot));
  if (!grown.slots) return PyErr_NoMemory(), false;
  for (size_t i = 0; t->slots && i < (size_t)1 << t->bits; i++) {
    if (!t->slots[i].key) continue;
    slot *at = home_of(&grown, t->slots[i].hash);
    while (at->key) at = after(&grown, at);
    *at = t->slots[i];
  }
  PyMem_Free(t->slots);
  *t = grown;
  return true;
}

static bool find_or_add(table *t, PyObject *key, Py_hash_t hash, uint32_t *number) {
  slot *at = home_of(t, hash);
  int is_equal = 0;
  while (at->key &&
         (at->hash != hash || !(is_equal = PyObject_RichCompareBool(at->key, key, Py_EQ))))
    at = after(t, at);
  if (is_equal < 0 || (!at->key && PyList_Append(t->keys, key))) return false;
  if (!at->key) *at = (slot){key, hash, (uint32_t)PyList_Size(t->keys) - 1};
  *number = at->number;
  return true;
}

// The keys are held meanwhile, since a comparison may run any code.
static bool number_batch(table *t, PyObject *const *given, int count, uint32_t *numbers) {
  PyObject *keys[BATCH];
  Py_hash_t hashes[BATCH];
  bool is_well = make_room_for_batch(t);
  for (int i = 0; i < count; i++) prefetch(given[i]);
  for (int i = 0; i < count; i++) keys[i] = Py_NewRef(given[i] ? given[i] : Py_None);
  for (int i = 0; i < count && is_well; i++) {
    is_well = (hashes[i] = PyObject_Hash(keys[i])) != -1;
    __builtin_prefetch(home_of(t, hashes[i]));
  }
  for (int i = 0; i < count && is_well; i++) prefetch(home_of(t, hashes[i])->key);
  for (int i = 0; i < count && is_well; i++)
    is_well = find_or_add(t, keys[i], hashes[i], &numbers[i]);
  for (int i = 0; i < count; i++) Py_DECREF(keys[i]);
  return is_well && !PyErr_CheckSignals();
}

PyObject *ds_number_strings(PyObject *module, PyObject *const *given, Py_ssize_t count) {
  (void)module;
  ds_array keys, numbers;
  if (count != 2 || !ds_read_numpy(given[0], &keys) || !ds_read_numpy(given[1], &numbers) ||
      keys.dimensions != 1 || !ds_have_one_shape(&keys, &numbers))
    return PyErr_Format(PyExc_TypeError, "number_strings takes two packed arrays of one length");
  table t = {.keys = PyList_New(0)};
  for (uint64_t first = 0; t.keys && first < *keys.shape; first += BATCH) {
    const int some = *keys.shape - first < BATCH ? (int)(*keys.shape - first) : BATCH;
    if (!number_batch(&t, (PyObject **)keys.address + first, some,
                      (uint32_t *)numbers.address + first))
      Py_CLEAR(t.keys);
  }
  PyMem_Free(t.slots);
  return t.keys;
}
