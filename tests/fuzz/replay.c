// Runs a fuzz target on each file that is named, with no need for libFuzzer.
#include "tests/fuzz/target.h"

int main(int argc, char **argv) {
  static uint8_t bytes[1 << 20];
  REQUIRE(argc > 1);
  for (int i = 1; i < argc; i++) {
    puts(argv[i]);
    FILE *file = fopen(argv[i], "r");
    REQUIRE(file);
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    REQUIRE(feof(file));
    fclose(file);
    LLVMFuzzerTestOneInput(bytes, size);
  }
  return 0;
}
