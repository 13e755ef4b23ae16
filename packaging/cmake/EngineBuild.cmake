# Writes the definition of tensordyno::engineBuild(): a hash of the files in the list FILES, whatever their line ends.
file(STRINGS ${FILES} paths ENCODING UTF-8)
set(hashes "")
foreach(path IN LISTS paths)
    file(READ ${ROOT}/${path} text)
    string(REPLACE "\r" "" text "${text}")
    string(SHA256 hash "${text}")
    string(APPEND hashes "${hash} ${path}\n")
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 12 hash)
file(WRITE ${OUTPUT}
    "#include \"engine/core/names.h\"\n\nstd::string_view tensordyno::engineBuild() { return \"${hash}\"; }\n")
