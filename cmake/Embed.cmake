# A script: writes the files FILES of the folder ROOT into the C file OUTPUT, as PREFIX_names and
# PREFIX_texts. An item NAME=FILE gives a file another name.

set(names "")
set(texts "")
set(arrays "")
set(count 0)
string(REPLACE , ";" FILES "${FILES}")
foreach(item ${FILES})
  string(REGEX REPLACE "=.*" "" name ${item})
  string(REGEX REPLACE ".*=" "" file ${item})
  file(READ ${ROOT}/${file} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(APPEND arrays "static const unsigned char text${count}[] = {${bytes}0};\n")
  string(APPEND names "\"${name}\",")
  string(APPEND texts "(const char *)text${count},")
  math(EXPR count "${count} + 1")
endforeach()
string(SHA256 digest "${names}${arrays}")
file(WRITE ${OUTPUT} "${arrays}
const int ${PREFIX}_count = ${count};
const char *const ${PREFIX}_names[] = {${names}};
const char *const ${PREFIX}_texts[] = {${texts}};
const char ${PREFIX}_digest[] = \"${digest}\";
")
