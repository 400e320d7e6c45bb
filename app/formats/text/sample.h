// The first rows of a text, summed up as one separator or another cuts them.
#ifndef APP_FORMATS_TEXT_SAMPLE_H
#define APP_FORMATS_TEXT_SAMPLE_H

#include "app/formats/format.h"
#include "app/formats/text/records.h"

enum { MAX_SAMPLED = 256 };

typedef struct sampled_row {
  cursor start, end;
  size_t count, filled, numbers; // of its cells
  bool is_comment;               // sampled only if it has the names
  bool has_names;                // all that were asked for
  bool starts_with_word;         // it has a letter before any digit
  bool may_be_title;             // it is one cell of several words, or a blank row follows
} sampled_row;

typedef struct sample {
  const table_request *request;
  bool numbers_are_names;
  char separator;
  record *room;
  distscan_status status; // of a row that cannot be read, which ends the sample
  int count;
  sampled_row rows[MAX_SAMPLED]; // none is blank
} sample;

// Local. Finds the separator unless one is asked for, and samples with it. Moves the cursor past a
// line that declares it.
void take_sample(cursor *at, const table_request *request, record *room, sample *s);

// Samples again, taking even numbers in the request for names.
void resample_by_names(cursor at, sample *s);

// Valid until the next call.
const record *cells_of(const sample *s, int index);

bool is_number_in(const sample *s, const cell *c);
bool is_word(const cell *c);

typedef enum name_match { OTHER_NAME, IN_OTHER_CASE, SAME_NAME } name_match;
name_match match_name(const cell *c, const char *name);

// From 1; 0 if `wanted` is a name, or NULL.
size_t place_in(const char *wanted);

// Of all the columns and keys in a request.
size_t highest_place(const table_request *request);
bool asks_by_name(const table_request *request);

#endif
