#include "app/formats/netcdf/times.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/names.h"

#define SECOND INT64_C(1000000000)
#define DAY (86400 * SECOND)

// Each is a whole number of the next.
static const struct {
  const char *name;
  int64_t nanoseconds;
} steps[] = {{"days", DAY},       {"hours", 3600 * SECOND},  {"minutes", 60 * SECOND},
             {"seconds", SECOND}, {"milliseconds", 1000000}, {"microseconds", 1000},
             {"nanoseconds", 1}};

static bool is_one_of(const char *word, const char *one, const char *other) {
  return strcasecmp(word, one) == 0 || strcasecmp(word, other) == 0;
}

static bool count_days(const char *calendar, const long date[3], int64_t *days) {
  const bool never_leaps = is_one_of(calendar, "noleap", "365_day");
  const bool always_leaps = is_one_of(calendar, "all_leap", "366_day");
  const bool is_mixed = !*calendar || is_one_of(calendar, "standard", "gregorian");
  struct tm day = {
      .tm_year = (int)date[0] - 1900, .tm_mon = (int)date[1] - 1, .tm_mday = (int)date[2]};
  if (never_leaps || always_leaps) day.tm_year = 70 + 2 * always_leaps; // 1970 or 1972
  *days = timegm(&day) / 86400 + (never_leaps || always_leaps ? date[0] * (365 + always_leaps) : 0);
  if (strcasecmp(calendar, "360_day") == 0)
    *days = date[0] * 360 + date[1] * 30 + date[2];
  else if (!never_leaps && !always_leaps && strcasecmp(calendar, "proleptic_gregorian") != 0)
    return is_mixed && date[0] > 1582; // before then it is the Julian one
  return true;
}

// Takes up to three numbers with `mark` between them, and gives how many.
static int take_numbers(const char **at, char mark, long numbers[3]) {
  int count = 0;
  for (const char *next = *at; count < 3 && isdigit((unsigned char)*next); next = *at + 1) {
    numbers[count++] = strtol(next, (char **)at, 10) % 1000000;
    if (**at != mark) break;
  }
  return count;
}

bool parse_time_units(const char *units, const char *calendar, time_units *found) {
  const size_t length = strcspn(units, " ");
  *found = (time_units){0};
  for (size_t i = 0; i < DS_LENGTH(steps); i++)
    if (length + 1 >= strlen(steps[i].name) && strncasecmp(units, steps[i].name, length) == 0)
      found->step = steps[i].nanoseconds;
  if (!found->step || strncasecmp(units + length, " since ", 7) != 0) return false;
  const char *at = units + length + 7;
  long date[3], time[3] = {0};
  if (take_numbers(&at, '-', date) < 3 || !count_days(calendar, date, &found->day)) return false;
  at += strspn(at, " T");
  take_numbers(&at, ':', time);
  const double fraction = *at == '.' ? strtod(at, (char **)&at) : 0;
  found->nanoseconds = ((time[0] * 60 + time[1]) * 60 + time[2]) * SECOND + llround(1e9 * fraction);
  return !at[strspn(at, " +-0:ZUTC")]; // no other zone
}

void make_room_for(const time_units *other, time_units *common) {
  size_t i = 0;
  while (steps[i].nanoseconds > common->step || steps[i].nanoseconds > other->step ||
         (other->nanoseconds - common->nanoseconds) % steps[i].nanoseconds != 0)
    i++;
  common->step = steps[i].nanoseconds;
}

long double convert_time(double time, const time_units *from, const time_units *to) {
  const int64_t in_day = DAY / to->step, in_step = from->step / to->step;
  const int64_t within_day = (from->nanoseconds - to->nanoseconds) / to->step;
  return (long double)time * in_step + (long double)(from->day - to->day) * in_day + within_day;
}

const char *name_of_step(const time_units *units) {
  size_t i = 0;
  while (steps[i].nanoseconds != units->step) i++;
  return steps[i].name;
}
