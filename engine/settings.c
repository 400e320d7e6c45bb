#include "engine/settings.h"

#include "base/names.h"

int ds_list_settings(const distscan_plan *plan, ds_setting settings[DS_MAX_SETTINGS]) {
  const ds_description *description = &plan->description;
  const distscan_description *d = &description->given;
  const ds_arguments *arguments = &plan->arguments;
  const distscan_arguments *a = &arguments->given;
  const ds_setting meaning[] = {
      {"dtype", d->dtype},
      {"out_dtype", d->out_dtype},
      {"op", d->op},
      {"form", d->form},
      {"check_overflow", description->check != DS_CHECK_NONE},
      {"init", description->carry.init.filled},
      {"init", description->init.u64},
      {"affine_base", d->affine_base != NULL},
      {"affine_base", description->line.base},
      {"affine_stride", description->line.stride},
      {"reverse", d->reverse != 0},
      {"skip_nan", d->skip_nan != 0},
      {d->op == DISTSCAN_LINEAR ? "float32_carry" : "exact",
       description->exact || d->float32_carry},
      {"constant_coeff", d->constant_coeff != NULL},
      {"constant_coeff", description->constant_coeff.u64},
      {"key_dtype", d->key_dtype},
      {"flag_dtype", d->flag_dtype},
      {"segment_length", d->segment_length},
      {"outer", arguments->outer},
      {"inner", arguments->inner},
      {"the shape beside the axis", arguments->shape_hash},
      {"starts", arguments->starts_hash},
  };
  const ds_setting rest[] = {
      {"strategy", d->strategy},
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
