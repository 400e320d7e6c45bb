// Files to remove if a signal ends the process.
#ifndef APP_FILES_CLEANUP_H
#define APP_FILES_CLEANUP_H

// For up to eight at a time. `path` itself is kept, and not a copy.
void remove_on_signals(const char *path);
void keep_on_signals(const char *path);

#endif
