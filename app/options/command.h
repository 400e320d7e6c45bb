// What the first word of the command line chooses.
#ifndef APP_OPTIONS_COMMAND_H
#define APP_OPTIONS_COMMAND_H

typedef enum command {
  COMMAND_SCAN,
  COMMAND_BENCH,
  COMMAND_COMPILE,
  COMMAND_INFO,
  COMMAND_OCCUPANCY,
  COMMAND_TILES,
  COMMAND_TUNE,
  COMMAND_HELP,
  COMMAND_VERSION
} command;

#endif
