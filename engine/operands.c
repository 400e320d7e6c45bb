#include "engine/operands.h"

#include "base/error.h"
#include "base/hash.h"

static distscan_status check_operand(const distscan_operand *all, size_t i, size_t parameter_size) {
  const distscan_operand *own = &all[i];
  const uint32_t size = own->element_size;
  if (own->access < DISTSCAN_READ || own->access > DISTSCAN_WRITE)
    return DS_BAD_ARGUMENT("the access of operand %zu is out of range", i);
  if (size != 1 && size != 2 && size != 4 && size != 8)
    return DS_BAD_ARGUMENT("operand %zu has elements of %u bytes, not of 1, 2, 4 or 8", i, size);
  if (own->offset % sizeof(void *) != 0 || own->offset + sizeof(void *) > parameter_size)
    return DS_BAD_ARGUMENT("the offset of operand %zu is of no pointer in the parameters", i);
  for (size_t earlier = 0; earlier < i; earlier++)
    if (all[earlier].offset == own->offset)
      return DS_BAD_ARGUMENT("operands %zu and %zu have the same offset; give each its own pointer",
                             earlier, i);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_read_operands(const distscan_description *given, ds_user_code *user) {
  const distscan_operand *all = given->operands;
  const size_t count = given->operand_count;
  if (!all != !count) return DS_BAD_ARGUMENT("set both operands and operand_count, or neither");
  if (!all) return DISTSCAN_SUCCESS;
  if (!given->load || !given->store) return DS_BAD_ARGUMENT("operands need a load and a store");
  if (user->load.value_size > DISTSCAN_MAX_VALUE_SIZE_WITH_OPERANDS)
    return DS_BAD_ARGUMENT("with operands, a value may have %d bytes, not %zu",
                           DISTSCAN_MAX_VALUE_SIZE_WITH_OPERANDS, user->load.value_size);
  size_t reads = 0;
  for (size_t i = 0; i < count && count <= DS_LENGTH(user->operands); i++) {
    const distscan_status status = check_operand(all, i, user->parameter_size);
    if (status) return status;
    reads += all[i].access != DISTSCAN_WRITE;
  }
  if (!reads || reads == count || reads > DISTSCAN_MAX_OPERANDS ||
      count - reads > DISTSCAN_MAX_OPERANDS)
    return DS_BAD_ARGUMENT("1 to %d operands must be read, and 1 to %d written",
                           DISTSCAN_MAX_OPERANDS, DISTSCAN_MAX_OPERANDS);
  for (size_t i = 0; i < count; i++) {
    const bool is_read = all[i].access != DISTSCAN_WRITE;
    user->operands[is_read ? user->reads++ : (int)reads + user->writes++] = all[i];
    user->reads_next |= all[i].access == DISTSCAN_READ_NEXT;
  }
  user->digest = ds_hash_words(user->digest, user->operands, sizeof user->operands);
  return DISTSCAN_SUCCESS;
}

static distscan_status check_apart(const void *parameters, const distscan_operand *written,
                                   const distscan_operand *other, uint64_t count) {
  const uintptr_t one = (uintptr_t)ds_operand_in(parameters, written);
  const uintptr_t two = (uintptr_t)ds_operand_in(parameters, other);
  const bool is_in_place =
      one == two && other->access == DISTSCAN_READ && other->element_size == written->element_size;
  if (is_in_place || one >= two + count * other->element_size ||
      two >= one + count * written->element_size)
    return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("the operands at offsets %u and %u overlap; one that is written may only "
                         "be the very same array as one of DISTSCAN_READ",
                         other->offset, written->offset);
}

distscan_status ds_check_operands(const ds_user_code *user, const void *parameters,
                                  uint64_t count) {
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; count > 0 && i < user->reads + user->writes && !status; i++) {
    const distscan_operand *own = &user->operands[i];
    const uintptr_t array = (uintptr_t)ds_operand_in(parameters, own);
    if (!array || array % own->element_size != 0)
      return DS_BAD_ARGUMENT("the operand at offset %u is %s", own->offset,
                             array ? "not aligned to its elements" : "NULL");
    for (int earlier = 0; i >= user->reads && earlier < i && !status; earlier++)
      status = check_apart(parameters, own, &user->operands[earlier], count);
  }
  return status;
}
