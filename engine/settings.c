#include "engine/settings.h"

#include "base/hash.h"
#include "base/names.h"

// Up to 8 bytes, a value is its own setting.
static uint64_t setting_of(uint64_t first_word, const ds_value *value) {
  return value->words[1] ? ds_hash_words(DS_HASH_START, value, 2 * sizeof *value->words)
                         : first_word;
}

int ds_list_settings(const distscan_plan *plan, ds_setting settings[DS_MAX_SETTINGS]) {
  const ds_description *description = &plan->description;
  const distscan_description *d = &description->given;
  const ds_arguments *arguments = &plan->arguments;
  const distscan_arguments *a = &arguments->given;
  // A user's init may have padding, so it cannot be compared.
  const ds_setting meaning[] = {
      {"dtype", d->dtype},
      {"out_dtype", d->out_dtype},
      {description->op.user ? "the source, or a function's name or size," : "op",
       d->op ^ description->user.digest},
      {"form", d->form},
      {"check_overflow", description->check != DS_CHECK_NONE},
      {"init", description->carry.init.filled},
      {"init", d->join ? 0 : setting_of(description->init.words[0], &description->init)},
      {"affine_base", d->affine_base != NULL},
      {"affine_base", description->line.base},
      {"affine_stride", description->line.stride},
      {"reverse", d->reverse != 0},
      {"skip_nan", d->skip_nan != 0},
      {d->op == DISTSCAN_LINEAR ? "float32_carry" : "exact",
       description->exact || d->float32_carry},
      {"constant_coeff", d->constant_coeff != NULL},
      {"constant_coeff", setting_of(description->constant_coeff.u64, &description->stored_coeff)},
      {"key_dtype", d->key_dtype},
      {"flag_dtype", d->flag_dtype},
      {"segment_length", d->segment_length},
      {"outer", arguments->outer},
      {"inner", arguments->inner},
      {"the shape beside the axis", arguments->shape_hash},
      {"starts", arguments->starts_hash},
  };
  const ds_setting rest[] = {
      {"strategy", description->asked_strategy ? description->asked_strategy : d->strategy},
      {"cyclic_block", a->cyclic_block},
      {"enqueue_only", d->enqueue_only != 0},
      {"tile", d->tile},
      {"chain", d->chain},
      {"whether there are initials", a->initials != NULL},
      {"whether there are finals", a->finals != NULL},
      {"carry_in", plan->earlier.checksum},
      {"whether there is a carry_out", a->carry_out != NULL},
      {"count_after", a->count_after},
      {"whether there are next_keys", a->next_keys != NULL},
  };
  _Static_assert(DS_LENGTH(meaning) == DS_MEANING_SETTINGS, "stored carries need a new version");
  _Static_assert(DS_LENGTH(meaning) + DS_LENGTH(rest) <= DS_MAX_SETTINGS, "raise DS_MAX_SETTINGS");
  memcpy(settings, meaning, sizeof meaning);
  memcpy(settings + DS_LENGTH(meaning), rest, sizeof rest);
  return (int)(DS_LENGTH(meaning) + DS_LENGTH(rest));
}
